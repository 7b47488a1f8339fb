"""Ask every predictor of a model about one image."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg._util.types import Floats
from pam_seg.segmentation.framing import Frame, window_of
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.checks import require_finite
from pam_seg.segmentation.predictors.base import Parts, Predictor


@dataclass(frozen=True, eq=False)
class PanelPrediction:
    """The log-odds of every cue by name, each on a grid that spans `frame`, under its `hints`."""

    frame: Frame
    hints: Hints
    logits: dict[str, Floats]
    parts: Parts | None


@single_threaded()
def predict(
    predictors: Sequence[Predictor],
    image: CheckedImage,
    hints: Hints,
    *,
    scale_free: bool,
    last: Frame | None = None,
) -> PanelPrediction:
    """Frame the image for checked `hints`, keeping the `last` frame if it suits, and predict."""
    window = window_of(hints, image.shape)
    hints, parts = hints.cropped(window), None
    frame = Frame.of(image, window, hints, scale_free, last)
    logits: dict[str, Floats] = {}
    for predictor in predictors:
        prepared = frame.remember(predictor, partial(predictor.prepare, frame))
        prediction = predictor.predict(frame, hints, prepared)
        first, *further = predictor.cues
        maps = {first: prediction.logit} | {name: prediction.further[name] for name in further}
        logits |= {name: _checked(values, name, frame) for name, values in maps.items()}
        parts = parts or prediction.parts
    return PanelPrediction(frame, hints, logits, parts)


def _checked(values: Floats, name: str, frame: Frame) -> Floats:
    logit = np.asarray(values, np.float32)
    if logit.ndim != len(frame.shape) or not logit.size:
        raise ValueError(
            f"the prediction {name!r} has shape {logit.shape}, for a frame of shape {frame.shape}"
        )
    require_finite(logit, f"the prediction {name!r}")
    return logit
