"""Read a folder of images with their truth, for learning and scoring."""

import os
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pam_seg import segmentation
from pam_seg._util.progress import Progress, track
from pam_seg.files.batch.reports import FailedImage
from pam_seg.files.batch.scheduling import images_at_once, run_each
from pam_seg.files.folders import PairedFolder, list_images
from pam_seg.files.hints.inputs import Inputs, PathLike
from pam_seg.files.hints.layers import read_layer
from pam_seg.files.hints.marks import truth_marks
from pam_seg.files.images import ImageFile, naming

_TRUTH_SUFFIXES = ("truth", "gt", "label", "labels", "seg", "segmentation")


@dataclass(frozen=True)
class ExampleFolder:
    """What `read_examples` found.

    Attributes
    ----------
    examples : list of callable
        For `fit` and `evaluate`. Each reads its files when called, and returns an `Example`.
    failures : list of FailedImage
        The images that were left out.
    files : set of Path
        Everything that the examples read.
    workers : int
        How many of the largest image fit in memory side by side, up to the cores allowed.
    """

    examples: list[Callable[[], "segmentation.Example"]]
    failures: list[FailedImage]
    files: set[Path]
    workers: int

    def prepare_output(self, path: Path, *other_inputs: Path | None) -> None:
        """Make the folder of `path`, so that a long run cannot fail for that at its end.

        Raises ValueError if `path` is a folder, one of `files` or one of `other_inputs`.
        """
        inputs = [file for file in (*self.files, *other_inputs) if file and file.exists()]
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name a file")
        if path.exists() and any(map(path.samefile, inputs)):
            raise ValueError(f"{path} is an input and would be overwritten; choose another name")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise PermissionError(f"cannot write in {path.parent}")


def read_truth(
    path: PathLike,
    image: ImageFile,
    *,
    foreground_value: int | None = None,
    ignore_value: int | None = None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read the true mask of `image`.

    Parameters
    ----------
    foreground_value : int, optional
        By default every value but 0 is foreground.
    ignore_value : int, optional
        By default 128 is ignored in a file of just 0, 128 and 255, and nothing in any other.

    Returns
    -------
    truth : ndarray of bool, shape `image.shape`
    ignore : ndarray of bool, shape `image.shape`, or None
    """
    with naming(Path(path)):
        return truth_marks(read_layer(Path(path), image), foreground_value, ignore_value)


def read_examples(
    folder: PathLike,
    inputs: Inputs | None = None,
    *,
    foreground_value: int | None = None,
    ignore_value: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> ExampleFolder:
    """Pair `folder`/images with `folder`/truth and the hints by stem, and try reading each.

    Parameters
    ----------
    folder : path
    inputs : Inputs, optional
        Where the hints are, if there are any.
    foreground_value, ignore_value
        As in `read_truth`.
    workers, executor, progress
        As in `segment_files`.

    Raises
    ------
    ValueError
        If there is no usable example.
    """
    inputs, folder = inputs or Inputs(), Path(folder).absolute()
    for part in ("images", "truth"):
        if not (folder / part).is_dir():
            raise FileNotFoundError(f"{folder} must hold images/ and truth/, but has no {part}/")
    images = inputs.without_hint_files(list_images(folder / "images"))
    files = inputs.hint_files(images)
    truths = PairedFolder(folder / "truth", _TRUTH_SUFFIXES, or_mask=True)
    values = {"foreground_value": foreground_value, "ignore_value": ignore_value}

    readers, failures = {}, []
    for image in images:
        try:
            truth = truths.find(image)
            readers[image] = partial(_read_example, image, truth, inputs.for_image(image), values)
            files |= {image.resolve(), truth.resolve()}
        except ValueError as error:
            failures.append(FailedImage.of(image, error))
    tasks = [(image, partial(_check, read)) for image, read in readers.items()]
    at_once = {image: images_at_once(image, inputs, workers) for image in readers}
    outcomes = run_each(tasks, min(at_once.values(), default=1), executor)
    for outcome in track(outcomes, len(tasks), "Reading", progress):
        if isinstance(outcome, FailedImage):
            failures.append(outcome)
            del readers[outcome.image], at_once[outcome.image]
    if not readers:
        cause = failures[0].message if failures else "images/ holds no images"
        raise ValueError(f"{folder} has no usable example: {cause}")
    return ExampleFolder(list(readers.values()), failures, files, min(at_once.values()))


def _read_example(
    path: Path, truth_path: Path, inputs: Inputs, values: dict[str, int | None]
) -> "segmentation.Example":
    image, hints = inputs.read(path)
    truth, ignore = read_truth(truth_path, image, **values)
    if inputs.has_hints and hints.kind == "automatic":
        raise ValueError("its hints mark no foreground")
    return segmentation.Example(
        image.pixels,
        truth,
        ignore=ignore,
        spacing=image.spacing,
        channel_axis=-1,
        name=image.stem,
        **hints.keywords(),
    )


def _check(read: Callable[[], "segmentation.Example"]) -> None:
    read()
