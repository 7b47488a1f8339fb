"""Exact distances to the background, which every sample needs. SciPy takes several times as long.

The method is that of Felzenszwalb and Huttenlocher, "Distance transforms of sampled functions".
"""

import math

import numpy as np

from pam_seg._util.jit import kernel
from pam_seg._util.types import Floats, Mask


def distances(mask: Mask, steps: Floats) -> Floats:
    """Return how far each pixel is from a False one, as float32, with `steps` along the axes."""
    squares = np.empty(mask.shape, np.float32)
    lines = len(mask), -1
    _down_columns(np.ravel(mask).reshape(lines), np.float32(steps[0]), squares.reshape(lines))
    np.square(squares, out=squares)
    for axis in range(1, mask.ndim):
        stacked = math.prod(mask.shape[:axis]), mask.shape[axis], -1
        _along_lines(squares.reshape(stacked), float(steps[axis]) ** 2)
    return np.sqrt(squares, out=squares)


@kernel
def _down_columns(mask: Mask, step: np.float32, away: Floats) -> None:
    """Fill in the distance to a False pixel of the same column; infinity if there is none."""
    rows, columns = mask.shape
    for x in range(columns):
        away[0, x] = np.inf if mask[0, x] else 0
    for y in range(1, rows):
        for x in range(columns):
            away[y, x] = away[y - 1, x] + step if mask[y, x] else np.float32(0)
    for y in range(rows - 2, -1, -1):
        for x in range(columns):
            away[y, x] = min(away[y, x], away[y + 1, x] + step)


@kernel
def _along_lines(squares: Floats, weight: float) -> None:
    """Along the middle axis, replace squared distances by the lower envelope of their parabolas."""
    outer, length, inner = squares.shape
    places, heights, starts = np.empty(length), np.empty(length), np.empty(length)
    for first in range(outer):
        for last in range(inner):
            line, count = squares[first, :, last], 0
            for at in range(length):
                # Within the background, only its ends can be nearest to anything.
                if not (line[at] or line[max(at - 1, 0)] or line[min(at + 1, length - 1)]):
                    continue
                height = line[at] / weight
                if height == np.inf:
                    continue
                start = -np.inf
                while count:
                    place = places[count - 1]
                    start = ((height - heights[count - 1]) / (at - place) + at + place) / 2
                    if start > starts[count - 1]:
                        break
                    count -= 1
                places[count], heights[count], starts[count] = at, height, start
                count += 1
            lowest = 0
            for at in range(length if count else 0):
                if line[at]:
                    while lowest + 1 < count and starts[lowest + 1] < at:
                        lowest += 1
                    line[at] = weight * (heights[lowest] + (at - places[lowest]) ** 2)
