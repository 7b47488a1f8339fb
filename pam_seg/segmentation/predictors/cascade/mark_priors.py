"""Two cues about marks, which the perceptrons heed only mostly."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.morphology import joined_to
from pam_seg.segmentation.images.working import WorkingImage
from pam_seg.segmentation.predictors.cascade.region_hints import RegionHints
from pam_seg.segmentation.predictors.cascade.regions import Regions

_REACH = 0.022  # of the image's side
_LEAST_REACH = 1.5  # cells
_COLOUR_TOLERANCE = 0.08
_PUSH = 5.0
_MAX_CLICKS = 300  # more specks than this are a pattern, not clicks


def stray_pieces(logit: Floats, marks: NDArray[np.int8]) -> Floats:
    """Return -1 on the pieces of foreground that hold no mark, and 0 elsewhere."""
    found = logit > 0
    return -(found & ~joined_to(marks > 0, found)).astype(np.float32)


def near_clicks(start: Floats, image: WorkingImage, region_hints: RegionHints) -> Floats:
    """Return a push towards each small mark that the log-odds around it do not yet follow."""
    logit, marks = start.copy(), region_hints.marks
    reach = max(_REACH * image.extent, _LEAST_REACH) / image.cell
    for sign in (1, -1):
        specks, count = ndimage.label(marks == sign, np.ones((3,) * marks.ndim))
        for sides in ndimage.find_objects(specks) if count <= _MAX_CLICKS else ():
            if all(side.stop - side.start <= 2 * r for side, r in zip(sides, reach, strict=True)):
                middle = tuple((side.start + side.stop) // 2 for side in sides)
                near, weights = _surroundings(region_hints.regions, middle, reach)
                free = weights * (marks[near] == 0)
                support = sign * (logit[near] * free).sum() / (free.sum() + 1e-6)
                logit[near] += (
                    sign * (_PUSH * np.clip(1 - support / 3, 0, 1) + max(-support, 0)) * weights
                )
    return logit - start


def _surroundings(
    regions: Regions, middle: tuple[int, ...], reach: NDArray[np.float64]
) -> tuple[tuple[slice, ...], Floats]:
    """Return the cells around `middle`, weighted by nearness and by likeness to it."""
    near = tuple(
        slice(max(at - int(3 * r), 0), min(at + int(3 * r) + 1, length))
        for at, r, length in zip(middle, reach, regions.labels.shape, strict=True)
    )
    steps = zip(np.ogrid[near], middle, reach, strict=True)
    distance = sum(((places - at) / r) ** 2 for places, at, r in steps)
    apart = regions.colour[regions.labels[near]] - regions.colour[regions.labels[middle]]
    return near, np.exp(-(distance + (apart**2).sum(axis=-1) / _COLOUR_TOLERANCE**2) / 2)
