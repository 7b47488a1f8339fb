"""Find the rods, stalks and threads that are too fine for the other predictors' grids."""

from typing import Any

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.grids import coarse_shape, regridded
from pam_seg.segmentation.predictors.base import Predictor, register_predictor

_MOST_CELLS = 3_000_000
_FROM_RATIO = 1.25  # pixels to a cell; in smaller frames the other predictors see every pixel
_BINS = {1: 32, 2: 16, 3: 10}
_LEAST_ODDS = 200  # how much commoner a colour must be in the object than outside it
_MARGIN = 3.0
_WIDTH = 0.012  # of the frame's side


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
        nothing = {self.name: np.zeros((1,) * belief.ndim, np.float32)}
        if (
            belief.ndim == 3
            or frame.grid.ratio < _FROM_RATIO
            or not (belief > 2).any()
            or not (belief < -2).any()
        ):
            return nothing
        shape = coarse_shape(frame.shape, frame.spacing, _MOST_CELLS)
        planes, codes = frame.colours[-3:], np.zeros(shape, np.int16)
        bins = _BINS[len(planes)]
        for plane in (regridded(plane, shape) for plane in planes):
            low, high = plane.min(), plane.max()
            codes = codes * bins + ((plane - low) * (bins / (high - low + 1e-3))).astype(np.int16)
        belief = regridded(belief, shape)
        inner, outer = (
            (np.bincount(codes[sure], minlength=bins ** len(planes)) + spare) / max(sure.sum(), 1)
            for sure, spare in ((belief > 2, 0), (belief < -2, 1))
        )
        found, width = (inner > _LEAST_ODDS * outer)[codes], max(int(_WIDTH * max(shape)), 2) | 1
        body = ndimage.maximum_filter(ndimage.minimum_filter(belief > 0, width), width)
        # Along the outline such pixels are only the outline's own doubt.
        beyond = found & ~ndimage.maximum_filter(body, 2 * width + 1)
        if not beyond.any():
            return nothing
        pieces, count = ndimage.label(found | body, np.ones((3, 3)))
        joined = np.zeros(count + 1, bool)
        joined[pieces[body]] = True
        parts = ndimage.label(found & ~body & joined[pieces], np.ones((3, 3)))[0]
        thin = ndimage.uniform_filter(found.astype(np.float32), 2 * width + 1) < 0.5
        long = np.bincount(parts[beyond & thin], minlength=parts.max() + 1) >= 3 * width
        long[0] = False
        return {self.name: (long[parts] & (thin | ~beyond)) * (_MARGIN - belief.clip(None, 0))}
