"""Express an energy in whole units that fit int32, and tell when those are too coarse for it."""

import math

import numpy as np

from pam_seg._jit import lean_kernel

# One pixel's total coupling is at most 2**_COUPLING_BITS units.
_COUPLING_BITS = 28
# A cost beyond that settles its pixel, so clipping it here changes no minimum. Excess then stays
# within 2.25 * 2**28, and a flow plus the difference of two excesses within int32.
_DECISIVE = 1.25 * 2**_COUPLING_BITS
# Units are too coarse if over half the weights, or a sixteenth of the costs, are this small.
_SMALL_WEIGHT = 2**16
_SMALL_COST = 2**11
_LARGEST_EXPONENT = 1023


def units_per_one(heaviest: float, n_offsets: int) -> float:
    """Return the scale for weights up to `heaviest`: a power of two, which rounds nothing."""
    if heaviest == 0:
        return 2.0**_LARGEST_EXPONENT  # only the costs' signs matter
    neighbour_bits = (2 * n_offsets - 1).bit_length()
    exponent = _COUPLING_BITS - neighbour_bits - math.frexp(heaviest)[1]
    return 2.0 ** min(exponent, _LARGEST_EXPONENT)


def load_weights(weights: np.ndarray, scale: float, capacity: np.ndarray) -> int:
    """Write scaled weights to `capacity`, rounded if it is whole; a positive one stays positive.

    Returns by how many the small weights outnumber the other positive ones.
    """
    scaled = np.multiply(weights, scale, dtype=float)
    if capacity.dtype.kind == "i":
        np.maximum(np.rint(scaled, out=scaled), weights > 0, out=scaled)
    capacity[...] = scaled
    return int(np.count_nonzero(capacity > 0) - 2 * np.count_nonzero(capacity >= _SMALL_WEIGHT))


@lean_kernel
def add_costs(
    unary: np.ndarray, noise: np.ndarray, sign: int, scale: float, excess: np.ndarray, whole: bool
) -> bool:
    """Add ``(unary - sign * noise) * scale`` to `excess`, clipped, and rounded if `whole`.

    All three arrays hold the same rows, which in `excess` may be longer. An infinite unary
    outweighs any noise. Returns whether whole units are fine enough for these costs.
    """
    open_costs = small_costs = faults = 0
    for row in range(len(unary)):
        for column in range(unary.shape[1]):
            cost = unary[row, column]
            cost -= sign * np.float64(noise[row, column]) if abs(cost) < np.inf else 0.0
            size = abs(cost) * scale
            faults += size != size
            open_costs += (size > 0) & (size < _DECISIVE)
            small_costs += (size > 0) & (size < _SMALL_COST)
            size = size if size < _DECISIVE else _DECISIVE
            if whole:
                size = np.rint(size) if size >= 1 else np.ceil(size)
            excess[row, column] += excess.dtype.type(math.copysign(size, cost))
    if faults:
        raise ValueError("the noise holds NaN")
    return 16 * small_costs <= open_costs
