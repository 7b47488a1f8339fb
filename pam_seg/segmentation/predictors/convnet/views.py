"""Show the network a window of a 2-D image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.framing import window_around
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.colours import principal_planes, without_idle_channels
from pam_seg.segmentation.images.grids import at_centres, resampled
from pam_seg.segmentation.images.windows import bounding_window, shape_of, union
from pam_seg.segmentation.predictors.base import SURE
from pam_seg.segmentation.predictors.convnet.encoding import FRAMED, Crop
from pam_seg.segmentation.predictors.convnet.runtime import answer

#: The side of the crops on which the network was trained.
SIDE = 128
_BOX_MARGIN = 0.17
_OVERSAMPLING = 4  # of a large window, only so many pixels along each of the crop's are read
_FEW_MARKS = 30


@dataclass(frozen=True, eq=False)
class View:
    """The network's log-odds on a grid that spans `window`, and the IoU that it expects."""

    window: Box
    logit: Floats
    quality: float
    #: The foreground marks, on the same grid.
    marks: Mask

    def on(self, window: Box, shape: tuple[int, ...]) -> Floats:
        """Return the log-odds on a grid that spans another window."""
        return resampled(self.logit, self.window, window, shape, -SURE)

    @computed_once
    def mask(self) -> Mask:
        """The pieces of the answer that hold a mark, or all of it if there is no mark."""
        if not self.marks.any():
            return self.logit > 0
        return ndimage.binary_propagation(
            self.marks, np.ones((3, 3)), self.marks | (self.logit > 0)
        )

    def connected(self) -> Floats:
        """Return the log-odds without the pieces that hold no mark."""
        return np.where(self.mask, self.logit, -np.abs(self.logit)).clip(-SURE, SURE)

    @computed_once
    def found(self) -> Box:
        """The window of the image that holds `mask`, and the larger of the other pieces."""
        pieces, _ = ndimage.label(self.logit > 0)
        large = np.bincount(pieces.ravel()) > 0.15 * np.count_nonzero(self.mask)
        cells = bounding_window(self.mask | (large[pieces] & (pieces > 0)))
        if cells is None:
            return self.window
        scales = np.divide(shape_of(self.window), self.logit.shape)
        return tuple(
            slice(
                view.start + int(own.start * scale),
                view.start + int(np.ceil(own.stop * scale - 1e-6)),
            )
            for own, view, scale in zip(cells, self.window, scales, strict=True)
        )


def _resized(plane: Floats, side: int) -> Floats:
    method = Image.Resampling.HAMMING if plane.size > side**2 else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(plane).resize((side, side), method))


def _colours(pixels: NDArray[Any], side: int) -> Floats:
    """Return one or three planes (channels, side, side) of a window (h, w, channels)."""
    steps = (slice(None, None, max(n // (_OVERSAMPLING * side), 1)) for n in pixels.shape[:2])
    pixels = without_idle_channels(pixels[*steps])
    sample = pixels[:: len(pixels) // 40 + 1, :: pixels.shape[1] // 40 + 1]
    low, high = np.quantile(sample.astype(float), [0.02, 0.98], axis=(0, 1))
    span = (high - low).max() or float(pixels.max()) - float(pixels.min()) or 1.0
    exact = np.result_type(pixels.dtype, np.float32)
    planes = np.subtract(np.moveaxis(pixels, -1, 0), low[:, None, None], dtype=exact, order="C")
    # Clipped first, or a hot pixel would bleed into its neighbours.
    planes = (planes / exact.type(span)).clip(-2, 3).astype(np.float32, copy=False)
    if len(planes) == 2:
        planes = np.stack([planes[0], planes.mean(axis=0), planes[1]])
    elif len(planes) > 3:
        planes = principal_planes(planes, 3)
    return np.stack([_resized(plane, side) for plane in planes])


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
        mirrored: bool = False,
    ) -> View:
        """Return the answer for a window, which `guess` spans. `box` is in the image's pixels."""
        if box is not None:
            ends = (
                np.round((np.array([own.start, own.stop]) - view.start) * side / length)
                for own, view, length in zip(box, window, shape_of(window), strict=True)
            )
            box = tuple(slice(int(np.clip(a, 0, side - 1)), int(max(b, a + 1))) for a, b in ends)
        crop = Crop(
            _colours(self.pixels[window], side),
            self._marks(self.hints.foreground, window, side),
            self._marks(self.hints.background, window, side),
            box,
            tightness,
            None if guess is None else _resized(np.ascontiguousarray(guess, np.float32), side),
            self.rim(window),
        )
        return View(window, *answer(crop, mirrored), crop.foreground)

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

    def around(self, found: Box) -> Box:
        """Return the window to lay round what was found, and round the foreground marks."""
        return window_around(union(found, self.marked or found), self.spacing, self.shape)

    @staticmethod
    def _marks(marks: Mask | None, window: Box, side: int) -> Mask:
        shrunk = np.zeros((side, side), bool)
        if marks is None or not (count := np.count_nonzero(own := marks[window])):
            return shrunk
        if count > _FEW_MARKS:  # strokes and areas stay whole when they are enlarged
            shrunk = at_centres(own, (side, side))
        if count < 0.1 * own.size:  # and no click or thin stroke is lost when they are reduced
            places = np.divmod(np.flatnonzero(own), own.shape[1])
            shrunk[
                *((2 * at + 1) * side // (2 * n) for at, n in zip(places, own.shape, strict=True))
            ] = True
        return shrunk
