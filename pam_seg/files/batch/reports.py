"""What became of each image of a batch, and the table of it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pam_seg import segmentation
from pam_seg._util.keywords import for_caller
from pam_seg.files.images import ImageFile
from pam_seg.files.tables.writing import write_table

_MEASURES = (
    "mean_uncertainty",
    "area",
    "area_low",
    "area_high",
    "mask_area",
    "unit",
    "foreground_marks",
    "background_marks",
    "seconds",
)


@dataclass(frozen=True)
class FailedImage:
    """An image that could not be processed, and a message that names it and the cause."""

    image: Path
    message: str

    @classmethod
    def of(cls, image: Path, cause: str) -> "FailedImage":
        """Word a cause for the caller, with the image's name in front."""
        cause = for_caller(cause)
        return cls(image, cause if cause.startswith(str(image)) else f"{image}: {cause}")


@dataclass(frozen=True)
class ImageReport:
    """The measures of one segmented image.

    Attributes
    ----------
    name : str
        The stem of its outputs.
    image : Path
    outputs : dict
        The path of each file written: "mask", "probability", "overview", "cutout".
    foreground_marks, background_marks : int
        How many marked pixels of each class were read.
    mask_area : float
        The mask's size, in `unit`.
    area, area_low, area_high : float or None
        The estimated size and its 95% interval; None without samples.
    mean_uncertainty : float or None
        The mean entropy of the pixels that hold data, in bits; None without samples.
    seconds : float
        Reading, segmenting and writing.
    skipped : bool
        Whether the outputs of an earlier run were still current.
    """

    name: str
    image: Path
    outputs: dict[str, Path]
    foreground_marks: int
    background_marks: int
    unit: str
    mask_area: float
    area: float | None
    area_low: float | None
    area_high: float | None
    mean_uncertainty: float | None
    seconds: float
    skipped: bool = False

    @property
    def is_volume(self) -> bool:
        """Whether the sizes are volumes rather than areas."""
        return self.unit.endswith(("voxels", "^3"))


def measure(result: "segmentation.Segmentation", image: ImageFile) -> dict:
    """Return the fields of an `ImageReport` that the result decides."""
    spacing, ndim, unit = result.spacing, result.mask.ndim, image.unit
    counted = "pixels" if ndim == 2 else "voxels"
    uncertainty = result.uncertainty
    low, area, high = (None,) * 3 if uncertainty is None else map(float, result.area(0.95))
    if uncertainty is not None and (missing := image.missing) is not None and not missing.all():
        uncertainty = uncertainty[~missing]
    marks = {"foreground": result.hints.foreground, "background": result.hints.background}
    return {
        f"{name}_marks": 0 if mask is None else int(np.count_nonzero(mask))
        for name, mask in marks.items()
    } | {
        "unit": counted if unit is None and set(spacing) == {1} else f"{unit or 'units'}^{ndim}",
        "mask_area": float(np.count_nonzero(result.mask) * math.prod(spacing)),
        "area": area,
        "area_low": low,
        "area_high": high,
        "mean_uncertainty": None if uncertainty is None else float(uncertainty.mean(dtype=float)),
    }


def least_certain_first(reports: Iterable[ImageReport]) -> list[ImageReport]:
    """Sort reports into the order in which they deserve a look."""
    return sorted(reports, key=lambda report: (-(report.mean_uncertainty or 0), report.name))


def write_summary(
    path: Path, reports: Iterable[ImageReport], failures: Iterable[FailedImage]
) -> None:
    """Write a CSV table with a row for each image, least certain first, and then the failures."""
    rows = [
        [report.name, *(getattr(report, name) for name in _MEASURES), str(report.image), None]
        for report in least_certain_first(reports)
    ]
    rows += [[f.image.name, *[None] * len(_MEASURES), str(f.image), f.message] for f in failures]
    write_table(path, ["name", *_MEASURES, "image", "error"], rows)
