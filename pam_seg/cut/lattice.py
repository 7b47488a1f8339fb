"""Which pixels of a grid an offset joins."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from pam_seg._util.types import Box, Floats, Mask

Offset: TypeAlias = tuple[int, ...]


def edge_ends(shape: tuple[int, ...], offset: Offset) -> tuple[Box, Box]:
    """Return slices `here` and `there` that pair each pixel p with p + offset, both on the grid."""
    axes = list(zip(shape, offset, strict=True))
    here = tuple(slice(max(0, -step), max(0, size - max(0, step))) for size, step in axes)
    there = tuple(slice(max(0, step), max(0, size - max(0, -step))) for size, step in axes)
    return here, there


def off_grid(offset: Offset) -> list[Box]:
    """Return slabs that together hold the pixels p for which p + offset is off the grid."""
    return [
        (*(slice(None),) * axis, slice(-step, None) if step > 0 else slice(-step))
        for axis, step in enumerate(offset)
    ]


def edges_touching(pixels: Mask, edges: Mapping[Offset, Floats]) -> tuple[np.ndarray, Floats]:
    """Return the flat indices (m, 2) and weights (m,) of the edges with an end in `pixels`."""
    places = np.transpose(np.unravel_index(np.flatnonzero(pixels), pixels.shape))
    pairs, weights = [np.empty((0, 2), np.intp)], [np.empty(0)]

    def on_grid(points: np.ndarray) -> np.ndarray:
        return np.all((points >= 0) & (points < pixels.shape), axis=1)

    for offset, plane in edges.items():
        behind = (places - offset)[on_grid(places - offset)]
        tails = np.concatenate([places[on_grid(places + offset)], behind[~pixels[*behind.T]]])
        ends = np.stack([tails, tails + offset], axis=1)
        pairs.append(np.ravel_multi_index(tuple(np.moveaxis(ends, -1, 0)), pixels.shape))
        weights.append(plane[*tails.T])
    return np.concatenate(pairs), np.concatenate(weights)
