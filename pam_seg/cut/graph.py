"""Minimum cuts of any graph, by PyMaxflow."""

import maxflow
import numpy as np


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
        unary: np.ndarray,
        pairs: np.ndarray,
        weights: np.ndarray,
        foreground: np.ndarray,
        background: np.ndarray,
    ) -> None:
        self._foreground = foreground
        self._free = ~(foreground | background)
        # An edge to a held node is a unary term of its other end, so no capacity is infinite.
        pull = background.astype(float) - foreground
        costs = unary.astype(float)
        for near, far in (pairs.T, pairs.T[::-1]):
            costs += np.bincount(near, weights * pull[far], len(unary))
        self._unary = costs[self._free]
        kept = self._free[pairs].all(axis=1) & (pairs[:, 0] != pairs[:, 1]) & (weights > 0)
        self._tails, self._heads = (np.cumsum(self._free) - 1)[pairs[kept].T]
        self._weights = weights[kept].astype(float)

    @staticmethod
    def bytes_needed(n_nodes: int, n_edges: int) -> tuple[int, int]:
        """Return about how much memory each thread takes, and how much they share."""
        return 80 * n_nodes + 72 * n_edges, 32 * n_nodes + 48 * n_edges

    def solve(self, noise: np.ndarray | None = None, sign: int = 1) -> np.ndarray:
        """Return the minimiser with the fewest True nodes, under ``sign * noise``."""
        costs = self._unary if noise is None else self._unary - sign * noise[self._free]
        if np.isnan(costs).any():
            raise ValueError("the noise holds NaN")
        labels = self._foreground.copy()
        if len(costs):
            graph = maxflow.Graph[float](len(costs), len(self._weights))
            nodes = graph.add_nodes(len(costs))
            graph.add_edges(self._tails, self._heads, self._weights, self._weights)
            graph.add_grid_tedges(nodes, np.maximum(costs, 0), np.maximum(-costs, 0))
            graph.maxflow()
            labels[self._free] = graph.get_grid_segments(nodes)
        return labels
