"""Tell correcting marks from the hints that show the object, and keep their effect near them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.framing import Frame, window_around
from pam_seg.segmentation.hints import Hints, Kind
from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.images.grids import regridded, resampled
from pam_seg.segmentation.images.morphology import joined_to
from pam_seg.segmentation.images.windows import bounding_window, embedded, shape_of, union
from pam_seg.segmentation.predictors.base import Predictor
from pam_seg.segmentation.predictors.candidates import FEW_MARKS, bounds_of
from pam_seg.segmentation.predictors.poll import Poll, searched

_SHORT = 0.2  # of the longest stroke
_REACH = 0.05  # of the frame's side
_SLIVER = 0.008  # of the same; a change that is thinner than twice this joins nothing


def uncorrected(hints: Hints, kind: Kind, spacing: tuple[float, ...]) -> Hints:
    """Return the hints that show the object: the very same, if no mark is a correction."""
    if kind in ("box", "probability") and (np.any(hints.foreground) or np.any(hints.background)):
        return Hints(box=hints.box_with_marks(), probability=hints.probability)
    return _main_strokes(hints, spacing) if kind == "scribbles" else hints


def _main_strokes(hints: Hints, spacing: tuple[float, ...]) -> Hints:
    """Leave out the clicks and the short strokes that come with longer ones.

    Hints have no order, so length must tell which marks came as corrections. A foreground mark is
    measured only against its own class, as a dab in a wide loop is no correction.
    """
    kept: list[Mask | None] = []
    longest, changed = 0.0, False
    for marks in (hints.foreground, hints.background):
        if marks is not None and (window := bounding_window(marks)):
            pieces, _ = ndimage.label(marks[window], np.ones((3,) * marks.ndim))
            sides = np.array([shape_of(own) for own in ndimage.find_objects(pieces)])
            lengths = ((sides - 1) * spacing).max(axis=1)
            if np.count_nonzero(pieces) > FEW_MARKS:
                longest = max(longest, lengths.max())
            if (short := lengths < _SHORT * longest).any():
                marks = embedded(np.r_[False, ~short].take(pieces), window, marks.shape)
                changed = True
        kept.append(marks)
    return Hints(*kept, box=hints.box) if changed else hints


def corrected(predictors: Sequence[Predictor], first: Poll, plain: Hints, hints: Hints) -> Poll:
    """Return the answer to `hints` round the marks that `plain` lacks, and `first` elsewhere."""
    frame, image = first.frame, first.frame.whole
    readings, added = searched(predictors, image, hints), _added(plain, hints)
    if marked := added.foreground is not None and bounding_window(added.foreground):
        found = union(marked, *(bounds_of(own.logit > 0, own.window) for own in readings[:1]))
        if union(found, frame.window) != frame.window:
            window = union(window_around(found, image.spacing, image.shape), frame.window)
            frame = Frame(image, window, scale_free=frame.scale_free, limits=frame.limits)
            spans = first.frame.window, window, frame.grid.coarse
            moved = {n: resampled(own, *spans, first.beyond(n)) for n, own in first.logits.items()}
            first = replace(first, frame=frame, logits=moved)
    second = Poll.of(predictors, frame, hints, readings)
    reach = _reach(frame, added.cropped(frame.window), first.belief(), second.belief())
    logits = {}
    for name, logit in second.logits.items():
        before = first.logits.get(name, logit)
        shape = max(before.shape, logit.shape, key=math.prod)
        before, after = regridded(before, shape), regridded(logit, shape)
        logits[name] = before + regridded(reach, shape) * (after - before)
    return replace(second, logits=logits)


def _added(plain: Hints, hints: Hints) -> Hints:
    pairs = (hints.foreground, plain.foreground), (hints.background, plain.background)
    return Hints(*(own if own is None or kept is None else own & ~kept for own, kept in pairs))


def _reach(frame: Frame, marks: Hints, before: Floats, after: Floats) -> Floats:
    """Return where `marks` may change the answer, from 0 to 1 on the frame's grid.

    That is near them, and in the patches joined to them that they turn to their own side.
    `before` and `after` are the log-odds without the marks and with them.
    """
    cell, marks = frame.grid.cell(frame.spacing), marks.coarsened(frame.grid)
    side = float(np.max(cell * frame.grid.coarse))
    width = 2 * np.round(_SLIVER * side / cell).astype(int) + 1
    reached = np.zeros(frame.grid.coarse, bool)
    for own, wanted in ((marks.foreground, True), (marks.background, False)):
        if own is not None and own.any():
            turned = ((after > 0) == wanted) & ((before > 0) != wanted)
            patches = ndimage.maximum_filter(ndimage.minimum_filter(turned | own, width), width)
            reached |= own | joined_to(ndimage.maximum_filter(own, 2 * width + 1), patches)
    return np.clip(2 - distance_to(reached, cell) / np.float32(_REACH * side), 0, 1)
