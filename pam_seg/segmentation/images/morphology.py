"""Grow and shrink masks by a square, and pick their pieces."""

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Mask


def dilated(mask: Mask, reach: int) -> Mask:
    """Return the pixels that are within `reach` of a True one along every axis."""
    # On booleans this is many times as fast as SciPy's filters.
    for axis in range(mask.ndim):
        lines, done = np.moveaxis(mask, axis, 0), 0
        while done < reach:
            step, wider = min(done + 1, reach - done), lines.copy("K")
            wider[step:] |= lines[:-step]
            wider[:-step] |= lines[step:]
            lines, done = wider, done + step
        mask = np.moveaxis(lines, 0, axis)
    return mask


def opened(mask: Mask, reach: int) -> Mask:
    """Return a mask without its parts that are less than ``2 * reach + 1`` pixels wide."""
    return dilated(~dilated(~mask, reach), reach)


def joined_to(anchors: Mask, mask: Mask) -> Mask:
    """Return the pieces of a mask that hold an anchor. Pixels that share a corner are joined."""
    pieces, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    held = np.zeros(count + 1, bool)
    held[pieces[anchors & mask]] = True
    return held.take(pieces)
