"""Windows: the boxes within an image to which work is confined."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Box, Mask


def whole(shape: tuple[int, ...]) -> Box:
    """Return the window that covers an array of this shape."""
    return tuple(slice(0, length) for length in shape)


def shape_of(window: Box) -> tuple[int, ...]:
    """Return the shape of what a window holds."""
    return tuple(side.stop - side.start for side in window)


def bounding_window(mask: Mask) -> Box | None:
    """Return the smallest window that holds every True pixel, or None if there is none."""
    sides = []
    for axis in range(mask.ndim):
        present = np.flatnonzero(mask.any(axis=tuple(np.delete(range(mask.ndim), axis))))
        if not len(present):
            return None
        sides.append(slice(int(present[0]), int(present[-1]) + 1))
        mask = mask[(slice(None),) * axis + (sides[-1],)]
    return tuple(sides)


def grown(window: Box, margins: Any, shape: tuple[int, ...]) -> Box:
    """Return a window with a margin in pixels, or one for each axis, as far as `shape` allows."""
    reaches = np.broadcast_to(margins, len(shape))
    return tuple(
        slice(max(side.start - int(reach), 0), min(side.stop + int(reach), length))
        for side, reach, length in zip(window, reaches, shape, strict=True)
    )


def tile_at(corner: Iterable[Any], side: int, shape: tuple[int, ...]) -> Box:
    """Return a window of this side from a corner, moved as far as needed to lie within `shape`."""
    starts = (int(np.clip(at, 0, max(n - side, 0))) for at, n in zip(corner, shape, strict=True))
    return tuple(slice(at, min(at + side, n)) for at, n in zip(starts, shape, strict=True))


def union(*windows: Box) -> Box:
    """Return the smallest window that holds all of these."""
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*windows, strict=True)
    )


def intersection(first: Box, second: Box) -> Box:
    """Return the part of one window that lies in another."""
    return tuple(
        slice(*(min(max(end, view.start), view.stop) for end in (side.start, side.stop)))
        for side, view in zip(first, second, strict=True)
    )


def within(inner: Box, outer: Box) -> Box:
    """Return the part of `inner` that lies in `outer`, counted from the corner of that."""
    sides = zip(intersection(inner, outer), outer, strict=True)
    return tuple(slice(side.start - view.start, side.stop - view.start) for side, view in sides)


def placed(inner: Box, outer: Box) -> Box:
    """Return a window that was counted from the corner of `outer`, counted as `outer` is."""
    return tuple(
        slice(side.start + view.start, side.stop + view.start)
        for side, view in zip(inner, outer, strict=True)
    )


def pixels_of(cells: Box, grid: tuple[int, ...], window: Box) -> Box:
    """Return the pixels under some `cells` of a grid that spans a `window`."""
    sides = zip(cells, grid, shape_of(window), strict=True)
    return placed(
        tuple(slice(own.start * n // m, -(-own.stop * n // m)) for own, m, n in sides), window
    )


def embedded(values: NDArray[Any], window: Box, shape: tuple[int, ...], fill: Any = 0) -> Any:
    """Return `values` (..., *window's shape) as (..., *shape), with `fill` outside the window."""
    leading = values.shape[: values.ndim - len(shape)]
    if values.shape == (*leading, *shape):
        return values
    array = np.zeros((*leading, *shape), values.dtype)  # untouched pages cost nothing
    if fill:
        array.fill(fill)
    array[(slice(None),) * len(leading) + window] = values
    return array
