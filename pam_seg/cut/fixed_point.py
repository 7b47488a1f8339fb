"""Express an energy in whole units of int32 or int64, and tell when those are too coarse for it."""

import math

import numpy as np
from numpy.typing import DTypeLike

from pam_seg._util.jit import lean_kernel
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


def held_costs(unary: Floats, foreground: Mask, background: Mask) -> Floats:
    """Return a copy of `unary` that is infinite wherever a label is held."""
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


def add_weights(weights: np.ndarray, scale: float, capacity: np.ndarray) -> None:
    """Add ``weights * scale`` to `capacity`. Both hold the same rows; see `Layout.rows`."""
    _add_terms(weights, None, 0, scale, capacity)


def judge_weights(capacity: np.ndarray) -> tuple[bool, int]:
    """Return whether whole units are fine enough for these capacities, and how many are faint."""
    present, clear, large = (
        sum(int(np.count_nonzero(plane >= least)) for plane in capacity)
        for least in (1, FAINT, _SMALL_WEIGHT)
    )
    return 2 * large >= present, present - clear


def add_costs(
    unary: np.ndarray, noise: np.ndarray | None, sign: int, scale: float, excess: np.ndarray
) -> tuple[bool, int]:
    """Add ``(unary - sign * noise) * scale`` to `excess`; an infinite unary outweighs any noise.

    Returns whether whole units are fine enough for these costs, and how many are faint.
    """
    undecided, faint, faulty = _add_terms(unary, noise, sign, scale, excess)
    if faulty:
        raise ValueError("the noise holds NaN")
    return 16 * faint <= undecided, faint


def _coupling_bits(dtype: DTypeLike) -> int:
    return COUPLING_BITS + 32 * (dtype == np.int64)


def _add_terms(
    terms: np.ndarray, noise: np.ndarray | None, sign: int, scale: float, totals: np.ndarray
) -> tuple[int, int, int]:
    if noise is None:
        noise, sign = terms, 0
    terms, noise = terms.view(), noise.view()
    terms.flags.writeable = noise.flags.writeable = False  # or each kind would be compiled
    decisive = _DECISIVE * 2 ** _coupling_bits(totals.dtype)
    return _add_units(terms, noise, sign, scale, decisive, totals, totals.dtype.kind == "i")


@lean_kernel
def _add_units(
    terms: np.ndarray,
    noise: np.ndarray,
    sign: int,
    scale: float,
    decisive: float,
    totals: np.ndarray,
    whole: bool,
) -> tuple[int, int, int]:
    """Add scaled and clipped terms, and count those that are undecided, faint and NaN."""
    undecided = faint = faulty = 0
    for row in range(len(terms)):
        for column in range(terms.shape[1]):
            term = np.float64(terms[row, column])
            term -= sign * np.float64(noise[row, column]) if abs(term) < np.inf else 0.0
            size = abs(term) * scale
            undecided += (term != 0) & (size < decisive)
            faint += (term != 0) & (size < FAINT)
            faulty += size != size
            size = size if size < decisive else np.float64(decisive)
            if whole:
                size = np.rint(size) if size >= 1 else np.float64(term != 0)  # signs survive
            else:
                size = max(size, _LEAST_FLOAT * (term != 0))
            totals[row, column] += totals.dtype.type(math.copysign(size, term))
    return undecided, faint, faulty
