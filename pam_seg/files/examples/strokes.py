"""Read images on which a few strokes were painted, for learning an automatic model."""

import logging
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pam_seg import segmentation
from pam_seg._util.progress import Progress
from pam_seg.files.batch.listing import image_files
from pam_seg.files.batch.reports import FailedImage
from pam_seg.files.examples.folder import ExampleFolder, tried
from pam_seg.files.folders import image_stem, list_images, real
from pam_seg.files.hints.inputs import Inputs, PathLike, scribbles_folder
from pam_seg.files.hints.saved import read_saved_markup

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StrokesReader:
    """An image with its strokes, as `scribbles`. Calling it returns an `Example`."""

    image: Path
    inputs: Inputs

    @property
    def name(self) -> str:
        return image_stem(self.image)

    def __call__(self) -> "segmentation.Example":
        saved = Path(self.inputs.scribbles or "")
        if segmentation.is_hints_file(saved):  # All the objects that it marks are of one class.
            image, _ = replace(self.inputs, scribbles=None).read(self.image)
            markup = read_saved_markup(saved, image, reuse=self.inputs.reuse_hints)
            hints = segmentation.Hints(*markup.classes())
        else:
            image, hints = self.inputs.read(self.image)
        blank = np.zeros(image.shape, bool)
        return segmentation.Example.from_strokes(
            image.pixels,
            foreground=blank if hints.foreground is None else hints.foreground,
            background=blank if hints.background is None else hints.background,
            spacing=image.spacing,
            channel_axis=-1,
            cues=image.cues,
            name=self.name,
        )


def read_strokes(
    images: PathLike | Iterable[PathLike],
    strokes: PathLike,
    inputs: Inputs | None = None,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> ExampleFolder:
    """Pair images with their strokes by stem, as examples of which only the painted part is known.

    Images without strokes are passed over.

    Parameters
    ----------
    images : path or iterable of path
        Image files, and folders of them.
    strokes : path
        A folder of files like those of `Inputs.scribbles`, or one such file.
    inputs : Inputs, optional
        How to read the files, and where any cues are. It must hold no hints.
    workers, executor, progress
        As in `segment_files`.

    Raises
    ------
    ValueError
        If no image is painted, or one of the two classes is painted nowhere.
    """
    inputs, strokes = inputs or Inputs(), Path(strokes).absolute()
    if inputs.has_hints:
        raise ValueError("a model learned from `strokes=` needs no hints, so give none beside them")
    if not strokes.exists():
        raise FileNotFoundError(f"{strokes} (`strokes=`) does not exist")
    inputs = replace(inputs, scribbles=strokes)
    paths = image_files(images, inputs)
    readers, failures = {}, []
    for image, own in _painted(paths, strokes).items():
        try:
            readers[image] = StrokesReader(image, replace(inputs, scribbles=own).for_image(image))
        except ValueError as error:
            failures.append(FailedImage.of(image, str(error)))
    classes, at_once = tried(readers, failures, workers, executor, progress)
    examples = [readers[image] for image, seen in classes.items() if any(seen)]
    if not examples:
        cause = failures[0].message if failures else "nothing is painted"
        raise ValueError(f"{strokes} has no usable strokes: {cause}")
    for index, what in enumerate(("the objects (label 1, or green)", "the background (2, or red)")):
        if not any(seen[index] for seen in classes.values()):
            raise ValueError(f"no stroke in {strokes} marks {what}; paint both classes")
    files = inputs.hint_files(paths) | set(map(real, paths))
    return ExampleFolder(examples, failures, files, at_once)


def _painted(images: list[Path], strokes: Path) -> dict[Path, Path]:
    """Return the images that have strokes, each with the file or the folder of those."""
    if len(images) == 1 and not strokes.is_dir():
        return {images[0]: strokes}
    folder = scribbles_folder(strokes if strokes.is_dir() else strokes.parent)
    paired = {image: folder.candidates(image) for image in images}
    painted = [i for i, own in paired.items() if strokes in own or (own and strokes.is_dir())]
    if not painted:
        stem = image_stem(images[0])
        raise ValueError(
            f"cannot tell on which image the strokes in {strokes} were painted; name each file "
            f"after its image, as in {stem}_strokes.png"
        )
    used = {real(path) for image, own in paired.items() for path in (image, *own)}
    if strokes.is_dir() and (stray := [p for p in list_images(strokes) if real(p) not in used]):
        _log.warning(
            "%d file(s) of strokes fit none of the images, such as %s", len(stray), stray[0]
        )
    return dict.fromkeys(painted, strokes)
