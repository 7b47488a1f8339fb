"""`pam-seg evaluate`."""

import math
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from pam_seg import files, plots, segmentation
from pam_seg.cli import options, output
from pam_seg.cli.examples import read_examples

_SCORES, _CHART = "scores.csv", "reliability.png"
# The other scores are in the JSON and in scores.csv.
_COLUMNS = (
    *("iou", "dice", "error", "boundary_f", "brier"),
    *("object_f", "found_objects", "true_objects"),
    *("clicks", "reached", "first_click_iou"),
)


@options.with_inputs
def evaluate(
    folder: options.Folder,
    inputs: "files.Inputs",
    model: options.ModelFile = None,
    folds: Annotated[
        int | None, Option(min=2, metavar="K", help="Cross-validate: learn anew for each fold.")
    ] = None,
    clicks: Annotated[
        bool, Option("--clicks", help="Count the simulated clicks that reach IoU 0.90.")
    ] = False,
    objects: Annotated[
        bool, Option("--objects", help="Also match each mask's pieces with the truth's objects.")
    ] = False,
    split: options.Split = True,
    min_area: options.MinArea = 0,
    into: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="Write scores.csv and reliability.png here."),
    ] = None,
    samples: options.Samples = segmentation.DEFAULT_SAMPLES,
    foreground_value: options.ForegroundValue = None,
    ignore_value: options.IgnoreValue = None,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Score masks and probabilities against the truth."""
    objects = objects or min_area > 0 or not split
    if objects and clicks:
        raise BadParameter("clicks are counted for one object", param_hint="--objects")
    pieces: dict[str, Any] = {"objects": objects, "split": split, "min_area": min_area}
    chosen = options.load_model(model)
    with files.dask_executor(scheduler) as executor:
        found = read_examples(
            folder, inputs, foreground_value, ignore_value, workers, executor, objects
        )
        if into:
            outputs = files.OutputFolder.open(into, (*found.files, model), overwrite=overwrite)
            source = files.Source.of_folder(folder, into)
            outputs.require_free([_SCORES] if clicks or not samples else [_SCORES, _CHART], source)
        settings: dict[str, Any] = {
            "model": chosen,
            "folds": folds,
            "rng": seed,
            "workers": found.workers,
            "executor": executor,
            "progress": output.progress(),
        }
        result: Any = (
            segmentation.count_clicks(found.examples, **settings)
            if clicks
            else segmentation.evaluate(found.examples, n_samples=samples, **pieces, **settings)
        )
    rows = _click_scores(result) if clicks else result.scores
    images = [{"name": name} | scores for name, scores in zip(result.names, rows, strict=True)]
    bins = None if clicks or result.reliability is None else _bins(result.reliability)
    unscored = [files.FailedImage(Path(name), f"{name}: {why}") for name, why in result.failures]
    if into:
        table = [image.values() for image in images]
        writers: dict[str, Any] = {
            _SCORES: partial(files.write_table, header=images[0], rows=table)
        }
        if bins:
            writers[_CHART] = plots.reliability(result).savefig
        outputs.write(writers, source, outdated=[_CHART])
    if as_json:
        summary = {"images": images, "overall": result.overall, "reliability": bins}
        output.print_json(summary | {"failures": list(map(asdict, found.failures + unscored))})
    else:
        _print_scores(images, result.overall, bins)
    output.print_failures(unscored)
    output.exit_if(found.failures + unscored)


def _click_scores(counts: "segmentation.ClickCounts") -> list[dict[str, float]]:
    return [
        {"clicks": len(ious), "reached": int(ious[-1] >= counts.target), "first_click_iou": ious[0]}
        for ious in counts.ious
    ]


def _bins(reliability: Any) -> list[dict[str, float]]:
    columns = reliability.predicted, reliability.observed, reliability.pixels
    return [
        {"predicted": predicted, "observed": observed, "pixels": int(pixels)}
        for predicted, observed, pixels in zip(*columns, strict=True)
        if pixels
    ]


def _print_scores(images: list[dict], overall: dict[str, float], bins: list[dict] | None) -> None:
    shown = [name for name in _COLUMNS if name in overall]
    rows = [*images, {"name": "overall"} | overall]
    output.print_table(
        ["image", *shown], [[row["name"], *(_figure(row[name]) for name in shown)] for row in rows]
    )
    if others := [[name, _figure(value)] for name, value in overall.items() if name not in shown]:
        output.print_line("")
        output.print_table(["score", "overall"], others)
    if bins:
        output.print_line("")
        output.print_table(list(bins[0]), [list(map(_figure, row.values())) for row in bins])


def _figure(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if math.isnan(value) else f"{value:.4f}"
