"""Finish any flow on any graph to a minimum cut, by push-relabel on integers of any width."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pam_seg._util.jit import lean_kernel
from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Mask
from pam_seg.cut.wide import add, lesser, sign_of

# As on a grid: the search widens step by step, and pushing has a budget of arcs to look at.
_FIRST_HORIZON = 8
_GROWTH = 1.4
_PUSHES_PER_MEASUREMENT = 2
# A deficit is sheltered once no other kind of node has room to it, until a neighbour is filled.
_FILLED, _EXPOSED, _SHELTERED = range(3)


class Arcs(NamedTuple):
    """Edge e is arc ``2 * e`` from its first end and arc ``2 * e + 1`` back.

    Node p has the arcs ``arc[first[p] : first[p + 1]]``, which lead to the same entries of `head`.
    A flow is an array of numbers: each arc's room, and then each node's excess.
    """

    first: np.ndarray
    head: np.ndarray
    arc: np.ndarray

    @classmethod
    def of(cls, n_nodes: int, pairs: np.ndarray) -> "Arcs":
        """Return the arcs of the edges `pairs` (m, 2)."""
        places = pairs.ravel(), np.arange(pairs.size)
        table = sparse.csr_array((pairs[:, ::-1].ravel(), places), (n_nodes, pairs.size))
        kind = np.uint32 if pairs.size < 2**32 else np.intp
        return cls(*(part.astype(kind) for part in (table.indptr, table.data, table.indices)))


def cut_arcs(arcs: Arcs, numbers: np.ndarray) -> Mask:
    """Complete the flow `numbers`; return the nodes that can reach a deficit once no excess can."""
    n = len(arcs.first) - 1
    height, queue = np.empty(n, np.int32), np.empty(n, np.uint32)
    state, horizon = np.zeros(n, np.int8), _FIRST_HORIZON
    while True:
        raise_if_cancelled()
        n_active, work, cut_short = _measure(arcs, numbers, height, queue, state, horizon)
        if n_active:
            _push(arcs, numbers, height, queue, n_active, horizon, _PUSHES_PER_MEASUREMENT * work)
        elif not cut_short:
            return height < n
        horizon = min(int(_GROWTH * horizon), n)


@lean_kernel
def _measure(
    arcs: Arcs,
    numbers: np.ndarray,
    height: np.ndarray,
    queue: np.ndarray,
    state: np.ndarray,
    horizon: int,
) -> tuple[int, int, bool]:
    """Find each node's distance to a deficit as far as `horizon`, and queue those with excess.

    Returns their count, the number of arcs at the nodes reached, and whether any lies so far.
    `state` remembers, from call to call, the deficits that the search need not start from.
    """
    first, head, arc = arcs
    n, reached = len(height), 0
    for p in range(n):
        deficit = sign_of(numbers, len(arc) + p) < 0
        height[p] = 0 if deficit else n
        if state[p] != _FILLED and not deficit:
            state[p] = _FILLED
            for slot in range(first[p], first[p + 1]):
                state[head[slot]] = min(state[head[slot]], _EXPOSED)
        elif state[p] == _FILLED and deficit:
            state[p] = _EXPOSED
    for p in range(n):
        queue[reached] = p
        reached += state[p] == _EXPOSED
    done = n_active = work = level = 0
    while done < reached:
        p = queue[done]
        done, level = done + 1, height[p]
        exposed = False
        if level < horizon:
            for slot in range(first[p], first[p + 1]):
                q = head[slot]
                if height[q] > level and sign_of(numbers, arc[slot] ^ 1) > 0:
                    exposed = True
                    if height[q] == n:
                        height[q], queue[reached] = level + 1, q
                        reached += 1
        if level == 0:
            state[p] = _EXPOSED if exposed else _SHELTERED
        else:
            work += len(head[first[p] : first[p + 1]])
            if sign_of(numbers, len(arc) + p) > 0:
                queue[n_active] = p
                n_active += 1
    return n_active, work, level == horizon


@lean_kernel
def _push(
    arcs: Arcs,
    numbers: np.ndarray,
    height: np.ndarray,
    queue: np.ndarray,
    n_active: int,
    horizon: int,
    budget: int,
) -> None:
    """Discharge the queued nodes, the farthest first, until `budget` arcs have been looked at."""
    first, head, arc = arcs
    n = len(height)
    front, back = n_active - 1, n - 1  # the queue is a ring, read backwards
    while n_active and budget > 0:
        p = queue[front]
        front, n_active = (front or n) - 1, n_active - 1
        own, lowest, excess = height[p], n, len(arc) + p
        for slot in range(first[p], first[p + 1]):
            q, room = head[slot], np.int64(arc[slot])
            budget -= 1
            if sign_of(numbers, room) == 0:
                continue
            if height[q] >= own:
                lowest = min(lowest, height[q])
                continue
            idle = sign_of(numbers, len(arc) + q) <= 0
            amount = lesser(numbers, excess, room)
            # The row that holds the amount changes last.
            add(numbers, len(arc) + q, amount, 1)
            add(numbers, room ^ 1, amount, 1)
            add(numbers, excess + room - amount, amount, -1)
            add(numbers, amount, amount, -1)
            if idle and sign_of(numbers, len(arc) + q) > 0:
                queue[back], back, n_active = q, (back or n) - 1, n_active + 1
            if amount == excess:
                break
        else:
            height[p] = min(lowest + 1, n)
            if height[p] < min(horizon + 1, n):
                queue[back], back, n_active = p, (back or n) - 1, n_active + 1
