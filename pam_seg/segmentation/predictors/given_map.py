"""Another method's probability map, as a member of the panel."""

from typing import Any

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.grids import regridded
from pam_seg.segmentation.images.morphology import opened
from pam_seg.segmentation.images.windows import whole
from pam_seg.segmentation.predictors.base import Prediction, Predictor, register_predictor
from pam_seg.segmentation.predictors.classifier.corrections import near_strokes
from pam_seg.segmentation.predictors.correction import Correction
from pam_seg.segmentation.predictors.odds import log_odds

_PLATEAU = 6.0  # the log-odds that a map's surest pixels are taken to mean
_LEAST_SAY = 0.18  # beside a correction, so that only a network that is sure overrules it
_THIN = 5  # pixels
_LEAST_LENGTH = 12  # pixels; what is thin and shorter than this is a speck


def _lines(mask: Mask, sure: Mask) -> Mask:
    """Return the thin parts of a mask that are long, or `sure`."""
    thin = mask & ~opened(mask, _THIN // 2)
    pieces, count = ndimage.label(thin, np.ones((3,) * mask.ndim))
    starts, stops = (
        np.full((mask.ndim, count + 1), max(mask.shape)),
        np.zeros((mask.ndim, count + 1), int),
    )
    places = np.nonzero(thin)
    for start, stop, along in zip(starts, stops, places, strict=True):
        np.minimum.at(start, pieces[places], along)
        np.maximum.at(stop, pieces[places], along + 1)
    lengths = (stops - starts).max(axis=0)[pieces]
    return (lengths >= _LEAST_LENGTH) | (sure & thin)


@register_predictor
class GivenMap(Predictor):
    """The map's own log-odds, pixel by pixel, and what a cut would otherwise smooth away."""

    name = "given_map"

    @property
    def cues(self) -> dict[str, float]:
        """The cues, with the weights from which `fit` starts."""
        return {self.name: 0.6, "given_lines": 1.5}

    def predict(self, frame: Frame, hints: Hints, prepared: Any) -> Prediction:
        """Return the log-odds; `given_lines` backs the map's thin lines and thin gaps."""
        assert hints.probability is not None
        logit: Floats = log_odds(hints.probability)
        # A mask saved as 0.1 and 0.9 is no less sure than one saved as 0 and 1.
        surest = min(logit.max(), -logit.min())
        logit *= np.float32(np.clip(_PLATEAU / max(surest, 1e-3), 1, 3))
        sure = np.abs(logit) >= 0.98 * min(logit.max(), -logit.min())
        lines = _lines(logit > 0, sure).astype(np.float32) - _lines(logit <= 0, sure)
        lines *= 1 + np.abs(logit).clip(0, _PLATEAU) / 2
        return Prediction(logit, {"given_lines": lines})

    def correct(
        self, frame: Frame, hints: Hints, prepared: Any, correction: Correction
    ) -> Prediction:
        """Give way on what looks like a mark beside it and, further off, to the network."""
        given = self.predict(frame, hints, prepared)
        near = near_strokes(frame, correction.marks, given.logit)
        kept = 1 - np.abs(near)
        if len(frame.shape) == 2:
            standing = correction.standing(whole(frame.shape), frame.grid.coarse).clip(_LEAST_SAY)
            logit = given.logit * kept * regridded(standing, frame.shape)
        else:  # the network says nothing of a volume's map
            logit = given.logit * kept + _PLATEAU * near
        return Prediction(logit, {name: own * kept for name, own in given.further.items()})
