"""Exact minimum cuts of a grid, for one noise after another."""

import math
import threading
from collections.abc import Mapping

import numpy as np

from pam_seg._util.memory import affordable_workers, require_memory
from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Floats, Mask
from pam_seg.cut.doubt import DOUBTFUL, find_doubt, find_float_doubt
from pam_seg.cut.exact import BYTES_PER_EDGE, settle
from pam_seg.cut.fixed_point import (
    FAINT,
    held_costs,
    judge_weights,
    units_per_one,
    write_costs,
    write_weights,
)
from pam_seg.cut.heights import UNREACHED
from pam_seg.cut.lattice import Offset, edge_ends, edges_touching, off_grid
from pam_seg.cut.layout import Layout
from pam_seg.cut.network import Network
from pam_seg.cut.push_relabel import find_cut
from pam_seg.cut.rough import RoughFlows

_MOST_THREADS = 1024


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
        unary: Floats,
        edges: Mapping[Offset, Floats],
        foreground: Mask,
        background: Mask,
        n_cuts: int = 1,
    ) -> None:
        self._foreground, self._background = foreground, background
        self._terms = unary, edges
        self._layout = layout = Layout(~(foreground | background), edges)
        self._unary = layout.packed_rows(held_costs(unary, foreground, background))
        self._edges = {step: edges[offset] for offset, step in layout.steps.items()}
        heaviest = [
            layout.crop(weights)[edge_ends(layout.shape, step)[0]].max()
            for step, weights in self._edges.items()
        ]
        self._scale = units_per_one(float(max(heaviest, default=0)), 2 * len(heaviest), np.int32)
        self._strides = np.array([abs(layout.stride(step)) for step in self._edges], np.int64)
        self._capacity = self._capacities(np.int32)
        self._weights_fit, self._faint_weights = judge_weights(self._capacity)
        self._workspaces = threading.local()
        if self._weights_fit:
            self._rough = RoughFlows(layout, self._capacity)
            if n_cuts > 1:
                network, height = self._workspace()
                self._write_costs(network, None, 0)
                self._rough.share(network, height, n_cuts)

    @staticmethod
    def bytes_needed(n_pixels: int, n_offsets: int) -> tuple[int, int]:
        """Return about how much memory each thread takes, and how much they share.

        A cut that turns out to need float64 or wider numbers asks for that memory itself.
        """
        return n_pixels * (4 * n_offsets + 9), n_pixels * (8 * n_offsets + 8)

    def solve(self, noise: Floats | None = None, sign: int = 1) -> Mask:
        """Return the minimiser with the fewest True pixels, under ``sign * noise``."""
        network, height = self._workspace()
        costs_fit, n_faint = self._write_costs(network, noise, sign)
        if not (self._weights_fit and costs_fit):
            with self._float_turns:
                return self._solve_in_floats(height, noise, sign)
        self._rough.give(network, height)
        labels = self._cut(network, height)
        n_faint += self._faint_weights
        coarse = self._scale < 1  # even whole numbers were rounded
        # Faint noise on a large unary is in no count.
        if (n_faint or coarse or noise is not None) and find_doubt(network, height, n_faint):
            self._settle(labels, height, noise, sign, math.inf if coarse else FAINT / self._scale)
        return labels

    @computed_once
    def _float_turns(self) -> threading.Semaphore:
        """Lets as many threads search in float64 at once as the memory allows."""
        each = self._layout.size * (16 * len(self._edges) + 56)
        return threading.Semaphore(affordable_workers(_MOST_THREADS, each, 0, self._description()))

    def _solve_in_floats(self, height: np.ndarray, noise: Floats | None, sign: int) -> Mask:
        """Cut terms that span more magnitudes than int32 holds."""
        network = self._network(self._capacities(np.float64))
        self._write_costs(network, noise, sign)
        costs = network.excess.copy()
        labels = self._cut(network, height)
        if find_float_doubt(network, height, costs):
            self._settle(labels, height, noise, sign, math.inf)
        return labels

    def _cut(self, network: Network, height: np.ndarray) -> Mask:
        find_cut(network, height)
        labels = self._foreground.copy()
        np.less(self._layout.pixels(height), UNREACHED, out=self._layout.crop(labels))
        return labels

    def _settle(
        self, labels: Mask, side: np.ndarray, noise: Floats | None, sign: int, faint: float
    ) -> None:
        """Cut the doubtful pixels again, from their terms as given."""
        unary, edges = self._terms
        doubtful = np.zeros(labels.shape, bool)
        np.equal(self._layout.pixels(side), DOUBTFUL, out=self._layout.crop(doubtful))
        doubtful &= ~(self._foreground | self._background)
        if noise is not None:
            doubtful &= np.isfinite(noise)
        if len(nodes := np.flatnonzero(doubtful)):
            require_memory(BYTES_PER_EDGE * len(nodes) * (len(edges) + 1), self._description())
            terms = [unary.flat[nodes]] + ([] if noise is None else [-sign * noise.flat[nodes]])
            pairs, weights = edges_touching(doubtful, edges)
            settle(labels.reshape(-1), nodes, np.array(terms, float), pairs, weights, faint)

    def _description(self) -> str:
        return f"a cut of shape {self._foreground.shape} with terms of very different sizes"

    def _capacities(self, dtype: type) -> np.ndarray:
        layout = self._layout
        capacity = layout.zeros(dtype, len(self._edges))
        for plane, (step, weights) in zip(capacity, self._edges.items(), strict=True):
            write_weights(layout.packed_rows(weights), self._scale, layout.rows(plane))
            for slab in off_grid(step):
                layout.pixels(plane)[slab] = 0
            if layout.stride(step) < 0:  # an edge is stored at whichever end comes first
                plane[...] = np.roll(plane, layout.stride(step))
        return capacity

    def _network(self, capacity: np.ndarray) -> Network:
        flow = self._layout.zeros(capacity.dtype, len(capacity))
        excess = self._layout.zeros(capacity.dtype)
        return Network(self._layout.margin, self._strides, capacity, flow, excess)

    def _workspace(self) -> tuple[Network, np.ndarray]:
        """Return this thread's network and its heights."""
        if not hasattr(self._workspaces, "arrays"):
            self._workspaces.arrays = self._network(self._capacity), self._layout.zeros(np.int32)
        return self._workspaces.arrays

    def _write_costs(self, network: Network, noise: Floats | None, sign: int) -> tuple[bool, int]:
        rows = None if noise is None else self._layout.packed_rows(noise)
        return write_costs(self._unary, rows, sign, self._scale, self._layout.rows(network.excess))
