"""Have the network mend a 2-D answer round correcting marks."""

import numpy as np
from scipy import ndimage

from pam_seg._util.spare_cores import side_by_side
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.grids import regridded
from pam_seg.segmentation.images.windows import intersection, whole
from pam_seg.segmentation.predictors.base import SURE, Prediction
from pam_seg.segmentation.predictors.candidates import View
from pam_seg.segmentation.predictors.convnet.views import SIDE, Plane, fine_side
from pam_seg.segmentation.predictors.correction import HOLE, Correction

_TILE, _HOLE_IN_TILE = 0.45, 0.15  # of a correction's side
_MOST_TILES = 12
_CLOSE_SHARE = 0.6  # of the answer, near a mark


def _guess(correction: Correction, window: Box, side: int, hole: float) -> Floats:
    """Return the earlier answer with holes. Shown all of it, the network would overlook a click."""
    cells = side, side
    return np.tanh(correction.on(window, cells) / 2) * correction.standing(window, cells, hole)


def _places(correction: Correction, apart: float) -> list[Floats]:
    """Return the middles of the marks, in units of the spacing; of near ones only the first."""
    places: list[Floats] = []
    for sides in ndimage.find_objects(ndimage.label(correction.marked, np.ones((3, 3)))[0]):
        middle = np.array([own.start + own.stop for own in sides]) / 2 * correction.frame.spacing
        if all(np.linalg.norm(middle - other) > apart for other in places):
            places.append(middle)
        if len(places) == _MOST_TILES:
            break
    return places


def mended(correction: Correction, hints: Hints, wide: Prediction | None = None) -> Prediction:
    """Look closely at each mark, and at the whole object unless a `wide` answer is given."""
    frame, tile = correction.frame, _TILE * correction.side
    plane, everything = Plane(frame.pixels, frame.spacing, hints), whole(frame.shape)
    cells, extent = frame.grid.coarse, np.multiply(frame.shape, frame.spacing)

    def look(place: Floats | None) -> View:
        if place is None:
            window, side = correction.window, fine_side(correction.window)
            return plane.framed(window, side, guess=_guess(correction, window, side, HOLE))
        start = np.clip(place - tile / 2, 0, (extent - tile).clip(0))
        ends = np.transpose([start, start + tile] / np.array(frame.spacing)).astype(int)
        window = intersection(tuple(slice(a, b + 1) for a, b in ends.tolist()), everything)
        return plane.view(window, guess=_guess(correction, window, SIDE, _HOLE_IN_TILE))

    places = _places(correction, tile / 8)
    views = side_by_side(look, [*places, *([] if wide else [None])])
    wide = wide or Prediction(views[-1].on(everything, cells), quality=views[-1].quality)
    logit = regridded(wide.logit, cells).clip(-SURE, SURE)
    rows, columns = np.ix_(*(np.arange(n) + 0.5 for n in cells))
    rows, columns = rows * extent[0] / cells[0], columns * extent[1] / cells[1]
    change, weights = np.zeros((2, *cells), np.float32)
    for (y, x), view in zip(places, views, strict=False):
        weight = np.clip(2 - 4 * np.hypot(rows - y, columns - x) / tile, 0, 1)
        change += weight * (view.on(everything, cells).clip(-SURE, SURE) - logit)
        weights += weight
    return Prediction(logit + _CLOSE_SHARE * change / weights.clip(1), quality=wide.quality)
