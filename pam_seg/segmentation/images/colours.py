"""Turn an image of any type and range into colours whose distances mean something."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Floats

_RANGE_SAMPLE = 40_000
_MAX_CHANNELS = 6
# A faint channel is stretched until it spans this share of the strongest one.
_LEAST_SPAN = 0.25
# Lightness, red-green and yellow-blue. Shading moves only the first, so the others weigh more.
_OPPONENT = np.array([[0.3, 0.55, 0.15], [1.2, -1.2, 0.0], [0.45, 0.45, -0.9]], np.float32)


def quantiles(values: NDArray[Any], *shares: float) -> NDArray[np.float64]:
    """Return quantiles (shares, ...) along the last axis, as `np.quantile` would, but sooner."""
    # NumPy sorts with vectors, but selects several ranks without.
    ranked = np.sort(values.astype(np.result_type(values.dtype, np.float32), "C"))
    places = np.multiply(shares, ranked.shape[-1] - 1)
    low, high = (ranked[..., end(places).astype(int)].astype(float) for end in (np.floor, np.ceil))
    return np.moveaxis(low + (high - low) * (places % 1), -1, 0)


def _sample(planes: NDArray[Any]) -> NDArray[Any]:
    """Return a fixed, scattered sample of pixels, shape (channels, n)."""
    size = planes[0].size
    if size <= _RANGE_SAMPLE:
        return planes.reshape(len(planes), size)
    turns = np.arange(_RANGE_SAMPLE) * (np.sqrt(5) - 1) / 2
    chosen = ((turns - np.floor(turns)) * size).astype(np.intp)
    return planes[(slice(None), *np.unravel_index(chosen, planes.shape[1:]))]


class Range(NamedTuple):
    """For each channel, the value that becomes 0, and the step from it that becomes 1."""

    low: NDArray[np.float64]
    span: NDArray[np.float64]


def range_of(image: NDArray[Any]) -> Range:
    """Return the range that holds nearly all of an image (*shape, channels)."""
    planes = np.moveaxis(image, -1, 0)
    low, high = quantiles(_sample(planes), 0.002, 0.998)
    for channel in np.flatnonzero(low == high):
        low[channel], high[channel] = planes[channel].min(), planes[channel].max()
    return Range(low, np.minimum((high - low).max(), (high - low) / _LEAST_SPAN))


def scaled(image: NDArray[Any], scale: Range) -> Floats:
    """Map an image (*shape, channels) to planes (channels, *shape), clipped to [-0.5, 1.5]."""
    planes, (low, span) = np.moveaxis(image, -1, 0), scale
    exact = np.result_type(image.dtype, np.float32)
    result = np.zeros(planes.shape, np.float32)
    for channel in np.flatnonzero(span):
        shifted = np.subtract(planes[channel], low[channel], dtype=exact)
        np.clip(shifted, -0.5 * span[channel], 1.5 * span[channel], out=shifted)
        np.divide(shifted, exact.type(span[channel]), out=result[channel])
    return result


def normalised(image: NDArray[Any]) -> Floats:
    """Scale an image to its own range, so that its gain and offset do not matter."""
    return scaled(image, range_of(image))


def without_idle_channels(image: NDArray[Any]) -> NDArray[Any]:
    """Drop an opaque alpha channel from an image (*shape, channels), and the copies of grey."""
    if image.shape[-1] == 4 and image[..., 3].min() == image[..., 3].max():
        image = image[..., :3]
    if image.shape[-1] == 3 and all(np.array_equal(image[..., 0], image[..., c]) for c in (1, 2)):
        image = image[..., :1]
    return image


def principal_planes(planes: Floats, count: int) -> Floats:
    """Return the `count` mixtures of planes (channels, *shape) that vary most, the most last."""
    sample = _sample(planes)
    centred = sample - sample.mean(axis=1, keepdims=True)
    axes = np.linalg.eigh(centred @ centred.T).eigenvectors[:, -count:]
    return np.tensordot(axes.T / np.float32(np.sqrt(len(planes) / 2)), planes, 1)


def perceptual(image: NDArray[Any]) -> Floats:
    """Map an image (*shape, channels) to at most six planes for measuring colour differences."""
    planes = normalised(without_idle_channels(image))
    if len(planes) == 3:
        return np.tensordot(_OPPONENT, planes, 1)
    return principal_planes(planes, _MAX_CHANNELS) if len(planes) > _MAX_CHANNELS else planes
