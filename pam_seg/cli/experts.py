"""`pam-seg experts`: compare online learners on a table."""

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
        str | None, Option(metavar="KIND", help="Scores forecasts: square (default) or absolute.")
    ] = None,
    expert: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="An expert's column; repeat it. By default all with numbers."),
    ] = None,
    learner: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="leader, majority, hedge, adahedge, fpl, fpl-star or prot; repeat it. "
            "By default all.",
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
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Compare online learners on experts' losses or forecasts.

    The table holds losses, unless outcomes are given: then it holds forecasts.
    """
    if loss and outcomes is None and outcome_column is None:
        raise BadParameter("needs --outcomes or --outcome-column", param_hint="--loss")
    game = files.read_experts(
        table, outcomes=outcomes, outcome_column=outcome_column, experts=expert, decimal=decimal
    )
    comparison = advice.compare(
        game.values,
        game.outcomes,
        loss=loss or "square",
        experts=game.names,
        learners=learner,
        max_loss=max_loss,
        gamma=gamma,
        rng=seed,
        progress=output.progress(),
    )
    if plot is not None:
        files.write_figure(plot, plots.regret_and_weights(comparison))
    if game.skipped:
        output.print_note(f"Left out {', '.join(game.skipped)}")
    if as_json:
        output.print_json({**comparison.summary(), "left_out": game.skipped})
    else:
        _print(comparison.summary(), forecasts=game.outcomes is not None)


def _print(summary: dict[str, Any], *, forecasts: bool) -> None:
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
