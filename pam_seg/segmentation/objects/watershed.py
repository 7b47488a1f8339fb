"""Part the pieces of a mask at their waists, by a watershed of the depth within it."""

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.jit import kernel
from pam_seg._util.types import Floats

# Two bulges are two objects if the waist between them is narrower than the lesser of them:
_WAIST = 0.85  # at most this share of it,
_DIP = 0.4  # and by more pixels of radius than the steps of an outline explain


def parted(depth: Floats) -> NDArray[np.int32]:
    """Number the bulges of a float32 `depth`, which is 0 between them, in the order of the array.

    Each pixel belongs to the peak that it climbs to, and peaks that no waist parts are joined.
    """
    padded = np.pad(depth, 1)
    around = np.ravel_multi_index(np.indices((3,) * depth.ndim), padded.shape).ravel()
    around -= around[len(around) // 2]
    flat, basins = padded.ravel(), np.zeros(padded.size, np.int32)
    heights = np.empty(np.count_nonzero(flat) + 1, np.float32)  # untouched pages cost nothing
    count = _climb(flat, around, basins, heights)
    first, second, waists = _passes(basins, flat, around[around > 0])
    _renumber(basins, _joined(first, second, waists, heights[: count + 1]))
    return basins.reshape(padded.shape)[(slice(1, -1),) * depth.ndim].copy()


@kernel
def _climb(
    depth: Floats, around: NDArray[np.intp], basins: NDArray[np.int32], heights: Floats
) -> int:
    """Number the peaks as they are met, give each pixel its peak's, and return their count."""
    count, path = 0, np.empty(len(heights), np.intp)
    for start in range(len(depth)):
        at, length = start, 0
        while depth[at] > 0 and not basins[at]:
            best, height = at, np.float32(0)
            for step in around:  # of equals the last wins, so no path runs in a circle
                if depth[at + step] >= height:
                    best, height = at + step, depth[at + step]
            if best == at:
                count += 1
                basins[at], heights[count] = count, height
            path[length], at = at, best
            length += 1
        for index in range(length):
            basins[path[index]] = basins[at]
    return count


def _passes(
    basins: NDArray[np.int32], depth: Floats, steps: NDArray[np.intp]
) -> tuple[NDArray[np.int32], NDArray[np.int32], Floats]:
    """Return the basins of each two neighbours that differ, and their depth, deepest first."""
    inside = basins > 0
    found = [np.flatnonzero((basins[:-s] != basins[s:]) & inside[:-s] & inside[s:]) for s in steps]
    here = np.concatenate(found)
    there = here + np.repeat(steps, list(map(len, found)))
    waists = np.minimum(depth[here], depth[there])
    order = np.argsort(-waists, kind="stable")
    return basins[here[order]], basins[there[order]], waists[order]


@kernel
def _joined(
    first: NDArray[np.int32], second: NDArray[np.int32], waists: Floats, heights: Floats
) -> NDArray[np.int32]:
    """Join basins across each wide pass, and return the number of each one's group."""
    leaders = np.arange(len(heights))

    def root(basin: int) -> int:
        while leaders[basin] != basin:
            leaders[basin] = leaders[leaders[basin]]
            basin = leaders[basin]
        return basin

    for index in range(len(waists)):
        lesser, greater = root(first[index]), root(second[index])
        if heights[lesser] > heights[greater]:
            lesser, greater = greater, lesser
        if waists[index] > min(_WAIST * heights[lesser], heights[lesser] - _DIP):
            leaders[lesser] = greater
    count, numbers = 0, np.zeros(len(heights), np.int32)
    for basin in range(1, len(numbers)):
        group = root(basin)
        if not numbers[group]:
            count += 1
            numbers[group] = count
        numbers[basin] = numbers[group]
    return numbers


@kernel
def _renumber(basins: NDArray[np.int32], numbers: NDArray[np.int32]) -> None:
    """Do in place what `take` would do through a copy in 64 bits."""
    for at in range(len(basins)):
        basins[at] = numbers[basins[at]]
