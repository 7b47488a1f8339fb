"""Finish any flow to a minimum cut, by push-relabel on blocks of 16 pixels.

A pixel's height is its distance, along residual edges, to a deficit. Excess runs downhill. When
no excess can reach a deficit, the pixels that can are the smallest minimum-energy foreground.
"""

from typing import Any, NamedTuple

import numpy as np

from pam_seg._jit import inline, lean_kernel
from pam_seg._parallel import raise_if_cancelled

from .blocks import NONE, add, add_lanes, empty_set, take_first, take_next
from .lanes import LANES, bits, load, store, where
from .network import Network

UNREACHED = 2**30
_NO_HORIZON = UNREACHED - 2
# Blocks visited in one call, between which Ctrl-C is heard.
_VISITS_PER_CALL = 2**21
_FIRST_HORIZON = 8
_GROWTH = 1.5
_PUSH_SHARE = 3


class Search(NamedTuple):
    """The heights, and three sets of blocks.

    Attributes
    ----------
    height : (n,) int32 array
    active : set of blocks
        Those that may have excess to push.
    pending : set of blocks
        Those whose heights may still fall.
    touched : set of blocks
        Those that changed since the heights were last reset.
    """

    height: np.ndarray
    active: np.ndarray
    pending: np.ndarray
    touched: np.ndarray


def find_cut(network: Network, height: np.ndarray) -> None:
    """Complete the flow, and leave `height` below UNREACHED exactly on the foreground."""
    search = Search(height, *(empty_set(len(height)) for _ in range(3)))
    _begin(network, search)
    # Excess far from every deficit is seldom needed, so the search widens step by step.
    horizon = _FIRST_HORIZON
    while True:
        visits, complete, busy = 0, True, True
        while busy:
            raise_if_cancelled()
            count, cut_short = _measure_heights(network, search, horizon)
            visits += count
            complete &= not cut_short
            busy = count >= _VISITS_PER_CALL
        if search.active.any():
            _push(network, search, horizon, min(int(_PUSH_SHARE * visits), _VISITS_PER_CALL))
            horizon = min(int(horizon * _GROWTH), _NO_HORIZON)
        elif complete:
            return
        else:
            horizon = min(8 * horizon, _NO_HORIZON)
        _reset_heights(network, search)


@lean_kernel
def _begin(network: Network, search: Search) -> None:
    """Set the height of deficits to 0 and leave the rest unreached; note where the two meet."""
    # The margins keep height 0, so that the search never enters them.
    height = search.height
    for p in range(network.margin, len(height) - network.margin, LANES):
        store(height, p, where(load(network.excess, p) < 0, 0, UNREACHED))
    for p in range(network.margin, len(height) - network.margin, LANES):
        own = lowest = load(height, p)
        for stride in network.strides:
            lowest = min(lowest, min(load(height, p + stride), load(height, p - stride)))
        add(search.pending, p // LANES, bits(lowest < own) != 0)


@lean_kernel
def _reset_heights(network: Network, search: Search) -> None:
    """Forget the heights in the blocks that changed."""
    for index in range(len(search.active)):
        search.touched[index] |= search.active[index]
        search.active[index] = 0
    block = take_first(search.touched, True)
    while block != NONE:
        p = block * LANES
        store(search.height, p, where(load(network.excess, p) < 0, 0, UNREACHED))
        add(search.pending, block, True)
        block = take_next(search.touched, block, True)


@lean_kernel
def _measure_heights(network: Network, search: Search, horizon: int) -> tuple[int, bool]:
    """Lower the pending heights to true distances, as far as `horizon`.

    Returns the number of blocks visited, and whether a pixel at the horizon was reached.
    """
    _, strides, capacity, flow, excess = network
    height, active, pending, touched = search
    visits, cut_short, forward = 0, False, True
    block = take_first(pending, forward)
    while block != NONE:
        visits += 1
        p = block * LANES
        old = load(height, p)
        lowest = old - 1
        for k in range(len(strides)):
            ahead, behind = p + strides[k], p - strides[k]
            is_open = load(flow, (k, p)) < load(capacity, (k, p))
            lowest = where(is_open, min(lowest, load(height, ahead)), lowest)
            is_open = load(flow, (k, behind)) + load(capacity, (k, behind)) > 0
            lowest = where(is_open, min(lowest, load(height, behind)), lowest)
        new = lowest + 1
        fell = new < old
        if bits(fell):
            store(height, p, new)
            add(touched, block, True)
            add(active, block, bits(fell & (load(excess, p) > 0)) != 0)
            cut_short |= bits(fell & (new >= horizon)) != 0
            offered = where(fell & (new < horizon), new + 1, UNREACHED)
            for stride in strides:
                add_lanes(pending, p + stride, bits(offered < load(height, p + stride)))
                add_lanes(pending, p - stride, bits(offered < load(height, p - stride)))
        block = take_next(pending, block, forward)
        if block == NONE and visits < _VISITS_PER_CALL:
            forward = not forward
            block = take_first(pending, forward)
    return visits, cut_short


@lean_kernel
def _push(network: Network, search: Search, horizon: int, budget: int) -> None:
    """Push the excess within `horizon` downhill, for about `budget` visits to a block."""
    _, strides, _, _, excess = network
    height, active, _, touched = search
    forward = True
    block = take_first(active, forward)
    while block != NONE:
        budget -= 1
        add(touched, block, True)
        p = block * LANES
        own, before = load(height, p), load(excess, p)
        left = held = where(own <= horizon, max(before, 0), 0)
        lowest = where(held > 0, UNREACHED - 1, UNREACHED - 1)
        for k in range(len(strides)):
            left, lowest = _push_along(network, search, k, p, 1, own, left, lowest)
            left, lowest = _push_along(network, search, k, p, -1, own, left, lowest)
        after = load(excess, p)
        store(excess, p, after - held + left)
        # A lane that received from another has a new residual edge, which `lowest` may miss.
        may_rise = (before >= 0) & (after <= before)
        store(height, p, where(may_rise, max(own, lowest + 1), own))
        add(active, block, bits(left > 0) != 0)
        block = take_next(active, block, forward)
        if block == NONE and budget > 0:
            forward = not forward
            block = take_first(active, forward)


@inline
def _push_along(
    network: Network, search: Search, k: int, p: int, sign: int, own: Any, left: Any, lowest: Any
) -> tuple[Any, Any]:
    """Push to the neighbours at ``sign * strides[k]`` that lie below the heights `own`.

    Returns the excess still `left`, and the `lowest` neighbour so far that can take more.
    """
    q = p + sign * network.strides[k]
    edge = (k, p if sign > 0 else q)
    flow, other = load(network.flow, edge), load(search.height, q)
    room = max(load(network.capacity, edge) - flow * sign, 0)  # floating point can overshoot
    amount = where(other < own, min(left, room), 0)
    if bits(amount > 0):
        store(network.flow, edge, flow + amount * sign)
        received = load(network.excess, q) + amount
        store(network.excess, q, received)
        add_lanes(search.active, q, bits((amount > 0) & (received >= 0)))
    return left - amount, where(room > amount, min(lowest, other), lowest)
