"""Rough flows for the search to start from, found in int16, of which a register holds more."""

import threading
from typing import Any

import numpy as np

from pam_seg._util.jit import inline, lean_kernel
from pam_seg.cut.contest import Worklist
from pam_seg.cut.fixed_point import COUPLING_BITS
from pam_seg.cut.lanes import LANES, converted, filled, load, store
from pam_seg.cut.layout import Layout
from pam_seg.cut.network import Network
from pam_seg.cut.relaxation import relax

# The stages of `relax`, which bear on speed alone: from no flow, from the shared flow, and
# towards that flow for each cut to come.
_COLD = np.array([(8, 8, 3)] * 8)
_WARM = np.array([(4, 3, 1)] * 2 + [(6, 6, 2)] + [(8, 8, 3)] * 9)
_SHARED = np.array([(40, 16, 6)])
_MOST_SHARED = 48
_SHARED_BY_STRENGTH = 24
_BITS = 15
_LARGEST = 2**_BITS - 1
# Weights over so many times the mean are not worth the others' precision.
_OUTLIER = 4
_SAMPLED = 61  # the mean is that of every so many terms


class RoughFlows:
    """Relax networks that differ only in their costs. Several threads may call `give` at once.

    Parameters
    ----------
    layout : Layout
    capacity : (k, n) int32 array
    """

    def __init__(self, layout: Layout, capacity: np.ndarray) -> None:
        self._layout = layout
        self._shift = _shift_for(capacity)
        self._capacity = layout.zeros(np.int16, len(capacity))
        _narrow_capacity(capacity, self._shift, self._capacity)
        self._start: np.ndarray | None = None
        self._own = threading.local()

    def share(self, network: Network, scratch: np.ndarray, n_cuts: int) -> None:
        """Relax once, for `n_cuts` with similar costs to start from. See `give`."""
        # The stronger the coupling is against the costs, the further their flow has to travel.
        strength = _typical(network.capacity) / max(_typical(network.excess), 1)
        count = min(n_cuts, _MOST_SHARED, int(_SHARED_BY_STRENGTH * strength))
        stages = np.concatenate([*[_SHARED] * count, _COLD])
        self._start = self._relaxed(network, scratch, stages)[:, : len(scratch)].copy()

    def give(self, network: Network, scratch: np.ndarray) -> None:
        """Give a rough flow to a network whose excess is its costs.

        `scratch` is an (n,) int32 array to work in. Its margins are 0 before and after.
        """
        stages = _COLD if self._start is None else _WARM
        _widen(self._relaxed(network, scratch, stages), self._shift, network)

    def _relaxed(self, network: Network, scratch: np.ndarray, stages: np.ndarray) -> np.ndarray:
        """Return the flow in int16. Each plane lies in the first half of the network's own."""
        if not hasattr(self._own, "work"):
            self._own.work = Worklist.of(self._layout)
        flow, excess = network.flow.view(np.int16), scratch.view(np.int16)[: len(scratch)]
        flow[:, : len(scratch)] = 0 if self._start is None else self._start
        rough = Network(network.margin, network.strides, self._capacity, flow, excess)
        _narrow_excess(network.excess, self._shift, rough)
        relax(rough, self._own.work, stages)
        scratch[: network.margin] = 0
        return flow


def _typical(terms: np.ndarray) -> float:
    """Return about the mean size of the terms that are neither 0 nor decisive."""
    some = np.abs(terms.reshape(-1)[::_SAMPLED])
    some[some > 2**COUPLING_BITS] = 0
    return float(some.sum(dtype=float) / max(1, np.count_nonzero(some)))


def _shift_for(capacity: np.ndarray) -> int:
    """Return how many bits to drop, so that an ordinary pixel's total coupling fits int16."""
    bits = int(_OUTLIER * _typical(capacity) * 2 * len(capacity)).bit_length()
    return max(0, min(bits, COUPLING_BITS) - _BITS)


@lean_kernel
def _narrow_capacity(capacity: np.ndarray, shift: int, narrow: np.ndarray) -> None:
    """Round up, so that an edge that is full in int16 is full when widened."""
    for k in range(len(capacity)):
        for p in range(0, capacity.shape[1], LANES):
            units = (load(capacity, (k, p)) + ((1 << shift) - 1)) >> shift
            store(narrow, (k, p), converted(min(units, _LARGEST // 2), np.int16))


@lean_kernel
def _narrow_excess(costs: np.ndarray, shift: int, rough: Network) -> None:
    """Set the excess to the costs, rounded, plus the net inflow."""
    for p in range(rough.margin, len(costs) - rough.margin, LANES):
        excess = ((load(costs, p) + (1 << shift >> 1)) >> shift) + _inflow(rough, p)
        store(rough.excess, p, converted(max(min(excess, _LARGEST), -_LARGEST), np.int16))


@lean_kernel
def _widen(rough: np.ndarray, shift: int, network: Network) -> None:
    """Give the network the rough flow, backwards, so that none is overwritten while needed."""
    margin, size = network.margin, len(network.excess)
    for p in range(size - margin - LANES, -1, -LANES):
        for k in range(len(network.strides)):
            flow = converted(load(rough, (k, p)), np.int32) << shift
            capacity = load(network.capacity, (k, p))
            store(network.flow, (k, p), max(min(flow, capacity), capacity * -1))
        # A margin further on, every edge that comes in has its flow.
        q = p + margin
        if q < size - margin:
            store(network.excess, q, load(network.excess, q) + _inflow(network, q))


@inline
def _inflow(network: Network, p: int) -> Any:
    """Return the net flow into the block at p, in int32."""
    total = filled(0)
    for k in range(len(network.strides)):
        net = load(network.flow, (k, p - network.strides[k])) - load(network.flow, (k, p))
        total = total + converted(net, np.int32)
    return total
