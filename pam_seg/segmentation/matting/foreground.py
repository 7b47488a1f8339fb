"""Take the background's colour out of the pixels that the object only partly covers."""

import numpy as np
from numpy.typing import ArrayLike

from pam_seg.segmentation.images.windows import bounding_window, grown
from pam_seg.segmentation.matting.local_colours import LocalColours, batches, sampling_step
from pam_seg.segmentation.matting.mixing import unmixed

_MARGIN = 16
_MIXED_WEIGHT = 1e-3  # mixed pixels stand in where a side has no pure ones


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
    colours = np.atleast_3d(image.copy())
    if (tight := bounding_window((alpha > 0) & (alpha < 1))) is not None:
        window = grown(tight, _MARGIN, alpha.shape)
        _unmix(colours[window], alpha[window])
    colours *= (alpha > 0)[..., np.newaxis]
    return colours.reshape(image.shape)


def _unmix(colours: np.ndarray, alpha: np.ndarray) -> None:
    low, high = float(colours.min()), float(colours.max())
    if not np.isfinite([low, high]).all():
        raise ValueError("image holds NaN or infinity; `result.image` has its gaps filled")
    span, step = high - low or 1, sampling_step(alpha.shape)

    def scaled(values: np.ndarray) -> np.ndarray:
        return ((np.moveaxis(values, -1, 0).astype(float) - low) / span).astype(np.float32, "C")

    planes, shares = scaled(colours[::step, ::step]), alpha[::step, ::step]
    inner, outer = (
        LocalColours(planes, (side == 1) + _MIXED_WEIGHT * side**2) for side in (shares, 1 - shares)
    )
    for rows, columns in batches((alpha > 0) & (alpha < 1)):
        at, seen = (rows // step, columns // step), scaled(colours[rows, columns])
        own = unmixed(seen, alpha[rows, columns], inner.at(*at), outer.at(*at))
        own = own.T.clip(0, 1).astype(float) * span + low
        colours[rows, columns] = own if colours.dtype.kind == "f" else np.rint(own)
