"""Find the stretches of a grid where excess and deficit mingle, which are worth relaxing."""

import numpy as np

from pam_seg._util.jit import inline, lean_kernel
from pam_seg.cut.lanes import LANES, bits, load
from pam_seg.cut.network import Network

# How many pixels around a mingled block are taken with it.
_REACH = 48
# A span of all the arrays fits the processor's first cache.
_LONGEST_SPAN = 64 * LANES


def mingled_blocks(network: Network) -> np.ndarray:
    """Return for each block whether it holds an excess, a deficit and no zero.

    Through pixels that cost nothing, push-relabel routes flow best on its own.
    """
    mingled = np.empty(len(network.excess) // LANES, bool)
    _mark(network.excess, mingled)
    return mingled


def spans_around(network: Network, blocks: np.ndarray) -> np.ndarray:
    """Return the (n, 2) starts and stops of runs of pixels that cover `blocks` and their reach."""
    spans = np.empty((len(blocks) // 2 + 1, 2), np.int64)
    return spans[: _list_spans(network, blocks * np.int8(_REACH), spans)]


@lean_kernel
def _mark(excess: np.ndarray, mingled: np.ndarray) -> None:
    for block in range(len(mingled)):
        values = load(excess, block * LANES)
        over, under = bits(values > 0), bits(values < 0)
        mingled[block] = (over != 0) & (under != 0) & (over | under == 2**LANES - 1)


@lean_kernel
def _list_spans(network: Network, reach: np.ndarray, spans: np.ndarray) -> int:
    first, stop = network.margin // LANES, len(reach) - network.margin // LANES
    previous = 0
    for stride in network.strides:
        step = max(1, round(stride / LANES))
        if step != previous:  # a diagonal leads to the same block as the edge beside it
            _extend(reach, first, stop, step, 1 if stride >= LANES else LANES)
        previous = step
    longest = min(network.margin, _LONGEST_SPAN) // LANES
    count = 0
    while first < stop:
        end = first
        while end < min(stop, first + longest) and reach[end] > 0:
            end += 1
        if end > first:
            spans[count, 0], spans[count, 1] = first * LANES, end * LANES
            count += 1
        first = max(end, first + 1)
    return count


@inline
def _extend(reach: np.ndarray, first: int, stop: int, step: int, distance: int) -> None:
    """Pass on each block's remaining reach to the blocks `step` after it and before it."""
    for block in range(first, stop):
        reach[block] = max(reach[block], reach[block - step] - distance)
    for block in range(stop - 1, first - 1, -1):
        reach[block] = max(reach[block], reach[block + step] - distance)
