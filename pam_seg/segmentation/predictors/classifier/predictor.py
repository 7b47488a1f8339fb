"""The pixel classifier as a member of the panel."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.colours import scaled
from pam_seg.segmentation.predictors.base import Prediction, register_predictor
from pam_seg.segmentation.predictors.classifier.corrections import STROKE_WEIGHT, Correctable
from pam_seg.segmentation.predictors.classifier.exposure import Exposure, Survey
from pam_seg.segmentation.predictors.classifier.features import TILE, pixel_features, with_halo
from pam_seg.segmentation.predictors.classifier.tiling import map_tiles
from pam_seg.segmentation.predictors.perceptrons import Chain, Ensemble

_BYTES_A_VALUE = 300  # of a tile: its features at all scales, before and after they are stacked


def _stage_logit(
    stage: Ensemble, planes: Floats, previous: Floats | None, spacing: tuple[float, ...]
) -> Floats:
    shape, side = planes.shape[1:], TILE[planes.ndim - 1]
    sides = ([slice(at, min(at + side, n)) for at in range(0, n, side)] for n in shape)
    tiles, logit = list(itertools.product(*sides)), np.empty(shape, np.float32)

    def fill(tile: Box) -> None:
        raise_if_cancelled()
        values = stage(pixel_features(planes, previous, spacing, tile))
        logit[tile] = values.clip(-9, 9).reshape(logit[tile].shape)

    map_tiles(fill, tiles, _BYTES_A_VALUE * (len(planes) + 1) * logit[tiles[0]].size)
    return logit


@register_predictor
@dataclass(frozen=True, eq=False, repr=False)
class PixelClassifier(Chain, Correctable):
    """The first stage sees the image; the second also sees the first one's probabilities."""

    name = "pixel_classifier"
    version = 2
    N_STAGES = 2

    #: Without one, each image is stretched to its own range.
    exposure: Exposure | None = None

    def planes(self, image: CheckedImage, window: Box) -> Floats:
        """Return a window of an image as planes (channels, *shape) on the trained scale."""
        survey = Survey.of(image)
        scale = self.exposure.scale_for(survey) if self.exposure else survey.own
        return scaled(image.pixels[window], scale)

    def logit(self, planes: Floats, spacing: tuple[float, ...]) -> Floats | None:
        """Return the log-odds for planes (channels, *shape), or None before any training."""
        logit = None
        for stage in self.stages:
            logit = _stage_logit(stage, planes, logit, spacing)
        return logit

    def prepare(self, frame: Frame) -> Floats | None:
        """Predict every pixel of the frame, from as much of the image as the filters reach."""
        wide, core = with_halo(frame.window, frame.spacing, frame.whole.shape)
        logit = self.logit(self.planes(frame.whole, wide), frame.spacing)
        return None if logit is None else logit[core]

    def state(self) -> Any:
        """Return the stages and the exposure."""
        return {"stages": super().state(), "exposure": self.exposure and self.exposure.state()}

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Return the classifier with this `state`."""
        exposure = Exposure.from_state(state["exposure"])
        return replace(super().from_state(state["stages"]), exposure=exposure)


@register_predictor
class FirstPixelClassifier(PixelClassifier):
    """The classifier of version-1 files, which know no exposure and have one cue."""

    version = 1

    @property
    def cues(self) -> dict[str, float]:
        """The one cue, with the weight from which `fit` starts."""
        return {"object": 1.0}

    def predict(self, frame: Frame, hints: Hints, prepared: Floats) -> Prediction:
        """Return what was prepared, as the marks mend it."""
        found = super().predict(frame, hints, prepared)
        return Prediction(found.logit + STROKE_WEIGHT * found.further["near_strokes"])

    def state(self) -> Any:
        """Return the stages."""
        return Chain.state(self)

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Return the classifier with these stages."""
        return super(PixelClassifier, cls).from_state(state)
