"""Binary energies with attractive coupling, on grids and on any graph."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.memory import require_grid_size
from pam_seg._util.types import Floats, Mask
from pam_seg.cut import Offset, edge_ends


class Energy(ABC):
    """``E(x) = sum(unary * x) + sum over edges of weight * (x[i] != x[j])``; True is foreground.

    Attributes
    ----------
    shape : tuple of int
    unary : float array
    foreground, background : bool arrays
        The hard constraints, with those that infinite unaries make. All False if there are none.
    """

    def __init__(
        self, unary: ArrayLike, foreground: ArrayLike | None, background: ArrayLike | None
    ) -> None:
        self.shape: tuple[int, ...] = np.shape(unary)
        require_grid_size(self.shape)
        self.unary = as_floats(unary, "unary")
        self.foreground = self._constraint(foreground, "foreground")
        self.background = self._constraint(background, "background")
        self._finite_unary = self.unary
        finite = np.isfinite(self.unary)
        if not finite.all():
            _refuse(np.isnan(self.unary), "unary is NaN")
            self.foreground = self.foreground | (self.unary == -np.inf)
            self.background = self.background | (self.unary == np.inf)
            self._finite_unary = np.where(finite, self.unary, 0)
        _refuse(self.foreground & self.background, "both foreground and background are required")

    def __call__(self, labels: ArrayLike) -> float:
        """Return E(labels), or infinity if the labelling breaks a hard constraint."""
        x = self.checked_mask(labels, "the labelling")
        if (x & self.background).any() or (~x & self.foreground).any():
            return np.inf
        return float(self._finite_unary[x].sum(dtype=float) + self._boundary_cost(x))

    @abstractmethod
    def with_unary(
        self, unary: ArrayLike, foreground: ArrayLike | None, background: ArrayLike | None
    ) -> "Energy":
        """Return an energy with the same coupling, and another unary and constraints."""

    @abstractmethod
    def _boundary_cost(self, x: Mask) -> float:
        """Return the total weight of the edges whose ends differ."""

    def _constraint(self, mask: ArrayLike | None, name: str) -> Mask:
        return np.zeros(self.shape, bool) if mask is None else self.checked_mask(mask, name)

    def checked_mask(self, values: ArrayLike, name: str) -> Mask:
        """Return `values` as a boolean array of this shape, or say what is wrong with `name`."""
        mask = np.asarray(values)
        if mask.shape != self.shape:
            raise ValueError(f"{name} has shape {mask.shape}, but unary has shape {self.shape}")
        if mask.dtype != bool:
            _refuse((mask != 0) & (mask != 1), f"{name} must be boolean, but is neither 0 nor 1")
        # Pillow's booleans hold the byte 255, which counting samples by a view would misread.
        return (mask.view(np.uint8) if mask.dtype == bool else mask) != 0


class GridEnergy(Energy):
    """An energy on a grid of 1 to 3 axes.

    Float32 and float64 arrays are kept without a copy: do not change them afterwards.

    Parameters
    ----------
    unary : array
        The cost of each pixel being foreground. An infinite one is a hard constraint.
    edges : mapping from offset to scalar or array
        The non-negative cost of pixel p differing from p + offset. An array has the grid's shape,
        and its entries that point off the grid are ignored.
    foreground, background : bool arrays of the grid's shape, optional
        Pixels held at that label.

    Attributes
    ----------
    edges : dict
        For each offset, a read-only array of the grid's shape; a scalar is broadcast.
    """

    def __init__(
        self,
        unary: ArrayLike,
        edges: Mapping[Offset, ArrayLike],
        *,
        foreground: ArrayLike | None = None,
        background: ArrayLike | None = None,
    ) -> None:
        if not 1 <= np.ndim(unary) <= 3:
            raise ValueError(f"a grid has 1 to 3 axes, but unary has shape {np.shape(unary)}")
        if np.size(unary) == 0:
            raise ValueError(f"the grid is empty: unary has shape {np.shape(unary)}")
        if not isinstance(edges, Mapping):
            raise TypeError("edges must map offsets to weights, as in {(0, 1): 1.0, (1, 0): 1.0}")
        super().__init__(unary, foreground, background)
        self.edges: dict[Offset, np.ndarray] = {}
        for key, weights in edges.items():
            offset = self._offset(key)
            self.edges[offset] = self._weights(offset, weights)

    def with_unary(
        self, unary: ArrayLike, foreground: ArrayLike | None, background: ArrayLike | None
    ) -> "GridEnergy":
        return GridEnergy(unary, self.edges, foreground=foreground, background=background)

    def to_graph(self) -> "GraphEnergy":
        """Return the same energy on the flattened grid, which the solver for any graph cuts."""
        nodes = np.arange(self.unary.size).reshape(self.shape)
        pairs, weights = [np.empty((0, 2), int)], [np.empty(0)]
        for offset, plane in self.edges.items():
            here, there = edge_ends(self.shape, offset)
            pairs.append(np.stack([nodes[here].ravel(), nodes[there].ravel()], axis=1))
            weights.append(plane[here].ravel())
        return GraphEnergy(
            self.unary.ravel(),
            np.concatenate(pairs),
            np.concatenate(weights),
            foreground=self.foreground.ravel(),
            background=self.background.ravel(),
        )

    def _boundary_cost(self, x: Mask) -> float:
        total = 0.0
        for offset, weights in self.edges.items():
            here, there = edge_ends(self.shape, offset)
            total += weights[here][x[here] != x[there]].sum(dtype=float)
        return total

    def _offset(self, key: Offset) -> Offset:
        try:
            offset = tuple(map(operator.index, key))
        except TypeError:
            raise TypeError(f"an offset is a tuple of integers; got {key!r}") from None
        if len(offset) != len(self.shape):
            raise ValueError(f"offset {offset} needs one step for each axis of shape {self.shape}")
        if not any(offset):
            raise ValueError(f"offset {offset} joins each pixel to itself")
        return offset

    def _weights(self, offset: Offset, values: ArrayLike) -> np.ndarray:
        name = f"the coupling at offset {offset}"
        weights = as_floats(values, name)
        if weights.shape not in ((), self.shape):
            raise ValueError(f"{name} has shape {weights.shape}, but unary has shape {self.shape}")
        # As unsigned integers, the finite floats without a sign lie below infinity: one quick pass.
        infinity, bits = np.array(np.inf, weights.dtype), f"u{weights.itemsize}"
        if weights.view(bits).max() >= infinity.view(bits):
            here, _ = edge_ends(self.shape, offset)
            _check_coupling(weights[here] if weights.ndim else weights, name)
        return np.broadcast_to(weights, self.shape)


class GraphEnergy(Energy):
    """An energy on any graph, such as superpixels or a mesh.

    Parameters
    ----------
    unary : (n,) array
        The cost of each node being foreground. An infinite one is a hard constraint.
    pairs : (m, 2) int array
        The ends of each edge. The weights of repeated pairs add up.
    weights : (m,) array or scalar
        The non-negative cost of an edge's ends differing.
    foreground, background : (n,) bool arrays, optional
        Nodes held at that label.
    """

    def __init__(
        self,
        unary: ArrayLike,
        pairs: ArrayLike,
        weights: ArrayLike,
        *,
        foreground: ArrayLike | None = None,
        background: ArrayLike | None = None,
    ) -> None:
        if np.ndim(unary) != 1:
            raise ValueError(f"a graph's unary has shape (n,); got {np.shape(unary)}")
        super().__init__(unary, foreground, background)
        self.pairs = _node_pairs(pairs, len(self.unary))
        weights = as_floats(weights, "weights")
        if weights.shape not in ((), (len(self.pairs),)):
            raise ValueError(f"weights has shape {weights.shape}, for {len(self.pairs)} pairs")
        _check_coupling(weights, "the coupling")
        self.weights = np.broadcast_to(weights, len(self.pairs))

    def with_unary(
        self, unary: ArrayLike, foreground: ArrayLike | None, background: ArrayLike | None
    ) -> "GraphEnergy":
        return GraphEnergy(
            unary, self.pairs, self.weights, foreground=foreground, background=background
        )

    def _boundary_cost(self, x: Mask) -> float:
        return self.weights[x[self.pairs[:, 0]] != x[self.pairs[:, 1]]].sum(dtype=float)


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Return real numbers as float32 or float64, copying only those that are neither."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries: fill them, as by `.filled(0)`")
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers; got dtype {array.dtype}")
    return array.astype(np.float32 if np.can_cast(array.dtype, np.float32) else float, copy=False)


def _node_pairs(values: ArrayLike, n_nodes: int) -> np.ndarray:
    pairs = np.asarray(values)
    if pairs.size == 0:
        return np.empty((0, 2), np.intp)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"pairs must have shape (m, 2); got {pairs.shape}")
    if pairs.dtype.kind not in "iu":
        raise TypeError(f"pairs must hold integer node indices; got dtype {pairs.dtype}")
    for index in (pairs.min(), pairs.max()):
        if not 0 <= index < n_nodes:
            raise ValueError(f"pairs holds the index {index}, out of range for {n_nodes} nodes")
    return pairs.astype(np.intp, copy=False)


def _check_coupling(weights: Floats, name: str) -> None:
    lowest = weights.min(initial=0)
    if np.isnan(lowest):
        raise ValueError(f"{name} holds NaN")
    if lowest < 0:
        raise ValueError(f"{name} holds the negative weight {lowest}; a cut needs weights >= 0")
    if weights.max(initial=0) == np.inf:
        raise ValueError(f"{name} holds an infinite weight; use a large finite one")


def _refuse(wrong: Mask, fault: str) -> None:
    if wrong.any():
        position = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        raise ValueError(f"{fault} at position {position}")
