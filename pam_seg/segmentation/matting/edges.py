"""What a mask's own edge says about alpha."""

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.colours import Range, scaled

_SMOOTHING = 1.5
# A pixel-exact edge has all of its contrast in one step; the sharpest drawn or photographed one has
# about three quarters.
_ONE_STEP = 0.9
_MOST_STEPS = 20_000


def edge_of(mask: Mask) -> Mask:
    """Return the pixels, on either side, that have a neighbour of the other class."""
    edge = np.zeros_like(mask)
    for marks, classes in (edge, mask), (edge.T, mask.T):
        differ = classes[1:] != classes[:-1]
        marks[1:] |= differ
        marks[:-1] |= differ
    return edge


def coverage(mask: Mask) -> Floats:
    """Return the share of each pixel within a smooth outline that agrees with the mask."""
    blurred = ndimage.gaussian_filter(mask.astype(np.float32), _SMOOTHING)
    depth = (blurred - 0.5) * _SMOOTHING * (2 * np.pi) ** 0.5  # in pixels, near a straight edge
    return (0.5 + depth).clip(mask / 2, 0.5 + mask / 2)


def is_hard(image: np.ndarray, mask: Mask, scale: Range) -> bool:
    """Tell whether the image changes at the mask's edge in one step, with no pixel between."""
    in_one = in_all = 0.0
    for axis, (down, across) in enumerate(np.eye(2, dtype=int)):
        rows, columns = np.nonzero(np.diff(mask[:, 1:-1] if axis else mask[1:-1], axis=axis))
        some = np.s_[:: 1 + len(rows) // _MOST_STEPS]
        line = [image[rows[some] + k * down, columns[some] + k * across] for k in range(4)]
        far, near, other_near, other_far = (scaled(pixels, scale) for pixels in line)
        one, three = (np.linalg.norm(d, axis=0) for d in (near - other_near, far - other_far))
        in_one, in_all = in_one + (one * three).sum(), in_all + (three**2).sum()
    return bool(in_one >= _ONE_STEP * in_all)
