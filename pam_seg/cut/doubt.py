"""Find the pixels of a finished cut whose labels rounding may have decided.

A pixel is surely foreground if it has a path to a deficit on which every room, and that deficit,
exceed all rounding errors together. Likewise it is surely background if an excess has one to it.
"""

from typing import Any

import numpy as np

from pam_seg._util.jit import inline, lean_kernel
from pam_seg._util.types import Floats
from pam_seg.cut.blocks import NONE, add, add_lanes, advance, empty_set, start
from pam_seg.cut.lanes import LANES, bits, filled, load, store, where
from pam_seg.cut.network import Network, room

DOUBTFUL = 0
_FOREGROUND, _BACKGROUND = 1, -1
# The errors of large terms have either sign, so we allow for no more than so many to add up.
_MOST_ERRORS = 2**16
_LARGEST_MARGIN = 2**30
# The relative error of some hundreds of roundings in float64.
_FLOAT_ERROR = 2.0**-44


def _float_error(costs: Floats, coupling: Floats) -> float:
    """Bound what a search in float64 makes of one term, given each node's total coupling."""
    largest_flow = min(coupling.max(initial=0), np.minimum(np.abs(costs), coupling).sum())
    return _FLOAT_ERROR * float(largest_flow)


def find_doubt(network: Network, side: np.ndarray, n_faint: int) -> bool:
    """Leave `side` at DOUBTFUL on the pixels in doubt, and return whether there are any.

    Each term may be off by one unit, and `n_faint` of them all in the same direction.
    """
    return _narrow(network, side, empty_set(len(side)), 1.0, n_faint, True) > 0


def find_float_doubt(network: Network, side: np.ndarray, costs: Floats) -> bool:
    """Do as `find_doubt` after a search in float64, which began with the excess `costs`."""
    coupling, pending = network.coupling(np.ones(len(side), bool)), empty_set(len(side))
    error, afresh = _float_error(costs, coupling), True
    while _narrow(network, side, pending, error, 0, afresh):
        # Huge flows between sure pixels have not rounded the terms of the others.
        doubtful = side == DOUBTFUL
        supply = np.abs(costs[doubtful]) + network.coupling(~doubtful)[doubtful]
        previous, error, afresh = error, _float_error(supply, coupling[doubtful]), False
        if 2 * error >= previous:
            return True
    return False


@lean_kernel
def _narrow(
    network: Network,
    side: np.ndarray,
    pending: np.ndarray,
    error: float,
    n_faint: int,
    afresh: bool,
) -> int:
    """Mark the pixels that are sure if each term is off by `error`; count the others."""
    terms_each = 2 * len(network.strides) + 1
    n_errors = min(terms_each * len(side), _MOST_ERRORS) + n_faint
    while True:
        margin = min(error * n_errors, _LARGEST_MARGIN)
        n_doubtful = _seed(network, side, pending, margin, afresh)
        n_doubtful -= _spread(network, side, pending, margin)
        # Only the errors of the pixels still in doubt can matter now.
        if not 0 < 2 * terms_each * n_doubtful < n_errors:
            return n_doubtful
        n_errors, afresh = terms_each * n_doubtful, False


@inline
def _seed(
    network: Network, side: np.ndarray, pending: np.ndarray, margin: float, afresh: bool
) -> int:
    """Mark the pixels that their own excess makes sure, and return how many others there are."""
    n_doubtful = 0
    for p in range(network.margin, len(side) - network.margin, LANES):
        if afresh:
            store(side, p, filled(DOUBTFUL))
        if _doubtful(load(side, p)):
            excess = load(network.excess, p)
            own = where(excess > margin, _BACKGROUND, load(side, p))
            store(side, p, where(excess < -margin, _FOREGROUND, own))
            doubtful = _doubtful(load(side, p))
            add(pending, p // LANES, doubtful != 0)
            n_doubtful += _count(doubtful)
    return n_doubtful


@inline
def _spread(network: Network, side: np.ndarray, pending: np.ndarray, margin: float) -> int:
    """Pass sides on from neighbour to neighbour, and return how many pixels gained one."""
    n_gained = 0
    block, sweep = start(pending)
    while block != NONE:
        p = block * LANES
        inside = network.margin <= p < len(side) - network.margin
        gained = _adopt(network, side, p, margin) if inside else 0
        if gained:
            n_gained += _count(gained)
            for stride in network.strides:
                add_lanes(pending, p + stride, gained & _doubtful(load(side, p + stride)))
                add_lanes(pending, p - stride, gained & _doubtful(load(side, p - stride)))
        block, sweep = advance(pending, block, sweep, True)
    return n_gained


@inline
def _adopt(network: Network, side: np.ndarray, p: int, margin: float) -> int:
    """Give the block's pixels the sides of sure neighbours; return the lanes that gained one."""
    own, excess = load(side, p), load(network.excess, p)
    before, largest = _doubtful(own), max(excess, excess * -1)
    for k in range(len(network.strides) - 1, -1, -1):
        for sign in (1, -1):
            q = p + sign * network.strides[k]
            outward, inward = room(network, k, p, sign), room(network, k, q, -sign)
            other = load(side, q)
            own = where((outward > margin) & (other > 0), _FOREGROUND, own)
            own = where((inward > margin) & (other < 0), _BACKGROUND, own)
            largest = max(largest, outward + inward)
        if not _doubtful(own):
            break
    else:
        own = where(largest > 0, own, _BACKGROUND)  # a pixel without terms, such as padding
    store(side, p, own)
    return before & ~_doubtful(own)


@inline
def _doubtful(sides: Any) -> int:
    return bits(sides != DOUBTFUL) ^ (2**LANES - 1)


@inline
def _count(lanes: int) -> int:
    count = 0
    while lanes:
        count, lanes = count + 1, lanes & (lanes - 1)
    return count
