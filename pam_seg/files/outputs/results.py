"""Write the mask, probability, overview and cut-out of a segmentation, and figures."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pam_seg import plots, segmentation
from pam_seg._util.atomic import atomic_path
from pam_seg.files.formats.photo import write_png, write_tiff
from pam_seg.files.images import ImageFile
from pam_seg.files.outputs.cutout import Cutout, require_cuttable, write_cutout
from pam_seg.files.outputs.ownership import OutputFolder
from pam_seg.files.outputs.source import Source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pam_seg.files.outputs.objects import ObjectOutputs

_KINDS = "mask", "probability", "overview", "cutout", "labels"
# The exports that are a file for each image. YOLO finds its labels by the image's bare stem.
_EXPORTS = {"geojson": "_objects.geojson", "yolo": ".txt"}
_ENDINGS = ".png", ".tif", ".npy", ".nii", ".nii.gz"


@dataclass(frozen=True)
class ResultFiles:
    """The outputs that one image is to get in a folder."""

    image: ImageFile
    folder: OutputFolder
    stem: str
    probability: bool
    overview: bool = True
    cutout: Cutout = False
    labels: bool = False
    export: tuple[str, ...] = ()

    @property
    def source(self) -> Source:
        return Source.of_image(self.image.digest, self.image.path)

    def require_free(self) -> None:
        """Raise now what writing would raise after the work."""
        self.folder.require_free(self._names().values(), self.source)

    def write(
        self,
        result: "segmentation.Segmentation | segmentation.Objects",
        objects: "ObjectOutputs | None" = None,
    ) -> dict[str, Path]:
        """Write the outputs and remove this image's earlier ones; return the paths by kind."""
        names = self._names()
        if result.probability is None:
            names.pop("probability", None)
        writers = {
            name: partial(self._write, kind, result, objects) for kind, name in names.items()
        }
        earlier = [f"{self.stem}_{kind}{ending}" for kind in _KINDS for ending in _ENDINGS]
        earlier += [self.stem + ending for ending in _EXPORTS.values()]
        self.folder.write(writers, self.source, earlier)
        return {kind: self.folder.path / name for kind, name in names.items()}

    def _names(self) -> dict[str, str]:
        if self.cutout:
            require_cuttable(self.image, self.cutout)
        if self.export and len(self.image.shape) != 2:
            raise ValueError(
                f"`export={self.export[0]}` needs a 2-D image; a volume's objects are in its labels"
            )
        header = self.image.header
        has_place = header.geometry.is_placed or header.format == "NIfTI"
        is_photo = len(self.image.shape) == 2 and not has_place
        outputs = [
            ("mask", ".png" if is_photo else header.extension, True),
            ("probability", ".tif" if is_photo else header.extension, self.probability),
            ("overview", ".png", self.overview),
            ("cutout", ".png", self.cutout),
            ("labels", ".tif" if is_photo else header.extension, self.labels),
        ]
        names = {kind: f"{self.stem}_{kind}{ending}" for kind, ending, wanted in outputs if wanted}
        return names | {
            kind: self.stem + end for kind, end in _EXPORTS.items() if kind in self.export
        }

    def _write(self, kind: str, result: Any, objects: "ObjectOutputs | None", path: Path) -> None:
        if objects is not None and kind in _EXPORTS:
            objects.writers()[kind](path)
        elif objects is not None and kind == "labels":
            self._array_writer(path)(path, objects.label_image)
        elif kind == "overview":
            title, directions = self.image.path.name, self.image.directions
            write_png(path, plots.overview(result, title, directions=directions))
        elif kind == "cutout":
            write_cutout(path, self.image, result.mask if self.cutout == "hard" else result.alpha())
        else:
            self._array_writer(path)(path, getattr(result, kind))

    def _array_writer(self, path: Path) -> Callable[..., None]:
        if path.suffix == ".png":
            return write_png
        header = self.image.header
        return header.write if path.name.endswith(header.extension) else write_tiff


def write_result(
    result: "segmentation.Segmentation",
    image: ImageFile,
    folder: str | os.PathLike[str],
    *,
    stem: str | None = None,
    overview: bool = True,
    cutout: Cutout = False,
    overwrite: bool = False,
) -> dict[str, Path]:
    """Write STEM_mask, STEM_probability and, on request, STEM_overview and STEM_cutout.

    A 2-D image gets a PNG mask of 0 and 255 and a float32 TIFF probability. The outputs of a
    volume, a scan or a map keep its format and geometry. No file takes its name until all are
    complete.

    Parameters
    ----------
    result : Segmentation
    image : ImageFile
        The image that was segmented.
    folder : path
        Made if it is missing.
    stem : str, optional
        By default the image's.
    cutout : bool or "hard"
        True gives the soft edge of `result.alpha()`, and "hard" that of the mask.
    overwrite : bool
        Also replace files that pam_seg did not write for this image, or that have changed since.
        Otherwise those raise FileExistsError.

    Returns
    -------
    dict
        The path of each output: "mask", "probability", "overview", "cutout".
    """
    read = image.path, *image.header.other_files
    outputs = OutputFolder.open(Path(folder), read, overwrite=overwrite)
    return ResultFiles(image, outputs, stem or image.stem, True, overview, cutout).write(result)


def write_figure(path: str | os.PathLike[str], figure: "Figure") -> None:
    """Write a matplotlib figure, in the format of the path's extension, or else as PNG."""
    with atomic_path(path) as unfinished:
        figure.savefig(unfinished, format=Path(path).suffix[1:] or "png")
