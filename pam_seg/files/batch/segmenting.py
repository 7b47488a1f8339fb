"""Segment many files into one folder."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pam_seg import segmentation
from pam_seg._util.parallel import worker_count
from pam_seg._util.progress import Progress, track
from pam_seg.files.batch.records import finished_reports, model_digest
from pam_seg.files.batch.reports import FailedImage, ImageReport, least_certain_first, write_summary
from pam_seg.files.batch.scheduling import images_at_once, run_each
from pam_seg.files.batch.task import ImageTask
from pam_seg.files.folders import fold, image_stem, list_images
from pam_seg.files.hints.inputs import Inputs, PathLike

_OUTPUT_NAME = re.compile(r"^summary\.csv$|_(mask|probability|overview|cutout)\.", re.IGNORECASE)


@dataclass(frozen=True)
class Batch:
    """What `segment_files` did.

    Attributes
    ----------
    reports : list of ImageReport
        The finished images, least certain first.
    failures : list of FailedImage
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
    cutout: bool = False,
    resume: bool = False,
    rng: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> Batch:
    """Segment image files, and write each one's outputs and a summary.csv into `folder`.

    An image that fails is reported, and the rest finish. No input is overwritten.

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
    overview, cutout : bool
        As in `write_result`.
    resume : bool
        Skip an image whose outputs are intact and were made from the same image, hints, model
        and settings.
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
            "give a hint (--scribbles, --box, --boxes, --trimap, --foreground or --probability), "
            "or a --model that was trained without hints"
        )
    given = [images] if isinstance(images, str | os.PathLike) else images
    paths = _image_files([Path(path).absolute() for path in given], inputs)
    protected = _inputs_in(folder, paths, inputs)
    summary = folder / "summary.csv"
    if summary.name in protected:
        raise ValueError(f"{summary} is an input and would be overwritten; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)

    digest = None if model is None else model_digest(model)
    settings = folder, model, digest, n_samples, rng, overview, cutout, resume, protected
    tasks, failures, reports = [], [], []
    for path, stem in zip(paths, _distinct_stems(paths), strict=True):
        try:
            tasks.append(ImageTask(path, inputs.for_image(path), stem, *settings))
        except ValueError as error:
            failures.append(FailedImage.of(path, error))
    with closing(_run(tasks, workers, executor, progress)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, FailedImage):
                failures.append(outcome)
            else:
                reports.append(outcome)

    if len(paths) == 1 and not summary.exists():
        return Batch(reports, failures, None)
    failed = {failure.image for failure in failures}
    write_summary(summary, (r for r in finished_reports(folder) if r.image not in failed), failures)
    return Batch(least_certain_first(reports), failures, summary)


def _run(
    tasks: list[ImageTask], workers: int | None, executor: Executor | None, progress: Progress
) -> Generator[ImageReport | FailedImage, None, None]:
    if executor is not None:
        outcomes = run_each([(task.image, partial(task.run, 1)) for task in tasks], None, executor)
    elif len(tasks) == 1:
        yield from run_each([(tasks[0].image, partial(tasks[0].run, workers, progress))], 1, None)
        return
    else:
        outcomes = _run_on_threads(tasks, worker_count(workers))
    with closing(outcomes):
        yield from track(outcomes, len(tasks), "Segmenting", progress)


def _run_on_threads(
    tasks: list[ImageTask], cores: int
) -> Generator[ImageReport | FailedImage, None, None]:
    """Run images side by side; where fewer than the cores can, their samples use the rest."""
    groups = defaultdict(list)
    for task in tasks:
        groups[images_at_once(task.image, task.inputs, cores)].append(task)
    for fitting, group in sorted(groups.items(), reverse=True):
        at_once = min(fitting, len(group))
        calls = [(task.image, partial(task.run, cores // at_once)) for task in group]
        yield from run_each(calls, at_once, None)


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


def _inputs_in(folder: Path, images: list[Path], inputs: Inputs) -> frozenset[str]:
    """Return the names in `folder` that could be an output's but are an input's, by any link."""
    identities = {
        _identity(path) for path in (*images, *inputs.hint_files(images)) if path.exists()
    }
    return frozenset(
        fold(path.name)
        for path in folder.glob("*")
        if _OUTPUT_NAME.search(path.name) and path.exists() and _identity(path) in identities
    )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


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
