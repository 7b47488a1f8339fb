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

_COUNTS = "count", "count_low", "count_high"
_MEASURES = (
    "expected_iou",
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
        The path of each file written: "mask", "probability", "overview", "cutout", "labels",
        "geojson", "yolo".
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
    expected_iou : float or None
        The model's forecast of the mask's IoU, or its mean over the objects; None without samples.
    count, count_low, count_high : int or None
        The number of objects, if they were asked for, and with samples its 95% interval.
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
    expected_iou: float | None = None
    count: int | None = None
    count_low: int | None = None
    count_high: int | None = None

    @property
    def is_volume(self) -> bool:
        """Whether the sizes are volumes rather than areas."""
        return self.unit.endswith(("voxels", "^3"))


def measure(result: "segmentation.Segmentation | segmentation.Objects", image: ImageFile) -> dict:
    """Return the fields of an `ImageReport` that the result decides."""
    uncertainty = result.uncertainty
    low, area, high = (None,) * 3 if uncertainty is None else map(float, result.area(0.95))
    if uncertainty is not None and (missing := image.missing) is not None and not missing.all():
        uncertainty = uncertainty[~missing]
    marks = {"foreground": result.hints.foreground, "background": result.hints.background}
    return {
        f"{name}_marks": 0 if mask is None else int(np.count_nonzero(mask))
        for name, mask in marks.items()
    } | {
        "unit": image.size_unit,
        "expected_iou": result.expected_iou,
        "mask_area": float(np.count_nonzero(result.mask) * math.prod(result.spacing)),
        "area": area,
        "area_low": low,
        "area_high": high,
        "mean_uncertainty": None if uncertainty is None else float(uncertainty.mean(dtype=float)),
    }


def counted(found: "segmentation.Objects") -> dict:
    """Return the fields of an `ImageReport` that count the objects."""
    if found.probability is None:
        return {"count": sum(window is not None for window in found.windows.values())}
    low, count, high = found.count(0.95)
    return {"count": count, "count_low": low, "count_high": high}


def least_certain_first(reports: Iterable[ImageReport]) -> list[ImageReport]:
    """Sort reports into the order in which they deserve a look."""

    def rank(report: ImageReport) -> tuple[float, float, str]:
        expected = math.inf if report.expected_iou is None else report.expected_iou
        return expected, -(report.mean_uncertainty or 0), report.name

    return sorted(reports, key=rank)


def write_summary(
    path: Path, reports: Iterable[ImageReport], failures: Iterable[FailedImage]
) -> None:
    """Write a CSV table with a row for each image, least certain first, and then the failures."""
    reports = least_certain_first(reports)
    measures = _COUNTS * any(report.count is not None for report in reports) + _MEASURES
    rows = [
        [report.name, *(getattr(report, name) for name in measures), str(report.image), None]
        for report in reports
    ]
    rows += [[f.image.name, *[None] * len(measures), str(f.image), f.message] for f in failures]
    write_table(path, ["name", *measures, "image", "error"], rows)
