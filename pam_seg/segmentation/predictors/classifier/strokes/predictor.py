"""The stroke classifier as a member of the panel."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.predictors.base import register_predictor
from pam_seg.segmentation.predictors.classifier.corrections import Correctable
from pam_seg.segmentation.predictors.classifier.exposure import Exposure, Survey
from pam_seg.segmentation.predictors.classifier.strokes.refiner import refined
from pam_seg.segmentation.predictors.classifier.strokes.regression import Regression
from pam_seg.segmentation.predictors.classifier.strokes.sections import (
    Description,
    Planes,
    Section,
    across,
    map_sections,
    sections,
)

_ACROSS = 1.2  # how far the log-odds is smoothed across slices, in pixels of the slice


@register_predictor
@dataclass(frozen=True, eq=False, repr=False)
class StrokeClassifier(Correctable):
    """Scores each pixel by its likeness to the strokes, and has the shipped refiner judge those."""

    name = "stroke_classifier"

    exposure: Exposure
    regression: Regression

    def prepare(self, frame: Frame) -> Floats:
        """Predict every pixel of the frame, section by section."""
        image, window = frame.whole, frame.window
        scale = self.exposure.scale_for(Survey.of(image))
        logit = np.zeros(image.shape, np.float32)  # untouched pages cost nothing

        def fill(section: Section) -> None:
            planes = Planes.of(image, section, scale)
            scores = self.regression.scores(Description.of(planes))
            found = refined(scores, planes.channels)
            logit[section.plane][section.core] = found[section.inner]

        map_sections(fill, list(sections(image, window)))
        if len(image.shape) == 2:
            return logit[window].copy()
        axis = across(image)
        sigma = _ACROSS * min(image.spacing) / image.spacing[axis]
        return ndimage.gaussian_filter1d(logit[window], sigma, axis)

    def state(self) -> Any:
        """Return the exposure and the regression."""
        return {"exposure": self.exposure.state(), "regression": self.regression.state()}

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Return the classifier with this `state`."""
        exposure = Exposure.from_state(state["exposure"])
        return cls(exposure, Regression.from_state(state["regression"]))
