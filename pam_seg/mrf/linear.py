"""Grid energies that are linear in their weights."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from pam_seg.cut import Offset, edge_ends
from pam_seg.mrf.energy import GridEnergy, as_floats

Ends = tuple[slice, ...]


class LinearEnergy:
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
        self.unary_features = as_floats(unary_features, "unary_features")
        if not 2 <= self.unary_features.ndim <= 4:
            raise ValueError(
                "unary_features must have shape (k, *shape), for a grid of 1 to 3 axes; "
                f"got {self.unary_features.shape}"
            )
        if not isinstance(edge_features, Mapping):
            raise TypeError("edge_features must map offsets to arrays of shape (m, *shape)")
        self.shape: tuple[int, ...] = self.unary_features.shape[1:]
        # The energy at zero weights: it checks the offsets and holds the constraints.
        self._zero = GridEnergy(
            np.zeros(self.shape, np.float32),
            dict.fromkeys(edge_features, 0),
            foreground=foreground,
            background=background,
        )
        self.foreground, self.background = self._zero.foreground, self._zero.background
        self.edge_features = {
            offset: as_floats(features, "edge_features")
            for offset, features in zip(self._zero.edges, edge_features.values(), strict=True)
        }
        self.n_unary = len(self.unary_features)
        self.n_edge = next((len(f) for f in self.edge_features.values() if f.ndim), 0)
        self.n_weights = self.n_unary + self.n_edge
        self._check_features()

    def at(self, weights: ArrayLike) -> GridEnergy:
        """Return the energy under k unary weights followed by m non-negative edge weights."""
        unary_weights, edge_weights = np.split(self.checked_weights(weights), [self.n_unary])
        return GridEnergy(
            _weighted_sum(unary_weights, self.unary_features),
            {offset: _weighted_sum(edge_weights, f) for offset, f in self.edge_features.items()},
            foreground=self.foreground,
            background=self.background,
        )

    def features(self, labels: ArrayLike) -> np.ndarray:
        """Return the (k + m,) sums of the features over the foreground and over its boundary."""
        x = self.checked_mask(labels, "the labelling")
        boundary = np.zeros(self.n_edge)
        for features, here, there in self.edge_ends():
            boundary += features[:, x[here] != x[there]].sum(axis=1, dtype=float)
        return np.concatenate([self.unary_features[:, x].sum(axis=1, dtype=float), boundary])

    def edge_ends(self) -> Iterator[tuple[np.ndarray, Ends, Ends]]:
        """Yield, for each offset, the features of its edges and the slices of their two ends."""
        for offset, features in self.edge_features.items():
            here, there = edge_ends(self.shape, offset)
            yield features[:, *here], here, there

    def checked_weights(self, weights: ArrayLike) -> np.ndarray:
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

    def checked_mask(self, values: ArrayLike, name: str) -> np.ndarray:
        """Return `values` as a boolean array of the grid's shape, or say what is wrong."""
        return self._zero._mask(values, name)

    def _check_features(self) -> None:
        if not np.isfinite(self.unary_features).all():
            raise ValueError(
                "unary_features hold NaN or infinity; "
                "give hard constraints as foreground= and background="
            )
        for offset, features in self.edge_features.items():
            if features.shape != (self.n_edge, *self.shape):
                raise ValueError(
                    f"the edge features at offset {offset} have shape {features.shape}; expected "
                    f"(m, *{self.shape}), with the same m for every offset"
                )
        for features, _, _ in self.edge_ends():
            if not 0 <= features.min(initial=0) <= features.max(initial=0) < np.inf:
                raise ValueError("edge_features must be finite and non-negative")


def _weighted_sum(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    # Not a matrix product: its bits could depend on how many threads BLAS has.
    return np.einsum("k,k...->...", weights.astype(features.dtype), features)
