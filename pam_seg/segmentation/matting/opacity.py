"""Turn a mask into a soft opacity."""

import math
from functools import partial

import numpy as np
from scipy import ndimage

from pam_seg._util.memory import require_memory
from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.colours import range_of, scaled
from pam_seg.segmentation.images.morphology import dilated, joined_to
from pam_seg.segmentation.images.windows import bounding_window, embedded, grown
from pam_seg.segmentation.matting.band import LEAST_REACH, REACH, Band
from pam_seg.segmentation.matting.closed_form import closed_form
from pam_seg.segmentation.matting.edges import coverage, edge_of, is_hard
from pam_seg.segmentation.matting.tiles import tiles

_MOST_CHANNELS = 4
_MOST_SAMPLES = 250_000  # the pixels of the lattice on which the band is learned
_BYTES_A_PIXEL, _BYTES_A_SAMPLE = 12, 600
_MARGIN = 8
_SNAP = 0.03  # an alpha this near to 0 or 1 is noise
_DECISIVE = 0.75  # how far alpha must be from the mask to overturn a hard edge or a doubtful part
_FEW = 0.1  # as a share of the edge's pixels

# The weights of the prior. Colours count fully at a high precision, and the outline at a low one.
_COLOURS, _COLOURS_INSIDE, _OUTLINE, _LEAST_OUTLINE, _GUESS = 2.0, 0.6, 3.0, 0.1, 0.003
_HIGH_PRECISION, _LOW_PRECISION = 140.0, 15.0


def opacity(image: np.ndarray, mask: Mask, probability: Floats | None, fixed: Mask) -> Floats:
    """Return the object's share of each pixel, as float32 of shape (height, width).

    Parameters
    ----------
    image : ndarray, shape (height, width, channels)
    mask : ndarray of bool, shape (height, width)
    probability : ndarray of float, shape (height, width), or None
        Where it disagrees with the mask, the image may overturn the mask.
    fixed : ndarray of bool, shape (height, width)
        The pixels that stay as the mask has them.
    """
    if mask.ndim != 2:
        raise ValueError(f"a soft edge needs a 2-D image, but the shape is {mask.shape}")
    if (tight := bounding_window(mask)) is None or mask.all():
        return mask.astype(np.float32)
    margin = 2 * LEAST_REACH + REACH * min(mask[tight].shape) / 2
    window = grown(tight, margin, mask.shape)
    size = mask[window].size
    require_memory(
        _BYTES_A_PIXEL * size + _BYTES_A_SAMPLE * min(size, _MOST_SAMPLES), "a soft edge"
    )
    channels = np.s_[:: -(-image.shape[-1] // _MOST_CHANNELS)]
    shares = (mask if probability is None else probability)[window]
    alpha = _in_window(image[*window, channels], mask[window], shares, fixed[window])
    return embedded(alpha, window, mask.shape)


def _in_window(image: np.ndarray, mask: Mask, probability: np.ndarray, fixed: Mask) -> Floats:
    """Learn the band and solve on a lattice; then, if that skips pixels, again in each tile."""
    step = math.ceil(math.sqrt(mask.size / _MOST_SAMPLES))
    lattice = np.s_[::step, ::step]
    scale = range_of(image[lattice])
    planes = scaled(image[lattice], scale)
    band, alpha = _on_lattice(planes, mask[lattice], probability[lattice], fixed[lattice])
    if step > 1:
        coarse, alpha = alpha, mask.astype(np.float32)
        rows, columns = (np.arange(length) // step for length in mask.shape)
        for window, core in tiles(band.searched[:, columns][rows] | edge_of(mask), _MARGIN):
            at = np.array(np.meshgrid(rows[window[0]], columns[window[1]], indexing="ij"))
            planes, guess = scaled(image[window], scale), ndimage.uniform_filter(coarse[*at], step)
            alpha[window][core] = _matte(band, at, planes, mask[window], fixed[window], guess)[core]
    alpha *= joined_to(mask, alpha > 0)  # Specks that float beside the object are background.
    return _hardened(alpha, mask, probability) if is_hard(image, mask, scale) else alpha


def _hardened(alpha: Floats, mask: Mask, probability: np.ndarray) -> Floats:
    """Return 0 or 1. A few changes that no sample shares are more likely wrong than right."""
    changed = np.abs(alpha - mask) > _DECISIVE
    if np.count_nonzero(changed) < _FEW * max(int(edge_of(mask).sum()), 100):
        changed &= probability != mask
    return (mask ^ changed).astype(np.float32)


def _on_lattice(
    planes: Floats, mask: Mask, probability: np.ndarray, fixed: Mask
) -> tuple[Band, Floats]:
    hard = mask.astype(np.float32)
    band = Band(planes, mask, np.abs(hard - probability), fixed)
    solve = partial(_matte, band, np.indices(mask.shape), planes, mask, fixed)
    alpha = solve(hard)
    if band.doubtful.any():
        # A doubtful part goes only if it clearly belongs to the background. Else it would fade.
        gone = band.doubtful & (hard - alpha > _DECISIVE)
        band.doubtful &= dilated(gone, 1)
        alpha = solve(hard * ~gone)
    return band, alpha


def _matte(
    band: Band, at: np.ndarray, planes: Floats, mask: Mask, fixed: Mask, guess: Floats
) -> Floats:
    """Return the alpha of pixels that lie at the places `at` (2, height, width) of the lattice."""
    alpha, edge = mask.astype(np.float32), edge_of(mask)
    seen = band.look(planes, at, mask, edge)
    wide = dilated(seen.astray & ~edge, 1) | seen.doubtful
    unknown = (edge | wide) & ~fixed
    if not unknown.any():
        return alpha
    precision, plain = seen.precision[unknown], ~dilated(wide & ~edge, 1)[unknown]
    colours = np.where((mask & ~edge)[unknown], _COLOURS_INSIDE, _COLOURS)
    colours *= precision / (precision + _HIGH_PRECISION)
    outline = plain * (_LEAST_OUTLINE + _OUTLINE * _LOW_PRECISION / (precision + _LOW_PRECISION))
    weights = colours + outline + _GUESS
    said = colours * seen.alpha[unknown] + outline * coverage(mask)[unknown]
    alpha[unknown] = (said + _GUESS * guess[unknown]) / weights
    solved = closed_form(planes, alpha, unknown, weights)
    alpha[unknown] = np.select([solved < _SNAP, solved > 1 - _SNAP], [0, 1], solved)
    return alpha
