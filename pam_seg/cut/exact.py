"""Cut the nodes that rounding left in doubt, by push-relabel on integers of any width."""

from typing import NamedTuple

import numpy as np

from pam_seg._util.jit import lean_kernel
from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Floats, Mask
from pam_seg.cut.components import components
from pam_seg.cut.wide import add, lesser, sign_of, wide_sums

#: About what `settle` takes for each edge, apart from the digits.
BYTES_PER_EDGE = 300


class _Graph(NamedTuple):
    """Node p has the arcs ``first[p]`` to ``first[p + 1]``; a `twin` is the same edge reversed.

    `numbers` holds each arc's room, and then each node's excess.
    """

    first: np.ndarray
    head: np.ndarray
    twin: np.ndarray
    numbers: np.ndarray


def settle(
    labels: Mask, nodes: np.ndarray, terms: Floats, pairs: np.ndarray, weights: Floats, faint: float
) -> None:
    """Give the doubtful `nodes` their labels in the smallest minimum, with the others held.

    Parameters
    ----------
    labels : (n,) bool array
        Changed in place.
    nodes : (d,) int array
        Ascending.
    terms : (k, d) float array
        Finite. A node's cost is the sum of its column.
    pairs, weights : (m, 2) int array, (m,) float array
        The edges that touch `nodes`.
    faint : float
        A connected set of nodes keeps its labels unless it has a term between 0 and this size.
    """
    pairs, weights = pairs[weights > 0], weights[weights > 0]
    ends = np.searchsorted(nodes, pairs).clip(max=len(nodes) - 1)
    inside = nodes[ends] == pairs
    parts, _ = components(np.ones(len(nodes), bool), ends[inside.all(axis=1)])
    mixed = ((terms != 0) & (np.abs(terms) < faint)).any(axis=0)
    mixed[ends[inside & (weights < faint)[:, None]]] = True
    chosen = np.isin(parts, parts[mixed])
    if not chosen.any():
        return
    inside &= chosen[ends]
    ends, nodes = (np.cumsum(chosen) - 1)[ends], nodes[chosen]
    # An edge to a held node is a term of its other end.
    edge, side = np.nonzero(inside & ~inside[:, ::-1])
    pulls = np.where(labels[pairs[edge, 1 - side]], -weights[edge], weights[edge])
    owners = np.concatenate([np.tile(np.arange(len(nodes)), len(terms)), ends[edge, side]])
    costs, inner = np.concatenate([*terms[:, chosen], pulls]), inside.all(axis=1)
    labels[nodes] = _cut(_graph(len(nodes), owners, costs, ends[inner], weights[inner]))


def _graph(n: int, owners: np.ndarray, costs: Floats, pairs: np.ndarray, weights: Floats) -> _Graph:
    tails, heads = pairs.ravel(), pairs[:, ::-1].ravel()
    order = np.argsort(tails, kind="stable")
    place = np.argsort(order)
    numbers = wide_sums(
        np.concatenate([np.repeat(weights, 2), costs]),
        np.concatenate([place, len(place) + owners]),
        len(place) + n,
    )
    first = np.searchsorted(tails[order], np.arange(n + 1))
    return _Graph(first, heads[order], place[order ^ 1], numbers)


def _cut(graph: _Graph) -> Mask:
    """Return the nodes that can reach a deficit once no excess can."""
    n = len(graph.first) - 1
    height, queue = np.empty((2, n), np.int64)
    while n_active := _measure(graph, height, queue):
        raise_if_cancelled()
        _push(graph, height, queue, n_active)
    return height < n


@lean_kernel
def _measure(graph: _Graph, height: np.ndarray, queue: np.ndarray) -> int:
    """Find each node's distance to a deficit; queue those with excess, and return their count."""
    first, head, twin, numbers = graph
    n, reached = len(height), 0
    for p in range(n):
        height[p] = n
        if sign_of(numbers, len(head) + p) < 0:
            height[p], queue[reached] = 0, p
            reached += 1
    done = n_active = 0
    while done < reached:
        p = queue[done]
        done += 1
        for arc in range(first[p], first[p + 1]):
            if height[head[arc]] == n and sign_of(numbers, twin[arc]) > 0:
                height[head[arc]], queue[reached] = height[p] + 1, head[arc]
                reached += 1
        if sign_of(numbers, len(head) + p) > 0:
            queue[n_active] = p
            n_active += 1
    return n_active


@lean_kernel
def _push(graph: _Graph, height: np.ndarray, queue: np.ndarray, n_active: int) -> None:
    """Discharge the queued nodes, the farthest first, until their heights are stale."""
    first, head, twin, numbers = graph
    n = len(height)
    front = n_active - 1  # the queue is a ring, read backwards
    for _ in range(2 * n):
        if n_active == 0:
            return
        p = queue[front]
        front, n_active, lowest, excess = (front - 1) % n, n_active - 1, n, len(head) + p
        for arc in range(first[p], first[p + 1]):
            q = head[arc]
            if sign_of(numbers, arc) == 0:
                continue
            if height[q] >= height[p]:
                lowest = min(lowest, height[q])
                continue
            idle = sign_of(numbers, len(head) + q) <= 0
            amount = lesser(numbers, excess, arc)
            # The row that holds the amount changes last.
            add(numbers, len(head) + q, amount, 1)
            add(numbers, twin[arc], amount, 1)
            add(numbers, excess + arc - amount, amount, -1)
            add(numbers, amount, amount, -1)
            if idle and sign_of(numbers, len(head) + q) > 0:
                queue[(front - n_active) % n] = q
                n_active += 1
            if amount == excess:
                break
        else:
            height[p] = lowest + 1
            if height[p] < n:
                queue[(front - n_active) % n] = p
                n_active += 1
