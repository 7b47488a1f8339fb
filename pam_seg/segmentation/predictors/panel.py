"""Ask every predictor of a model about one image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg._util.recent import digest_of
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame, window_of
from pam_seg.segmentation.hints import Hints, Kind
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.grids import resampled
from pam_seg.segmentation.images.windows import embedded, grown, shape_of, union, within
from pam_seg.segmentation.predictors.base import SURE, Parts, Predictor, Reading
from pam_seg.segmentation.predictors.locality import corrected, uncorrected
from pam_seg.segmentation.predictors.marks import FEW_MARKS
from pam_seg.segmentation.predictors.poll import Poll

# Another reading is left out if it would make the window this many times as large, and not small.
_MOST_GROWTH = 16
_SMALL_WINDOW = 300_000
_ROOM = 0.25  # of each side; clicks may mean more than any reading holds


@dataclass(frozen=True, eq=False)
class Earlier:
    """The answer to hints without their corrections. It serves every later correction."""

    poll: Poll
    predictors: Sequence[Predictor]
    key: tuple[object, ...]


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
    #: What the next call can reuse.
    earlier: Earlier | None = None


@single_threaded()
def predict(
    predictors: Sequence[Predictor],
    image: CheckedImage,
    hints: Hints,
    kind: Kind,
    earlier: Earlier | None = None,
    window: Box | None = None,
) -> PanelPrediction:
    """Frame the image for checked `hints`, and ask a panel that has learned this `kind` of them."""
    plain = uncorrected(hints, kind, image.spacing)
    key = window, kind, *_fingerprint(plain)
    if earlier is None or earlier.predictors is not predictors or earlier.key != key:
        readings: list[Reading] = []
        for predictor in predictors:
            readings = predictor.search(image, plain, readings)
        window = readings[0].window if readings else window or window_of(plain, image.shape)
        last = earlier.poll.frame if earlier else None
        frame = Frame.of(image, window, plain.cropped(window), kind != "automatic", last)
        earlier = Earlier(Poll.of(predictors, frame, plain, readings), predictors, key)
    poll = earlier.poll if plain is hints else corrected(predictors, earlier.poll, plain, hints)

    frame, near = poll.frame, hints.cropped(poll.frame.window)
    said = poll.logits, poll.main, frame.coupling, poll.parts, poll.quality
    prediction = PanelPrediction(frame, near, *said, earlier=earlier)
    marked = 0 if hints.foreground is None else np.count_nonzero(hints.foreground)
    clicked = kind == "scribbles" and hints.box is None and marked <= FEW_MARKS
    return _with_rivals(prediction, poll, hints, _ROOM * clicked)


def _fingerprint(hints: Hints) -> tuple[object, ...]:
    """Return what tells hints apart, even if their arrays are changed later."""
    marks = (hints.foreground, hints.background)
    packed = (
        np.packbits(own).tobytes() if own is not None and own.any() else None for own in marks
    )
    given = None if hints.probability is None else digest_of(hints.probability)
    return hints.box, given, *packed


def _with_rivals(
    prediction: PanelPrediction, poll: Poll, hints: Hints, room: float
) -> PanelPrediction:
    """Add the other readings, in a frame that holds them, and has `room` if it is small."""
    inner = prediction.frame
    most = max(_MOST_GROWTH * math.prod(inner.shape), _SMALL_WINDOW)
    others = [
        own for own in poll.others if math.prod(shape_of(union(own.window, inner.window))) <= most
    ]
    window = union(inner.window, *(own.window for own in others))
    roomy = grown(window, room * np.array(shape_of(window)), inner.whole.shape)
    if math.prod(shape_of(roomy)) <= _SMALL_WINDOW:
        window = roomy
    if window != inner.window:
        prediction = _widened(prediction, poll, hints, window)
    grid = prediction.frame.grid.coarse
    rivals = ((resampled(own.logit, own.window, window, grid, -SURE), own.share) for own in others)
    return replace(prediction, rivals=tuple(rivals))


def _widened(prediction: PanelPrediction, poll: Poll, hints: Hints, window: Box) -> PanelPrediction:
    """Return the same answer, pixel for pixel, in a larger window."""
    inner = prediction.frame
    frame = Frame(inner.whole, window, scale_free=inner.scale_free, limits=inner.limits)
    place, parts = within(inner.window, window), prediction.parts
    logits = {
        name: embedded(inner.enlarged(logit), place, frame.shape, poll.beyond(name))
        for name, logit in prediction.logits.items()
    }
    if parts is not None:  # the regions at the rim reach out to the new one
        ends = zip(frame.grid.coarse, frame.shape, place, parts.regions.shape, strict=True)
        cells = (
            (((np.arange(new) + 0.5) * pixels / new - side.start) * old / (side.stop - side.start))
            .clip(0, old - 1)
            .astype(int)
            for new, pixels, side, old in ends
        )
        parts = Parts(parts.regions[np.ix_(*cells)], parts.levels)
    return replace(prediction, frame=frame, hints=hints.cropped(window), logits=logits, parts=parts)
