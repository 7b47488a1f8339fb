"""Turn a mask into a soft opacity."""

import numpy as np
from scipy import ndimage

from pam_seg._util.memory import require_memory
from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.colours import range_of, scaled
from pam_seg.segmentation.images.windows import bounding_window, embedded, grown
from pam_seg.segmentation.matting.band import LEAST_REACH, MIXED_EDGE, REACH, TELLING, Band
from pam_seg.segmentation.matting.local_colours import batches, sampling_step

_MOST_CHANNELS = 4
_BYTES_A_PIXEL = 24
_SURE = 0.6  # a pixel that is this likely to be pure gets exactly 0 or 1
_MASK_PRECISION = 4.0  # how much the smoothed mask counts against the colours' estimate
_GAP = 3  # the unknown band bridges twice as many lattice steps between suspect pixels
_TOUCHING = np.ones((3, 3), bool)


def opacity(image: np.ndarray, mask: Mask, probability: Floats | None, fixed: Mask) -> Floats:
    """Return the object's share of each pixel, as float32 of shape (height, width).

    Parameters
    ----------
    image : ndarray, shape (height, width, channels)
    mask : ndarray of bool, shape (height, width)
    probability : ndarray of float, shape (height, width), or None
        Where it disagrees with the mask, colours overturn the mask more easily.
    fixed : ndarray of bool, shape (height, width)
        The pixels that stay as the mask has them.
    """
    if mask.ndim != 2:
        raise ValueError(f"a soft edge needs a 2-D image, but the shape is {mask.shape}")
    if (tight := bounding_window(mask)) is None:
        return mask.astype(np.float32)
    margin = 2 * LEAST_REACH + REACH * min(mask[tight].shape) / 2
    window = grown(tight, margin, mask.shape)
    require_memory(_BYTES_A_PIXEL * mask[window].size, "a soft edge")
    channels = np.s_[:: -(-image.shape[-1] // _MOST_CHANNELS)]
    shares = (mask if probability is None else probability)[window]
    alpha = _in_window(image[*window, channels], mask[window], shares, fixed[window])
    return embedded(alpha, window, mask.shape)


def _in_window(image: np.ndarray, mask: Mask, probability: np.ndarray, fixed: Mask) -> Floats:
    """Learn the band on a lattice, and then look at every pixel of the part that is in doubt."""
    alpha, step = mask.astype(np.float32), sampling_step(mask.shape)
    lattice = np.s_[::step, ::step]
    if mask[lattice].all() or not mask[lattice].any():
        return alpha
    scale = range_of(image[lattice])
    doubt = np.abs(alpha[lattice] - probability[lattice])
    band = Band(scaled(image[lattice], scale), mask[lattice], doubt, fixed[lattice])
    unknown = ndimage.maximum_filter(band.suspect, 2 * _GAP + 1)
    unknown = _joined(unknown, mask[lattice] != ndimage.maximum_filter(mask[lattice], 3))
    unknown = unknown.repeat(step, 0).repeat(step, 1)[: len(mask), : mask.shape[1]] & ~fixed

    smoothed = _smoothed(mask)
    for rows, columns in batches(unknown):
        colours = scaled(image[rows, columns], scale)
        inside, plain = mask[rows, columns], smoothed[rows, columns] / np.float32(16)
        at, on_edge = (rows // step, columns // step), (plain > 0) & (plain < 1)
        # A lattice is too coarse to have seen how soft the edge itself is.
        least_mixing = on_edge * np.float32(MIXED_EDGE * (step > 1))
        (outer, mixed, inner), found = band.explain(colours, at, inside, least_mixing)
        say = found.precision / (found.precision + _MASK_PRECISION)
        mean = say * (mixed * found.alpha + inner) + (1 - say) * plain
        telling = found.precision > TELLING
        pure = [(outer > _SURE) & (telling | ~inside), (inner > _SURE) & (telling | inside)]
        alpha[rows, columns] = np.select(pure, [0, 1], mean)

    # Specks that float beside the object are background, and pinholes deep in it are not.
    alpha[~_joined(ndimage.maximum_filter(alpha > 0, 3), mask)] = 0
    alpha[~_joined(alpha < 1, ~mask)] = 1
    return alpha.clip(0, 1, out=alpha)


def _smoothed(mask: Mask) -> np.ndarray:
    """Return a mask under a 3 x 3 binomial filter, from 0 to 16."""
    padded = np.pad(mask, 1, "edge").view(np.uint8)
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]


def _joined(region: Mask, anchors: Mask) -> Mask:
    """Return the pieces of `region` that hold one of `anchors`."""
    pieces, count = ndimage.label(region, _TOUCHING)
    held = np.zeros(count + 1, bool)
    held[pieces[anchors & region]] = True
    return held[pieces]
