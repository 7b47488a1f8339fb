"""Level the excess of neighbours, which cancels most of it before the exact search starts."""

import math
from typing import Any

import numpy as np

from pam_seg._util.jit import inline, lean_kernel
from pam_seg._util.parallel import raise_if_cancelled
from pam_seg.cut.lanes import LANES, even_lanes, load, store, swap_pairs, where
from pam_seg.cut.network import Network
from pam_seg.cut.spans import mingled_blocks, spans_around

# Edges relaxed in one call, between which Ctrl-C is heard.
_EDGES_PER_CALL = 2**29
# These follow each other down the grid, so as to share the processor's cache.
_SWEEPS_PER_CALL = 16
# Where there is so little to level, push-relabel is quicker alone.
_NEEDLESS_WORK = 4


def relax(network: Network, effort: int, damping: int) -> None:
    """Sweep the edges, moving ``1 - 2**-damping`` of the difference in excess along each.

    A half would level the two ends; more carries excess further in as many sweeps. The work is
    about `effort` full sweeps if excess and deficit mingle everywhere, and less the less they do.
    """
    mingled = mingled_blocks(network)
    work = effort * math.sqrt(np.count_nonzero(mingled) / len(mingled)) - _NEEDLESS_WORK
    if work < 1:
        return
    spans = spans_around(network, mingled)
    covered = int(np.diff(spans).sum())
    sweeps = round(work * len(network.excess) / covered)
    batch = min(_SWEEPS_PER_CALL, 1 + _EDGES_PER_CALL // (covered * len(network.strides) + 1))
    for done in range(0, sweeps, batch):
        raise_if_cancelled()
        _sweep(network, spans, min(batch, sweeps - done), damping)


@lean_kernel
def _sweep(network: Network, spans: np.ndarray, sweeps: int, damping: int) -> None:
    rows = (spans[-1, 1] - spans[0, 0]) / network.margin
    lag = max(1, round(len(spans) / rows))
    for front in range(len(spans) + lag * sweeps):
        for sweep in range(sweeps):
            span = front - sweep * lag
            if 0 <= span < len(spans):
                _relax_span(network, spans[span, 0], spans[span, 1], damping)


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
