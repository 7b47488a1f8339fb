"""Marks as the predictors see them."""

import numpy as np

from pam_seg._util.types import Box, Mask
from pam_seg.segmentation.images.grids import at_centres

#: More marked pixels than this are strokes, not clicks.
FEW_MARKS = 30


def marks_on(marks: Mask | None, window: Box, shape: tuple[int, ...]) -> Mask:
    """Return an image's marks on a grid that spans `window`."""
    shrunk = np.zeros(shape, bool)
    if marks is None or not (count := np.count_nonzero(own := marks[window])):
        return shrunk
    if count > FEW_MARKS:  # strokes and areas stay whole when they are enlarged
        shrunk = at_centres(own, shape)
    if count < 0.1 * own.size:  # and no click or thin stroke is lost when they are reduced
        places = zip(np.divmod(np.flatnonzero(own), own.shape[1]), shape, own.shape, strict=True)
        shrunk[*((2 * at + 1) * cells // (2 * pixels) for at, cells, pixels in places)] = True
    return shrunk
