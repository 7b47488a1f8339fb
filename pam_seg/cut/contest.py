"""List the blocks that are worth relaxing: those near a contested edge.

An edge is contested if it has room from a pixel with excess to one with a deficit.
"""

from typing import NamedTuple

import numpy as np

from pam_seg._util.jit import inline
from pam_seg.cut.blocks import add_lanes, dilate, empty_set, take_all
from pam_seg.cut.lanes import LANES, bits, load, where
from pam_seg.cut.layout import Layout
from pam_seg.cut.network import Network


class Worklist(NamedTuple):
    """A list of blocks, and what it takes to renew it.

    Attributes
    ----------
    pixels : int array
        It begins with the first pixel of each listed block, in ascending order.
    near, spare : sets of blocks
        Room to work in; `near` is left empty.
    axis_strides : int array
    """

    pixels: np.ndarray
    near: np.ndarray
    spare: np.ndarray
    axis_strides: np.ndarray

    @classmethod
    def of(cls, layout: Layout) -> "Worklist":
        """Return a list with room for every block of `layout`."""
        sets = empty_set(layout.size), empty_set(layout.size)
        return cls(np.empty(layout.size // LANES, np.int64), *sets, np.array(layout.axis_strides))


@inline
def relist(network: Network, work: Worklist, count: int, reach: int) -> int:
    """List the blocks within `reach` pixels of a contested edge, and return their number.

    Only the `count` blocks listed so far are looked at or, if that is 0, the whole grid.
    """
    first, stop = network.margin, len(network.excess) - network.margin
    # Through pixels that never had a cost, push-relabel routes flow best on its own.
    least = int(count == 0)
    for i in range(count or (stop - first) // LANES):
        p = work.pixels[i] if count else first + i * LANES
        lanes = _contested(network, p, least)
        if lanes:
            add_lanes(work.near, p - LANES // 2, lanes)
            add_lanes(work.near, p + LANES // 2, lanes)
    for stride in work.axis_strides:
        done = 0 if stride > 1 else LANES // 2
        while done < reach:
            step = min(2 * done + 1, reach - done)
            dilate(work.near, work.spare, (step * stride + LANES // 2) // LANES)
            done += step
    return take_all(work.near, first, stop, work.pixels)


@inline
def _contested(network: Network, p: int, least: int) -> int:
    """Return the lanes with an edge that has room from an excess of `least` to a deficit."""
    here = load(network.excess, p)
    found = here * 0
    for k in range(len(network.strides)):
        there, flow = load(network.excess, p + network.strides[k]), load(network.flow, (k, p))
        spare = load(network.capacity, (k, p)) + where(here < there, flow, flow * -1)
        found = max(found, where((min(here, there) < 0) & (max(here, there) >= least), spare, 0))
    return bits(found > 0)
