"""Recursions over an acyclic graph, each linear in its edges. The source is 0, the target 1."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pam_seg._util.jit import kernel


@dataclass(frozen=True, eq=False)
class Dag:
    """Nodes in topological `order`; node u's exits are ``edges[starts[u]:starts[u + 1]]``."""

    order: np.ndarray
    starts: np.ndarray
    edges: np.ndarray
    heads: np.ndarray

    @cached_property
    def n_paths(self) -> int:
        """The number of paths from the source to the target."""
        counts = {1: 1}
        for node in self.order[-2::-1].tolist():
            exits = self.edges[self.starts[node] : self.starts[node + 1]]
            counts[node] = sum(counts[head] for head in self.heads[exits].tolist())
        return counts[0]

    @property
    def longest(self) -> int:
        """The most edges on any path."""
        return int(self.shortest_path(-np.ones(len(self.heads))).sum())

    def shortest_path(self, costs: np.ndarray) -> np.ndarray:
        """Mark the edges of a path of least cost; costs may be negative."""
        return self.walk(self.push(costs, 0.0), np.zeros(len(self.order)))

    def push(self, costs: np.ndarray, scale: float) -> np.ndarray:
        """Return each edge's probability from its tail, when paths weigh exp(-cost / scale)."""
        turns = np.zeros(len(costs))
        costs = np.ascontiguousarray(costs)
        _push(self.order, self.starts, self.edges, self.heads, costs, scale, turns)
        return turns

    def walk(self, turns: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """Mark the edges of the path that one uniform number a node draws from `turns`."""
        path = np.zeros(len(turns), dtype=bool)
        _walk(self.starts, self.edges, self.heads, turns, uniform, path)
        return path

    def marginals(self, turns: np.ndarray) -> np.ndarray:
        """Return the probability that a walk takes each edge."""
        flow = np.zeros(len(turns))
        _flow(self.order, self.starts, self.edges, self.heads, turns, flow)
        return flow


@kernel
def _push(
    order: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    heads: np.ndarray,
    costs: np.ndarray,
    scale: float,
    turns: np.ndarray,
) -> None:
    to_go = np.zeros(len(starts))  # -scale * log Z(u): at scale 0, the distance to the target
    for k in range(len(order) - 2, -1, -1):
        node = order[k]
        exits = edges[starts[node] : starts[node + 1]]
        least, total = math.inf, 0.0
        for edge in exits:
            least = min(least, costs[edge] + to_go[heads[edge]])
        for edge in exits:
            gap = costs[edge] + to_go[heads[edge]] - least
            turns[edge] = math.exp(-gap / scale) if gap > 0 else 1.0
            total += turns[edge]
        for edge in exits:
            turns[edge] /= total
        to_go[node] = least - scale * math.log(total)


@kernel
def _walk(
    starts: np.ndarray,
    edges: np.ndarray,
    heads: np.ndarray,
    turns: np.ndarray,
    uniform: np.ndarray,
    path: np.ndarray,
) -> None:
    node, depth = 0, 0
    while node != 1:
        left, taken = uniform[depth], edges[starts[node]]
        for edge in edges[starts[node] : starts[node + 1]]:
            if turns[edge] > 0 and left >= 0:
                taken = edge
                left -= turns[edge]
        path[taken] = True
        node, depth = heads[taken], depth + 1


@kernel
def _flow(
    order: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    heads: np.ndarray,
    turns: np.ndarray,
    flow: np.ndarray,
) -> None:
    visits = np.zeros(len(starts))
    visits[0] = 1.0
    for node in order:
        for edge in edges[starts[node] : starts[node + 1]]:
            flow[edge] = visits[node] * turns[edge]
            visits[heads[edge]] += flow[edge]
