"""Exact Euclidean distances to a mask, several times as fast as SciPy's transform."""

import math

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.jit import frozen, kernel
from pam_seg._util.types import Floats, Mask


def distance_to(places: Mask, cell: ArrayLike) -> Floats:
    """Return how far each cell is from the nearest True one, or infinity if there is none.

    `cell` gives a cell's side along each axis. The result is float32.
    """
    sides, shape = np.asarray(cell, float), places.shape
    squares = np.empty(shape, np.float32)
    _count_steps(frozen(places).reshape(shape[0], -1), squares.reshape(shape[0], -1))
    squares *= np.float32(sides[0])
    np.square(squares, out=squares)
    for axis in range(1, len(shape)):
        _lower_envelope(squares.reshape(math.prod(shape[:axis]), shape[axis], -1), sides[axis] ** 2)
    return np.sqrt(squares, out=squares)


@kernel
def _count_steps(places: Mask, steps: Floats) -> None:
    """Count the steps along the first axis to the nearest of the `places`."""
    one, far = np.float32(1), np.float32(np.inf)
    for row in range(len(steps)):
        for k in range(steps.shape[1]):
            onward = steps[row - 1, k] + one if row else far
            steps[row, k] = np.float32(0) if places[row, k] else onward
    for row in range(len(steps) - 2, -1, -1):
        for k in range(steps.shape[1]):
            steps[row, k] = min(steps[row, k], steps[row + 1, k] + one)


@kernel
def _lower_envelope(squares: Floats, weight: float) -> None:
    """Let squared distances also run along the middle axis (Felzenszwalb and Huttenlocher 2012).

    Entry i offers ``squares[i] + weight * (x - i)**2`` at x. Less ``weight * x**2`` that is a line,
    so the entries that are ever least form a convex hull.
    """
    length = squares.shape[1]
    apex, lifted = np.empty(length), np.empty(length)
    for outer in range(len(squares)):
        for inner in range(squares.shape[2]):
            count = 0
            for at in range(length):
                own = squares[outer, at, inner] + weight * at * at
                if own == np.inf:
                    continue
                while count > 1:
                    last, before = np.uint64(count - 1), np.uint64(count - 2)
                    rise, run = lifted[last] - lifted[before], apex[last] - apex[before]
                    if rise * (at - apex[last]) < (own - lifted[last]) * run:
                        break
                    count -= 1
                apex[count], lifted[count] = at, own
                count += 1
            best = 0
            for at in range(length if count else 0):
                least = lifted[best] - 2 * weight * at * apex[best]
                while best + 1 < count:
                    other = lifted[best + 1] - 2 * weight * at * apex[best + 1]
                    if other > least:
                        break
                    best, least = best + 1, other
                own = lifted[best] - weight * apex[best] * apex[best]
                squares[outer, at, inner] = max(own, 0) + weight * (at - apex[best]) ** 2
