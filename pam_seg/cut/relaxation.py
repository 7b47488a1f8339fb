"""Level the excess of neighbours, which cancels most of it before the exact search starts."""

import math
from typing import Any

import numpy as np

from pam_seg._jit import inline, lean_kernel
from pam_seg._parallel import raise_if_cancelled

from .lanes import LANES, bits, even_lanes, load, store, swap_pairs, where
from .network import Network

# Edges relaxed in one call, between which Ctrl-C is heard.
_EDGES_PER_CALL = 2**29
# Sweeps follow each other down the grid in spans, so as to share the processor's cache.
_SWEEPS_PER_CALL = 16
_LONGEST_SPAN = 64 * LANES


def relax(network: Network, effort: int, damping: int) -> None:
    """Sweep all edges, moving ``1 - 2**-damping`` of the difference in excess along each.

    A half would level the two ends; more carries excess further in as many sweeps. There are
    `effort` sweeps if excess and deficit mingle everywhere, and none if they do nowhere.
    """
    sweeps = round(effort * math.sqrt(_mingled_share(network.excess)))
    batch = min(_SWEEPS_PER_CALL, 1 + _EDGES_PER_CALL // (network.flow.size + 1))
    for done in range(0, sweeps, batch):
        raise_if_cancelled()
        _sweep(network, min(batch, sweeps - done), damping)


@lean_kernel
def _mingled_share(excess: np.ndarray) -> float:
    """Return the share of blocks that hold both an excess and a deficit, and no zero.

    Through pixels that cost nothing, the search routes flow best on its own.
    """
    count = 0
    for p in range(0, len(excess), LANES):
        block = load(excess, p)
        over, under = bits(block > 0), bits(block < 0)
        count += (over != 0) & (under != 0) & (over | under == 2**LANES - 1)
    return count * LANES / len(excess)


@lean_kernel
def _sweep(network: Network, sweeps: int, damping: int) -> None:
    margin = network.margin
    span, stop = min(margin, _LONGEST_SPAN), len(network.excess) - margin
    for front in range(margin, stop + margin * sweeps, span):
        for sweep in range(sweeps):
            start = front - sweep * margin
            _relax_span(network, max(start, margin), min(start + span, stop), damping)


@inline
def _relax_span(network: Network, start: int, stop: int, damping: int) -> None:
    excess = network.excess
    for k in range(len(network.strides)):
        stride = network.strides[k]
        if stride >= LANES:
            for p in range(start, stop, LANES):
                here, there = load(excess, p), load(excess, p + stride)
                moved = _move(network, k, p, here - there, damping)
                store(excess, p, here - moved)
                store(excess, p + stride, there + moved)
        elif stride == 1:
            # Both ends lie in one vector: take every other edge, then the rest.
            for first in range(start, start + 2):
                for p in range(first, stop, LANES):
                    here = load(excess, p)
                    gap = where(even_lanes(), here - swap_pairs(here), 0)
                    moved = _move(network, k, p, gap, damping)
                    store(excess, p, here - moved + swap_pairs(moved))
        # Edges of other short strides would share ends between lanes; they are left to the search.


@inline
def _move(network: Network, k: int, p: int, gap: Any, damping: int) -> Any:
    """Add to the flow of 16 edges as far as their capacity allows, and return what was added."""
    flow, capacity = load(network.flow, (k, p)), load(network.capacity, (k, p))
    moved = max(min(flow + gap - (gap >> damping), capacity), capacity * -1)
    store(network.flow, (k, p), moved)
    return moved - flow
