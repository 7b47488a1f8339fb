"""Show the network a window of a 2-D image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import window_around
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.colours import quantiles, without_idle_channels
from pam_seg.segmentation.images.windows import bounding_window, shape_of, union
from pam_seg.segmentation.predictors.candidates import View
from pam_seg.segmentation.predictors.convnet.encoding import FRAMED, Crop
from pam_seg.segmentation.predictors.convnet.resizing import squared
from pam_seg.segmentation.predictors.convnet.runtime import Turn, answer
from pam_seg.segmentation.predictors.marks import marks_on
from pam_seg.segmentation.predictors.planes import one_or_three

#: The side of the crops on which the network was trained.
SIDE = 128
#: The side of a second, closer view.
FINE_SIDE = 160
_BOX_MARGIN = 0.17
_OVERSAMPLING = 4  # of a large window, only so many pixels along each of the crop's are read


def _colours(pixels: NDArray[Any], side: int) -> Floats:
    """Return one or three planes (channels, side, side) of a window (h, w, channels)."""
    steps = (slice(None, None, max(n // (_OVERSAMPLING * side), 1)) for n in pixels.shape[:2])
    pixels = without_idle_channels(pixels[*steps])
    sample = pixels[:: len(pixels) // 40 + 1, :: pixels.shape[1] // 40 + 1]
    low, high = quantiles(sample.reshape(-1, pixels.shape[-1]).T, 0.02, 0.98)
    span = (high - low).max() or float(pixels.max()) - float(pixels.min()) or 1.0
    planes = np.moveaxis(pixels, -1, 0).astype(np.result_type(pixels.dtype, np.float32), "C")
    planes -= low.astype(planes.dtype)[:, None, None]
    planes /= planes.dtype.type(span)
    # Clipped first, or a hot pixel would bleed into its neighbours.
    return squared(one_or_three(planes.clip(-2, 3, planes).astype(np.float32, copy=False)), side)


def fine_side(window: Box) -> int:
    """Return the side of a closer view. It gains nothing where it would only enlarge the pixels."""
    return FINE_SIDE if max(shape_of(window)) > SIDE else SIDE


class Plane:
    """A 2-D image (h, w, channels) with its hints."""

    def __init__(self, pixels: NDArray[Any], spacing: tuple[float, ...], hints: Hints) -> None:
        self.pixels, self.spacing, self.hints = pixels, spacing, hints
        self.shape = pixels.shape[:2]
        #: The window that holds the foreground marks, if there are any.
        self.marked = None if hints.foreground is None else bounding_window(hints.foreground)

    def view(
        self,
        window: Box,
        side: int = SIDE,
        *,
        box: Box | None = None,
        tightness: float = 1.0,
        guess: Floats | None = None,
        turn: Turn = np.asarray,
    ) -> View:
        """Return the answer for a window, which `guess` spans. `box` is in the image's pixels."""
        if box is not None:
            ends = (
                np.round((np.array([own.start, own.stop]) - view.start) * side / length)
                for own, view, length in zip(box, window, shape_of(window), strict=True)
            )
            box = tuple(slice(int(np.clip(a, 0, side - 1)), int(max(b, a + 1))) for a, b in ends)
        crop = Crop(
            self.colours(window, side),
            marks_on(self.hints.foreground, window, (side, side)),
            marks_on(self.hints.background, window, (side, side)),
            box,
            tightness,
            None if guess is None else squared(guess[None], side)[0],
            self.rim(window),
        )
        return View(window, *answer(crop, turn), crop.foreground)

    def colours(self, window: Box, side: int) -> Floats:
        """Return one or three planes (channels, side, side) of a window."""
        return _colours(self.pixels[window], side)

    def rim(self, window: Box) -> tuple[bool, ...]:
        """Return which of a window's top, bottom, left and right sides are the image's own."""
        sides = zip(window, self.shape, strict=True)
        return tuple(end for own, length in sides for end in (own.start == 0, own.stop == length))

    def in_box(self, box: Box, side: int = SIDE, **options: Any) -> View:
        """Return the answer for a box, seen with a margin."""
        return self.view(self.with_margin(box), side, box=box, **options)

    def with_margin(self, box: Box) -> Box:
        """Return the window in which a box is shown."""
        return window_around(box, self.spacing, self.shape, _BOX_MARGIN)

    def framed(self, window: Box, side: int = SIDE, **options: Any) -> View:
        """Return the answer for a window that was laid round an earlier one."""
        return self.view(window, side, box=window, tightness=FRAMED, **options)

    def refined(self, window: Box, views: list[View]) -> View:
        """Return a closer answer for a window, with the mean of earlier ones as the guess."""
        side = fine_side(window)
        logit = np.mean([view.on(window, (side, side)) for view in views], axis=0)
        return self.framed(window, side, guess=np.tanh(logit / 2))

    def around(self, found: Box) -> Box:
        """Return the window to lay round what was found, and round the foreground marks."""
        return window_around(union(found, self.marked or found), self.spacing, self.shape)
