"""Carry a correcting stroke to the pixels round it that are wrong in the same way."""

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.windows import grown, shape_of
from pam_seg.segmentation.predictors.base import Prediction, Predictor

STROKE_WEIGHT = 3.0

_LEAST_REACH = 24  # of the finest pixels
_MAX_STROKES = 300  # more pieces than this are a pattern, not strokes


class Correctable(Predictor):
    """A predictor that needs no hints, as `prepare` gives its log-odds. Strokes correct it."""

    @property
    def cues(self) -> dict[str, float]:
        """The cues, with the weights from which `fit` starts."""
        return {"object": 1.0, "near_strokes": STROKE_WEIGHT}

    def predict(self, frame: Frame, hints: Hints, prepared: Floats) -> Prediction:
        """Return what was prepared, but have no opinion where a stroke shows it to be wrong."""
        near = near_strokes(frame, hints, prepared)
        return Prediction(prepared * (1 - np.abs(near)), {"near_strokes": near})


def near_strokes(frame: Frame, hints: Hints, logit: Floats) -> Floats:
    """Return up to 1 round foreground strokes that contradict `logit`, and -1 round others."""
    push, cell = np.zeros_like(logit), np.divide(frame.spacing, min(frame.spacing))
    for sign, marks in ((1, hints.foreground), (-1, hints.background)):
        if marks is None:
            continue
        wrong = sign * logit <= 0
        strokes, count = ndimage.label(marks, np.ones((3,) * marks.ndim))
        for number, sides in enumerate(
            ndimage.find_objects(strokes) if count <= _MAX_STROKES else (), 1
        ):
            reach = max(_LEAST_REACH, float(np.max(shape_of(sides) * cell)) / 2)
            near = grown(sides, reach / cell + 1, marks.shape)
            stroke = strokes[near] == number
            # A stroke that mostly agrees already only strays over the outline.
            if wrong[near][stroke].mean() > 0.3:
                stroke &= wrong[near]
                distance = ndimage.distance_transform_edt(~stroke, cell)
                like = _like(
                    frame.colours[:, *near], stroke, wrong[near] & (distance < reach), cell
                )
                fade = np.clip(4 * (1 - distance / reach), 0, 1)
                np.copyto(push[near], sign * fade, where=like)
    return push


def _like(colours: Floats, stroke: Mask, allowed: Mask, cell: Floats) -> Mask:
    """Return the `allowed` pixels that are joined to a stroke by ones that look like it."""
    smooth = ndimage.gaussian_filter(colours, (0, *1.0 / cell))
    own = np.median(smooth[:, stroke], axis=1).reshape((-1,) + (1,) * stroke.ndim)
    apart = np.linalg.norm(smooth - own, axis=0)
    # The limit lies halfway to what differs from the stroke, but allows for its own variety.
    grain = np.median(np.linalg.norm(colours - smooth, axis=0)[ndimage.binary_dilation(stroke)])
    limit = max(np.quantile(apart, 0.75) / 2, 1.5 * np.quantile(apart[stroke], 0.8), float(grain))
    return ndimage.binary_propagation(stroke, mask=stroke | (allowed & (apart <= limit)))
