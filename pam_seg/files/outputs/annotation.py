"""Where the hints that a user draws on one image, and their result, are kept."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pam_seg import segmentation
from pam_seg.files.annotations.listing import Listing
from pam_seg.files.folders import image_stem, real, shares_stem
from pam_seg.files.hints.inputs import Inputs
from pam_seg.files.hints.saved import hints_writer, read_saved_markup
from pam_seg.files.images import ImageFile
from pam_seg.files.outputs.objects import ObjectOutputs
from pam_seg.files.outputs.ownership import OutputFolder
from pam_seg.files.outputs.results import ResultFiles
from pam_seg.files.outputs.source import Source
from pam_seg.files.tables.objects import write_objects

_OURS = re.compile("(.*)_(hints|mask|probability|overview|labels)")
_log = logging.getLogger(__name__)


def annotations_beside(image: Path) -> Path:
    """Return the folder that an image's annotation goes to by default."""
    return image.parent / "annotations"


def without_annotations(paths: Sequence[Path], folder: Path) -> list[Path]:
    """Return the images among `paths`, of which some may be what was saved in `folder`."""
    stems = {stem for path in paths for stem in (image_stem(path), path.name.replace(".", "_"))}
    return [
        path
        for path in paths
        if not ((ours := _OURS.fullmatch(image_stem(path))) and ours[1] in stems)
        or real(path.parent) != real(folder)
    ]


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
    alone : bool
        Whether a model is learned from this image alone, and so is named after it.

    Attributes
    ----------
    hints_path, model_path : Path
    saved_hints : Markup or None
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
        alone: bool = True,
    ) -> None:
        inputs, folder, stem = inputs or Inputs(), Path(folder), _own_stem(image.path)
        path, earlier = _hints_paths(folder, stem, image, with_probability)
        self.hints_path = path
        self.model_path = folder / f"{stem if alone else 'strokes'}_model.json"
        self.saved_hints = _saved_hints(earlier, image, inputs.reuse_hints, overwrite)
        read = {image.path, *image.header.other_files, *inputs.hint_files([image.path])}
        if self.saved_hints is not None:
            read -= {real(earlier)}  # All that it holds goes into the editor.
        self._folder = OutputFolder.open(folder, read, overwrite=overwrite)
        self._results = ResultFiles(image, self._folder, stem, probability=True)
        self._superseded = [] if self.saved_hints is None else [earlier.name]
        if self.saved_hints is None:
            self._folder.require_free([path.name], self._results.source)
            self._results.require_free()
        else:
            self._folder.adopt(earlier.name, self._results.source)
            try:
                self._results.require_free()
            except FileExistsError as error:  # Saved hints open whatever became of their mask.
                _log.warning("Only the hints can be saved: %s", error)
        self._write_hints = hints_writer(image)

    def save_hints(self, hints: "segmentation.Markup") -> None:
        """Write the hints to `hints_path`."""
        writers = {self.hints_path.name: partial(self._write_hints, markup=hints)}
        self._folder.write(writers, self._results.source, self._superseded)

    def save_result(self, result: "segmentation.Segmentation | segmentation.Objects") -> None:
        """Write the mask, the probability and the overview; of objects, also labels and a table."""
        files, table = self._results, f"{self._results.stem}_objects.csv"
        if not isinstance(result, segmentation.Objects):
            files.write(result)
            self._folder.write({}, files.source, [table])
            return
        objects = ObjectOutputs(result, files.image, Listing())
        self._folder.require_free([table], files.source)
        replace(files, labels=True).write(result, objects)
        rows = {files.stem: objects.rows}
        self._folder.write({table: partial(write_objects, rows_by_name=rows)}, files.source)

    def save_model(self, model: "segmentation.Model") -> None:
        """Write a model to `model_path`."""
        source = Source.of_folder(self._results.image.path.parent, self._folder.path)
        self._folder.write({self.model_path.name: model.save}, source)


def _own_stem(image: Path) -> str:
    """Return the image's stem, with its extension if a neighbour has the same stem."""
    return image.name.replace(".", "_") if shares_stem(image) else image_stem(image)


def _hints_paths(folder: Path, stem: str, image: ImageFile, with_map: bool) -> tuple[Path, Path]:
    """Return where hints are saved, and where earlier ones may lie."""
    png, tiff, nifti = (folder / f"{stem}_hints{end}" for end in (".png", ".tif", ".nii.gz"))
    if image.header.format == "NIfTI":  # Release 0.1.0 saved a scan's hints as pictures.
        return nifti, next((path for path in (nifti, tiff, png) if path.exists()), nifti)
    fits_png = len(image.shape) == 2 and not with_map
    if png.exists() and not fits_png:
        raise ValueError(f"{png} cannot hold these hints; move it away or choose another folder")
    path = png if fits_png and not tiff.exists() else tiff
    return path, path


def _saved_hints(
    path: Path, image: ImageFile, reuse: bool, overwrite: bool
) -> "segmentation.Markup | None":
    if not segmentation.is_hints_file(path):
        return None
    try:
        return read_saved_markup(path, image, reuse=reuse)
    except ValueError as error:
        if overwrite:
            return None
        raise FileExistsError(
            f"{error}. To replace it, pass `overwrite=True`, or else choose another output"
        ) from None
