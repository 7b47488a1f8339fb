"""The objects found in an image."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.intervals import size_interval
from pam_seg.segmentation.matting.opacity import opacity
from pam_seg.segmentation.objects.measurements import Table, table_of
from pam_seg.segmentation.result import Area, entropy


class Count(NamedTuple):
    """The number of objects, with an interval."""

    low: int
    estimate: int
    high: int


@dataclass(frozen=True, eq=False)
class Census:
    """What was measured of the objects, in the label image and in each sample."""

    own: Floats  # `totals`, shape (objects, ...)
    sampled: Floats  # the same, shape (samples, objects, ...)
    expected_ious: Floats  # shape (objects,)
    counts: NDArray[np.intp]  # of each sample's objects, be they in the table or not
    sizes: Floats  # of all those together, in pixels
    most: int  # objects that there can be


@dataclass(frozen=True, eq=False)
class Objects:
    """What `segment_objects` and `Segmentation.objects` return.

    Attributes
    ----------
    labels : ndarray of int32, shape (*shape)
        0 is background, and no pixel is in two objects. It does not depend on the samples.
    windows : dict
        The smallest window around each object, by label; None if it has no pixel.
    probability : ndarray of float32, shape (*shape), or None without samples
        The share of samples in which each pixel is foreground.
    image : ndarray, shape (*shape, channels)
    missing : ndarray of bool, shape (*shape), or None if no pixel is missing
    spacing : tuple of float
    hints : Hints
        Of `segment_objects`, the marks of all objects together.
    boxes : list of tuple of slice
        Those given to `segment_objects`.
    """

    labels: NDArray[np.int32] = field(repr=False)
    windows: dict[int, Box | None] = field(repr=False)
    probability: Floats | None = field(repr=False)
    image: NDArray[Any] = field(repr=False)
    missing: Mask | None = field(repr=False)
    spacing: tuple[float, ...]
    hints: Hints = field(repr=False)
    boxes: list[Box] = field(repr=False)
    _census: Census = field(repr=False)

    @computed_once
    def mask(self) -> Mask:
        """The pixels that are in any object."""
        return self.labels > 0

    @computed_once
    def uncertainty(self) -> Floats | None:
        """The entropy of `probability` in bits; None without samples."""
        return None if self.probability is None else entropy(self.probability)

    @property
    def expected_iou(self) -> float | None:
        """The mean of that column; None without samples.

        If there is no object, it is the share of samples that have none either.
        """
        census = self._census
        if not len(census.counts):
            return None
        return float(np.mean(census.expected_ious if self.windows else census.counts == 0))

    @computed_once
    def table(self) -> Table:
        """The columns of `measure`, with 95% intervals."""
        return self.measure(0.95)

    def measure(self, level: float = 0.95) -> Table:
        """Return equal-length columns with a row for each object, sorted by "label".

        They are named as by `skimage.measure.regionprops_table`: "area" (a volume in 3-D) and
        "centroid-0"... in units of the spacing, "intensity_mean" or "intensity_mean-0"..., and
        "bbox-0"... in pixels. All but the box come with "..._low" and "..._high", from the samples
        that hold the object; "presence" is the share of those. "expected_iou" is the object's mean
        IoU with itself in the samples. Without samples these are NaN.
        """
        nowhere = (slice(0, 0),) * self.labels.ndim
        ends = [[(s.start, s.stop) for s in window or nowhere] for window in self.windows.values()]
        bounds = np.array(ends, int).reshape(-1, len(nowhere), 2)
        corners = np.concatenate([bounds[..., 0], bounds[..., 1]], axis=1).T
        census = self._census
        return (
            {"label": np.array(list(self.windows), int)}
            | table_of(census.own, census.sampled, self.spacing, level, self.labels.size)
            | {f"bbox-{index}": column for index, column in enumerate(corners)}
            | {"expected_iou": census.expected_ious}
        )

    def count(self, level: float = 0.95) -> Count:
        """Return (low, estimate, high): how many objects `labels` holds, and the samples do."""
        census = self._sampled("count")
        estimate = int(np.count_nonzero(census.own[:, 0]))
        low, _, high = size_interval(census.counts, level).clip(0, census.most).round(6)
        return Count(min(math.floor(low), estimate), estimate, max(math.ceil(high), estimate))

    def area(self, level: float = 0.95) -> Area:
        """Return (low, estimate, high) of all objects' area together, as a `Segmentation` does."""
        sizes = size_interval(self._sampled("area").sizes, level).clip(0, self.labels.size)
        return Area(*(sizes * math.prod(self.spacing)).tolist())

    def alpha(self) -> Floats:
        """Return a soft opacity of all objects together, as a `Segmentation` does."""
        fixed = np.logical_or(*self.hints.constraints(self.labels.shape))
        if len(self.boxes) == len(self.windows):  # an object without a box may lie anywhere
            outside = np.ones_like(fixed)
            for box in self.boxes:
                outside[box] = False
            fixed |= outside
        if self.missing is not None:
            fixed |= self.missing
        return opacity(self.image, self.mask, self.probability, fixed)

    def _sampled(self, method: str) -> Census:
        if not len(self._census.counts):
            raise ValueError(f"{method}() needs samples, but n_samples was 0")
        return self._census
