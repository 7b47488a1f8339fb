"""Read a folder of images with their truth, for learning and scoring."""

from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from pam_seg import segmentation
from pam_seg._util.attempts import Failed, attempt_each
from pam_seg._util.progress import Progress, track
from pam_seg.files.batch.reports import FailedImage
from pam_seg.files.batch.scheduling import images_at_once
from pam_seg.files.examples.truth import read_maybe_empty
from pam_seg.files.folders import PairedFolder, image_stem, list_images, real
from pam_seg.files.hints.inputs import Inputs, PathLike

_TRUTH_SUFFIXES = ("truth", "gt", "label", "labels", "seg", "segmentation")


@dataclass(frozen=True)
class ExampleReader:
    """The files of one example. Calling it reads them, and returns an `Example`."""

    image: Path
    truth: Path
    inputs: Inputs
    foreground_value: int | None
    ignore_value: int | None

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
            spacing=image.spacing,
            channel_axis=-1,
            name=self.name,
            **hints.keywords(),
        )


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
        Every image, truth and hint.
    workers : int
        How many of the largest image fit in memory side by side, up to the cores allowed.
    """

    examples: list[ExampleReader]
    failures: list[FailedImage]
    files: set[Path]
    workers: int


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
        As in `read_truth`, but `foreground_value` need only occur in some of the files.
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
    files = inputs.hint_files(images) | set(map(real, images))
    truths = PairedFolder(folder / "truth", _TRUTH_SUFFIXES, or_mask=True)

    readers, failures = {}, []
    for image in images:
        try:
            truth = truths.find(image)
            files.add(real(truth))
            own = inputs.for_image(image)
            readers[image] = ExampleReader(image, truth, own, foreground_value, ignore_value)
        except ValueError as error:
            failures.append(FailedImage.of(image, str(error)))
    at_once = {image: images_at_once(image, inputs, workers) for image in readers}
    fitting, any_foreground = min(at_once.values(), default=1), False
    outcomes = attempt_each(_has_foreground, readers.values(), workers=fitting, executor=executor)
    for reader, outcome in track(outcomes, len(readers), "Reading", progress):
        if not isinstance(outcome, Failed):
            any_foreground |= outcome
        elif outcome.bug is not None:
            raise outcome.bug
        else:
            failures.append(FailedImage.of(reader.image, outcome.message))
            del readers[reader.image], at_once[reader.image]
    failures.sort(key=lambda failure: failure.image)
    if not readers:
        cause = failures[0].message if failures else "images/ holds no images"
        raise ValueError(f"{folder} has no usable example: {cause}")
    if foreground_value is not None and not any_foreground:
        raise ValueError(
            f"no file in {folder / 'truth'} holds {foreground_value}, the `foreground_value=`"
        )
    return ExampleFolder(list(readers.values()), failures, files, min(at_once.values()))


def _has_foreground(reader: ExampleReader) -> bool:
    return bool(reader().truth.any())
