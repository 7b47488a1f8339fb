"""Exact minimum cuts of a grid, for one noise after another."""

import math
import threading
from collections.abc import Mapping

import numpy as np

from .fixed_point import add_costs, load_weights, units_per_one
from .lattice import Offset, edge_ends
from .layout import Layout
from .network import Network
from .push_relabel import UNREACHED, find_cut
from .relaxation import relax

_COLD_SWEEPS, _COLD_DAMPING = 32, 4
_WARM_SWEEPS, _WARM_DAMPING = 8, 2
_SHARED_SWEEPS_PER_CUT, _MOST_SHARED_SWEEPS, _SHARED_DAMPING = 6, 1000, 4


class GridSolver:
    """Minimise ``(unary - noise) . x`` plus the weights between unequal neighbours.

    Several threads may call `solve` at once.

    Parameters
    ----------
    unary : float array
    edges : mapping from offset to float array of the same shape
        Finite and non-negative wherever the offset stays on the grid.
    foreground, background : bool arrays of the same shape
        Pixels held at True and at False.
    n_cuts : int
        How many cuts will follow. With several, the work they have in common is done first.
    """

    def __init__(
        self,
        unary: np.ndarray,
        edges: Mapping[Offset, np.ndarray],
        foreground: np.ndarray,
        background: np.ndarray,
        n_cuts: int = 1,
    ) -> None:
        self._foreground = foreground
        self._layout = layout = Layout(~(foreground | background), edges)
        self._unary = layout.crop(unary).astype(float, order="C")
        np.copyto(self._unary, -np.inf, where=layout.crop(foreground))
        np.copyto(self._unary, np.inf, where=layout.crop(background))
        self._weights = {
            step: layout.crop(edges[offset])[edge_ends(layout.shape, step)[0]]
            for offset, step in layout.steps.items()
        }
        heaviest = max((float(plane.max()) for plane in self._weights.values()), default=0.0)
        self._scale = units_per_one(heaviest, len(self._weights))
        self._strides = np.array([abs(layout.stride(step)) for step in self._weights], np.int64)
        self._capacity, self._weights_fit = self._capacities(np.int32)
        self._workspaces = threading.local()
        self._start: Network | None = None
        if n_cuts > 1 and self._weights_fit:
            self._start = self._relax_without_noise(n_cuts)

    @staticmethod
    def bytes_needed(n_pixels: int, n_offsets: int) -> tuple[int, int]:
        """Return about how much memory each thread takes, and how much they share."""
        return n_pixels * (4 * n_offsets + 8), n_pixels * (8 * n_offsets + 12)

    def solve(self, noise: np.ndarray | None = None, sign: int = 1) -> np.ndarray:
        """Return the minimiser with the fewest True pixels, under ``sign * noise``."""
        network, height = self._workspace()
        if self._weights_fit and self._add_costs(network, noise, sign):
            if self._start is None:
                relax(network, _COLD_SWEEPS, _COLD_DAMPING)
            else:
                relax(network, _WARM_SWEEPS, _WARM_DAMPING)
        else:
            # The terms span more magnitudes than int32 holds: search in floating point instead.
            network = self._network(self._capacities(np.float64)[0])
            self._add_costs(network, noise, sign)
        find_cut(network, height)
        labels = self._foreground.copy()
        np.less(self._layout.pixels(height), UNREACHED, out=self._layout.crop(labels))
        return labels

    def _capacities(self, dtype: type) -> tuple[np.ndarray, bool]:
        """Return the scaled weights, and whether whole units are fine enough for them."""
        layout = self._layout
        capacity = layout.zeros(dtype, len(self._weights))
        surplus = 0
        for plane, (step, weights) in zip(capacity, self._weights.items(), strict=True):
            # An edge is stored at whichever end comes first.
            ends = edge_ends(layout.shape, step)[layout.stride(step) < 0]
            surplus += load_weights(weights, self._scale, layout.pixels(plane)[ends])
        return capacity, surplus <= 0

    def _network(self, capacity: np.ndarray) -> Network:
        flow = self._layout.zeros(capacity.dtype, len(capacity))
        excess = self._layout.zeros(capacity.dtype)
        return Network(self._layout.margin, self._strides, capacity, flow, excess)

    def _relax_without_noise(self, n_cuts: int) -> Network:
        """Return a flow for every cut to start from, with the excess that it alone makes."""
        network = self._network(self._capacity)
        self._add_costs(network, None, 0)
        costs = network.excess.copy()
        relax(network, min(_SHARED_SWEEPS_PER_CUT * n_cuts, _MOST_SHARED_SWEEPS), _SHARED_DAMPING)
        np.subtract(network.excess, costs, out=network.excess)
        return network

    def _workspace(self) -> tuple[Network, np.ndarray]:
        """Return this thread's network, set to the starting flow, and its heights."""
        if not hasattr(self._workspaces, "arrays"):
            self._workspaces.arrays = self._network(self._capacity), self._layout.zeros(np.int32)
        network, height = self._workspaces.arrays
        network.flow[...] = 0 if self._start is None else self._start.flow
        network.excess[...] = 0 if self._start is None else self._start.excess
        return network, height

    def _add_costs(self, network: Network, noise: np.ndarray | None, sign: int) -> bool:
        layout = self._layout
        rows = math.prod(layout.shape[:-1])
        unary = self._unary.reshape(rows, -1)
        if noise is None:
            noise, sign = unary, 0
        else:
            noise = np.require(layout.crop(noise), requirements="CWA").reshape(rows, -1)
        excess = network.excess[layout.margin :][: rows * layout.pitch].reshape(rows, -1)
        return add_costs(unary, noise, sign, self._scale, excess, excess.dtype.kind == "i")
