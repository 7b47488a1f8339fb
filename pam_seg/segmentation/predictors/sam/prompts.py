"""Turn hints into the few points and the box that Segment Anything takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.windows import bounding_window, shape_of

#: The grid of its answers, and of a guess.
CELLS = (256, 256)

_MOST_POINTS = 8  # of each class; more confuse it
_APART = 0.2  # of the frame's side: the gap between the points along a stroke
_POINT_GRID = 200  # along each side of the grid on which points are chosen


@dataclass(frozen=True, eq=False)
class Prompt:
    """Points (n, 2) with labels (n,), and a box's corners (2, 2), as shares of a tile's sides."""

    points: Floats
    labels: Mask
    box: Floats | None

    @classmethod
    def of(cls, hints: Hints, window: Box, tile: Box, size: float) -> "Prompt":
        """Return the prompt for the `hints` within a `window`, for a frame of side `size`."""
        corner = np.array([own.start - at.start for own, at in zip(window, tile, strict=True)])
        inner, outer = (_points(own, _APART * size) for own in (hints.foreground, hints.background))
        points = (np.vstack([inner, outer]) + corner + 0.5) / shape_of(tile)
        labels = np.arange(len(points)) < len(inner)
        within = ((points > 0) & (points < 1)).all(axis=1)
        box = None
        if hints.box is not None:
            ends = np.transpose([(side.start, side.stop) for side in hints.box])
            box = (ends + corner) / shape_of(tile)
        return cls(points[within], labels[within], box)


def _points(marks: Mask | None, apart: float) -> NDArray[np.intp]:
    """Return a pixel (n, 2) of each click or stroke, and more along strokes that are long."""
    window = None if marks is None else bounding_window(marks)
    if marks is None or window is None:
        return np.zeros((0, 2), np.intp)
    own = marks[window]
    step = max(own.shape) // _POINT_GRID + 1
    places = np.argwhere(own)
    cells = np.zeros(np.array(own.shape) // step + 3, bool)
    cells[*(places // step + 1).T] = True
    pieces = ndimage.label(cells, np.ones((3, 3)))[0][*(places // step + 1).T]
    depth = ndimage.distance_transform_cdt(cells)[*(places // step + 1).T]
    kept = depth >= ndimage.maximum(depth, pieces, np.arange(pieces.max() + 1))[pieces] / 2
    places, pieces = places[kept], pieces[kept]
    chosen = [int(np.linalg.norm(places - places.mean(axis=0), axis=1).argmin())]
    distance, unseen = np.full(len(places), np.inf), np.ones(len(places), bool)
    while len(chosen) < _MOST_POINTS:
        distance = np.minimum(distance, np.linalg.norm(places - places[chosen[-1]], axis=1))
        unseen &= pieces != pieces[chosen[-1]]
        worth = distance + apart * unseen
        if worth.max() < apart:
            break
        chosen.append(int(worth.argmax()))
    return places[chosen] + [side.start for side in window]
