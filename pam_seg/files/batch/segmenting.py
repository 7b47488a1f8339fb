"""Segment many files into one folder."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pam_seg import segmentation
from pam_seg._util.attempts import Failed
from pam_seg._util.keywords import for_caller
from pam_seg._util.progress import Progress
from pam_seg.files.batch.records import finished_reports, model_digest
from pam_seg.files.batch.reports import FailedImage, ImageReport, least_certain_first, write_summary
from pam_seg.files.batch.scheduling import run_tasks
from pam_seg.files.batch.task import ImageTask
from pam_seg.files.folders import fold, image_stem, list_images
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
        summary.csv is among them if it could not be written.
    summary : Path or None
        The table of every result in the folder; None for a lone image.
    """

    reports: list[ImageReport]
    failures: list[FailedImage]
    summary: Path | None


def segment_files(
    images: PathLike | Iterable[PathLike],
    folder: PathLike,
    inputs: Inputs | None = None,
    *,
    model: "segmentation.Model | None" = None,
    n_samples: int = segmentation.DEFAULT_SAMPLES,
    overview: bool = True,
    cutout: Cutout = False,
    resume: bool = False,
    overwrite: bool = False,
    rng: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> Batch:
    """Segment image files, and write each one's outputs and a summary.csv into `folder`.

    An image that fails is reported, and the rest finish.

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
    if model is None and not inputs.has_hints:
        raise ValueError(
            "give a hint (`scribbles=`, `box=`, `boxes=`, `trimap=`, `foreground=` or "
            "`probability=`), or a `model=` that was trained without hints"
        )
    given = [images] if isinstance(images, str | os.PathLike) else images
    paths = _image_files([Path(path).absolute() for path in given], inputs)
    outputs = OutputFolder.open(folder, (*paths, *inputs.hint_files(paths)), overwrite=overwrite)
    # Asked first: release 0.1.0's summary is known by records that the work will change.
    wants_summary = outputs.is_ours(_SUMMARY, WHOLE_FOLDER) or len(paths) > 1

    digest = None if model is None else model_digest(model)
    settings = outputs, model, digest, n_samples, rng, overview, cutout, resume
    tasks, failures = [], []
    for path, stem in zip(paths, _distinct_stems(paths), strict=True):
        try:
            tasks.append(ImageTask(path, inputs.for_image(path), stem, *settings))
        except ValueError as error:
            failures.append(FailedImage.of(path, str(error)))
    reports, failed = _run(tasks, workers, executor, progress)
    failures = sorted(failures + failed, key=lambda failure: failure.image)
    if not wants_summary:
        return Batch(reports, failures, None)
    try:
        _summarise(outputs, failures)
    except OSError as error:  # The results stand, as when a spreadsheet holds the table open.
        return Batch(reports, [*failures, FailedImage.of(folder / _SUMMARY, str(error))], None)
    return Batch(reports, failures, folder / _SUMMARY)


def _run(
    tasks: list[ImageTask], workers: int | None, executor: Executor | None, progress: Progress
) -> tuple[list[ImageReport], list[FailedImage]]:
    reports, failures, unfinished = [], [], {task.image for task in tasks}
    try:
        with closing(run_tasks(tasks, workers, executor, progress)) as outcomes:
            for task, outcome in outcomes:
                unfinished.remove(task.image)
                if isinstance(outcome, Failed):
                    failures.append(FailedImage.of(task.image, outcome.message))
                else:
                    reports.append(outcome)
    except BrokenExecutor as error:
        message = f"{error}; to do the {len(unfinished)} unfinished, run again with `resume=True`"
        failures += [FailedImage(image, for_caller(message)) for image in unfinished]
    return least_certain_first(reports), failures


def _summarise(outputs: OutputFolder, failures: list[FailedImage]) -> None:
    failed = {failure.image for failure in failures}
    reports = [report for report in finished_reports(outputs.path) if report.image not in failed]
    write = partial(write_summary, reports=reports, failures=failures)
    outputs.write({_SUMMARY: write}, WHOLE_FOLDER)


def _image_files(given: list[Path], inputs: Inputs) -> list[Path]:
    """Expand folders, leaving out the hints and the earlier outputs that lie among the images."""
    paths = []
    for path in given:
        if not path.is_dir():
            paths.append(path)
            continue
        earlier = {
            output for report in finished_reports(path) for output in report.outputs.values()
        }
        listed = [image for image in list_images(path) if image not in earlier]
        found = inputs.without_hint_files(listed)
        if not found:
            advice = f"; did you mean {path / 'images'}?" * (path / "images").is_dir()
            raise ValueError(f"{path} holds no images{advice}")
        paths += found
    if not paths:
        raise ValueError("no images were given")
    return list(dict.fromkeys(paths))


def _distinct_stems(images: list[Path]) -> list[str]:
    """Name each image's outputs by its stem, or by as much more of its path as tells it apart."""
    options = []
    for image in images:
        stem = image_stem(image)
        flat = stem + image.name[len(stem) :].replace(".", "_")
        mark = hashlib.sha256(os.fsencode(image)).hexdigest()[:8]
        options.append((stem, flat, f"{image.parent.name}_{stem}", f"{stem}_{mark}"))
    # An image keeps its own stem even if another's longer name would be the same.
    own = Counter(fold(names[0]) for names in options)
    anyone = Counter(name for names in options for name in set(map(fold, names)))
    return [
        names[0] if own[fold(names[0])] == 1 else next(n for n in names if anyone[fold(n)] == 1)
        for names in options
    ]
