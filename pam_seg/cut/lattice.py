"""Which pixels of a grid an offset joins."""

from typing import TypeAlias

Offset: TypeAlias = tuple[int, ...]
Window: TypeAlias = tuple[slice, ...]


def edge_ends(shape: tuple[int, ...], offset: Offset) -> tuple[Window, Window]:
    """Return slices `here` and `there` that pair each pixel p with p + offset, both on the grid."""
    axes = list(zip(shape, offset, strict=True))
    here = tuple(slice(max(0, -step), max(0, size - max(0, step))) for size, step in axes)
    there = tuple(slice(max(0, step), max(0, size - max(0, -step))) for size, step in axes)
    return here, there


def off_grid(offset: Offset) -> list[Window]:
    """Return slabs that together hold the pixels p for which p + offset is off the grid."""
    return [
        (*(slice(None),) * axis, slice(-step, None) if step > 0 else slice(-step))
        for axis, step in enumerate(offset)
    ]
