"""Energies that are linear in their weights, on grids and on any graph."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from pam_seg._util.types import Box, Floats, Mask
from pam_seg.cut import Offset, edge_ends
from pam_seg.cut.components import components
from pam_seg.mrf.energy import Energy, GraphEnergy, GridEnergy, as_floats

#: Edges' features, shape (m, ...), and the indices that give a labelling's values at their ends.
EdgeGroup: TypeAlias = tuple[Floats, Box | np.ndarray, Box | np.ndarray]


class LinearFamily(ABC):
    """A family of energies with ``at(weights)(x) == weights @ features(x)``.

    Attributes
    ----------
    shape : tuple of int
    n_unary, n_edge, n_weights : int
        The numbers of unary and of edge features, and their sum. Weights are ordered likewise.
    """

    def __init__(self, unary_features: Floats, n_edge: int, zero: Energy) -> None:
        """Check the features. `zero` is the energy at zero weights, which holds the constraints."""
        self.unary_features, self._zero = unary_features, zero
        self.shape, self.foreground, self.background = zero.shape, zero.foreground, zero.background
        self.n_unary, self.n_edge = len(unary_features), n_edge
        self.n_weights = self.n_unary + n_edge
        if not np.isfinite(unary_features).all():
            raise ValueError(
                "unary_features hold NaN or infinity; "
                "give hard constraints as foreground= and background="
            )
        for features, _, _ in self.edge_ends():
            if not 0 <= features.min(initial=0) <= features.max(initial=0) < np.inf:
                raise ValueError("edge_features must be finite and non-negative")

    @abstractmethod
    def at(self, weights: ArrayLike) -> Energy:
        """Return the energy under k unary weights followed by m non-negative edge weights."""

    @abstractmethod
    def edge_ends(self) -> Iterator[EdgeGroup]:
        """Yield the edges in groups: their features, and the indices of their two ends."""

    @abstractmethod
    def regions(self, mask: Mask) -> tuple[np.ndarray, int]:
        """Number the connected parts of `mask` from 1; return those labels and their count."""

    def features(self, labels: ArrayLike) -> Floats:
        """Return the (k + m,) sums of the features over the foreground and over its boundary."""
        x = self.checked_mask(labels, "the labelling")
        boundary = np.zeros(self.n_edge)
        for features, here, there in self.edge_ends():
            boundary += features[:, x[here] != x[there]].sum(axis=1, dtype=float)
        return np.concatenate([self.unary_features[:, x].sum(axis=1, dtype=float), boundary])

    def checked_weights(self, weights: ArrayLike) -> Floats:
        """Return `weights` as a new float64 array, or say why they do not suit this family."""
        array = np.array(weights, dtype=float)
        if array.shape != (self.n_weights,):
            raise ValueError(
                f"expected {self.n_unary} unary weights and then {self.n_edge} edge weights; "
                f"got shape {array.shape}"
            )
        if not np.isfinite(array).all() or (array[self.n_unary :] < 0).any():
            raise ValueError(f"weights must be finite, and edge weights non-negative; got {array}")
        return array

    def checked_mask(self, values: ArrayLike, name: str) -> Mask:
        """Return `values` as a boolean array of this shape, or say what is wrong with `name`."""
        return self._zero.checked_mask(values, name)


class LinearEnergy(LinearFamily):
    """A family of grid energies with ``at(weights)(x) == weights @ features(x)``.

    Float32 and float64 arrays are kept without a copy: do not change them afterwards.

    Parameters
    ----------
    unary_features : (k, *shape) array
        Each one's cost, at weight 1, of a pixel being foreground.
    edge_features : mapping from offset to (m, *shape) array
        Each one's non-negative cost, at weight 1, of pixel p differing from p + offset. All
        offsets share the m weights. Entries that point off the grid are ignored.
    foreground, background : bool arrays of the grid's shape, optional
        Hard constraints.

    Attributes
    ----------
    n_unary, n_edge, n_weights : int
        k, m and k + m. Weights are ordered likewise.
    """

    def __init__(
        self,
        unary_features: ArrayLike,
        edge_features: Mapping[Offset, ArrayLike],
        *,
        foreground: ArrayLike | None = None,
        background: ArrayLike | None = None,
    ) -> None:
        unary = as_floats(unary_features, "unary_features")
        if not 2 <= unary.ndim <= 4:
            raise ValueError(
                "unary_features must have shape (k, *shape), for a grid of 1 to 3 axes; "
                f"got {unary.shape}"
            )
        if not isinstance(edge_features, Mapping):
            raise TypeError("edge_features must map offsets to arrays of shape (m, *shape)")
        zero = GridEnergy(
            np.zeros(unary.shape[1:], np.float32),
            dict.fromkeys(edge_features, 0),
            foreground=foreground,
            background=background,
        )
        self.edge_features = {
            offset: as_floats(features, "edge_features")
            for offset, features in zip(zero.edges, edge_features.values(), strict=True)
        }
        n_edge = next((len(f) for f in self.edge_features.values() if f.ndim), 0)
        for offset, features in self.edge_features.items():
            if features.shape != (n_edge, *zero.shape):
                raise ValueError(
                    f"the edge features at offset {offset} have shape {features.shape}; expected "
                    f"(m, *{zero.shape}), with the same m for every offset"
                )
        super().__init__(unary, n_edge, zero)

    def at(self, weights: ArrayLike) -> GridEnergy:
        unary_weights, edge_weights = np.split(self.checked_weights(weights), [self.n_unary])
        return GridEnergy(
            _weighted_sum(unary_weights, self.unary_features),
            {offset: _weighted_sum(edge_weights, f) for offset, f in self.edge_features.items()},
            foreground=self.foreground,
            background=self.background,
        )

    def edge_ends(self) -> Iterator[EdgeGroup]:
        for offset, features in self.edge_features.items():
            here, there = edge_ends(self.shape, offset)
            yield features[:, *here], here, there

    def regions(self, mask: Mask) -> tuple[np.ndarray, int]:
        structure = np.zeros((3,) * len(self.shape), bool)
        for offset in self.edge_features:
            structure[tuple(1 + np.sign(offset))] = structure[tuple(1 - np.sign(offset))] = True
        return ndimage.label(mask, structure)


class LinearGraphEnergy(LinearFamily):
    """A family of energies on any graph, with ``at(weights)(x) == weights @ features(x)``.

    Float32 and float64 arrays are kept without a copy: do not change them afterwards.

    Parameters
    ----------
    unary_features : (k, n_nodes) array
        Each one's cost, at weight 1, of a node being foreground.
    pairs : (n_pairs, 2) int array
        The ends of each edge. `label_graph` finds those of superpixels.
    edge_features : (m, n_pairs) array
        Each one's non-negative cost, at weight 1, of an edge's ends differing.
    foreground, background : (n_nodes,) bool arrays, optional
        Hard constraints.

    Attributes
    ----------
    n_unary, n_edge, n_weights : int
        k, m and k + m. Weights are ordered likewise.
    """

    def __init__(
        self,
        unary_features: ArrayLike,
        pairs: ArrayLike,
        edge_features: ArrayLike,
        *,
        foreground: ArrayLike | None = None,
        background: ArrayLike | None = None,
    ) -> None:
        unary = as_floats(unary_features, "unary_features")
        if unary.ndim != 2:
            raise ValueError(f"unary_features must have shape (k, n_nodes); got {unary.shape}")
        zero = GraphEnergy(
            np.zeros(unary.shape[1]), pairs, 0, foreground=foreground, background=background
        )
        self.pairs = zero.pairs
        self.edge_features = as_floats(edge_features, "edge_features")
        if self.edge_features.shape[1:] != (len(self.pairs),):
            raise ValueError(
                f"edge_features must have shape (m, {len(self.pairs)}), a column for each pair; "
                f"got {self.edge_features.shape}"
            )
        super().__init__(unary, len(self.edge_features), zero)

    def at(self, weights: ArrayLike) -> GraphEnergy:
        unary_weights, edge_weights = np.split(self.checked_weights(weights), [self.n_unary])
        return GraphEnergy(
            _weighted_sum(unary_weights, self.unary_features),
            self.pairs,
            _weighted_sum(edge_weights, self.edge_features),
            foreground=self.foreground,
            background=self.background,
        )

    def edge_ends(self) -> Iterator[EdgeGroup]:
        yield self.edge_features, self.pairs[:, 0], self.pairs[:, 1]

    def regions(self, mask: Mask) -> tuple[np.ndarray, int]:
        return components(mask, self.pairs)


def _weighted_sum(weights: Floats, features: Floats) -> Floats:
    # Not a matrix product: its bits could depend on how many threads BLAS has.
    return np.einsum("k,k...->...", weights.astype(features.dtype), features)
