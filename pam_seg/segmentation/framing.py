"""Choose the part of an image that the predictors see."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import ndimage

from pam_seg._util.memory import require_memory
from pam_seg._util.parallel import computed_once, raise_if_cancelled
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.contrast import Limits, limits_of
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.colours import perceptual
from pam_seg.segmentation.images.grids import Coarsening, interpolate, regridded
from pam_seg.segmentation.images.windows import grown, shape_of
from pam_seg.segmentation.images.working import WorkingImage, working_grid

T = TypeVar("T")

_MARGIN = 0.3
_LEAST_MARGIN = 16
# The colours, cues and energy of one pixel; the solver asks for its own share.
_BYTES_PER_PIXEL = 70
_USUAL_CELLS = 100_000
# Cells this many pixels wide hide detail that is worth restoring from the pixels' colours.
_GUIDED_FROM = 1.5


def window_of(hints: Hints, shape: tuple[int, ...]) -> Box:
    """Return the part of the image worth looking at: what may be foreground, and a margin."""
    possible = hints.open_window(shape)
    margins = [max(round(_MARGIN * length), _LEAST_MARGIN) for length in shape_of(possible)]
    return grown(possible, margins, shape)


def reach_around(sides: Floats, margin: float) -> Floats:
    """Return the margin on each axis of an object with these `sides`: more across a narrow one."""
    return margin * (0.6 * sides + 0.4 * sides.max())


def window_around(
    found: Box, spacing: tuple[float, ...], shape: tuple[int, ...], margin: float = _MARGIN
) -> Box:
    """Return the window for an object that was `found`."""
    reach = reach_around(np.multiply(shape_of(found), spacing), margin) / spacing
    return grown(found, reach + 2.5, shape)


class Frame:
    """A window of an image, and what has been worked out about it without the hints.

    Attributes
    ----------
    pixels : ndarray, shape (*shape, channels)
        The window's part of the image, in its own dtype and units. No value is missing.
    shape : tuple of int
    spacing : tuple of float
    window : tuple of slice
        Where that lies in the `whole` image.
    grid : Coarsening
        The cells on which the frame is judged. They are its pixels, unless it is `scale_free`.
    """

    def __init__(
        self,
        whole: CheckedImage,
        window: Box,
        *,
        scale_free: bool,
        limits: Limits | None = None,
        colours: Floats | None = None,
    ) -> None:
        self.whole, self.window, self.scale_free = whole, window, scale_free
        self.limits = limits
        if colours is not None:
            self.colours = colours
        self.part = whole.part(window)
        self.pixels, self.shape, self.spacing = self.part.pixels, self.part.shape, whole.spacing
        require_memory(_BYTES_PER_PIXEL * math.prod(self.shape), f"a window of shape {self.shape}")
        self.grid = Coarsening(self.shape, self.shape)
        if scale_free:
            self.grid = working_grid(self.shape, self.spacing)
        self._remembered: dict[object, Any] = {}

    @classmethod
    def of(
        cls,
        image: CheckedImage,
        window: Box,
        hints: Hints,
        scale_free: bool,
        last: "Frame | None" = None,
    ) -> "Frame":
        """Return the frame for the `hints` within a window: the `last` one, if that is the same."""
        limits = limits_of(image.pixels[window], hints) if scale_free else None
        if last and (last.window, last.scale_free, last.limits) == (window, scale_free, limits):
            return last
        return cls(image, window, scale_free=scale_free, limits=limits)

    @computed_once
    def colours(self) -> Floats:
        """Up to six planes (channels, *shape), mostly from 0 to 1, whatever the image's range."""
        return perceptual(self.pixels if self.limits is None else self.pixels.clip(*self.limits))

    @computed_once
    def working(self) -> WorkingImage:
        """The colours on the `grid`."""
        return WorkingImage(self.colours, self.spacing, self.grid)

    @property
    def coupling(self) -> float:
        """The factor on the edge cues that makes their weights hold for an image of any size."""
        if not self.scale_free:
            return 1.0
        # Areas grow faster with resolution than outlines do, so the coupling grows with it: but
        # slowly, since the predictors have done the smoothing and strong coupling takes longer.
        return self.grid.ratio**0.4 * min(math.prod(self.grid.coarse) / _USUAL_CELLS, 1) ** 0.4

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, calling it only the first time that `key` is seen."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    def enlarged(self, logit: Floats) -> Floats:
        """Bring log-odds from any grid over the frame to its pixels, restoring fine detail."""
        if logit.shape == self.shape:
            return logit
        if logit.min() == logit.max():
            return np.broadcast_to(logit.flat[0], self.shape)
        if logit.shape != self.grid.coarse or self.grid.ratio < _GUIDED_FROM:
            return regridded(logit, self.shape)

        # A guided filter (He, Sun and Tang 2010): locally, the log-odds is linear in the colour.
        def around(values: Floats) -> Floats:
            return ndimage.uniform_filter(values, 3, axes=range(-logit.ndim, 0))

        colours = self.working.raw_colours
        mean = around(colours)
        variance = (around(colours**2) - mean**2).sum(axis=0)
        slopes = (around(colours * logit) - mean * around(logit)) / (variance.clip(0) + 2e-3)
        enlarged = interpolate(logit - (slopes * colours).sum(axis=0), self.shape)
        for slope, plane in zip(slopes, self.colours, strict=True):
            raise_if_cancelled()
            term = interpolate(slope, self.shape)
            enlarged += np.multiply(term, plane, out=term)
        return enlarged
