"""The objects of a flat image as the exports see them: upright, with ids, classes and outlines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage import measure

from pam_seg import segmentation
from pam_seg._util.types import Mask
from pam_seg.files.annotations.listing import Annotation, Listing
from pam_seg.files.images import ImageFile

#: The outer ring and then those of the holes, each closed, as X and Y with shape (n, 2).
Polygon = list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Shape:
    """An object that has pixels. `mask` holds its rows and columns from `top` and `left` on."""

    label: int
    row: int  # in the table
    annotation: Annotation
    score: float | None
    left: int
    top: int
    mask: Mask

    def polygons(self) -> list[Polygon]:
        """Return outlines that hold just the centres of its pixels, and never touch each other.

        A pixel's corner has whole coordinates.
        """
        parts, polygons = measure.label(self.mask, connectivity=1), []
        for number, (rows, columns) in enumerate(ndimage.find_objects(parts), 1):
            corner = self.left + columns.start - 0.5, self.top + rows.start - 0.5
            contours = measure.find_contours(np.pad(parts[rows, columns] == number, 1), 0.5)
            rings = [_corners(contour[:, ::-1]) + corner for contour in contours]
            polygons.append(sorted(rings, key=lambda ring: -abs(signed_area(ring))))
        return polygons


def shapes_of(found: "segmentation.Objects", image: ImageFile, listing: Listing) -> Iterator[Shape]:
    """Yield the objects that have pixels."""
    for row, (label, window) in enumerate(found.windows.items()):
        if window is not None:
            mask, (columns, rows) = found.labels[window] == label, image.xyz(window)
            score = float(found.table["expected_iou"][row])
            yield Shape(
                label,
                row,
                listing.of_object(label),
                None if math.isnan(score) else round(score, 4),
                columns.start,
                rows.start,
                mask.T if image.axes.startswith("XY") else mask,
            )


def signed_area(ring: np.ndarray) -> float:
    """Return the area of a closed ring: positive if it turns from the X axis towards Y."""
    x, y = (ring - ring[0]).T
    return float(np.sum(x[:-1] * y[1:] - x[1:] * y[:-1])) / 2


def _corners(ring: np.ndarray) -> np.ndarray:
    """Drop the points at which a closed ring goes straight on."""
    steps = np.diff(ring, axis=0)
    kept = ring[:-1][(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
    return np.concatenate([kept, kept[:1]])
