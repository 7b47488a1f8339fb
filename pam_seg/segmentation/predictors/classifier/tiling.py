"""Work on the tiles of an image side by side, as far as memory allows."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pam_seg._util.memory import affordable_workers
from pam_seg._util.spare_cores import side_by_side

T = TypeVar("T")
R = TypeVar("R")


def map_tiles(work: Callable[[T], R], tiles: Sequence[T], bytes_each: int) -> list[R]:
    """Return `work(tile)` for each tile, on the threads that a caller has lent."""
    lanes = affordable_workers(len(tiles), bytes_each, 0, "a tile of the image")
    done = side_by_side(lambda lane: list(map(work, tiles[lane::lanes])), range(lanes))
    return [done[index % lanes][index // lanes] for index in range(len(tiles))]
