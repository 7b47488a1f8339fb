"""`pam-seg segment`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pam_seg import files, segmentation
from pam_seg.cli import options, output

# A longer table is better read in summary.csv.
_ROWS_SHOWN = 20


@options.with_object_inputs
def segment(
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Image files, or folders.")],
    folder: Annotated[Path, Option("-o", "--output", metavar="DIR", help="Where to write.")],
    inputs: "files.Inputs",
    model: options.ModelFile = None,
    samples: options.Samples = segmentation.DEFAULT_SAMPLES,
    overview: Annotated[bool, Option(help="Write a picture of the result.")] = True,
    cutout: Annotated[bool, Option("--cutout", help="Write the object on transparency.")] = False,
    hard_edge: Annotated[
        bool, Option("--hard-edge", help="Write a cut-out with the mask's edge, not a soft one.")
    ] = False,
    objects: Annotated[
        bool, Option("--objects", help="Take each mask apart; write its labels, and objects.csv.")
    ] = False,
    split: options.Split = True,
    min_area: options.MinArea = 0,
    export: Annotated[
        list[str] | None,
        Option(
            metavar="FORMAT", help="Write the objects as coco, yolo or geojson; may be repeated."
        ),
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Skip images that are up to date.")] = False,
    overwrite: options.Overwrite = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Write each image's mask, probability and overview.

    Several objects come from a repeated --box, from --boxes, --points or --labels, or from
    --objects. Each image then gets a label image too, and objects.csv measures them all.
    """
    scribbles = inputs.paths.get("scribbles")
    if scribbles and scribbles.is_file() and (len(images) > 1 or images[0].is_dir()):
        output.print_note(
            f"{scribbles} marks the same pixels in every image. To find in them all what you "
            "painted on one, run `pam-seg learn IMAGE --strokes FILE -o MODEL`, and "
            "then segment with --model MODEL."
        )
    with files.dask_executor(scheduler) as executor:
        batch = files.segment_files(
            images,
            folder,
            inputs,
            model=options.load_model(model),
            n_samples=samples,
            overview=overview,
            cutout="hard" if hard_edge else cutout,
            objects=objects,
            split=split,
            min_area=min_area,
            export=[name for names in export or () for name in names.split(",")],
            resume=resume,
            overwrite=overwrite,
            rng=seed,
            workers=workers,
            executor=executor,
            progress=output.progress(),
        )
    if as_json:
        output.print_json(asdict(batch))
    elif len(batch.reports) == 1 and not batch.failures:
        _print_image(batch.reports[0], batch.collected)
    elif batch.reports:
        _print_batch(batch)
    output.print_failures(batch.failures)
    output.exit_if(batch.failures)


def _print_image(report: "files.ImageReport", collected: dict[str, Path]) -> None:
    size = _size_word([report])
    lines = {
        "marks read": f"{report.foreground_marks:,} foreground, "
        f"{report.background_marks:,} background",
        f"mask {size}": f"{_size(report.mask_area)} {report.unit}",
    }
    if report.area is not None:
        estimate = f"{_size(report.area)} {report.unit}, 95% interval {_interval(report)}"
        lines[f"estimated {size}"] = estimate
        if report.expected_iou is not None:
            lines["expected IoU"] = f"{report.expected_iou:.2f}"
        lines["uncertainty"] = f"{report.mean_uncertainty:.4f} bits a pixel"
    if report.count is not None:
        lines["count"] = _count(report, ", 95% interval {}")
    lines["time"] = "already up to date" if report.skipped else f"{report.seconds:.2f} s"
    for label, text in (lines | report.outputs | collected).items():
        output.print_line(f"{label:<16} {text}")


def _print_batch(batch: "files.Batch") -> None:
    kind = "mask" if batch.reports[0].area is None else "estimated"
    size = f"{kind} {_size_word(batch.reports)}"
    header = "image", "foreground marks", "background marks", size, "95% interval", "unit"
    has_objects = batch.reports[0].count is not None
    rows = [
        [
            report.name,
            f"{report.foreground_marks:,}",
            f"{report.background_marks:,}",
            _size(report.mask_area if report.area is None else report.area),
            _interval(report),
            report.unit,
            *([_count(report, " ({})")] if has_objects else []),
            "-" if report.expected_iou is None else f"{report.expected_iou:.2f}",
            "skipped" if report.skipped else f"{report.seconds:.2f}",
        ]
        for report in batch.reports[:_ROWS_SHOWN]
    ]
    output.print_table([*header, *["objects"] * has_objects, "expected IoU", "seconds"], rows)
    skipped = sum(report.skipped for report in batch.reports)
    where = f" All are in {batch.summary}, least certain first." if batch.summary else ""
    output.print_line(
        f"{len(batch.reports) - skipped} segmented, {skipped} up to date, "
        f"{len(batch.failures)} failed.{where}"
    )
    if batch.collected:
        output.print_line(f"The objects are in {', '.join(map(str, batch.collected.values()))}.")


def _count(report: "files.ImageReport", form: str) -> str:
    if report.count_low is None:
        return f"{report.count:,}"
    return f"{report.count:,}" + form.format(f"{report.count_low:,} to {report.count_high:,}")


def _size_word(reports: "list[files.ImageReport]") -> str:
    words = {"volume" if report.is_volume else "area" for report in reports}
    return words.pop() if len(words) == 1 else "size"


def _interval(report: "files.ImageReport") -> str:
    if report.area_low is None or report.area_high is None:
        return "-"
    return f"{_size(report.area_low)} to {_size(report.area_high)}"


def _size(area: float) -> str:
    return f"{area:,.0f}" if area >= 100 else f"{area:.3g}"
