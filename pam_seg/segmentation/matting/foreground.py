"""Take the background's colour out of the pixels that the object only partly covers."""

import numpy as np
from numpy.typing import ArrayLike

from pam_seg.segmentation.matting.library import one_thread, pymatting
from pam_seg.segmentation.matting.tiles import tiles

_MARGIN = 24


def foreground_colours(image: ArrayLike, alpha: ArrayLike) -> np.ndarray:
    """Return the object's own colours, so that no fringe of the old background shows on a new one.

    Parameters
    ----------
    image : array_like, shape (height, width) or (height, width, channels)
        Finite values.
    alpha : array_like, shape (height, width)
        From 0 to 1, as from `Segmentation.alpha`.

    Returns
    -------
    ndarray, of the image's shape and dtype
        The image itself where `alpha` is 1, and 0 where it is 0.
    """
    image, alpha = np.asarray(image), np.asarray(alpha, np.float32)
    if alpha.ndim != 2 or image.ndim > 3 or image.shape[:2] != alpha.shape:
        raise ValueError(
            f"alpha must have the height and width of a 2-D image; got {alpha.shape} for an "
            f"image of shape {image.shape}"
        )
    if not (alpha.min() >= 0 and alpha.max() <= 1):
        raise ValueError(f"alpha must lie in [0, 1], but runs from {alpha.min()} to {alpha.max()}")
    seen, mixed = np.atleast_3d(image), (alpha > 0) & (alpha < 1)
    colours = seen * (alpha > 0).repeat(seen.shape[-1]).reshape(seen.shape)
    for window, core in tiles(mixed, _MARGIN):
        own, chosen = _unmixed(seen[window], alpha[window])[core], mixed[window][core]
        colours[window][core][chosen] = (own if colours.dtype.kind == "f" else np.rint(own))[chosen]
    return colours.reshape(image.shape)


def _unmixed(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Return the object's colours as floats, within the range of those seen."""
    low, high = float(colours.min()), float(colours.max())
    if not np.isfinite([low, high]).all():
        raise ValueError("image holds NaN or infinity; `result.image` has its gaps filled")
    if low == high or alpha.size == 1:
        return colours.astype(float)
    estimate = pymatting().estimate_foreground_ml
    with one_thread():
        own = estimate((colours.astype(float) - low) / (high - low), alpha)
    return low + own.astype(float) * (high - low)
