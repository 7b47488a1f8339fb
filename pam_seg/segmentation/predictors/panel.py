"""Ask every predictor of a model about one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame, window_of
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.checks import require_finite
from pam_seg.segmentation.images.grids import regridded, resampled
from pam_seg.segmentation.images.windows import embedded, shape_of, union, within
from pam_seg.segmentation.predictors.base import SURE, Parts, Predictor, Reading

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
    last: Frame | None = None,
    window: Box | None = None,
) -> PanelPrediction:
    """Frame the image for checked `hints`, keeping the `last` frame if it suits, and predict."""
    searches = ((predictor, predictor.search(image, hints)) for predictor in predictors)
    finder, readings = next((found for found in searches if found[1]), (None, []))
    window = readings[0].window if readings else window or window_of(hints, image.shape)
    near = hints.cropped(window)
    frame = Frame.of(image, window, near, scale_free, last)

    found = {
        predictor: readings[0].prediction
        if predictor is finder
        else predictor.predict(
            frame, near, frame.remember(predictor, partial(predictor.prepare, frame))
        )
        for predictor in predictors
    }
    predictions = {next(iter(p.cues)): own for p, own in found.items() if own is not None}
    logits = {name: _checked(own.logit, name, frame) for name, own in predictions.items()}
    belief = np.mean([regridded(logit, frame.grid.coarse) for logit in logits.values()], axis=0)
    for predictor, own in found.items():
        maps = {**(own.further if own else {}), **predictor.review(frame, near, belief)}
        logits |= {n: _checked(maps[n], n, frame) for n in predictor.cues if n not in logits}
    prediction = PanelPrediction(
        frame,
        near,
        logits,
        tuple(predictions),
        frame.coupling,
        next((own.parts for own in predictions.values() if own.parts), None),
        next((own.quality for own in predictions.values() if own.quality is not None), None),
    )
    return _with_rivals(prediction, hints, readings[1:])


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
        (resampled(own.prediction.logit, own.window, window, grid, -SURE), own.share)
        for own in others
    )
    return replace(
        prediction,
        frame=frame,
        hints=hints.cropped(window),
        logits=logits,
        parts=parts,
        rivals=rivals,
    )
