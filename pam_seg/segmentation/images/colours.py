"""Turn an image of any type and range into colours whose distances mean something."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Floats

_RANGE_SAMPLE = 40_000
_MAX_CHANNELS = 6
# A faint channel is stretched until it spans this share of the strongest one.
_LEAST_SPAN = 0.25
# Lightness, red-green and yellow-blue. Shading moves only the first, so the others weigh more.
_OPPONENT = np.array([[0.3, 0.55, 0.15], [1.2, -1.2, 0.0], [0.45, 0.45, -0.9]], np.float32)


def _sample(planes: NDArray[Any]) -> NDArray[Any]:
    """Return a fixed, scattered sample of pixels, shape (channels, n)."""
    size = planes[0].size
    if size <= _RANGE_SAMPLE:
        return planes.reshape(len(planes), size)
    chosen = (np.arange(_RANGE_SAMPLE) * (np.sqrt(5) - 1) / 2 % 1 * size).astype(np.intp)
    return planes[(slice(None), *np.unravel_index(chosen, planes.shape[1:]))]


def normalised(image: NDArray[Any], like: NDArray[Any] | None = None) -> Floats:
    """Map an image (*shape, channels) to planes (channels, *shape) that mostly lie in [0, 1].

    The result does not depend on the image's gain or offset, and hot pixels do not flatten it.
    The range is that of `like`, if the image is a part of that.
    """
    planes = np.moveaxis(image, -1, 0)
    ranged = planes if like is None else np.moveaxis(like, -1, 0)
    low, high = np.quantile(_sample(ranged).astype(float), [0.002, 0.998], axis=1)
    for channel in np.flatnonzero(low == high):
        low[channel], high[channel] = ranged[channel].min(), ranged[channel].max()
    span = np.minimum((high - low).max(), (high - low) / _LEAST_SPAN)
    exact = np.result_type(image.dtype, np.float32)
    result = np.zeros(planes.shape, np.float32)
    for channel in np.flatnonzero(span):
        shifted = np.subtract(planes[channel], low[channel], dtype=exact)
        np.clip(shifted, -0.5 * span[channel], 1.5 * span[channel], out=shifted)
        np.divide(shifted, exact.type(span[channel]), out=result[channel])
    return result


def perceptual(image: NDArray[Any]) -> Floats:
    """Map an image (*shape, channels) to at most six planes for measuring colour differences."""
    if image.shape[-1] == 4 and image[..., 3].min() == image[..., 3].max():
        image = image[..., :3]  # an opaque alpha channel
    if image.shape[-1] == 3 and all(np.array_equal(image[..., 0], image[..., c]) for c in (1, 2)):
        image = image[..., :1]  # grey stored as RGB
    planes = normalised(image)
    if len(planes) == 3:
        mixing = _OPPONENT
    elif len(planes) > _MAX_CHANNELS:
        centred = _sample(planes) - _sample(planes).mean(axis=1, keepdims=True)
        axes = np.linalg.eigh(centred @ centred.T).eigenvectors[:, -_MAX_CHANNELS:]
        mixing = axes.T / np.float32(np.sqrt(len(planes) / 2))
    else:
        return planes
    return np.tensordot(mixing, planes, 1)
