"""Sets of blocks, a bit each, swept in memory order. Block b holds pixels 16 b to 16 b + 15."""

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from pam_seg._util.jit import inline
from pam_seg.cut.lanes import LANES, bits, load

NONE = -1
# A window is this many words of a set: a multiple of LANES.
_WINDOW = 128
_SWEEPS_PER_WINDOW = 4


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
def dilate(blocks: np.ndarray, spare: np.ndarray, distance: int) -> None:
    """Add the blocks `distance` after and before each member. `spare` is a set to work in."""
    for index in range(len(blocks)):
        spare[index] = blocks[index]
    for index in range(len(blocks)):
        block = 64 * index
        blocks[index] |= _word_at(spare, block + distance) | _word_at(spare, block - distance)


@inline
def take_all(blocks: np.ndarray, first: int, stop: int, pixels: np.ndarray) -> int:
    """Empty the set. List the first pixels of its members, from `first` to `stop`; count them."""
    count = 0
    for index in range(len(blocks)):
        word, blocks[index] = blocks[index], 0
        while word:
            pixel = (64 * index + _nearest_bit(word, True)) * LANES
            if first <= pixel < stop:
                pixels[count] = pixel
                count += 1
            word &= word - 1
    return count


@inline
def start(blocks: np.ndarray) -> tuple[int, int]:
    """Take out the lowest member; return it, or NONE, and the number of its sweep."""
    return _take(blocks, 0, True, 0, len(blocks)), 0


@inline
def advance(blocks: np.ndarray, block: int, sweep: int, go_round: bool) -> tuple[int, int]:
    """Take out the member that follows `block`; return it, or NONE, and the number of its sweep.

    One window is swept to and fro while it is in the processor's cache, and then the next. After
    the last comes the first again, if `go_round`.
    """
    low = (block >> 6) & -_WINDOW
    high = min(low + _WINDOW, len(blocks))
    forward = sweep & 1 == 0
    ahead = block + 1 if forward else block - 1
    found = _take(blocks, ahead, forward, low, high)
    if found == NONE and sweep + 1 < _SWEEPS_PER_WINDOW:
        sweep += 1
        found = _take(blocks, 64 * high - 1 if forward else 64 * low, not forward, low, high)
    if found == NONE:
        found, sweep = _take(blocks, 64 * high, True, 0, len(blocks)), 0
    return start(blocks) if found == NONE and go_round else (found, sweep)


@inline
def _take(blocks: np.ndarray, block: int, forward: bool, low: int, high: int) -> int:
    """Take out the nearest member from `block` on, or back, in the words `low` to `high`."""
    index = block >> 6
    if not low <= index < high:
        return NONE
    word = _from_bit(blocks[np.uint64(index)], block & 63, forward)
    if word == 0:
        first = index & -LANES
        others = bits(load(blocks, first) != 0) & ~(1 << (index - first))
        occupied = _from_bit(others, index - first, forward)
        while occupied == 0:
            first += LANES if forward else -LANES
            if not low <= first < high:
                return NONE
            occupied = bits(load(blocks, first) != 0)
        index = first + _nearest_bit(occupied, forward)
        word = blocks[np.uint64(index)]
    bit = _nearest_bit(word, forward)
    blocks[np.uint64(index)] &= ~(1 << bit)
    return 64 * index + bit


@inline
def _word_at(blocks: np.ndarray, block: int) -> int:
    """Return the 64 bits of a set that start at `block`."""
    index, bit = block >> 6, block & 63
    low = blocks[index] if 0 <= index < len(blocks) else 0
    high = blocks[index + 1] if 0 <= index + 1 < len(blocks) else 0
    return (low >> bit) & ~(-2 << (63 - bit)) | high << 1 << (63 - bit)


@inline
def _from_bit(word: int, bit: int, forward: bool) -> int:
    return word & (-1 << bit if forward else ~(-2 << bit))


@inline
def _nearest_bit(word: int, forward: bool) -> int:
    return trailing_zeros(word) if forward else 63 - leading_zeros(word)  # type: ignore[call-arg]
