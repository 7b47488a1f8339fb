"""Find the rods, stalks and threads that are too fine for the other predictors' grids."""

from typing import Any

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.grids import coarse_shape, regridded
from pam_seg.segmentation.images.morphology import dilated, joined_to, opened
from pam_seg.segmentation.images.windows import bounding_window, embedded, grown
from pam_seg.segmentation.predictors.base import Predictor, register_predictor

_MOST_CELLS = 3_000_000
_FROM_RATIO = 1.25  # pixels to a cell; in smaller frames the other predictors see every pixel
_BINS = {1: 32, 2: 16, 3: 10}
_LEAST_ODDS = 200  # how much commoner a colour must be in the object than outside it
_MARGIN = 3.0
_MOST_TRUST = 1.5  # that the weights of the predictors add up to
_WIDTH = 0.012  # of the frame's side
_LEAST_LENGTH = 3  # a part has this many times that width in pixels


@register_predictor
class ThinParts(Predictor):
    """Marks what is thin, joined to the object, and of a colour that little else has."""

    name = "thin_parts"

    @property
    def cues(self) -> dict[str, float]:
        """The one cue, with the weight from which `fit` starts."""
        return {self.name: 1.0}

    def predict(self, frame: Frame, hints: Hints, prepared: Any) -> None:
        """Say nothing until the others have."""

    def review(self, frame: Frame, hints: Hints, belief: Floats) -> dict[str, Floats]:
        """Return what lifts the `belief` on thin parts until a cut keeps them, and 0 elsewhere."""
        if (
            belief.ndim == 3
            or frame.grid.ratio < _FROM_RATIO
            or not (belief > 2).any()
            or not (belief < -2).any()
        ):
            return {}
        shape = coarse_shape(frame.shape, frame.spacing, _MOST_CELLS)
        belief, width = regridded(belief, shape), max(int(_WIDTH * max(shape)), 2) | 1
        found = _of_own_colour([regridded(plane, shape) for plane in frame.colours[-3:]], belief)
        body = opened(belief > 0, width // 2)
        # Along the outline such pixels are only the outline's own doubt.
        beyond = found & ~dilated(body, width)
        if np.count_nonzero(beyond) < _LEAST_LENGTH * width:
            return {}
        window = grown(bounding_window(found | body) or (), width, shape)
        parts = _long_parts(found[window], body[window], beyond[window], width)
        if not parts.any():
            return {}
        lift = parts * (_MARGIN - _MOST_TRUST * belief[window].clip(None, 0))
        return {self.name: embedded(lift, window, shape)}


def _of_own_colour(planes: list[Floats], belief: Floats) -> Mask:
    """Return the pixels whose colour is far commoner in the object than outside it."""
    bins, codes = _BINS[len(planes)], np.zeros(belief.shape, np.int16)
    for plane in planes:
        low, high = plane.min(), plane.max()
        codes *= bins
        codes += ((plane - low) * (bins / (high - low + 1e-3))).astype(np.int16)
    inner, outer = (
        (np.bincount(own, minlength=bins ** len(planes)) + spare) / max(len(own), 1)
        for own, spare in ((codes[belief > 2], 0), (codes[belief < -2], 1))
    )
    return (inner > _LEAST_ODDS * outer).take(codes)


def _long_parts(found: Mask, body: Mask, beyond: Mask, width: int) -> Mask:
    """Return what is `found` and thin, joins the `body`, and reaches well `beyond` it."""
    attached = joined_to(body, found | body) & ~body
    if np.count_nonzero(attached & beyond) < _LEAST_LENGTH * width:
        return np.zeros_like(found)
    parts, count = ndimage.label(attached, np.ones((3, 3)))
    thin = ndimage.uniform_filter(found.astype(np.float32), 2 * width + 1) < 0.5
    long = np.bincount(parts[beyond & thin], minlength=count + 1) >= _LEAST_LENGTH * width
    long[0] = False
    return long.take(parts) & (thin | ~beyond)
