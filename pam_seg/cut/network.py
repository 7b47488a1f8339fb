"""A grid's flow network, as flat arrays with no adjacency lists."""

from typing import Any, NamedTuple

import numpy as np

from pam_seg._util.jit import inline
from pam_seg._util.types import Floats, Mask
from pam_seg.cut.lanes import load, store


class Network(NamedTuple):
    """Edge k of pixel p joins it to ``p + strides[k]``; one that leaves the grid has no capacity.

    Whatever the flow, a labelling's energy is the excess of its foreground plus the room on the
    edges that lead from its background to its foreground.

    Attributes
    ----------
    margin : int
        The number of unused entries at each end of the arrays, a block more than any stride.
    strides : (k,) int array
        Positive and ascending.
    capacity : (k, n) array
        The same in both directions.
    flow : (k, n) array
        From p to ``p + strides[k]``, between -capacity and capacity.
    excess : (n,) array
        The pixel's cost plus the flow into it. A negative one is a deficit.
    """

    margin: int
    strides: np.ndarray
    capacity: np.ndarray
    flow: np.ndarray
    excess: np.ndarray

    def coupling(self, ends: Mask) -> Floats:
        """Return the total capacity of each pixel's edges to the pixels `ends`; both are (n,)."""
        total = np.zeros(len(ends))
        for stride, plane in zip(self.strides, self.capacity, strict=True):
            total[:-stride] += plane[:-stride] * ends[stride:]
            total[stride:] += plane[:-stride] * ends[:-stride]
        return total


@inline
def room(network: Network, k: int, p: int, sign: int) -> Any:
    """Return how much more the block at p can send to the pixels ``sign * strides[k]`` away."""
    edge = (k, p if sign > 0 else p - network.strides[k])
    spare = load(network.capacity, edge) - load(network.flow, edge) * sign
    return max(spare, 0)  # in floating point, a flow can overshoot


@inline
def send(network: Network, k: int, p: int, sign: int, amount: Any) -> None:
    """Add `amount` to the flow along those edges. The caller moves the excess."""
    edge = (k, p if sign > 0 else p - network.strides[k])
    store(network.flow, edge, load(network.flow, edge) + amount * sign)
