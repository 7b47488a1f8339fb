"""Have the network mend an answer round correcting marks."""

import numpy as np
from scipy import ndimage

from pam_seg._util.spare_cores import side_by_side
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.images.grids import regridded, resampled
from pam_seg.segmentation.images.windows import intersection, whole
from pam_seg.segmentation.predictors.base import SURE, Correction, Prediction
from pam_seg.segmentation.predictors.candidates import View, marks_on
from pam_seg.segmentation.predictors.convnet.views import FINE_SIDE, SIDE, Plane

# As shares of the frame's longest side:
_TILE = 0.45
_HOLE = 0.25  # round a mark, in the guess for the whole frame
_HOLE_IN_TILE = 0.15
_MOST_TILES = 12
_CLOSE_SHARE = 0.6  # of the answer, near a mark


def _guess(correction: Correction, frame: Frame, window: Box, side: int, hole: float) -> Floats:
    """Return the earlier answer without the surroundings of the marks that contradict it.

    Shown all of it, the network would keep it and overlook a click.
    """
    cells = (side, side)
    guess = np.tanh(resampled(correction.belief, whole(frame.shape), window, cells, -SURE) / 2)
    cell = np.multiply([own.stop - own.start for own in window], frame.spacing) / side
    marks, trust = correction.marks, np.ones(cells, np.float32)
    for own, wrong in ((marks.foreground, guess < 0), (marks.background, guess > 0)):
        away = distance_to(marks_on(own, window, cells) & wrong, cell)
        np.copyto(trust, np.clip(away / hole - 0.5, 0, 1), where=wrong)
    return guess * trust


def _places(marks: Hints, frame: Frame, apart: float) -> list[Floats]:
    """Return the middles of the marks, in units of the spacing; of near ones only the first."""
    marked = np.any([own for own in (marks.foreground, marks.background) if own is not None], 0)
    places: list[Floats] = []
    for sides in ndimage.find_objects(ndimage.label(marked, np.ones((3, 3)))[0]):
        middle = np.multiply([(own.start + own.stop) / 2 for own in sides], frame.spacing)
        if all(np.linalg.norm(middle - other) > apart for other in places):
            places.append(middle)
    return places[:_MOST_TILES]


def mended(frame: Frame, hints: Hints, correction: Correction, wide: Prediction | None) -> Prediction:
    """Look closely at each correction of a 2-D frame, and at all of it unless `wide` has."""
    plane, everything = Plane(frame.pixels, frame.spacing, hints), whole(frame.shape)
    cells, extent = frame.grid.coarse, np.multiply(frame.shape, frame.spacing)
    tile = _TILE * extent.max()

    def look(place: Floats | None) -> View:
        if place is None:
            guess = _guess(correction, frame, everything, FINE_SIDE, _HOLE * extent.max())
            return plane.framed(everything, FINE_SIDE, guess=guess)
        starts = np.clip(place - tile / 2, 0, (extent - tile).clip(0)) / frame.spacing
        ends = zip(starts, starts + tile / np.array(frame.spacing), strict=True)
        window = intersection(tuple(slice(int(a), int(b) + 1) for a, b in ends), everything)
        guess = _guess(correction, frame, window, SIDE, _HOLE_IN_TILE * extent.max())
        return plane.view(window, guess=guess)

    places = _places(correction.marks, frame, tile / 8)
    views = side_by_side(look, [*places, *([] if wide else [None])])
    if wide is None:
        wide = Prediction(views[-1].on(everything, cells), quality=views[-1].quality)
    logit = regridded(wide.logit, cells).clip(-SURE, SURE)
    centres = np.ix_(*((np.arange(n) + 0.5) * own / n for n, own in zip(cells, extent, strict=True)))
    change, weights = np.zeros((2, *cells), np.float32)
    for (y, x), view in zip(places, views, strict=False):
        weight = np.clip(2 - 4 * np.hypot(centres[0] - y, centres[1] - x) / tile, 0, 1)
        change += weight * (view.on(everything, cells).clip(-SURE, SURE) - logit)
        weights += weight
    return Prediction(logit + _CLOSE_SHARE * change / weights.clip(1), quality=wide.quality)
