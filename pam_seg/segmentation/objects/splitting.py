"""Number the pieces of a mask, parting those that touch."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.objects.watershed import parted

_SMOOTHING = 0.8  # pixels
_BRIDGED = 2  # an object goes on across missing pixels that lie this near to known ones


class Splitter:
    """Numbers the pieces of masks, from 1. Pixels that meet at a corner are connected.

    With `split`, a piece is parted at each waist. Those smaller than `min_area` are left out.
    """

    def __init__(
        self, spacing: tuple[float, ...], missing: Mask | None, *, split: bool, min_area: float
    ) -> None:
        if not min_area >= 0:
            raise ValueError(f"`min_area=` must be at least 0; got {min_area}")
        self._spacing, self._missing, self._split = spacing, missing, split
        self._least = max(min_area / math.prod(spacing) * (1 - 1e-9), 1)
        if missing is not None:
            away, nearest = ndimage.distance_transform_edt(missing, return_indices=True)
            self._nearest, self._chasms = tuple(nearest[:, missing]), away > _BRIDGED

    def __call__(self, mask: Mask) -> NDArray[np.int32]:
        """Return the label image of the pieces of `mask`."""
        if self._missing is not None:  # a gap is neither a hole nor an edge
            mask = mask.copy()
            mask[self._missing] = mask[self._nearest]
        has_waists = self._split and not mask.all()
        pieces = parted(_depth(mask, self._spacing)) if has_waists else measure.label(mask)
        if self._missing is not None:
            pieces = measure.label(pieces * ~self._chasms) * ~self._missing
        elif self._least == 1:
            return pieces.astype(np.int32, copy=False)
        kept = np.bincount(pieces.ravel()) >= self._least
        kept[0] = False
        return (np.cumsum(kept) * kept).astype(np.int32)[pieces]


def _depth(mask: Mask, spacing: tuple[float, ...]) -> Floats:
    steps = np.divide(spacing, min(spacing))
    depth = distance_to(~mask, steps)
    ndimage.gaussian_filter(depth, _SMOOTHING / steps, truncate=2.5, output=depth)
    depth *= mask
    return depth
