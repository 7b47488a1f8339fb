"""Where the hints that a user draws on one image, and their result, are kept."""

import logging
import os
from functools import partial
from pathlib import Path

from pam_seg import segmentation
from pam_seg.files.folders import fold, image_stem, list_images, real
from pam_seg.files.hints.inputs import Inputs
from pam_seg.files.hints.saved import drawn_on_another, fingerprint
from pam_seg.files.images import ImageFile
from pam_seg.files.outputs.ownership import OutputFolder
from pam_seg.files.outputs.results import ResultFiles

_log = logging.getLogger(__name__)


class AnnotationFiles:
    """The files of one image's annotation. A new one raises, before any stroke, if saving would.

    Parameters
    ----------
    image : ImageFile
    folder : path
        Made if it is missing.
    inputs : Inputs, optional
        The hints to start from. Their files are never replaced.
    with_probability : bool
        Whether the hints hold a probability map, which a PNG cannot.
    overwrite : bool
        Replace files that were changed by hand, or that belong to someone else or another image.

    Attributes
    ----------
    hints_path : Path
    saved_hints : Hints or None
        Those that an earlier annotation of this image left there.
    """

    def __init__(
        self,
        image: ImageFile,
        folder: str | os.PathLike[str],
        inputs: Inputs | None = None,
        *,
        with_probability: bool = False,
        overwrite: bool = False,
    ) -> None:
        inputs, folder, stem = inputs or Inputs(), Path(folder), _own_stem(image.path)
        path = _hints_path(folder, stem, len(image.shape) == 2 and not with_probability)
        self.hints_path = path
        self.saved_hints = _saved_hints(path, image, inputs.reuse_hints, overwrite)
        read = {image.path, *image.header.other_files, *inputs.hint_files([image.path])}
        if self.saved_hints is not None:
            read -= {real(path)}  # All that it holds goes into the editor.
        self._folder = OutputFolder.open(folder, read, overwrite=overwrite)
        self._results = ResultFiles(image, self._folder, stem, probability=True)
        if self.saved_hints is None:
            self._folder.require_free([path.name], self._results.source)
            self._results.require_free()
        else:
            self._folder.adopt(path.name, self._results.source)
            try:
                self._results.require_free()
            except FileExistsError as error:  # Saved hints open whatever became of their mask.
                _log.warning("Only the hints can be saved: %s", error)
        self._save = partial(segmentation.save_hints, shape=image.shape, image=fingerprint(image))

    def save_hints(self, hints: "segmentation.Hints") -> None:
        """Write the hints to `hints_path`."""
        writers = {self.hints_path.name: partial(self._save, hints=hints)}
        self._folder.write(writers, self._results.source)

    def save_result(self, result: "segmentation.Segmentation") -> None:
        """Write the mask, the probability and the overview."""
        self._results.write(result)


def _own_stem(image: Path) -> str:
    """Return the image's stem, with its extension if a neighbour has the same stem."""
    stems = [fold(image_stem(other)) for other in list_images(image.parent)]
    is_shared = stems.count(fold(image_stem(image))) > 1
    return image.name.replace(".", "_") if is_shared else image_stem(image)


def _hints_path(folder: Path, stem: str, fits_png: bool) -> Path:
    png, tiff = (folder / f"{stem}_hints{suffix}" for suffix in (".png", ".tif"))
    if png.exists() and not fits_png:
        raise ValueError(f"{png} cannot hold these hints; move it away or choose another folder")
    return png if fits_png and not tiff.exists() else tiff


def _saved_hints(
    path: Path, image: ImageFile, reuse: bool, overwrite: bool
) -> "segmentation.Hints | None":
    if not segmentation.is_hints_file(path):
        return None
    try:
        if not reuse and drawn_on_another(path, image):
            raise ValueError(
                f"{path} was drawn on another image, or {image.path.name} has changed since "
                "(if the hints still fit, pass `reuse_hints=True`)"
            )
        return segmentation.load_hints(path, shape=image.shape)
    except ValueError as error:
        if overwrite:
            return None
        raise FileExistsError(
            f"{error}; to replace it, pass `overwrite=True`, or else choose another output"
        ) from None
