"""Read a folder of images with their truth, for learning and scoring."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from pam_seg import segmentation
from pam_seg._util.attempts import Failed, attempt_each
from pam_seg._util.progress import Progress, track
from pam_seg.files.batch.listing import images_in
from pam_seg.files.batch.reports import FailedImage
from pam_seg.files.batch.scheduling import images_at_once
from pam_seg.files.examples.truth import read_instances, read_maybe_empty
from pam_seg.files.folders import PairedFolder, image_stem, real
from pam_seg.files.hints.inputs import Inputs, PathLike

_TRUTH_SUFFIXES = ("truth", "gt", "label", "labels", "seg", "segmentation")
_log = logging.getLogger(__name__)


class Reader(Protocol):
    """Reads one example when it is called."""

    @property
    def inputs(self) -> Inputs: ...

    @property
    def name(self) -> str: ...

    def __call__(self) -> "segmentation.Example": ...


@dataclass(frozen=True)
class ExampleReader:
    """The files of one example. Calling it reads them, and returns an `Example`."""

    image: Path
    truth: Path
    inputs: Inputs
    foreground_value: int | None
    ignore_value: int | None
    objects: bool = False

    @property
    def name(self) -> str:
        return image_stem(self.image)

    def __call__(self) -> "segmentation.Example":
        image, hints = self.inputs.read(self.image)
        truth, ignore = read_maybe_empty(
            self.truth, image, self.foreground_value, self.ignore_value
        )
        if self.inputs.has_hints and hints.kind == "automatic":
            raise ValueError("its hints mark no foreground")
        return segmentation.Example(
            image.pixels,
            truth,
            ignore=ignore,
            labels=read_instances(self.truth, image, truth) if self.objects else None,
            name=self.name,
            **image.keywords(),
            **hints.keywords(),
        )


@dataclass(frozen=True)
class ExampleFolder:
    """What `read_examples` or `read_strokes` found.

    Attributes
    ----------
    examples : list of callable
        For `fit` and `evaluate`. Each reads its files when called, and returns an `Example`.
    failures : list of FailedImage
        The images that were left out.
    files : set of Path
        Every image, truth and hint.
    workers : int
        How many of the largest image fit in memory side by side, up to the cores allowed.
    """

    examples: Sequence[Reader]
    failures: list[FailedImage]
    files: set[Path]
    workers: int


def read_examples(
    folder: PathLike,
    inputs: Inputs | None = None,
    *,
    foreground_value: int | None = None,
    ignore_value: int | None = None,
    objects: bool = False,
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
        As in `read_truth`, but `foreground_value` need only occur in some of the files.
    objects : bool
        Also read each value or colour of the truth as one object, for `Example.labels`.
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
            raise FileNotFoundError(
                f"{folder} must hold images/ and truth/, but has no {part}/. Without true masks, "
                "`learn` takes the images themselves, and a few strokes on them as `strokes=`"
            )
    images = images_in(folder / "images", inputs)
    inputs.require_suited(images)
    files = inputs.hint_files(images) | set(map(real, images))
    truths = PairedFolder(folder / "truth", _TRUTH_SUFFIXES, or_mask=True)

    readers, failures = {}, []
    for image in images:
        try:
            truth = truths.find(image)
            files.add(real(truth))
            own = inputs.for_image(image)
            readers[image] = ExampleReader(
                image, truth, own, foreground_value, ignore_value, objects
            )
        except ValueError as error:
            failures.append(FailedImage.of(image, str(error)))
    classes, at_once = tried(readers, failures, workers, executor, progress)
    if not classes:
        cause = failures[0].message if failures else "images/ holds no images"
        raise ValueError(f"{folder} has no usable example: {cause}")
    if foreground_value is not None and not any(seen[0] for seen in classes.values()):
        raise ValueError(
            f"no file in {folder / 'truth'} holds {foreground_value}, the `foreground_value=`"
        )
    examples = [readers[image] for image in classes]
    # No refusal: a value that never occurs is also how to have 128 scored.
    if ignore_value is not None and not any(map(_ignores_any, examples)):
        _log.warning("No file in %s holds %s, the `ignore_value=`", folder / "truth", ignore_value)
    return ExampleFolder(examples, failures, files, at_once)


def _ignores_any(reader: Reader) -> bool:
    example = reader()
    return bool(
        np.any(example.ignore if example.missing is None else example.ignore > example.missing)
    )


def tried(
    readers: Mapping[Path, Reader],
    failures: list[FailedImage],
    workers: int | None,
    executor: Executor | None,
    progress: Progress,
) -> tuple[dict[Path, tuple[bool, bool]], int]:
    """Read each image's example once, adding to `failures` those that cannot be read.

    Return whether each of the others knows foreground and background, and how many fit in memory.
    """
    at_once = {image: images_at_once(image, own.inputs, workers) for image, own in readers.items()}
    fitting, classes = min(at_once.values(), default=1), {}
    outcomes = attempt_each(_classes, readers.items(), workers=fitting, executor=executor)
    for (image, _), outcome in track(outcomes, len(readers), "Reading", progress):
        if not isinstance(outcome, Failed):
            classes[image] = outcome
        elif outcome.bug is not None:
            raise outcome.bug
        else:
            failures.append(FailedImage.of(image, outcome.message))
    failures.sort(key=lambda failure: failure.image)
    in_order = {image: classes[image] for image in readers if image in classes}
    return in_order, min((at_once[image] for image in classes), default=1)


def _classes(item: tuple[Path, Reader]) -> tuple[bool, bool]:
    example = item[1]()
    known = example.truth[~example.ignore]
    return bool(known.any()), not known.all()
