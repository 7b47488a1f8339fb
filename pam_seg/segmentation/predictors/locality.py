"""Tell correcting marks from the hints that show the object, and keep their effect near them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints, Kind
from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.images.grids import regridded, resampled
from pam_seg.segmentation.images.morphology import joined_to
from pam_seg.segmentation.images.windows import bounding_window, embedded, grown, shape_of, union
from pam_seg.segmentation.predictors.base import Predictor, Reading
from pam_seg.segmentation.predictors.correction import Correction
from pam_seg.segmentation.predictors.marks import FEW_MARKS, marks_on
from pam_seg.segmentation.predictors.poll import Poll

_SHORT = 0.2  # of the longest stroke of its class
_LEAST_ROOM, _ROOM = 0.1, 0.3  # of the frame's sides, between a foreground mark and the rim
_REACH = 0.05  # of a correction's side
_SLIVER = 0.008  # of the same; a change that is thinner than twice this joins nothing


def uncorrected(hints: Hints, kind: Kind, spacing: tuple[float, ...]) -> Hints:
    """Return the hints that show the object: the very same, if no mark is a correction."""
    if kind in ("box", "probability") and (np.any(hints.foreground) or np.any(hints.background)):
        return Hints(box=hints.box_with_marks(), probability=hints.probability)
    if kind == "scribbles":
        inner, outer = (_long_strokes(own, spacing) for own in (hints.foreground, hints.background))
        if inner is not hints.foreground or outer is not hints.background:
            return Hints(inner, outer, hints.box)
    return hints


def _long_strokes(marks: Mask | None, spacing: tuple[float, ...]) -> Mask | None:
    """Leave out the clicks and short strokes that come with longer ones of their class.

    Hints have no order, so length must tell which marks came as corrections.
    """
    if marks is None or np.count_nonzero(marks) <= FEW_MARKS:
        return marks
    window = bounding_window(marks) or ()
    pieces, _ = ndimage.label(marks[window], np.ones((3,) * marks.ndim))
    sides = np.array([shape_of(own) for own in ndimage.find_objects(pieces)])
    lengths = ((sides - 1) * spacing).max(axis=1)
    long = lengths >= _SHORT * lengths.max()
    return marks if long.all() else embedded(np.r_[False, long].take(pieces), window, marks.shape)


def corrected(predictors: Sequence[Predictor], first: Poll, plain: Hints, hints: Hints) -> Poll:
    """Return the answer to `hints` round the marks that `plain` lacks, and `first` elsewhere."""
    added = _added(plain, hints)
    if hints.box is None:
        first = _holding(first, added.foreground)
    frame = first.frame
    correction = Correction(frame, added.cropped(frame.window), first.belief())
    others = [own for own in first.others if _obeys(own, added)]
    if not correction.marked.any():  # outside the frame all is background already
        return replace(first, others=others)
    second = Poll.of(predictors, frame, hints, correction=correction)
    reach = _reach(correction, second.belief())
    logits = {name: _blended(first.logits[name], own, reach) for name, own in second.logits.items()}
    return replace(second, logits=logits, others=others)


def _blended(before: Floats, after: Floats, reach: Floats) -> Floats:
    if np.array_equal(before, after):
        return before
    shape = max(before.shape, after.shape, reach.shape, key=math.prod)
    before, after, reach = (regridded(own, shape) for own in (before, after, reach))
    return before + reach * (after - before)


def _holding(poll: Poll, marks: Mask | None) -> Poll:
    """Return the same answers in a frame that has room round the `marks`."""
    inner, image = poll.frame, poll.frame.whole
    marked = None if marks is None else bounding_window(marks)
    if marked is None:
        return poll
    sides = np.array(shape_of(union(marked, inner.window)))
    if union(grown(marked, _LEAST_ROOM * sides, image.shape), inner.window) == inner.window:
        return poll
    window = union(grown(marked, _ROOM * sides, image.shape), inner.window)
    frame = Frame(image, window, scale_free=inner.scale_free, limits=inner.limits)
    spans = inner.window, window, frame.grid.coarse
    logits = {name: resampled(own, *spans, poll.beyond(name)) for name, own in poll.logits.items()}
    return replace(poll, frame=frame, logits=logits)


def _obeys(reading: Reading, marks: Hints) -> bool:
    """Return whether a reading holds the foreground marks, and none of the others."""
    inner, outer = marks.foreground, marks.background
    if inner is not None and np.count_nonzero(inner) > np.count_nonzero(inner[reading.window]):
        return False
    inside, spans = reading.logit > 0, (reading.window, reading.logit.shape)
    return not ((marks_on(inner, *spans) & ~inside) | (marks_on(outer, *spans) & inside)).any()


def _added(plain: Hints, hints: Hints) -> Hints:
    pairs = (hints.foreground, plain.foreground), (hints.background, plain.background)
    inner, outer = (own if own is None or kept is None else own & ~kept for own, kept in pairs)
    return Hints(inner, outer)


def _reach(correction: Correction, after: Floats) -> Floats:
    """Return where a correction's marks may change the answer, from 0 to 1 on the frame's grid.

    That is near them, and in the patches joined to them that they turn to their own side.
    `after` is the log-odds with them.
    """
    frame, side = correction.frame, correction.side
    cell, marks = frame.grid.cell(frame.spacing), correction.marks.coarsened(frame.grid)
    width = 2 * np.round(_SLIVER * side / cell).astype(int) + 1
    reached = np.zeros(frame.grid.coarse, bool)
    for own, wanted in ((marks.foreground, True), (marks.background, False)):
        if own is not None and own.any():
            turned = ((after > 0) == wanted) & ((correction.belief > 0) != wanted)
            patches = ndimage.maximum_filter(ndimage.minimum_filter(turned | own, width), width)
            reached |= own | joined_to(ndimage.maximum_filter(own, 2 * width + 1), patches)
    return np.clip(2 - distance_to(reached, cell) / np.float32(_REACH * side), 0, 1)
