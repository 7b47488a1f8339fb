"""Where each pixel of a grid lies in the solver's flat arrays."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from pam_seg._util.types import Box, Mask
from pam_seg.cut.lanes import LANES
from pam_seg.cut.lattice import Offset

_CACHE_LINE = 64
# A shorter row is not padded to whole vectors, and is traded for a longer axis if there is one.
_LONG_ROW = 4 * LANES


class Layout:
    """The part of a grid that can change, flattened row by row between two margins.

    Parameters
    ----------
    free : bool array
        The pixels that are not held at a label.
    offsets : iterable of offsets

    Attributes
    ----------
    shape : tuple of int
        That of `crop`'s results.
    axis_strides : list of int
        The distance in the flat arrays between neighbours along each axis of the crop.
    steps : dict
        For each offset that joins pixels of the crop, that offset in the crop's order of axes;
        the shortest stride comes first.
    margin, size : int
        The number of unused entries at each end of a flat array, and its whole length.
    """

    def __init__(self, free: Mask, offsets: Iterable[Offset]) -> None:
        offsets = list(offsets)
        self._window = _bounding_window(free, offsets)
        sizes = free[self._window].shape
        axes = range(free.ndim)
        self._axes = sorted(axes, key=sizes.__getitem__) if sizes[-1] < LANES else list(axes)
        self.shape = self.crop(free).shape
        *outer, width = self.shape
        self._pitch = _whole_vectors(width) if width >= _LONG_ROW else width
        self._padded = (*outer, self._pitch)
        self.axis_strides = [math.prod(self._padded[axis + 1 :]) for axis in axes]
        steps = {
            offset: tuple(offset[axis] for axis in self._axes)
            for offset in offsets
            if all(abs(step) < size for step, size in zip(offset, sizes, strict=True))
        }
        self.steps = dict(sorted(steps.items(), key=lambda item: abs(self.stride(item[1]))))
        longest = max((abs(self.stride(step)) for step in self.steps.values()), default=0)
        self.margin = _whole_vectors(longest + LANES)
        # An odd number of vectors keeps the planes of one pixel in different cache sets.
        self.size = (_whole_vectors(math.prod(self._padded)) + 2 * self.margin) | LANES

    def stride(self, step: Offset) -> int:
        """Return the distance in the flat arrays between pixels `step` apart."""
        return sum(move * stride for move, stride in zip(step, self.axis_strides, strict=True))

    def crop(self, grid: np.ndarray) -> np.ndarray:
        """Return a view of the part of a whole grid that is laid out."""
        return grid[self._window].transpose(self._axes)

    def pixels(self, flat: np.ndarray) -> np.ndarray:
        """Return a view of a flat array's pixels, of the same shape as a crop."""
        return self.rows(flat).reshape(self._padded)[..., : self.shape[-1]]

    def rows(self, flat: np.ndarray) -> np.ndarray:
        """Return a view of a flat array as contiguous rows, each with its padding."""
        return flat[self.margin : self.margin + math.prod(self._padded)].reshape(-1, self._pitch)

    def packed_rows(self, grid: np.ndarray) -> np.ndarray:
        """Return a whole grid's crop as contiguous rows, copying only if need be."""
        return packed(self.crop(grid)).reshape(-1, self.shape[-1])

    def zeros(self, dtype: DTypeLike, *planes: int) -> np.ndarray:
        """Return zeros of shape ``(*planes, size)`` that start on a cache line."""
        n_bytes = math.prod(planes) * self.size * np.dtype(dtype).itemsize
        memory = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
        start = -memory.ctypes.data % _CACHE_LINE
        return memory[start : start + n_bytes].view(dtype).reshape(*planes, self.size)


def packed(array: np.ndarray) -> np.ndarray:
    """Return an array as kernels take it, contiguous and aligned, copying only if need be."""
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


def _bounding_window(free: Mask, offsets: list[Offset]) -> Box:
    """Return the box that holds the free pixels and their neighbours."""
    window = []
    for axis in range(free.ndim):
        others = tuple(other for other in range(free.ndim) if other != axis)
        used = free.any(axis=others, keepdims=True).ravel()
        reach = max((abs(offset[axis]) for offset in offsets), default=0)
        first, after = int(used.argmax()), len(used) - int(used[::-1].argmax())
        window.append(slice(max(0, first - reach), after + reach))
    return tuple(window)


def _whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES
