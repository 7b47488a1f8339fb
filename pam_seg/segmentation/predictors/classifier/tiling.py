"""Predict the tiles of an image side by side, as far as memory allows."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pam_seg._util.memory import affordable_workers
from pam_seg._util.spare_cores import side_by_side

T = TypeVar("T")


def for_each_tile(fill: Callable[[T], None], tiles: Sequence[T], bytes_each: int) -> None:
    """Call `fill` on every tile, on the threads that the caller of `segment` has lent."""
    lanes = affordable_workers(len(tiles), bytes_each, 0, "predicting a tile of the image")

    def run(lane: int) -> None:
        for tile in tiles[lane::lanes]:
            fill(tile)

    side_by_side(run, range(lanes))
