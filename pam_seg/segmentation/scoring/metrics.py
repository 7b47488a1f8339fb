"""Scores of a mask, of probabilities and of an interval against the truth."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pam_seg.segmentation.intervals import interval_loss

SURE = 0.99  # a probability this near the wrong label is a sure error
_BOUNDARY_TOLERANCE = 0.0075  # of the image's diagonal
_BINS = 10


def iou(mask: np.ndarray, truth: np.ndarray, ignore: np.ndarray | None = None) -> float:
    """Return the intersection over the union of two boolean masks; 1 if both are empty."""
    scored = True if ignore is None else ~ignore
    union = np.count_nonzero((mask | truth) & scored)
    return float(np.count_nonzero(mask & truth & scored) / union) if union else 1.0


def share(part: np.ndarray, whole: np.ndarray) -> float:
    """Return the share of the True pixels of `whole` that are True in `part`; 0 if it has none."""
    return int(np.count_nonzero(part & whole)) / (int(np.count_nonzero(whole)) or 1)


def boundary_f_score(
    mask: np.ndarray, truth: np.ndarray, spacing: tuple[float, ...] | None = None
) -> float:
    """Return the harmonic mean of the precision and the recall of the mask's boundary.

    A boundary pixel is matched if the other boundary passes within 0.75% of the image's
    diagonal, or within one pixel if that is more. The image's own border is no boundary.
    """
    from scipy import ndimage, spatial

    steps = np.ones(mask.ndim) if spacing is None else np.array(spacing)
    reach = max(_BOUNDARY_TOLERANCE * math.hypot(*(steps * mask.shape)), steps.min()) * (1 + 1e-9)
    ours, theirs = (
        np.argwhere(shape & ~ndimage.binary_erosion(shape, border_value=1)) * steps
        for shape in (mask, truth)
    )
    if len(ours) == 0 or len(theirs) == 0:
        return float(np.array_equal(mask, truth))
    precision, recall = (
        np.isfinite(spatial.KDTree(targets).query(points, distance_upper_bound=reach)[0]).mean()
        for points, targets in ((ours, theirs), (theirs, ours))
    )
    return float(2 * precision * recall / (precision + recall)) if precision else 0.0


def interval_score(low: ArrayLike, high: ArrayLike, actual: ArrayLike, level: float) -> np.ndarray:
    """Return `interval_loss` relative to `actual`."""
    return np.divide(interval_loss(low, high, actual, level), actual)


def best_fixed_margin(
    estimates: np.ndarray, actuals: np.ndarray, level: float
) -> tuple[float, float]:
    """Return the m at which estimate * (1 +- m) has the best mean interval score, and the score."""
    # The score is convex and piecewise linear in m, with corners where an end meets the truth.
    corners = np.abs(actuals - estimates)[estimates > 0] / estimates[estimates > 0]
    score, margin = min(
        (interval_score(estimates * (1 - m), estimates * (1 + m), actuals, level).mean(), m)
        for m in (0.0, *corners)
    )
    return float(margin), float(score)


@dataclass(frozen=True)
class Reliability:
    """Pixels sorted into ten equal bins of predicted probability.

    Attributes
    ----------
    pixels, predicted_sums, foreground_pixels : (10,) arrays
        Each bin's size, the sum of its probabilities, and how many of it are truly foreground.
    """

    pixels: np.ndarray
    predicted_sums: np.ndarray
    foreground_pixels: np.ndarray

    @classmethod
    def of(cls, probability: np.ndarray, truth: np.ndarray) -> "Reliability":
        """Bin (n,) probabilities, given their (n,) boolean truth."""
        bins = np.minimum((probability * _BINS).astype(np.uint8), _BINS - 1)
        return cls(*(np.bincount(bins, values, _BINS) for values in (None, probability, truth)))

    def __add__(self, other: "Reliability") -> "Reliability":
        return Reliability(*(own + vars(other)[name] for name, own in vars(self).items()))

    @property
    def predicted(self) -> np.ndarray:
        """The mean probability in each bin; NaN for an empty one."""
        return self.predicted_sums / np.where(self.pixels > 0, self.pixels, np.nan)

    @property
    def observed(self) -> np.ndarray:
        """The share of true foreground in each bin; NaN for an empty one."""
        return self.foreground_pixels / np.where(self.pixels > 0, self.pixels, np.nan)
