"""Segment Anything as a member of the panel."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from pam_seg._util.types import Box
from pam_seg.segmentation.framing import Frame, window_around
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.windows import bounding_window, grown, shape_of, union
from pam_seg.segmentation.images.working import working_grid
from pam_seg.segmentation.predictors.base import (
    SURE,
    Prediction,
    Predictor,
    Reading,
    register_predictor,
)
from pam_seg.segmentation.predictors.candidates import View, chances, distinct
from pam_seg.segmentation.predictors.correction import Correction
from pam_seg.segmentation.predictors.odds import log_odds
from pam_seg.segmentation.predictors.sam.choice import Candidates
from pam_seg.segmentation.predictors.sam.sight import Sight
from pam_seg.segmentation.predictors.sam.weights import DIGEST

_TIGHTER = 0.06  # of each side of a box: it learned from tight boxes, and people draw loose ones
_OF_ANOTHER = 4  # the place among its answers of the one that mends the others' best reading
_LEAST_IF_CHOSEN = 0.8  # the logarithm of its factor, so that it outweighs the rest of the panel
_USUAL_QUALITY = 1.7  # as log-odds
_USUAL_SHARE = 0.4  # of the tile's side that a frame spans


@register_predictor
@dataclass(frozen=True, eq=False, repr=False)
class SegmentAnything(Predictor):
    """Segment Anything 2.1, which knows what the things in photos are. It takes 2-D images.

    Attributes
    ----------
    merits : dict
        The weights by which it chooses what clicks or strokes mean.
    digest : str
        The SHA-256 of the network's weights. Others are refused.
    """

    name: ClassVar[str] = "sam"

    merits: dict[str, float] = field(default_factory=dict)
    digest: str = DIGEST

    @property
    def cues(self) -> dict[str, float]:
        """The one cue, with the weight from which `fit` starts."""
        return {self.name: 0.6}

    def candidates(self, image: CheckedImage, hints: Hints, earlier: list[Reading]) -> Candidates:
        """Return its answers to the marks beside the `earlier` ones, which set the scale."""
        window = earlier[0].window
        sight = Sight(self.digest, image, window, hints.cropped(window))
        return Candidates.of(sight, hints, earlier)

    def search(self, image: CheckedImage, hints: Hints, earlier: list[Reading]) -> list[Reading]:
        """Add its own hypotheses to the `earlier` readings, and choose among them all."""
        if not earlier or hints.foreground is None:
            return earlier
        found = self.candidates(image, hints, earlier)
        sight, marked = found.sight, bounding_window(hints.foreground) or ()
        readings: list[Reading] = []
        for index, share in distinct(found.alike, chances(self.merits, found.merits())):
            view = found.views[index]
            if index < len(earlier):
                reading = replace(earlier[index], share=share)
                if not readings:  # the choice is made, but its outline may be better
                    window = reading.window
                    mended = found.views[_OF_ANOTHER + len(earlier) :] if index == 0 else []
                    mended = mended or sight.answers(hints.cropped(window), window, guess=view)
                    own = _pooled(mended, sight, window, image.spacing)
                    reading = replace(reading, predictions={**reading.predictions, self.name: own})
            else:
                window = window_around(union(view.found, marked), image.spacing, image.shape)
                if readings:  # a rival must outweigh the first reading, however doubtful it is
                    cells = working_grid(shape_of(window), image.spacing).coarse
                    own = Prediction(replace(view, logit=view.connected()).on(window, cells))
                else:
                    own = _pooled([view], sight, window, image.spacing, chosen=True)
                reading = Reading(window, {self.name: own}, share)
            readings.append(reading)
        return readings

    def predict(self, frame: Frame, hints: Hints, prepared: Any) -> Prediction:
        """Prompt with the marks, and with the box or one round all that they leave open."""
        sight = Sight(self.digest, frame.whole, frame.window, hints)
        box = hints.box_with_marks() or hints.open_window(frame.shape)
        tighter = grown(box, -np.round(_TIGHTER * np.array(shape_of(box))), frame.shape)
        views = [
            view
            for own in (box, tighter)
            for view in sight.answers(replace(hints, box=own), frame.window)
        ]
        return _pooled(views, sight, frame.window, frame.spacing)

    def correct(
        self, frame: Frame, hints: Hints, prepared: Any, correction: Correction
    ) -> Prediction:
        """Prompt as for a box if there is one, and else with the panel's answer as the guess."""
        if hints.box:
            return self.predict(frame, hints, prepared)
        sight, belief = Sight(self.digest, frame.whole, frame.window, hints), correction.belief
        guess = View(frame.window, belief, 0.5, np.zeros(belief.shape, bool))
        views = sight.answers(hints, frame.window, guess=guess)
        return _pooled(views, sight, frame.window, frame.spacing)

    def state(self) -> dict[str, Any]:
        """Return the identity of the weights, and the merits."""
        return {"sha256": self.digest, "merits": self.merits}

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Return the predictor that has this `state`. The weights are loaded on first use."""
        return cls({name: float(own) for name, own in state["merits"].items()}, state["sha256"])


def _pooled(
    views: list[View], sight: Sight, window: Box, spacing: tuple[float, ...], chosen: bool = False
) -> Prediction:
    """Average answers by their quality, on the working grid of a window.

    Its raw log-odds are as sure when it is wrong as when it is right. They are tempered where it
    expects little of itself, and where the object is small in the tile. But not if the answer has
    been `chosen` already: the other predictors may have another object in mind.
    """
    cells = working_grid(shape_of(window), spacing).coarse
    qualities = log_odds(np.array([view.quality for view in views]))
    shares = softmax(2 * qualities)
    logit = np.average([view.on(window, cells) for view in views], axis=0, weights=shares)
    size = np.sqrt(np.prod(np.divide(shape_of(window), shape_of(sight.tile))))
    trust = 0.7 * (shares @ qualities - _USUAL_QUALITY) + 0.5 * np.log(size / _USUAL_SHARE)
    logit = logit.clip(-SURE, SURE) * np.exp(
        np.clip(trust, _LEAST_IF_CHOSEN if chosen else -1.5, 1.5)
    )
    quality = float(shares @ [view.quality for view in views])
    return Prediction(logit.clip(-2 * SURE, 2 * SURE).astype(np.float32), quality=quality)
