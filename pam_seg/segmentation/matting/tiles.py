"""Cut the work on a large image down to tiles along a band."""

import itertools
from collections.abc import Iterator

from pam_seg._util.types import Box, Mask
from pam_seg.segmentation.images.windows import bounding_window, grown, placed, within

_SIDE = 192


def tiles(band: Mask, margin: int) -> Iterator[tuple[Box, Box]]:
    """Yield windows, each with the part of it that counts. Those parts cover `band` once."""
    for corner in itertools.product(*(range(0, length, _SIDE) for length in band.shape)):
        cell = tuple(slice(start, start + _SIDE) for start in corner)
        if (tight := bounding_window(band[cell])) is not None:
            core = placed(tight, cell)
            window = grown(core, margin, band.shape)
            yield window, within(core, window)
