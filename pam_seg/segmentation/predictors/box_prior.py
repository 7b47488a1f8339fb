"""What a box in a volume says by itself: that something in it reaches nearly every face."""

from typing import Any

import numpy as np

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.windows import embedded
from pam_seg.segmentation.predictors.base import Predictor, register_predictor

_ELLIPSOID = 0.82  # of the box's sides
_USUAL_FILL = 0.2  # of the box
_LIFTS = (1.7, 2.2)  # where it fades out: a plain background stays one, however loose the box


def _span(mask: Mask) -> float:
    """Return the share of a box that lies within the extent of most of its mask."""
    share = 1.0
    for axis, length in enumerate(mask.shape):
        profile = np.moveaxis(mask, axis, 0).reshape(length, -1).sum(axis=1)
        present = int(np.count_nonzero(profile > 0.1 * profile.mean()))
        share *= min((present + 1) / (0.85 * length), 1)
    return share


@register_predictor
class BoxPrior(Predictor):
    """Lifts an answer that falls short of a volume's box, most in the middle of that."""

    name = "fills_box"

    @property
    def cues(self) -> dict[str, float]:
        """The one cue, with the weight from which `fit` starts."""
        return {self.name: 0.9}

    def predict(self, frame: Frame, hints: Hints, prepared: Any) -> None:
        """Say nothing until the others have."""

    def review(self, frame: Frame, hints: Hints, belief: Floats) -> dict[str, Floats]:
        """Return the lift. In an image it does not help: too many things there are thin."""
        box = Hints(box=hints.box).coarsened(frame.grid).box
        if box is None or belief.ndim == 2:
            return {}
        inside = belief[box]
        places = np.ix_(*((2 * np.arange(n, dtype=np.float32) + 1) / n - 1 for n in inside.shape))
        pull = np.clip(1.5 * (_ELLIPSOID - np.sqrt(sum(own**2 for own in places))), -0.6, 0.6)
        lift = max(-float(np.quantile(inside + pull, 1 - _USUAL_FILL)), 0)
        # A tube fills little of its box, but spans it.
        share = np.clip(3 - 4 * _span(inside > 0), 0, 1) * np.interp(lift, _LIFTS, [1, 0])
        return {self.name: embedded(float(share) * (pull + lift), box, belief.shape)}
