"""Exact minimum cuts of any graph, for one noise after another."""

import math

import numpy as np

from pam_seg._util.jit import lean_kernel
from pam_seg._util.memory import require_memory
from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Floats, Mask
from pam_seg.cut.arcs import Arcs, cut_arcs
from pam_seg.cut.exact import BYTES_PER_EDGE, settle
from pam_seg.cut.fixed_point import held_costs, units_per_one, write_costs, write_weights
from pam_seg.cut.layout import packed

# The damping of each sweep of relaxation: for a cut, and towards the flow that many start from.
_SWEEPS = (1, 1, 1, 2, 2, 2, 3, 3, 3, 1)
_SHARED_SWEEPS = (5, 5)
_MOST_SHARED = 128
_MANTISSA_BITS = 52


class GraphSolver:
    """Minimise ``(unary - noise) . x + sum(weights * (x[i] != x[j]))``.

    Several threads may call `solve` at once.

    Parameters
    ----------
    unary : (n,) float array
    pairs : (m, 2) int array
    weights : (m,) float array
        Finite and non-negative.
    foreground, background : (n,) bool arrays
        Nodes held at True and at False.
    n_cuts : int
        How many cuts will follow. With several, the work they have in common is done first.
    """

    def __init__(
        self,
        unary: Floats,
        pairs: np.ndarray,
        weights: Floats,
        foreground: Mask,
        background: Mask,
        n_cuts: int = 1,
    ) -> None:
        self._unary = held_costs(unary, foreground, background)
        free, (tails, heads) = ~(foreground | background), pairs.T
        kept = (free[tails] | free[heads]) & (tails != heads) & (weights > 0)
        self._pairs = pairs.astype(np.uint32).compress(kept, axis=0)
        self._weights = weights[kept].astype(float, copy=False)
        self._arcs = Arcs.of(len(unary), self._pairs)
        self._degrees = np.diff(self._arcs.first)
        heaviest, degree = self._weights.max(initial=0), self._degrees.max(initial=0)
        self._scale = units_per_one(float(heaviest), int(degree), np.int64)
        capacity = np.zeros(len(self._weights), np.int64)
        write_weights(self._weights[None], self._scale, capacity[None])
        self._start = np.concatenate([capacity.repeat(2), np.zeros(len(unary), np.int64)])
        if n_cuts > 1:
            sweeps = _SHARED_SWEEPS * min(n_cuts, _MOST_SHARED) + _SWEEPS
            self._start, costs = self._relaxed(None, 0, sweeps)
            self._start[self._pairs.size :] -= costs

    @staticmethod
    def bytes_needed(n_nodes: int, n_edges: int) -> tuple[int, int]:
        """Return about how much memory each thread takes, and how much they share."""
        return 56 * n_nodes + 16 * n_edges, 32 * n_nodes + 96 * n_edges

    def solve(self, noise: Floats | None = None, sign: int = 1) -> Mask:
        """Return the minimiser with the fewest True nodes, under ``sign * noise``."""
        numbers, costs = self._relaxed(noise, sign, _SWEEPS)
        labels = cut_arcs(self._arcs, numbers)
        doubtful = self._in_doubt(numbers, costs)
        if len(nodes := np.flatnonzero(doubtful)):
            touching = doubtful[self._pairs[:, 0]] | doubtful[self._pairs[:, 1]]
            n_bytes = BYTES_PER_EDGE * (len(nodes) + int(touching.sum()))
            require_memory(n_bytes, "a cut with terms of very different sizes")
            terms = [self._unary[nodes]] + ([] if noise is None else [-sign * noise[nodes]])
            edges = self._pairs[touching], self._weights[touching]
            settle(labels, nodes, np.array(terms, float), *edges, math.inf)
        return labels

    def _relaxed(
        self, noise: Floats | None, sign: int, sweeps: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a rough flow, and the costs in its units."""
        costs = np.zeros(len(self._unary), np.int64)
        rows = None if noise is None else packed(noise)[None]
        write_costs(packed(self._unary)[None], rows, sign, self._scale, costs[None])
        numbers = self._start.copy()
        room, excess = np.split(numbers, [self._pairs.size])
        excess += costs
        for damping in sweeps:
            raise_if_cancelled()
            _sweep(self._pairs.reshape(-1), room, excess, damping)
        return numbers, costs

    def _in_doubt(self, numbers: np.ndarray, costs: np.ndarray) -> Mask:
        """Return the nodes whose labels rounding may have decided; `doubt` gives the argument."""
        side, queue = np.zeros(len(costs), np.int8), np.empty(len(costs), np.uint32)
        # Each term is off by a unit, and a cost also by what subtracting the noise rounded.
        errors = self._degrees + 1 + (np.abs(costs) >> _MANTISSA_BITS)
        margin = int(errors.sum())
        while True:
            _mark_sure(self._arcs, numbers, side, queue, margin)
            # Only the errors of the nodes still in doubt can matter now.
            previous, margin = margin, int(errors[side == 0].sum())
            if not 0 < 2 * margin < previous:
                return side == 0


@lean_kernel
def _sweep(ends: np.ndarray, room: np.ndarray, excess: np.ndarray, damping: int) -> None:
    """Move ``1 - 2**-damping`` of the difference in excess along each edge, as its room allows."""
    for edge in range(len(ends) // 2):
        arc = 2 * edge
        p, q = ends[arc], ends[arc + 1]
        here, there, ahead, back = excess[p], excess[q], room[arc], room[arc + 1]
        moved = max(min(here - there - ((here - there) >> (damping & 63)), ahead), -back)
        excess[p], excess[q] = here - moved, there + moved
        room[arc], room[arc + 1] = ahead - moved, back + moved


@lean_kernel
def _mark_sure(
    arcs: Arcs, numbers: np.ndarray, side: np.ndarray, queue: np.ndarray, margin: int
) -> None:
    """Set `side` to -1 or 1 where a deficit or an excess is joined by a path of over `margin`."""
    first, head, arc = arcs
    reached = 0
    for p in range(len(side)):
        excess = numbers[len(arc) + p]
        if abs(excess) > margin:
            side[p] = np.sign(excess)
        if side[p]:
            queue[reached] = p
            reached += 1
    done = 0
    while done < reached:
        p = queue[done]
        done += 1
        for slot in range(first[p], first[p + 1]):
            q = head[slot]
            if side[q] == 0 and numbers[arc[slot] ^ (side[p] < 0)] > margin:
                side[q], queue[reached] = side[p], q
                reached += 1
