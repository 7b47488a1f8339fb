"""`pam-seg experts`: combine forecasts, and compare online learners, on a table."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from pam_seg import experts as advice
from pam_seg import files, plots
from pam_seg.cli import options, output


def experts(
    table: Annotated[
        Path, Argument(metavar="TABLE", help="A CSV table: a column an expert, a row a step.")
    ],
    outcomes: Annotated[
        Path | None, Option(metavar="TABLE", help="The outcomes that the experts forecast.")
    ] = None,
    outcome_column: Annotated[
        str | None, Option(metavar="NAME", help="The outcomes' column, in either table.")
    ] = None,
    loss: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="Scores forecasts: square (default), absolute, percentage or pinball.",
        ),
    ] = None,
    quantile: Annotated[
        float | None, Option(metavar="X", help="The pinball loss's quantile; by default 0.5.")
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write the combined forecast and its weights.")
    ] = None,
    gradient: Annotated[
        bool, Option(help="Combine by the loss's gradient, so as to beat every single expert.")
    ] = True,
    expert: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An expert's column; repeat it. By default all with numbers."),
    ] = None,
    learner: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="ml-poly, boa, fixed-share or adahedge, which also combine forecasts; or leader, "
            "majority, hedge, fpl, fpl-star or prot. Repeat it. By default ml-poly combines, "
            "and all are compared.",
        ),
    ] = None,
    max_loss: Annotated[
        float | None, Option(metavar="X", help="The loss to tune for; by default the largest.")
    ] = None,
    gamma: Annotated[
        float, Option(metavar="X", help="PROT allows for a scaled fluctuation of t ** -X.")
    ] = 1.0,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, if the numbers leave doubt.")
    ] = None,
    plot: Annotated[
        Path | None,
        Option("--plot", "-o", metavar="FILE", help="Draw regret and weights: PNG, SVG or PDF."),
    ] = None,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Combine experts' forecasts, and compare online learners on them or on losses.

    The table holds losses, unless outcomes are given: then it holds forecasts.
    """
    if outcomes is None and outcome_column is None:
        for flag, value in {"--loss": loss, "--quantile": quantile, "--csv": csv}.items():
            if value is not None:
                raise BadParameter("needs --outcomes or --outcome-column", param_hint=flag)
    if csv and csv == plot:
        raise BadParameter("is also the plot's file", param_hint="--csv")
    combiners = [name for name in learner or ["ml-poly"] if name in advice.SELF_TUNING]
    if csv and not combiners:
        raise BadParameter(
            f"needs a --learner of {', '.join(advice.SELF_TUNING)}", param_hint="--csv"
        )
    game = files.read_experts(
        table, outcomes=outcomes, outcome_column=outcome_column, experts=expert, decimal=decimal
    )
    save = {path: _saver(path, table, outcomes, overwrite) for path in (csv, plot) if path}
    common: dict[str, Any] = {
        "loss": loss or "square",
        "quantile": quantile,
        "progress": output.progress(),
    }
    comparison = advice.compare(
        game.values,
        game.outcomes,
        experts=game.names,
        learners=learner,
        max_loss=max_loss,
        gamma=gamma,
        rng=seed,
        **common,
    )
    combined = {
        name: advice.aggregate(
            game.values, game.outcomes, learner=name, gradient=gradient, **common
        )
        for name in combiners
        if game.outcomes is not None
    }
    if csv:
        save[csv](partial(files.write_forecast, table=game, report=combined[combiners[0]]))
    if plot:
        save[plot](partial(files.write_figure, figure=plots.regret_and_weights(comparison)))
    if game.skipped:
        output.print_note(f"Left out {', '.join(game.skipped)}")
    if as_json:
        summaries = {name: report.summary() for name, report in combined.items()}
        output.print_json({**comparison.summary(), "combined": summaries, "left_out": game.skipped})
        return
    if combined:
        _print_combined(combined, game)
    _print_comparison(comparison.summary(), forecasts=game.outcomes is not None)


def _saver(path: Path, table: Path, outcomes: Path | None, overwrite: bool) -> Callable[..., None]:
    """Check now that `path` may be written, and return what does so with a given writer."""
    folder = files.OutputFolder.open(path.parent, (table, outcomes), overwrite=overwrite)
    # Known by its place, the table stays the same source as it gains rows.
    source = files.Source.of_folder(table, path.parent)
    folder.require_free([path.name], source)
    return lambda writer: folder.write({path.name: writer}, source)


def _print_combined(combined: "dict[str, advice.Aggregation]", game: "files.ExpertTable") -> None:
    first = next(iter(combined.values()))
    errors = {f"combined by {name}": report.error for name, report in combined.items()} | {
        "uniform mean": first.uniform_error,
        f"best expert, in hindsight: {game.names[first.best_expert]}": first.best_expert_error,
        "best fixed mixture, in hindsight": first.best_mixture_error,
    }
    output.print_table(["forecast", first.measure], [[k, f"{v:g}"] for k, v in errors.items()])
    if game.outcomes is not None and math.isnan(game.outcomes[-1]):
        output.print_line(f"Forecast for the last row: {first.forecast[-1]:g}")
    output.print_line("")


def _print_comparison(summary: dict[str, Any], *, forecasts: bool) -> None:
    output.print_line(
        f"{summary['steps']} steps, {len(summary['experts'])} experts, tuned for losses up to "
        f"{summary['max_loss']:g}. Best expert: {summary['best_expert']}, with a loss of "
        f"{summary['best_loss']:g}."
    )
    keys = ["forecast_loss"] * forecasts + ["expected_loss", "regret", "bound"]
    rows = [
        [name, *("-" if row[key] is None else f"{row[key]:g}" for key in keys)]
        for name, row in summary["learners"].items()
    ]
    output.print_table(["learner", *(key.replace("_", " ") for key in keys)], rows)
    for name, row in summary["learners"].items():
        output.print_line(f"{name}: {'no bound: ' * (row['bound'] is None)}{row['bound_note']}")
