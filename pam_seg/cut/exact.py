"""Cut the nodes that rounding left in doubt, on integers as wide as their terms need."""

import numpy as np

from pam_seg._util.types import Floats, Mask
from pam_seg.cut.arcs import Arcs, cut_arcs
from pam_seg.cut.components import components
from pam_seg.cut.wide import wide_sums

#: About what `settle` takes for each edge, apart from the digits.
BYTES_PER_EDGE = 300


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
    rooms = weights[inner].repeat(2)
    rows = np.concatenate([np.arange(len(rooms)), len(rooms) + owners])
    numbers = wide_sums(np.concatenate([rooms, costs]), rows, len(rooms) + len(nodes))
    labels[nodes] = cut_arcs(Arcs.of(len(nodes), ends[inner]), numbers)
