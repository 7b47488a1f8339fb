"""Keep a mask and its samples in one bit a pixel each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.memory import require_memory
from pam_seg._util.types import Box, Mask
from pam_seg.segmentation.images.windows import bounding_window, placed, shape_of


@dataclass(eq=False)
class Cuts:
    """`count` masks that fill `window`, eight to each plane of `bits`, the first lowest."""

    window: Box
    bits: NDArray[np.uint8]
    count: int = 0

    @classmethod
    def with_room(cls, window: Box, most: int) -> "Cuts":
        """Return a store without masks, to which `most` may be added."""
        shape = max(math.ceil(most / 8), 1), *shape_of(window)
        require_memory(math.prod(shape), f"keeping {most} samples")
        return cls(window, np.zeros(shape, np.uint8))

    def add(self, mask: Mask) -> None:
        """Keep one more mask."""
        self.bits[self.count // 8] |= mask * np.uint8(1 << self.count % 8)
        self.count += 1

    def __iter__(self) -> Iterator[Mask]:
        for index in range(self.count):
            yield self.bits[index // 8] & (1 << index % 8) > 0

    def trimmed(self) -> "Cuts | None":
        """Return a copy within the smallest window that holds every mask; None if all are empty."""
        tight = bounding_window(np.asarray(self.bits.any(axis=0)))
        if tight is None:
            return None
        return Cuts(placed(tight, self.window), self.bits[:, *tight].copy(), self.count)
