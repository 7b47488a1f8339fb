"""The shortest-path oracle of a directed graph, with or without cycles."""

import graphlib
from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph, csr_array

from pam_seg.experts.dag import Dag
from pam_seg.experts.ledger import check_losses
from pam_seg.experts.noise import NoiseLaw, Uniform
from pam_seg.experts.perturb import Sampler
from pam_seg.experts.structured import Oracle


class PathOracle(Oracle):
    """The paths from `source` to `target`; a decision marks the edges of one.

    Without cycles, costs and noise may be anything. With cycles, a negative cost could leave no
    shortest path, so losses must be non-negative and the noise `Uniform`, which only adds.

    Parameters
    ----------
    edges : iterable of (tail, head)
        Directed edges between any hashable nodes, such as a networkx graph's ``edges()``. Losses
        and decisions follow this order. Parallel edges are allowed.
    source, target : node
    usable : array_like of bool, shape (n_edges,), optional
        The edges that paths may take.

    Attributes
    ----------
    dag : Dag or None
        The graph in topological order, if no cycle lies between the source and the target.
    """

    def __init__(
        self,
        edges: Iterable[Iterable[Hashable]],
        source: Hashable,
        target: Hashable,
        *,
        usable: ArrayLike | None = None,
    ) -> None:
        self.edges = [tuple(edge) for edge in edges]
        self.source, self.target = source, target
        self.shape = (len(self.edges),)
        if source == target:
            raise ValueError(f"the source and the target are the same node, {source!r}")
        if any(len(edge) != 2 for edge in self.edges):
            raise ValueError("each edge must be a pair of nodes, (tail, head)")
        index = {source: 0, target: 1}
        ends = [[index.setdefault(node, len(index)) for node in edge] for edge in self.edges]
        self._tails, self._heads = np.array(ends, dtype=np.int32).reshape(-1, 2).T
        self._n_nodes = len(index)
        self._keep(self._edges_between(usable))
        self.dag = self._sorted()
        nodes_with_exit = len(np.unique(self._tails[self._kept]))
        self.max_size = self.dag.longest if self.dag else nodes_with_exit

    def __call__(self, costs: np.ndarray) -> np.ndarray:
        """Return the edges of a shortest path, as a boolean array of shape (n_edges,)."""
        costs = self.check(costs)
        if self.dag:
            return self.dag.shortest_path(costs)
        _, following = self._distances(costs)
        path, node = np.zeros(self.shape, dtype=bool), 0
        while node != 1:
            exits = self._kept[self._starts[node] : self._starts[node + 1]]
            parallel = exits[self._heads[exits] == following[node]]
            path[parallel[costs[parallel].argmin()]] = True
            node = following[node]
        return path

    def nodes(self, path: np.ndarray) -> list[Hashable]:
        """Return the nodes along a decision, from the source to the target."""
        following: dict[Hashable, Hashable] = {}
        for edge in np.flatnonzero(path):
            tail, following[tail] = self.edges[edge]
        nodes = [self.source]
        while nodes[-1] in following:
            nodes.append(following.pop(nodes[-1]))
        return nodes

    def toward_target(self, costs: ArrayLike) -> "PathOracle":
        """Return the acyclic graph of the edges that lead nearer the target under `costs`.

        The costs, such as lengths, must be positive. Edges keep their numbers.
        """
        costs = self.check(costs)
        if not (costs[self._kept] > 0).all():
            raise ValueError("the costs that order the nodes must be positive")
        distances, _ = self._distances(costs)
        usable = np.zeros(self.shape, dtype=bool)
        usable[self._kept] = (distances[self._heads] < distances[self._tails])[self._kept]
        return PathOracle(self.edges, self.source, self.target, usable=usable)

    def sampler(self, noise: NoiseLaw) -> Sampler:
        if not self.dag and not isinstance(noise, Uniform):
            raise ValueError(
                f"{type(noise).__name__} noise can make a cycle negative; use Uniform noise, "
                "or remove the cycles with toward_target"
            )
        return noise.draw

    def check(self, losses: ArrayLike, step: int = 1) -> np.ndarray:
        losses = super().check(losses, step)
        if not self.dag:
            check_losses(losses[None], first_step=step)
        return losses

    def _edges_between(self, usable: ArrayLike | None) -> np.ndarray:
        """Return the usable edges that a path from node 0 to node 1 could take."""
        tails, heads = self._tails, self._heads
        kept = (tails != heads) & (heads != 0) & (tails != 1)
        if usable is not None:
            usable = np.asarray(usable)
            if usable.shape != self.shape or usable.dtype != bool:
                raise ValueError(f"usable must be a boolean array of shape {self.shape}")
            kept &= usable
        links = np.ones(kept.sum()), (tails[kept], heads[kept])
        graph = csr_array(links, shape=(self._n_nodes, self._n_nodes))
        kept &= np.isfinite(csgraph.dijkstra(graph, indices=0))[tails]
        kept &= np.isfinite(csgraph.dijkstra(graph.T, indices=1))[heads]
        if not kept.any():
            raise ValueError(f"no path leads from {self.source!r} to {self.target!r}")
        return np.flatnonzero(kept)

    def _keep(self, edges: np.ndarray) -> None:
        """Sort the edges by tail and head, and find each node's exits and each parallel group."""
        self._kept = edges[np.lexsort((self._heads[edges], self._tails[edges]))]
        ends = np.stack([self._tails[self._kept], self._heads[self._kept]])
        self._starts = np.searchsorted(ends[0], np.arange(self._n_nodes + 1))
        self._links, self._groups = np.unique(ends, axis=1, return_index=True)

    def _sorted(self) -> Dag | None:
        sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        for tail, head in self._links.T.tolist():
            sorter.add(head, tail)
        try:
            order = np.fromiter(sorter.static_order(), dtype=np.intp)
        except graphlib.CycleError:
            return None
        return Dag(order, self._starts, self._kept, self._heads.astype(np.intp))

    def _distances(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's distance to the target, and the next node on the way."""
        cheapest = np.minimum.reduceat(costs[self._kept], self._groups)
        tails, heads = self._links
        backward = csr_array((cheapest, (heads, tails)), shape=(self._n_nodes, self._n_nodes))
        distances, following = csgraph.dijkstra(backward, indices=1, return_predecessors=True)
        if not np.isfinite(distances[0]):
            raise ValueError("the path costs overflow; divide all costs by a constant")
        return distances, following
