"""Choose what Segment Anything sees, so that edits and other objects need no new encoding."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.recent import digest_of
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.contrast import limits_of
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.colours import (
    Range,
    normalised,
    range_of,
    scaled,
    without_idle_channels,
)
from pam_seg.segmentation.images.windows import shape_of, whole
from pam_seg.segmentation.predictors.planes import one_or_three

_LEAST_SIDE = 640  # pixels; a closer look would show no more
_LEAST_SHARE = 0.1  # of a tile's side; a frame that is smaller calls for a closer look
_MOST_STRETCH = 3
_ENOUGH_PIXELS = 1536  # along each side
_FLAT = 6  # a frame whose range is this many times narrower than its tile's gets its own


def tile_for(frame: Box, shape: tuple[int, ...], spacing: tuple[float, ...]) -> Box:
    """Return the whole image or, for a small frame, one of a fixed pyramid of overlapping tiles."""
    extent, size = np.multiply(shape, spacing), np.max(np.multiply(shape_of(frame), spacing))
    side = extent.max()
    while size < side / 4 and (
        side > _MOST_STRETCH * extent.min()
        or (size < _LEAST_SHARE * side and side / 2 >= _LEAST_SIDE * min(spacing))
    ):
        side /= 2
    if side == extent.max():
        return whole(shape)
    sides = np.minimum(np.ceil(side / np.array(spacing)), shape).astype(int)
    middle = np.array([(own.start + own.stop) / 2 for own in frame])
    starts = np.clip((np.round(2 * middle / sides) - 1) * sides // 2, 0, shape - sides).astype(int)
    return tuple(slice(int(at), int(at + n)) for at, n in zip(starts, sides, strict=True))


@dataclass(frozen=True, eq=False)
class Picture:
    """A tile's `pixels` (h, w, channels), and the range of values to show."""

    pixels: NDArray[Any]
    scale: Range

    @classmethod
    def of(cls, image: CheckedImage, tile: Box, frame: Box, hints: Hints) -> "Picture":
        """Set the contrast for a `frame`, and the `hints` within that."""
        steps = (slice(None, None, max(n // _ENOUGH_PIXELS, 1)) for n in shape_of(tile))
        pixels = without_idle_channels(image.pixels[tile][*steps])
        count, near = pixels.shape[-1], image.pixels[frame][..., : pixels.shape[-1]]
        limits = limits_of(near, hints)
        if pixels.dtype == np.uint8 and count in (1, 3) and limits is None:
            return cls(pixels, Range(np.zeros(count), np.full(count, 255.0)))
        wide, narrow = range_of(pixels), range_of(near if limits is None else near.clip(*limits))
        if not 0 < _FLAT * narrow.span.max() < wide.span.max():
            return cls(pixels, wide)
        # In coarse steps, so that an edit seldom changes it.
        span = 2 ** np.ceil(np.log2(1.5 * narrow.span.max()))
        low = np.round((narrow.low + narrow.span / 2) / span * 4 - 2) * span / 4
        return cls(pixels, Range(low, np.full(count, span)))

    def key(self) -> bytes:
        """Return a digest of all that the `planes` depend on."""
        return digest_of(self.pixels, *self.scale)

    def planes(self) -> Floats:
        """Return one or three planes (channels, h, w) from 0 to 1."""
        planes = one_or_three(scaled(self.pixels, self.scale))
        if self.pixels.shape[-1] > 3:  # mixtures of channels have a range of their own
            planes = normalised(np.moveaxis(planes, 0, -1))
        return planes.clip(0, 1)
