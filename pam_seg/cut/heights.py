"""Measure each pixel's height: its distance to a deficit, along edges that have room."""

from typing import Any, NamedTuple

import numpy as np

from pam_seg._util.jit import inline, lean_kernel
from pam_seg.cut.blocks import NONE, add, add_lanes, advance, start
from pam_seg.cut.lanes import LANES, bits, load, reverse, shift, store, where
from pam_seg.cut.network import Network, room

# Twice this still fits int32.
UNREACHED = 2**30 - 1


class Search(NamedTuple):
    """The heights, and the blocks that need attention.

    Attributes
    ----------
    height : (n,) int32 array
        It stays 0 in the margins, so that the search never enters them.
    active : set of blocks
        Those that may have excess to push.
    pending : set of blocks
        Those whose heights may still fall.
    touched : set of blocks
        Those that changed since the heights were last forgotten.
    """

    height: np.ndarray
    active: np.ndarray
    pending: np.ndarray
    touched: np.ndarray


@lean_kernel
def forget_all(network: Network, search: Search) -> None:
    """Set the height of deficits to 0, and leave every other pixel unreached."""
    for p in range(network.margin, len(search.height) - network.margin, LANES):
        _forget(network, search, p)


@lean_kernel
def forget_touched(network: Network, search: Search) -> None:
    """Do as `forget_all` in the touched blocks, which alone differ from that; make them pending."""
    block, sweep = start(search.touched)
    while block != NONE:
        _forget(network, search, block * LANES)
        add(search.pending, block, True)
        block, sweep = advance(search.touched, block, sweep, False)


@lean_kernel
def find_frontier(network: Network, search: Search) -> None:
    """Make pending the blocks in which a pixel is more than a step above a neighbour."""
    height = search.height
    for p in range(network.margin, len(height) - network.margin, LANES):
        own = lowest = load(height, p)
        for stride in network.strides:
            lowest = min(lowest, min(load(height, p + stride), load(height, p - stride)))
        add(search.pending, p // LANES, bits(lowest + 1 < own) != 0)


@lean_kernel
def lower(network: Network, search: Search, horizon: int, budget: int) -> tuple[int, bool]:
    """Lower heights to true distances as far as `horizon`, in about `budget` visits to a block.

    Returns the number of visits, and whether any pixel came to lie at the horizon or beyond.
    """
    height, active, pending, touched = search
    visits, cut_short = 0, False
    block, sweep = start(pending)
    while block != NONE:
        visits += 1
        p = block * LANES
        old = load(height, p)
        new = min(old, _lowest_outlet(network, height, p) + 1)
        if bits(new < old):
            if network.strides[0] == 1:
                new = _spread(new, room(network, 0, p, -1))
                new = reverse(_spread(reverse(new), reverse(room(network, 0, p, 1))))
            store(height, p, new)
            fell = new < old
            add(touched, block, True)
            add(active, block, bits(fell & (load(network.excess, p) > 0)) != 0)
            cut_short |= bits(fell & (new >= horizon)) != 0
            offered = where(fell & (new < horizon), new + 1, UNREACHED)
            for stride in network.strides:
                add_lanes(pending, p + stride, bits(offered < load(height, p + stride)))
                add_lanes(pending, p - stride, bits(offered < load(height, p - stride)))
        block, sweep = advance(pending, block, sweep, visits < budget)
    return visits, cut_short


@inline
def _forget(network: Network, search: Search, p: int) -> None:
    store(search.height, p, where(load(network.excess, p) < 0, 0, UNREACHED))


@inline
def _lowest_outlet(network: Network, height: np.ndarray, p: int) -> Any:
    lowest = load(height, p)
    for k in range(len(network.strides)):
        stride = network.strides[k]
        lowest = where(room(network, k, p, 1) > 0, min(lowest, load(height, p + stride)), lowest)
        lowest = where(room(network, k, p, -1) > 0, min(lowest, load(height, p - stride)), lowest)
    return lowest


@inline
def _spread(height: Any, room_behind: Any) -> Any:
    """Pass heights from each lane to the next, across the whole block, in four doubling steps."""
    distance = where(room_behind > 0, 1, UNREACHED)
    height = min(height, shift(height, 1, UNREACHED) + distance)
    distance = min(distance + shift(distance, 1, 0), UNREACHED)
    height = min(height, shift(height, 2, UNREACHED) + distance)
    distance = min(distance + shift(distance, 2, 0), UNREACHED)
    height = min(height, shift(height, 4, UNREACHED) + distance)
    distance = min(distance + shift(distance, 4, 0), UNREACHED)
    return min(height, shift(height, 8, UNREACHED) + distance)
