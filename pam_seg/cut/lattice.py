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
