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
from pam_seg.segmentation.images.colours import range_of, scaled
from pam_seg.segmentation.predictors.base import Prediction, register_predictor
from pam_seg.segmentation.predictors.classifier.corrections import STROKE_WEIGHT, Correctable
from pam_seg.segmentation.predictors.classifier.exposure import Exposure, Survey
from pam_seg.segmentation.predictors.classifier.features import TILE, pixel_features, with_halo
from pam_seg.segmentation.predictors.perceptrons import Chain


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
        scale = (
            self.exposure.scale_for(Survey.of(image)) if self.exposure else range_of(image.pixels)
        )
        return scaled(image.pixels[window], scale)

    def logit(self, planes: Floats, spacing: tuple[float, ...]) -> Floats | None:
        """Return the log-odds for planes (channels, *shape), or None before any training."""
        shape, side = planes.shape[1:], TILE[planes.ndim - 1]
        logit = None
        for stage in self.stages:
            previous, logit = logit, np.empty(shape, np.float32)
            for corner in itertools.product(*(range(0, length, side) for length in shape)):
                raise_if_cancelled()
                tile = tuple(
                    slice(at, min(at + side, n)) for at, n in zip(corner, shape, strict=True)
                )
                values = stage(pixel_features(planes, previous, spacing, tile))
                logit[tile] = values.clip(-9, 9).reshape(logit[tile].shape)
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
