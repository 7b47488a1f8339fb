"""Level the excess of neighbours, which cancels most of it before the exact search starts."""

from typing import Any

import numpy as np

from pam_seg._util.jit import inline, lean_kernel
from pam_seg._util.parallel import raise_if_cancelled
from pam_seg.cut.contest import Worklist, relist
from pam_seg.cut.lanes import (
    LANES,
    even_lanes,
    load,
    saturated_difference,
    saturated_sum,
    store,
    swap_pairs,
    where,
)
from pam_seg.cut.network import Network

# Edges relaxed in one call, between which Ctrl-C is heard.
_EDGES_PER_CALL = 2**29
# So many blocks are relaxed together, one direction after another.
_BATCH = 64


def relax(network: Network, work: Worklist, stages: np.ndarray) -> None:
    """Relax a network of int16 in `stages`, or in as many as leave no edge contested.

    A stage is a row (reach, sweeps, damping). Each sweep moves ``1 - 2**-damping`` of the
    difference in excess along the edges within `reach` pixels of a contested one. A half would
    level the two ends; more carries excess further in as many sweeps.
    """
    done = count = 0
    while done < len(stages):
        raise_if_cancelled()
        n_stages, count = _run(network, work, stages[done:], count, _EDGES_PER_CALL)
        done += n_stages


@lean_kernel
def _run(
    network: Network, work: Worklist, stages: np.ndarray, count: int, budget: int
) -> tuple[int, int]:
    """Relax about `budget` edges; return how many stages are done, and how many blocks listed."""
    for stage in range(len(stages)):
        if budget <= 0:
            return stage, count
        reach, sweeps, damping = stages[stage]
        count = relist(network, work, count, reach)
        if count == 0:
            break
        # The sweeps follow each other down the grid, a stride apart, to share the cache.
        lag = _BATCH * (1 + count * network.margin // (_BATCH * len(network.excess)))
        for front in range(0, count + lag * sweeps, _BATCH):
            for start in range(front, front - lag * sweeps, -lag):
                if 0 <= start < count:
                    _relax_blocks(network, work.pixels, start, min(start + _BATCH, count), damping)
        budget -= sweeps * count * LANES * len(network.strides)
    return len(stages), count


@inline
def _relax_blocks(
    network: Network, pixels: np.ndarray, start: int, stop: int, damping: int
) -> None:
    excess = network.excess
    for k in range(len(network.strides)):
        stride = network.strides[k]
        if stride >= LANES:
            for i in range(start, stop):
                p = pixels[np.uint64(i)]
                here, there = load(excess, p), load(excess, p + stride)
                moved = _move(network, k, p, saturated_difference(here, there), damping)
                store(excess, p, here - moved)
                store(excess, p + stride, there + moved)
        elif stride == 1:
            # Both ends lie in one vector: take every other edge, then the rest.
            for lane in range(2):
                for i in range(start, stop):
                    p = pixels[np.uint64(i)] + lane
                    here = load(excess, p)
                    gap = where(even_lanes(), saturated_difference(here, swap_pairs(here)), 0)
                    moved = _move(network, k, p, gap, damping)
                    store(excess, p, here - moved + swap_pairs(moved))
        # Edges of other short strides would share ends between lanes; they are left to the search.


@inline
def _move(network: Network, k: int, p: int, gap: Any, damping: int) -> Any:
    """Add to the flow of 16 edges as far as their capacity allows, and return what was added."""
    flow, capacity = load(network.flow, (k, p)), load(network.capacity, (k, p))
    kept = saturated_sum(gap, 1 << damping >> 1) >> damping  # rounding down would be a steady wind
    moved = max(min(gap - kept, capacity - flow), (capacity + flow) * -1)
    store(network.flow, (k, p), flow + moved)
    return moved
