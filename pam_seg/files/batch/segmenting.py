"""Segment many files into one folder."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pam_seg import segmentation
from pam_seg._util.attempts import Failed
from pam_seg._util.keywords import for_caller
from pam_seg._util.progress import Progress
from pam_seg.files.batch.collected import COLLECTED, collected_writers
from pam_seg.files.batch.listing import distinct_stems, image_files
from pam_seg.files.batch.object_options import ObjectOptions
from pam_seg.files.batch.records import finished_reports, model_digest
from pam_seg.files.batch.reports import FailedImage, ImageReport, least_certain_first, write_summary
from pam_seg.files.batch.scheduling import run_tasks
from pam_seg.files.batch.task import ImageTask
from pam_seg.files.hints.inputs import Inputs, PathLike
from pam_seg.files.outputs.cutout import Cutout
from pam_seg.files.outputs.ownership import OutputFolder
from pam_seg.files.outputs.source import WHOLE_FOLDER

_SUMMARY = "summary.csv"


@dataclass(frozen=True)
class Batch:
    """What `segment_files` did.

    Attributes
    ----------
    reports : list of ImageReport
        The finished images, least certain first.
    failures : list of FailedImage
        A file for the whole folder, such as summary.csv, is among them if it could not be written.
    summary : Path or None
        The table of every result in the folder; None for a lone image.
    collected : dict
        The paths of the files that cover all objects in the folder: "objects" (the table), "coco"
        and "classes" (YOLO's names).
    """

    reports: list[ImageReport]
    failures: list[FailedImage]
    summary: Path | None
    collected: dict[str, Path] = field(default_factory=dict)


def segment_files(
    images: PathLike | Iterable[PathLike],
    folder: PathLike,
    inputs: Inputs | None = None,
    *,
    model: "segmentation.Model | None" = None,
    n_samples: int = segmentation.DEFAULT_SAMPLES,
    overview: bool = True,
    cutout: Cutout = False,
    objects: bool = False,
    split: bool = True,
    min_area: float = 0,
    export: str | Iterable[str] = (),
    resume: bool = False,
    overwrite: bool = False,
    rng: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> Batch:
    """Segment image files, and write each one's outputs and a summary.csv into `folder`.

    An image that fails is reported, and the rest finish. A package or a file that the model lacks
    would fail them all, so that error is raised at once.

    Parameters
    ----------
    images : path or iterable of path
        Image files, and folders of them.
    folder : path
        Made if it is missing.
    inputs : Inputs, optional
        Where the hints are. Without hints, `model` must be an automatic one.
    model, n_samples, rng
        As in `segment`. Every image gets the seed `rng`, so a result is the same in any batch.
    overview, cutout
        As in `write_result`.
    objects, split, min_area
        Take each mask apart, as `Segmentation.objects` does. That, hints for several objects, or
        `export` adds a STEM_labels for each image, and one objects.csv.
    export : "coco", "yolo" or "geojson", or several of these
        Also write the objects in that format.
    resume : bool
        Skip an image whose outputs are intact and were made from the same image, hints, model
        and settings.
    overwrite : bool
        Also replace files that pam_seg did not write for the same image, or that have changed
        since. Otherwise such an image fails. Inputs are never replaced.
    workers : int, optional
        Cores to use; by default all. Images too large to share the memory run one at a time.
    executor : concurrent.futures.Executor, optional
        Runs the images, such as Dask's `client.get_executor()`. Its workers open the files.
    progress : bool or callable, optional
        A bar on stderr, or `progress(done, total)`: of images, or of a lone image's samples.
    """
    inputs, folder = inputs or Inputs(), Path(folder).absolute()
    _require_suited(inputs, model)
    formats = (export,) if isinstance(export, str) else tuple(export)
    options = ObjectOptions.of(inputs, objects, split, min_area, formats)
    paths = image_files(images, inputs)
    inputs.require_suited(paths)
    outputs = OutputFolder.open(folder, (*paths, *inputs.hint_files(paths)), overwrite=overwrite)
    # Asked first: release 0.1.0's summary is known by records that the work will change.
    wants_summary = outputs.is_ours(_SUMMARY, WHOLE_FOLDER) or len(paths) > 1

    digest = model_digest(model)
    settings = outputs, model, digest, n_samples, rng, overview, cutout, resume, options
    tasks, failures = [], []
    for path, stem in zip(paths, distinct_stems(paths), strict=True):
        try:
            tasks.append(ImageTask(path, inputs.for_image(path), stem, *settings))
        except ValueError as error:
            failures.append(FailedImage.of(path, str(error)))
    reports, failed = _run(tasks, workers, executor, progress)
    failures = sorted(failures + failed, key=lambda failure: failure.image)
    written = _write_for_folder(outputs, failures, wants_summary)
    return Batch(reports, failures, written.pop("summary", None), written)


def _require_suited(inputs: Inputs, model: "segmentation.Model | None") -> None:
    """Say once what every image would lack."""
    if not inputs.has_hints and (model is None or model.for_kind("automatic").needs_hints):
        raise ValueError(
            "give a hint (`click=`, `scribbles=`, `box=`, `boxes=`, `points=`, `labels=`, "
            "`trimap=`, `foreground=` or `probability=`), or a `model=` that needs none, "
            "which `learn` makes from true masks or from `strokes=`"
        )
    given = _cue_files(inputs.cues or ())
    needs = [_cue_files(own.user_cues) for own in (model, *model.variants)] if model else [set()]
    if lacking := sorted(set.intersection(*needs) - given):
        raise ValueError(f"the model was learned with the cue {lacking[0]!r}; give it as `cues=`")
    if surplus := sorted(given.difference(*needs)):
        raise ValueError(
            f"the model has no weight for the cue {surplus[0]!r}; `learn` makes a `model=` that has"
        )


def _cue_files(cues: Iterable[str]) -> set[str]:
    """The k channels of one file are the cues NAME[0], NAME[1] and so on."""
    return {re.sub(r"\[\d+\]$", "", name) for name in cues}


def _run(
    tasks: list[ImageTask], workers: int | None, executor: Executor | None, progress: Progress
) -> tuple[list[ImageReport], list[FailedImage]]:
    reports, failures, unfinished = [], [], {task.image for task in tasks}
    try:
        with closing(run_tasks(tasks, workers, executor, progress)) as outcomes:
            for task, outcome in outcomes:
                unfinished.remove(task.image)
                if not isinstance(outcome, Failed):
                    reports.append(outcome)
                elif outcome.lack is None:
                    failures.append(FailedImage.of(task.image, outcome.message))
                else:
                    raise outcome.lack
    except BrokenExecutor as error:
        message = f"{error}; to do the {len(unfinished)} unfinished, run again with `resume=True`"
        failures += [FailedImage(image, for_caller(message)) for image in unfinished]
    return least_certain_first(reports), failures


def _write_for_folder(
    outputs: OutputFolder, failures: list[FailedImage], wants_summary: bool
) -> dict[str, Path]:
    """Write the files that cover all results, adding to `failures` those that cannot be."""
    failed = {failure.image for failure in failures}
    reports = [report for report in finished_reports(outputs.path) if report.image not in failed]
    writers: dict[str, Callable[[Path], None]] = collected_writers(outputs.path, reports)
    if wants_summary:
        writers["summary"] = partial(write_summary, reports=reports, failures=list(failures))
    written = {}
    for kind, name in (COLLECTED | {"summary": _SUMMARY}).items():
        try:
            if kind in writers:
                outputs.write({name: writers[kind]}, WHOLE_FOLDER)
                written[kind] = outputs.path / name
            elif kind in COLLECTED and outputs.is_ours(name, WHOLE_FOLDER):
                outputs.write({}, WHOLE_FOLDER, outdated=[name])
        except (OSError, ValueError) as error:
            # The results stand, as when a spreadsheet holds the table open.
            failures.append(FailedImage.of(outputs.path / name, str(error)))
    return written
