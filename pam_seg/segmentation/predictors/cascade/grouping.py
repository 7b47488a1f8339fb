"""Sort rows into groups: sums by group, the pairs between groups, and nearest centres."""

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.jit import frozen, kernel
from pam_seg._util.types import Floats

Indices = NDArray[np.intp]


def group_sums(groups: NDArray[np.integer], values: Floats, count: int) -> Floats:
    """Sum the rows of `values` (n, k) within each of `count` groups, in float32."""
    sums = np.zeros((count, values.shape[1]), np.float32)
    _add_rows(frozen(groups, np.intp), frozen(values, np.float32), sums)
    return sums


@kernel
def _add_rows(groups: Indices, values: Floats, sums: Floats) -> None:
    for row in range(len(groups)):
        group = groups[row]
        for k in range(values.shape[1]):
            sums[group, k] += values[row, k]


def distinct_pairs(ends: NDArray[np.integer], count: int) -> tuple[Indices, Indices]:
    """Return the distinct pairs (2, m) among `ends` (2, n), and which of them each of those is.

    The ends are below `count`. The lesser of a pair comes first.
    """
    pairs, index = np.empty(ends.shape, np.intp), np.empty(ends.shape[1], np.intp)
    lists = np.full(count, -1, np.intp), np.empty_like(index)
    return pairs[:, : _number_pairs(frozen(ends, np.intp), *lists, pairs, index)], index


@kernel
def _number_pairs(
    ends: Indices, latest: Indices, earlier: Indices, pairs: Indices, index: Indices
) -> int:
    """The pairs with one lesser end form a list: its `latest`, and each one's `earlier`."""
    found = 0
    for k in range(len(index)):
        low, high = min(ends[0, k], ends[1, k]), max(ends[0, k], ends[1, k])
        pair = latest[low]
        while pair >= 0 and pairs[1, pair] != high:
            pair = earlier[pair]
        if pair < 0:
            pair, found = found, found + 1
            pairs[0, pair], pairs[1, pair] = low, high
            earlier[pair], latest[low] = latest[low], pair
        index[k] = pair
    return found


def nearest_centres(points: Floats, centres: Floats) -> tuple[NDArray[np.int32], Floats]:
    """Return the nearest centre (m, d) to each point (d, n), and the distance squared."""
    nearest, least = np.zeros(points.shape[1], np.int32), np.full(points.shape[1], np.inf, "f4")
    _find_nearest(frozen(points, "f4"), frozen(centres, "f4"), np.empty_like(least), nearest, least)
    return nearest, least


@kernel
def _find_nearest(
    points: Floats, centres: Floats, apart: Floats, nearest: NDArray[np.int32], least: Floats
) -> None:
    for centre in range(len(centres)):
        for axis in range(len(points)):
            own = centres[centre, axis]
            for k in range(len(apart)):
                step = points[axis, k] - own
                apart[k] = (apart[k] if axis else np.float32(0)) + step * step
        for k in range(len(apart)):
            nearest[k] = max(nearest[k], np.int32(centre if apart[k] < least[k] else 0))
            least[k] = min(least[k], apart[k])
