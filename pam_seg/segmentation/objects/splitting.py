"""Number the pieces of a mask, parting those that touch."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import measure, segmentation

from pam_seg._util.types import Floats, Mask

# Two bulges are two objects if the waist between them is narrower than the lesser of them:
_WAIST = 0.85  # at most this share of it,
_DIP = 0.4  # and by more pixels of radius than the steps of an outline explain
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
        pieces = measure.label(mask)
        if self._split and mask.any() and not mask.all():
            pieces = measure.label(_parted(pieces, _depth(mask, self._spacing)))
        if self._missing is not None:
            pieces = measure.label(pieces * ~self._chasms) * ~self._missing
        kept = np.bincount(pieces.ravel()) >= self._least
        kept[0] = False
        return (np.cumsum(kept) * kept).astype(np.int32)[pieces]


def _depth(mask: Mask, spacing: tuple[float, ...]) -> Floats:
    steps = np.divide(spacing, min(spacing))
    depth = ndimage.distance_transform_edt(mask, steps).astype(np.float32)
    return ndimage.gaussian_filter(depth, _SMOOTHING / steps, truncate=2.5)


def _parted(pieces: NDArray[np.integer], depth: Floats) -> NDArray[np.integer]:
    """Flood the depth from each of its peaks, then join the basins that no waist parts."""
    depth[pieces == 0] = 0
    summits = (depth == ndimage.maximum_filter(depth, 3)) & (pieces > 0)
    seeds, count = measure.label(summits, return_num=True)
    heights, homes = np.zeros(count + 1), np.zeros(count + 1, np.intp)
    heights[seeds[summits]], homes[seeds[summits]] = depth[summits], pieces[summits]
    crowded = (np.bincount(homes) > 1)[pieces]  # a piece with one peak needs no flooding
    basins = segmentation.watershed(-depth, seeds, connectivity=depth.ndim, mask=crowded)

    leader = list(range(count + 1))

    def root(basin: int) -> int:
        while leader[basin] != basin:
            leader[basin] = leader[leader[basin]]
            basin = leader[basin]
        return basin

    for first, second, waist in _passes(basins, depth):
        lesser, greater = sorted((root(first), root(second)), key=heights.__getitem__)
        if waist > min(_WAIST * heights[lesser], heights[lesser] - _DIP):
            leader[lesser] = greater
    joined = np.array([root(basin) for basin in range(count + 1)])
    return np.where(crowded, joined[basins] + pieces.max(), pieces)


def _passes(basins: NDArray[np.integer], depth: Floats) -> list[tuple[int, int, float]]:
    """Return each two neighbouring basins with the greatest depth between them, deepest first."""
    padded, depth = np.pad(basins, 1), np.pad(depth, 1).ravel()
    flat, inside = padded.ravel(), np.flatnonzero(padded)
    around = np.ravel_multi_index(np.indices((3,) * basins.ndim), padded.shape).ravel()
    own, pairs, waists = flat[inside], [], []
    for step in around[len(around) // 2 + 1 :] - around[len(around) // 2]:
        other = flat[inside + step]
        here = inside[(other != own) & (other > 0)]
        pairs.append(np.sort([flat[here], flat[here + step]], axis=0).astype(np.int64))
        waists.append(np.minimum(depth[here], depth[here + step]))
    waist = np.concatenate(waists)
    order = np.argsort(-waist, kind="stable")
    first, second = np.concatenate(pairs, axis=1)[:, order]
    best = np.sort(np.unique(first << 32 | second, return_index=True)[1])
    columns = first[best].tolist(), second[best].tolist(), waist[order][best].tolist()
    return list(zip(*columns, strict=True))
