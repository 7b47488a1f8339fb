"""Answers that compete to be what clicks or strokes mean, and the choice among them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.images.grids import resampled
from pam_seg.segmentation.images.morphology import joined_to
from pam_seg.segmentation.images.windows import bounding_window, pixels_of, shape_of
from pam_seg.segmentation.predictors.base import SURE

#: The IoU from which two answers are one reading.
SAME = 0.7
#: An answer with a smaller chance is dropped.
LEAST_SHARE = 0.015


@dataclass(frozen=True, eq=False)
class View:
    """Log-odds on a grid that spans `window`, and the IoU that is expected of their mask."""

    window: Box
    logit: Floats
    quality: float
    #: The foreground marks, on the same grid.
    marks: Mask

    def on(self, window: Box, shape: tuple[int, ...]) -> Floats:
        """Return the log-odds on a grid that spans another window."""
        return resampled(self.logit, self.window, window, shape, -SURE)

    @computed_once
    def mask(self) -> Mask:
        """The pieces of the answer that hold a mark, or all of it if there is no mark."""
        if not self.marks.any():
            return self.logit > 0
        return joined_to(self.marks, self.marks | (self.logit > 0))

    def connected(self) -> Floats:
        """Return the log-odds without the pieces that hold no mark."""
        return np.where(self.mask, self.logit, -np.abs(self.logit)).clip(-SURE, SURE)

    @computed_once
    def found(self) -> Box:
        """The window of the image that holds `mask`, and the larger of the other pieces."""
        pieces, _ = ndimage.label(self.logit > 0)
        large = np.bincount(pieces.ravel()) > 0.15 * np.count_nonzero(self.mask)
        if (cells := bounding_window(self.mask | (large[pieces] & (pieces > 0)))) is None:
            return self.window
        return pixels_of(cells, self.logit.shape, self.window)

    @computed_once
    def area(self) -> float:
        """The size of `mask`, in the image's pixels."""
        return np.count_nonzero(self.mask) / self.mask.size * math.prod(shape_of(self.window))

    @property
    def sharpness(self) -> float:
        """The logarithm of the share of what may be the object that surely is."""
        sure = np.sum(self.mask & (self.logit > 1.5))
        return float(np.log((sure + 1) / (np.sum(self.logit > -1.5) + 1) + 0.1))

    @property
    def centring(self) -> float:
        """How deep the deepest mark lies in `mask`, from 0 at its rim to 1 at its heart."""
        depth = ndimage.distance_transform_cdt(np.pad(self.mask, 1), "taxicab")[1:-1, 1:-1]
        return float((depth * self.marks).max() / max(depth.max(), 1))


def overlap(first: View, second: View) -> float:
    """Return the IoU of two answers' masks."""
    small, large = sorted((first, second), key=lambda view: view.area)
    points = np.argwhere(small.mask)[::3] + 0.5
    corners = [np.array([side.start for side in view.window]) for view in (small, large)]
    scales = [np.divide(shape_of(view.window), view.mask.shape) for view in (small, large)]
    cells = np.floor((points * scales[0] + corners[0] - corners[1]) / scales[1]).astype(int)
    inside = ((cells >= 0) & (cells < large.mask.shape)).all(axis=1)
    both = small.area * large.mask[*cells[inside].T].sum() / max(len(points), 1)
    return float(both / max(small.area + large.area - both, 1e-9))


def overlaps(views: Sequence[View]) -> Floats:
    """Return the `overlap` of each two answers, shape (n, n)."""
    alike = np.eye(len(views))
    for first, second in combinations(range(len(views)), 2):
        alike[first, second] = alike[second, first] = overlap(views[first], views[second])
    return alike


def chances(weights: Mapping[str, float], merits: Sequence[Mapping[str, float]]) -> Floats:
    """Return each answer's chance, from the weighted sum of its merits."""
    return softmax([sum(weights[name] * own[name] for name in weights) for own in merits])


def distinct(alike: Floats, shares: Floats) -> list[tuple[int, float]]:
    """Pool answers that are `alike`; return each reading's index and chance.

    The first is the one that agrees best with all, and so has the highest expected IoU.
    """
    found: dict[int, float] = {}
    for index in np.argsort(-alike @ shares, stable=True):
        twin = next((other for other in found if alike[index, other] > SAME), int(index))
        found[twin] = found.get(twin, 0.0) + float(shares[index])
    best, *others = found.items()
    return [best, *(other for other in others if other[1] > LEAST_SHARE)]
