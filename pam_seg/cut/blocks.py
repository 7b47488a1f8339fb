"""Sets of blocks, a bit each, swept in memory order. Block b holds pixels 16 b to 16 b + 15."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from pam_seg._jit import inline

from .lanes import LANES, bits, load

NONE = -1


def empty_set(n_pixels: int) -> np.ndarray:
    """Return a set with room for the blocks of `n_pixels`, as whole vectors of 64-bit words."""
    n_words = n_pixels // (64 * LANES) + 1
    return np.zeros((n_words // LANES + 1) * LANES, np.int64)


@inline
def add(blocks: np.ndarray, block: int, wanted: bool) -> None:
    """Add `block` if `wanted`, without a branch."""
    blocks[np.uint64(block >> 6)] |= np.int64(wanted) << (block & 63)


@inline
def add_lanes(blocks: np.ndarray, pixel: int, lanes: int) -> None:
    """Add the blocks that hold ``pixel + i`` for each set bit i of `lanes`."""
    block, aligned = pixel >> 4, lanes << (pixel & 15)
    add(blocks, block, aligned & 0xFFFF != 0)
    add(blocks, block + 1, aligned >> 16 != 0)


@inline
def take_first(blocks: np.ndarray, forward: bool) -> int:
    """Remove and return the lowest member, or the highest; NONE if the set is empty.

    The first and the last block lie in the margins, and are never members.
    """
    return take_next(blocks, 0 if forward else 64 * len(blocks) - 1, forward)


@inline
def take_next(blocks: np.ndarray, block: int, forward: bool) -> int:
    """Remove and return the nearest member after `block`, or before it; NONE if there is none."""
    index = block >> 6
    word = _beyond(blocks[np.uint64(index)], block & 63, forward)
    if word == 0:
        first = index & -LANES
        occupied = _beyond(bits(load(blocks, first) != 0), index - first, forward)
        while occupied == 0:
            first += LANES if forward else -LANES
            if not 0 <= first < len(blocks):
                return NONE
            occupied = bits(load(blocks, first) != 0)
        index = first + _nearest_bit(occupied, forward)
        word = blocks[np.uint64(index)]
    bit = _nearest_bit(word, forward)
    blocks[np.uint64(index)] &= ~(1 << bit)
    return 64 * index + bit


@inline
def _beyond(word: int, bit: int, forward: bool) -> int:
    return word & (-2 << bit if forward else (1 << bit) - 1)


@inline
def _nearest_bit(word: int, forward: bool) -> int:
    return trailing_zeros(word) if forward else 63 - leading_zeros(word)  # type: ignore[call-arg]
