"""Find the scale of the object under a click or a stroke, by looking at all scales."""

import json
import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import ndimage

from pam_seg._util.spare_cores import side_by_side
from pam_seg._util.types import Box, Mask
from pam_seg.segmentation.images.windows import bounding_window, grown, placed, shape_of, union
from pam_seg.segmentation.predictors.candidates import (
    LEAST_SHARE,
    SAME,
    View,
    chances,
    distinct,
    overlap,
    overlaps,
)
from pam_seg.segmentation.predictors.convnet.runtime import WEIGHTS, mirrored
from pam_seg.segmentation.predictors.convnet.views import Plane, fine_side
from pam_seg.segmentation.predictors.marks import FEW_MARKS
from pam_seg.segmentation.predictors.odds import log_odds

_LEAST_SIDE = 28  # pixels
_SCOUTING_SIDE = 96
_STEP = 2.0
_MOST_READINGS = 4
_STROKE_MARGINS = 0.05, 0.25  # of the frame, and of the first view
_LEAST_STROKE = 0.03  # of the image's side
_MOST_WIDENING = 12  # in area; strokes further off than this say nothing of the object's size
#: The weights of the `merits` from afar and from near; see scripts/training/train_search.py.
MERITS = WEIGHTS.with_suffix(".json")


def ladder(plane: Plane) -> Iterator[Box]:
    """Yield square windows round the foreground marks, from snug to the whole image."""
    marked, spacing, shape = plane.marked, np.array(plane.spacing), np.array(plane.shape)
    assert marked is not None
    middle = np.array([(side.start + side.stop) / 2 for side in marked])
    side = max(1.4 * np.max(shape_of(marked) * spacing), _LEAST_SIDE * np.sqrt(spacing.prod()))
    longest = (shape * spacing).max()
    steps = max(int(np.ceil(np.log(longest / side) / np.log(_STEP) - 0.15)), 0)
    for length in np.geomspace(longest, side, steps + 1)[::-1]:
        sides = np.minimum(np.ceil(length / spacing - 1e-6), shape).astype(int)
        starts = np.clip(np.round(middle - sides / 2), 0, shape - sides).astype(int)
        yield tuple(slice(int(at), int(at + n)) for at, n in zip(starts, sides, strict=True))


def settled(plane: Plane, view: View) -> View:
    """Lay the window round the answer and ask again, until it no longer moves much."""
    for _ in range(3):
        window = plane.around(view.found)
        view = plane.framed(window)
        wanted = plane.around(view.found)
        if min(_size(window), _size(wanted)) > 0.65 * _size(union(window, wanted)):
            break
    return view


def merits(plane: Plane, view: View) -> dict[str, float]:
    """Return what speaks for an answer being the object that the marks mean."""
    mask, size = view.mask, view.area + 1
    rims = (mask[0], mask[-1], mask[:, 0], mask[:, -1])
    cut_off = sum(
        side.mean() for side, own in zip(rims, plane.rim(view.window), strict=True) if not own
    )
    quality = float(log_odds(np.array(view.quality)))
    return {
        "quality": quality,
        "poor quality": min(quality, 0),
        "size": np.log(size) / 2,
        "tiny": max(np.log(150 / size), 0),
        "most of the image": size / np.prod(plane.shape),
        "share of the view": np.log(mask.mean() + 0.003),
        "cut off": np.sqrt(cut_off),
        "sharp": view.sharpness,
        "centred on the marks": view.centring,
    }


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(MERITS.read_text("utf-8"))


def scouted(plane: Plane) -> list[View]:
    """Return a quick answer for each window of the `ladder`."""
    return side_by_side(lambda window: plane.view(window, _SCOUTING_SIDE), ladder(plane))


def shortlist(plane: Plane, scouts: list[View]) -> list[tuple[View, dict[str, float]]]:
    """Look closer at the likeliest distinct answers; return each with its merits."""
    trust = chances(_weights()["afar"], [merits(plane, view) for view in scouts])
    alike = overlaps(scouts)
    picks: list[tuple[View, float]] = []
    while len(picks) < _MOST_READINGS and trust.max() > LEAST_SHARE:
        chosen = int(np.argmax(alike @ trust * (trust > 0)))
        same = (alike[chosen] > SAME) | (np.arange(len(scouts)) == chosen)
        picks.append((scouts[chosen], trust[same].sum()))
        trust[same] = 0

    def closer(pick: tuple[View, float]) -> tuple[View, dict[str, float]]:
        scout, support = pick
        view = settled(plane, scout)
        history = {"support": np.log(support), "steady": overlap(scout, view)}
        return view, merits(plane, view) | history

    return side_by_side(closer, picks)


def readings(plane: Plane) -> list[tuple[View, float]]:
    """Return the distinct objects that the marks may mean, each with its chance; the best first."""
    views, their_merits = zip(*shortlist(plane, scouted(plane)), strict=True)
    shares = chances(_weights()["near"], their_merits)
    return [(views[index], share) for index, share in distinct(overlaps(views), shares)]


def _strokes(marks: Mask | None) -> list[Box]:
    """Return the window of each stroke. A click or a dab says nothing of the object's size."""
    if marks is None or np.count_nonzero(marks) <= FEW_MARKS:
        return []
    window = bounding_window(marks) or ()
    pieces = ndimage.find_objects(ndimage.label(marks[window], np.ones((3, 3)))[0])
    least = max(_LEAST_STROKE * max(marks.shape), 4)
    return [placed(own, window) for own in pieces if max(shape_of(own)) > least]


def among_strokes(plane: Plane) -> tuple[Box, list[View]] | None:
    """Return a frame that holds the background strokes, and answers; None if those say too little.

    People draw such strokes round the whole object, so they give its scale without a search.
    """
    if not (strokes := _strokes(plane.hints.background)) or plane.marked is None:
        return None
    hull = union(*strokes, plane.marked)
    near, far = (grown(hull, own * max(shape_of(hull)), plane.shape) for own in _STROKE_MARGINS)
    scout = plane.view(far)
    window = plane.around(scout.found)
    if _size(far) > _MOST_WIDENING * _size(window):
        return None
    close = plane.framed(window, fine_side(window), turn=mirrored)
    last = plane.refined(plane.around(close.found), [close])
    return union(near, plane.around(last.found)), [scout, close, last]


def _size(window: Box) -> int:
    return math.prod(shape_of(window))
