"""Keep the effect of a correcting mark near that mark."""

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints

_REACH = 0.05  # of the frame's side
_SLIVER = 0.008  # of the same; a change that is thinner than twice this joins nothing


def reach_of_marks(frame: Frame, hints: Hints, before: Floats, after: Floats) -> Floats:
    """Return where marks may change the answer, from 0 to 1 on the frame's grid.

    That is near them, and in the patches joined to them that they turn to their own side.
    `before` and `after` are the log-odds without the marks and with them.
    """
    cell, marks = frame.grid.cell(frame.spacing), hints.coarsened(frame.grid)
    side = float(np.max(cell * frame.grid.coarse))
    width = 2 * np.round(_SLIVER * side / cell).astype(int) + 1
    reached = np.zeros(frame.grid.coarse, bool)
    for own, wanted in ((marks.foreground, True), (marks.background, False)):
        if own is not None and own.any():
            turned = ((after > 0) == wanted) & ((before > 0) != wanted)
            patches = ndimage.maximum_filter(ndimage.minimum_filter(turned | own, width), width)
            seeds = ndimage.maximum_filter(own, 2 * width + 1)
            reached |= own | ndimage.binary_propagation(seeds & patches, mask=patches)
    distance = ndimage.distance_transform_edt(~reached, cell)
    return np.clip(2 - distance / (_REACH * side), 0, 1).astype(np.float32)
