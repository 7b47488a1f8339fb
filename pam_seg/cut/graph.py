"""Minimum cuts of any graph, by PyMaxflow."""

import math
from typing import Any

import numpy as np

from pam_seg._util.memory import require_memory
from pam_seg._util.types import Floats, Mask
from pam_seg.cut.doubt import FLOAT_ERROR, MOST_ERRORS, float_error
from pam_seg.cut.exact import BYTES_PER_EDGE, settle

# A term under this share of the largest keeps too few bits in a sum of float64.
_FAINT = 2.0**-36
# Sums of larger terms might overflow.
_LARGEST = 2.0**980


class GraphSolver:
    """Minimise ``(unary - noise) . x + sum(weights * (x[i] != x[j]))`` for one noise after another.

    Parameters
    ----------
    unary : (n,) float array
    pairs : (m, 2) int array
    weights : (m,) float array
        Finite and non-negative.
    foreground, background : (n,) bool arrays
        Nodes held at True and at False. Their unaries are not read.
    """

    def __init__(
        self,
        unary: Floats,
        pairs: np.ndarray,
        weights: Floats,
        foreground: Mask,
        background: Mask,
    ) -> None:
        try:
            import maxflow
        except ImportError as error:
            raise ImportError(
                "cutting a GraphEnergy needs PyMaxflow, which has no wheel for some platforms: "
                "install a C++ compiler, then run `pip install PyMaxflow`"
            ) from error
        self._new_graph = maxflow.Graph[float]
        self._terms = unary, pairs, weights
        self._foreground = foreground
        self._free = ~(foreground | background)
        # An edge to a held node is a unary term of its other end, so no capacity is infinite.
        pull = background.astype(float) - foreground
        costs, summed = unary.astype(float), np.abs(unary, dtype=float)
        with np.errstate(over="ignore", invalid="ignore"):  # `solve` does without such sums
            for near, far in (pairs.T, pairs.T[::-1]):
                held = np.flatnonzero(~self._free[far])
                costs += np.bincount(near[held], weights[held] * pull[far[held]], len(unary))
                summed += np.bincount(near[held], weights[held], len(unary))
        self._unary, self._summed = costs[self._free], summed[self._free]
        self._nodes = np.arange(len(self._unary))
        tails, heads = pairs.T
        kept = self._free[tails] & self._free[heads] & (tails != heads) & (weights > 0)
        numbers = np.cumsum(self._free) - 1
        self._ends = numbers[tails[kept]], numbers[heads[kept]]
        self._weights = weights[kept].astype(float)
        self._extremes = [*_extremes(unary[self._free]), *_extremes(weights)]

    @staticmethod
    def bytes_needed(n_nodes: int, n_edges: int) -> tuple[int, int]:
        """Return about how much memory each thread takes, and how much they share."""
        return 80 * n_nodes + 72 * n_edges, 48 * n_nodes + 48 * n_edges

    def solve(self, noise: Floats | None = None, sign: int = 1) -> Mask:
        """Return the minimiser with the fewest True nodes, under ``sign * noise``."""
        labels = self._foreground.copy()
        lift = np.zeros(len(self._unary)) if noise is None else sign * noise[self._free]
        if np.isnan(lift).any():
            raise ValueError("the noise holds NaN")
        if not len(lift):
            return labels
        sizes = [*self._extremes, *_extremes(lift)]
        largest = max(sizes, default=0)
        # Where even whole numbers would be rounded, every term counts as faint.
        faint = _FAINT * largest if _FAINT * largest <= 1 else math.inf
        if largest > _LARGEST:
            labels[self._free] = lift == np.inf
            self._settle(labels, np.isfinite(lift), lift)
        elif min(sizes, default=0) < faint:
            labels[self._free], most = self._bracket(lift, faint)
            self._settle(labels, labels[self._free] != most, lift)
        else:
            labels[self._free] = self._graph(self._unary - lift).get_grid_segments(self._nodes)
        return labels

    def _bracket(self, lift: Floats, faint: float) -> tuple[Mask, Mask]:
        """Cut twice, with the nodes that have faint terms pushed either way by more than rounding.

        Returns the free nodes that are surely foreground, and those that may be.
        """
        unary, pairs, weights = self._terms
        exposed = (unary != 0) & (np.abs(unary) < faint)
        exposed[pairs[(weights > 0) & (weights < faint)]] = True
        exposed = exposed[self._free] | ((lift != 0) & (np.abs(lift) < faint))
        costs = self._unary - lift
        coupling = sum(np.bincount(end, self._weights, len(lift)) for end in self._ends)
        push = MOST_ERRORS * float_error(costs, np.asarray(coupling, float))
        push = exposed * (push + FLOAT_ERROR * self._summed)
        graph = self._graph(costs + push)
        least = graph.get_grid_segments(self._nodes)
        if len(nodes := np.flatnonzero(exposed & ~least)):
            graph.add_grid_tedges(nodes, 0, 2 * push[nodes])
            graph.mark_grid_nodes(nodes)
            graph.maxflow(reuse_trees=True)
        return least, graph.get_grid_segments(self._nodes)

    def _graph(self, costs: Floats) -> Any:
        """Return PyMaxflow's graph with its maximum flow."""
        graph = self._new_graph(len(costs), len(self._weights))
        graph.add_nodes(len(costs))
        graph.add_edges(*self._ends, self._weights, self._weights)
        graph.add_grid_tedges(self._nodes, np.maximum(costs, 0), np.maximum(-costs, 0))
        graph.maxflow()
        return graph

    def _settle(self, labels: Mask, doubtful: Mask, lift: Floats) -> None:
        """Cut those of the free nodes that are `doubtful` again, from their terms as given."""
        unary, pairs, weights = self._terms
        if len(nodes := np.flatnonzero(self._free)[doubtful]):
            touching = np.isin(pairs, nodes).any(axis=1) & (pairs[:, 0] != pairs[:, 1])
            n_bytes = BYTES_PER_EDGE * (len(nodes) + int(touching.sum()))
            require_memory(n_bytes, "a cut with terms of very different sizes")
            terms = np.array([unary[nodes], -lift[doubtful]], float)
            settle(labels, nodes, terms, pairs[touching], weights[touching].astype(float), math.inf)


def _extremes(terms: Floats) -> list[float]:
    """Return the least and the greatest size of the terms that are finite and not 0, if any."""
    sizes = np.abs(terms)
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    return [float(sizes.min()), float(sizes.max())] if len(sizes) else []
