"""Where a user would click to correct a mask: at the deepest point of its errors."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.windows import bounding_window, grown


def depth_of(
    mask: Mask, spacing: tuple[float, ...] | None = None, dtype: type = np.float32
) -> Floats:
    """Return each pixel's distance to the nearest one outside `mask`, or outside the image."""
    depth: Floats = np.zeros(mask.shape, dtype)
    if window := bounding_window(mask):
        inner = (slice(1, -1),) * mask.ndim
        depth[window] = ndimage.distance_transform_edt(np.pad(mask[window], 1), spacing)[inner]
    return depth


def deepest_errors(
    mask: Mask, truth: Mask, spacing: tuple[float, ...] | None = None
) -> Iterator[tuple[int, ...]]:
    """Yield the centres of the largest balls of missed or of false foreground, well apart.

    Of equally deep ones, missed foreground comes first, and then the first in the array.
    """
    depth = depth_of(truth & ~mask, spacing, float) + depth_of(mask & ~truth, spacing, float)
    while most := depth.max():
        tied = np.flatnonzero(depth == most)
        deepest = tuple(map(int, np.unravel_index(tied[truth.flat[tied].argmax()], depth.shape)))
        yield deepest
        reach = (3 * most / np.array(spacing or 1)).astype(int)
        depth[grown(tuple(slice(at, at + 1) for at in deepest), reach, depth.shape)] = 0


def next_click(
    mask: Mask, truth: Mask, ignore: Mask | None = None, spacing: tuple[float, ...] | None = None
) -> tuple[tuple[int, ...], bool] | None:
    """Return where a user would click to correct `mask`, and whether it is foreground there.

    The click goes to the deepest point of the errors: the centre of the largest ball that fits
    into missed foreground or into false foreground, and of equal ones the missed. With no error it
    returns None.
    """
    scored = mask if ignore is None else np.where(ignore, truth, mask)
    position = next(deepest_errors(scored, truth, spacing), None)
    return None if position is None else (position, bool(truth[position]))
