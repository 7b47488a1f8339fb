"""Express an energy in whole units of int32 or int64, and tell when those are too coarse for it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from pam_seg._util.jit import frozen, inline, lean_kernel
from pam_seg._util.types import Floats, Mask

# One pixel's total coupling is at most 2**COUPLING_BITS units, or 2**32 times that in int64.
COUPLING_BITS = 28
# A cost beyond that settles its pixel, so clipping it at this multiple changes no minimum. Excess
# then stays within 2.25 times the coupling, and the difference of two excesses fits too.
_DECISIVE = 1.25
# Units are too coarse if over half the weights are this small, or a sixteenth of the costs faint.
_SMALL_WEIGHT = 2**16
#: A term under so many units is faint.
FAINT = 2**11
_LEAST_FLOAT = 2.0**-1000
_LARGEST_EXPONENT = 1023


class _Units(NamedTuple):
    """The units to one, and the sizes in units to which a term that is not 0 is clipped."""

    scale: float
    least: float
    decisive: float


def held_costs(unary: Floats, foreground: Mask, background: Mask) -> Floats:
    """Return `unary`, or a copy of it that is infinite wherever a label is held."""
    if not (foreground.any() or background.any()):
        return unary
    costs = unary.copy()
    np.copyto(costs, -np.inf, where=foreground)
    np.copyto(costs, np.inf, where=background)
    return costs


def units_per_one(heaviest: float, n_neighbours: int, dtype: DTypeLike) -> float:
    """Return the scale for weights up to `heaviest`: a power of two, which rounds nothing."""
    if heaviest == 0:
        return 2.0**_LARGEST_EXPONENT  # only the costs' signs matter
    exponent = _coupling_bits(dtype) - (n_neighbours - 1).bit_length() - math.frexp(heaviest)[1]
    return 2.0 ** min(exponent, _LARGEST_EXPONENT)


def write_weights(weights: np.ndarray, scale: float, capacity: np.ndarray) -> None:
    """Set `capacity` to ``weights * scale``. Both hold the same rows; see `Layout.rows`."""
    _write_weights(frozen(weights), _units(scale, capacity.dtype), capacity)


def judge_weights(capacity: np.ndarray) -> tuple[bool, int]:
    """Return whether whole units are fine enough for these capacities, and how many are faint."""
    present, clear, large = map(sum, zip((0, 0, 0), *map(_count_weights, capacity), strict=True))
    return 2 * large >= present, present - clear


def write_costs(
    unary: np.ndarray, noise: np.ndarray | None, sign: int, scale: float, excess: np.ndarray
) -> tuple[bool, int]:
    """Set `excess` to ``(unary - sign * noise) * scale``; an infinite unary outweighs any noise.

    Returns whether whole units are fine enough for these costs, and how many are faint.
    """
    if noise is None:
        noise, sign = unary, 0
    terms = frozen(unary), frozen(noise), float(sign)
    undecided, faint, faulty = _write_costs(*terms, _units(scale, excess.dtype), excess)
    if faulty:
        raise ValueError("the noise holds NaN")
    return 16 * faint <= undecided, faint


def _coupling_bits(dtype: DTypeLike) -> int:
    return COUPLING_BITS + 32 * (dtype == np.int64)


def _units(scale: float, dtype: np.dtype) -> _Units:
    least = 1.0 if dtype.kind == "i" else _LEAST_FLOAT
    return _Units(scale, least, _DECISIVE * 2 ** _coupling_bits(dtype))


@inline
def _size_in(units: _Units, term: float) -> float:
    """Return a term's size, clipped and rounded. It is 0 only if the term is."""
    size, least = abs(term) * units.scale, units.least if term != 0 else 0.0
    size = size if size < units.decisive else units.decisive
    size = size if size > least else least
    return np.rint(size) if units.least == 1 else size


@lean_kernel
def _write_weights(weights: np.ndarray, units: _Units, capacity: np.ndarray) -> None:
    for row in range(len(weights)):
        given, out = weights[row], capacity[row]
        for k in range(len(given)):
            out[k] = _size_in(units, np.float64(given[k]))


@lean_kernel
def _count_weights(capacity: np.ndarray) -> tuple[int, int, int]:
    """Count those that are present, not faint, and not small."""
    present = clear = large = np.uint32(0)  # twice as many of these fit a vector
    for k in range(len(capacity)):
        present = np.uint32(present + (capacity[k] > 0))
        clear = np.uint32(clear + (capacity[k] >= FAINT))
        large = np.uint32(large + (capacity[k] >= _SMALL_WEIGHT))
    return int(present), int(clear), int(large)


@lean_kernel
def _write_costs(
    unary: np.ndarray, noise: np.ndarray, sign: float, units: _Units, excess: np.ndarray
) -> tuple[int, int, int]:
    """Count the costs that are undecided, faint and NaN. One of 0 is none of those."""
    absent = undecided = faint = faulty = 0
    for row in range(len(unary)):
        given, drawn, out = unary[row], noise[row], excess[row]
        for k in range(len(given)):
            cost, shift = np.float64(given[k]), sign * np.float64(drawn[k])
            cost -= shift if abs(cost) < np.inf else 0.0
            size = abs(cost) * units.scale
            absent += cost == 0
            undecided += int(size < units.decisive)
            faint += int(size < FAINT)
            faulty += size != size
            out[k] = math.copysign(_size_in(units, cost), cost)
    return undecided - absent, faint - absent, faulty
