"""Keep many masks of a large image in little memory."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Box, Mask
from pam_seg.segmentation.images.windows import bounding_window, shape_of


def placed(inner: Box, outer: Box) -> Box:
    """Return a window that was counted from the corner of `outer`, counted as `outer` is."""
    return tuple(
        slice(side.start + view.start, side.stop + view.start)
        for side, view in zip(inner, outer, strict=True)
    )


@dataclass(frozen=True, eq=False)
class Patch:
    """A mask as the smallest `window` around it, with one bit for each pixel of that."""

    window: Box
    bits: NDArray[np.uint8]

    @classmethod
    def of(cls, mask: Mask, window: Box) -> "Patch | None":
        """Pack the `mask` that fills `window`; an empty one gives None."""
        tight = bounding_window(mask)
        return None if tight is None else cls(placed(tight, window), np.packbits(mask[tight]))

    def unpacked(self) -> Mask:
        """Return the mask within `window`."""
        shape = shape_of(self.window)
        return np.unpackbits(self.bits, count=math.prod(shape)).reshape(shape).view(bool)
