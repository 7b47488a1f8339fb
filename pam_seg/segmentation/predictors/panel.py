"""Ask every predictor of a model about one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg._util.spare_cores import side_by_side
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame, window_of
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.checks import require_finite
from pam_seg.segmentation.images.grids import regridded, resampled
from pam_seg.segmentation.images.windows import embedded, grown, shape_of, union, whole, within
from pam_seg.segmentation.predictors.base import SURE, Parts, Prediction, Predictor, Reading
from pam_seg.segmentation.predictors.locality import reach_of_marks
from pam_seg.segmentation.predictors.odds import log_odds, sigmoid

_RIM = 0.04  # of each side
# Another reading is left out if it would make the window this many times as large, and not small.
_MOST_GROWTH = 6
_SMALL_WINDOW = 300_000


@dataclass(frozen=True, eq=False)
class PanelPrediction:
    """What a panel says of a `frame` under its `hints`. Every map is on a grid that spans it."""

    frame: Frame
    hints: Hints
    #: The log-odds of every cue, by name.
    logits: dict[str, Floats]
    #: The name of each predictor's first cue, leaving out those that only review.
    main: tuple[str, ...]
    #: The factor on the edge cues.
    coupling: float
    parts: Parts | None = None
    quality: float | None = None
    #: The log-odds of the other readings of the hints, each with its chance.
    rivals: tuple[tuple[Floats, float], ...] = ()


@single_threaded()
def predict(
    predictors: Sequence[Predictor],
    image: CheckedImage,
    hints: Hints,
    *,
    scale_free: bool,
    marks_correct: bool,
    last: Frame | None = None,
    window: Box | None = None,
) -> PanelPrediction:
    """Frame the image for checked `hints`, keeping the `last` frame if it suits, and predict.

    If `marks_correct`, the other hints show the object, and marks change only their surroundings.
    """
    readings: list[Reading] = []
    for predictor in predictors:
        readings = predictor.search(image, hints, readings)
    window = readings[0].window if readings else window or window_of(hints, image.shape)
    near = hints.cropped(window)
    frame = Frame.of(image, window, near, scale_free, last)

    found = _asked(predictors, frame, near, readings[0] if readings else None)
    logits, main = _logits(found, frame), tuple(next(iter(p.cues)) for p, _ in found)
    if marks_correct and (np.any(near.foreground) or np.any(near.background)):
        plain = Hints(box=near.box_with_marks(), probability=near.probability)
        before = _unmarked(predictors, frame, plain)
        reach = reach_of_marks(
            frame, near, *(_belief(own, main, frame) for own in (before, logits))
        )
        for name, logit in logits.items():
            unmarked = regridded(before.get(name, logit), logit.shape)
            logits[name] = unmarked + regridded(reach, logit.shape) * (logit - unmarked)
    belief, nothing = _belief(logits, main, frame), np.zeros((1,) * len(frame.shape), np.float32)
    for predictor in predictors:
        reviewed = predictor.review(frame, near, belief)
        for name in (name for name in predictor.cues if name not in logits):
            logits[name] = _checked(reviewed.get(name, nothing), name, frame)
    qualities = [own.quality for _, own in found if own.quality is not None]
    prediction = PanelPrediction(
        frame,
        near,
        logits,
        main,
        frame.coupling,
        next((own.parts for _, own in found if own.parts), None),
        float(sigmoid(log_odds(np.array(qualities)).mean())) if qualities else None,
    )
    return _with_rivals(prediction, hints, readings[1:])


def _asked(
    predictors: Sequence[Predictor], frame: Frame, hints: Hints, reading: Reading | None = None
) -> list[tuple[Predictor, Prediction]]:
    """Return the predictions of those that make one, unless the `reading` holds them already."""
    if hints.box == whole(frame.shape) and not np.any(hints.background):
        # With no background in sight, the backdrop itself would pass for the object.
        hints = replace(
            hints, box=grown(hints.box, -np.floor(_RIM * np.array(frame.shape) + 0.7), frame.shape)
        )

    def ask(predictor: Predictor) -> Prediction | None:
        if reading and predictor.name in reading.predictions:
            return reading.predictions[predictor.name]
        # By identity, as a user's dataclass has no hash; keeping the predictor keeps that unique.
        _, prepared = frame.remember(id(predictor), lambda: (predictor, predictor.prepare(frame)))
        return predictor.predict(frame, hints, prepared)

    answers = zip(predictors, side_by_side(ask, predictors), strict=True)
    return [(predictor, own) for predictor, own in answers if own is not None]


def _unmarked(predictors: Sequence[Predictor], frame: Frame, hints: Hints) -> dict[str, Floats]:
    """Return the log-odds without marks. Those of the frame's last box serve every edit."""
    last: dict[str, Any] = frame.remember(_unmarked, dict)
    key = tuple(map(id, predictors)), hints.box
    if hints.probability is not None or last.get("key") != key:
        last.update(key=key, logits=_logits(_asked(predictors, frame, hints), frame))
    return last["logits"]


def _logits(found: list[tuple[Predictor, Prediction]], frame: Frame) -> dict[str, Floats]:
    return {
        name: _checked(values, name, frame)
        for predictor, own in found
        for name, values in ((next(iter(predictor.cues)), own.logit), *own.further.items())
    }


def _belief(logits: dict[str, Floats], main: tuple[str, ...], frame: Frame) -> Floats:
    return np.mean([regridded(logits[name], frame.grid.coarse) for name in main], axis=0)


def _checked(values: Floats, name: str, frame: Frame) -> Floats:
    logit = np.asarray(values, np.float32)
    if logit.ndim != len(frame.shape) or not logit.size:
        raise ValueError(
            f"the prediction {name!r} has shape {logit.shape}, for a frame of shape {frame.shape}"
        )
    require_finite(logit, f"the prediction {name!r}")
    return logit


def _with_rivals(
    prediction: PanelPrediction, hints: Hints, others: list[Reading]
) -> PanelPrediction:
    """Widen a prediction's frame until it holds the other readings too, and add those."""
    inner = prediction.frame
    most = max(_MOST_GROWTH * math.prod(inner.shape), _SMALL_WINDOW)
    others = [own for own in others if math.prod(shape_of(union(own.window, inner.window))) <= most]
    if not others:
        return prediction
    window = union(inner.window, *(own.window for own in others))
    frame = Frame(inner.whole, window, scale_free=inner.scale_free, limits=inner.limits)
    place, parts, grid = within(inner.window, window), prediction.parts, frame.grid.coarse
    logits = {
        name: embedded(inner.enlarged(logit), place, frame.shape, -SURE * (name in prediction.main))
        for name, logit in prediction.logits.items()
    }
    if parts is not None:  # the regions at the rim reach out to the new one
        ends = zip(grid, frame.shape, place, parts.regions.shape, strict=True)
        cells = (
            (((np.arange(new) + 0.5) * pixels / new - side.start) * old / (side.stop - side.start))
            .clip(0, old - 1)
            .astype(int)
            for new, pixels, side, old in ends
        )
        parts = Parts(parts.regions[np.ix_(*cells)], parts.levels)
    rivals = tuple(
        (resampled(own.logit, own.window, window, grid, -SURE), own.share) for own in others
    )
    return replace(
        prediction,
        frame=frame,
        hints=hints.cropped(window),
        logits=logits,
        parts=parts,
        rivals=rivals,
    )
