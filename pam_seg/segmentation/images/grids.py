"""Move arrays between an image's pixels and a coarser grid of nearly cubic cells."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pam_seg._util.jit import frozen, kernel
from pam_seg._util.types import Box, Floats


def coarse_shape(shape: tuple[int, ...], spacing: tuple[float, ...], cells: int) -> tuple[int, ...]:
    """Return a shape of at most about `cells` cubic cells, never finer than the pixels."""
    side = min(spacing)
    while True:
        sizes = zip(shape, spacing, strict=True)
        counts = tuple(int(min(max(round(n * step / side), 1), n)) for n, step in sizes)
        if math.prod(counts) <= cells:
            return counts
        side *= 1.02


def as_volume(array: NDArray[Any]) -> NDArray[Any]:
    """View a 2-D or 3-D array as 3-D, so that one kernel serves both."""
    return array.reshape((-1, *array.shape[-2:]))


@cache
def directions(ndim: int, count: int) -> Floats:
    """Return `count` evenly spread unit vectors; the second half opposes the first."""
    steps = np.arange(count // 2) + 0.5
    if ndim == 2:
        half = np.stack([np.sin(steps * 2 * np.pi / count), np.cos(steps * 2 * np.pi / count)], 1)
    else:
        height, turn = steps / len(steps), steps * np.pi * (3 - np.sqrt(5))
        radius = np.sqrt(1 - height**2)
        half = np.stack([height, radius * np.sin(turn), radius * np.cos(turn)], axis=1)
    return np.vstack([half, -half]).astype(np.float32)


@kernel
def _add_to_cells(
    values: Floats, zs: NDArray[np.intp], ys: NDArray[np.intp], xs: NDArray[np.intp], sums: Floats
) -> None:
    line = np.zeros(len(xs), np.float32)  # rows add up as vectors, and only their sum is scattered
    for z in range(len(zs)):
        for y in range(len(ys)):
            for x in range(len(xs)):
                line[x] += values[z, y, x]
            if y + 1 == len(ys) or ys[y + 1] != ys[y]:
                for x in range(len(xs)):
                    sums[zs[z], ys[y], xs[x]] += line[x]
                    line[x] = 0


class Steps(NamedTuple):
    """For each position on an axis, the entries on either side, and the share of the upper one."""

    below: NDArray[np.uint32]
    above: NDArray[np.uint32]
    share: Floats


def _steps_to(positions: Floats, length: int) -> Steps:
    """Place fractional indices on an axis of this length; beyond its ends, those hold."""
    positions = np.minimum(np.maximum(positions, 0), length - 1)
    below = positions.astype(np.uint32)
    return Steps(below, below + (below < length - 1), (positions - below).astype(np.float32))


@lru_cache(64)  # each draw of a noise asks for the same few
def steps_between(cells: int, pixels: int) -> Steps:
    """Place each pixel's centre among the centres of cells that span the same length."""
    return _steps_to((np.arange(pixels) + 0.5) * cells / pixels - 0.5, cells)


@kernel
def _blend(
    values: Floats, below: np.ndarray, above: np.ndarray, share: Floats, out: Floats
) -> None:
    """Interpolate along the middle one of three axes."""
    for outer in range(len(out)):
        if out.shape[2] == 1:
            for k in range(len(share)):
                low = values[outer, below[k], 0]
                out[outer, k, 0] = low + share[k] * (values[outer, above[k], 0] - low)
        else:
            for k in range(len(share)):
                lower, upper, own = below[k], above[k], share[k]
                for inner in range(out.shape[2]):
                    low = values[outer, lower, inner]
                    out[outer, k, inner] = low + own * (values[outer, upper, inner] - low)


def _blended(values: Floats, steps: Steps, axis: int) -> Floats:
    before, length, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    values = frozen(values, np.float32).reshape(math.prod(before), length, -1)
    out = np.empty((len(values), len(steps.share), values.shape[2]), np.float32)
    _blend(values, *steps, out)
    return out.reshape(*before, len(steps.share), *after)


def sampled_at(values: Floats, positions: Floats, axis: int) -> Floats:
    """Interpolate linearly at fractional indices along one axis; beyond the ends, those hold."""
    return _blended(values, _steps_to(positions, values.shape[axis]), axis)


def interpolate(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Enlarge an array to `shape` by multilinear interpolation between cell centres."""
    for axis in reversed(range(len(shape))):  # the strided gather comes first, while it is small
        if values.shape[axis] != shape[axis]:
            values = _blended(values, steps_between(values.shape[axis], shape[axis]), axis)
    return values


def smooth_field(shape: tuple[int, ...], length: ArrayLike, rng: np.random.Generator) -> Floats:
    """Return a random field of about unit size that varies over `length` pixels."""
    knots = np.minimum(np.divide(shape, length).astype(int) + 2, shape)
    return interpolate(rng.standard_normal(knots, np.float32), shape)


def _under_centres(count: int, length: int) -> NDArray[np.intp]:
    """Return the index, on an axis of this length, under the centre of each of `count` parts."""
    return (2 * np.arange(count) + 1) * length // (2 * count)


@dataclass(frozen=True)
class Coarsening:
    """A partition of a `fine` grid into the cells of a `coarse` one."""

    fine: tuple[int, ...]
    coarse: tuple[int, ...]

    @property
    def ratio(self) -> float:
        """How many pixels wide a cell is, along the finest axis."""
        return float(np.divide(self.fine, self.coarse).max())

    def cell(self, spacing: tuple[float, ...]) -> NDArray[np.float64]:
        """Return a cell's sides, in units of its shortest one."""
        sides = np.multiply(self.fine, spacing) / self.coarse
        return sides / sides.min()

    def _cells(self) -> list[NDArray[np.intp]]:
        return list(map(_under_centres, self.fine, self.coarse))

    def bounds(self) -> tuple[NDArray[np.intp], ...]:
        """Return, for each axis, the pixel at which each cell starts, and then the end."""
        pairs = zip(self._cells(), self.coarse, strict=True)
        return tuple(cells.searchsorted(np.arange(count + 1)) for cells, count in pairs)

    def mean(self, values: NDArray[Any]) -> Floats:
        """Average an array of the fine shape over each cell."""
        if self.fine == self.coarse:
            return np.require(values, np.float32, ["C", "W"])
        values, cells = as_volume(frozen(values, np.float32)), self._cells()
        sums = np.zeros(self.coarse, np.float32)
        depth = [np.zeros(1, np.intp)] * (3 - len(cells))
        _add_to_cells(values, *depth, *cells, as_volume(sums))
        sums /= math.prod(np.ix_(*(np.bincount(axis).astype(np.float32) for axis in cells)))
        return sums


def resampled(
    values: Floats, source: Box, target: Box, shape: tuple[int, ...], fill: float
) -> Floats:
    """Move values that span one window to a grid that spans another, with `fill` beyond them."""
    for axis in reversed(range(len(shape))):
        own, other, cells = source[axis], target[axis], values.shape[axis]
        pixel = (
            other.start + (np.arange(shape[axis]) + 0.5) * (other.stop - other.start) / shape[axis]
        )
        values = sampled_at(
            values, (pixel - own.start) * cells / (own.stop - own.start) - 0.5, axis
        )
        values[(slice(None),) * axis + ((pixel < own.start) | (pixel > own.stop),)] = fill
    return values


def regridded(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Return an array on another grid over the same window: averaged or interpolated."""
    fewer = tuple(map(min, values.shape, shape))
    return interpolate(Coarsening(values.shape, fewer).mean(values), shape)


def at_centres(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Return the entries of an array that lie under the centres of another grid's cells."""
    for axis, length in enumerate(shape):
        values = values[(slice(None),) * axis + (_under_centres(length, values.shape[axis]),)]
    return np.ascontiguousarray(values)
