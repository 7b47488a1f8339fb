"""One more reading of a click: all that is joined to the network's answer by its own colour.

The network takes a leaf for the object, where a threshold would take the plant.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from pam_seg.segmentation.images.grids import resampled
from pam_seg.segmentation.images.morphology import dilated
from pam_seg.segmentation.images.windows import grown, shape_of
from pam_seg.segmentation.predictors.base import SURE
from pam_seg.segmentation.predictors.candidates import View
from pam_seg.segmentation.predictors.convnet.views import Plane
from pam_seg.segmentation.predictors.marks import marks_on

#: How often, on held-out objects, it is the best reading when there is one.
FLOOD_CHANCE = 0.12

_REACH = 4  # times the answer's side
_SIDE = 192
_LEAST_CELLS = 6
_MOST_SPREAD = 0.5  # of the colours on both sides together, as a share of the gap between them
_LEAST_GROWTH = 1.4


def flooded(plane: Plane, view: View) -> View | None:
    """Return the reading, or None if colour does not tell the answer apart or adds little to it."""
    window, cells = grown(view.found, _REACH * max(shape_of(view.found)), plane.shape), (_SIDE,) * 2
    inside = resampled(view.connected(), view.window, window, cells, -SURE) > 0
    count = np.count_nonzero(inside)
    ring = dilated(inside, max(int(np.sqrt(count) / 2), 3)) & ~dilated(inside, 1)
    if min(count, np.count_nonzero(ring)) < _LEAST_CELLS:
        return None
    colours = plane.colours(window, _SIDE)
    inner, outer = colours[:, inside], colours[:, ring]
    scatter = np.atleast_2d(np.cov(inner) + np.cov(outer))
    scatter += (0.02 * scatter.diagonal().mean() + 1e-9) * np.eye(len(scatter))
    # Fisher's discriminant; by medians, as the ring holds some of what is joined on.
    axis = np.linalg.solve(scatter, np.median(inner, axis=1) - np.median(outer, axis=1))
    score = np.einsum("c,chw->hw", axis.astype(np.float32), colours)
    high, low = np.median(score[inside]), np.median(score[ring])
    spread = np.median(np.abs(score[inside] - high)) + np.median(np.abs(score[ring] - low))
    if spread >= _MOST_SPREAD * (high - low):
        return None
    logit = SURE * (ndimage.gaussian_filter(score, 0.5) - (high + low) / 2) / (high - low)
    flood = View(window, np.where(inside, logit.clip(1), logit), view.quality, inside)
    refused = marks_on(plane.hints.background, window, cells)
    if flood.area < _LEAST_GROWTH * view.area or flood.mask[refused].any():
        return None
    flood = replace(flood, logit=flood.connected())
    window = plane.around(flood.found)
    logit = flood.on(window, cells)
    return View(window, logit, view.quality, logit > 0)
