"""The colours that the object, or its background, has near each pixel."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats

# A neighbourhood leans on the next wider one as much as on this many pixels in each of its cells.
_LEANING = 0.1


class Gaussians(NamedTuple):
    """One Gaussian of colour for each of n pixels."""

    mean: Floats  # (channels, n)
    covariance: Floats  # (channels, channels, n)


class LocalColours:
    """Gaussians of the weighted pixels nearby. Where there are few, "nearby" reaches further.

    Parameters
    ----------
    planes : ndarray of float32, shape (channels, height, width)
    weights : ndarray, shape (height, width)
    """

    def __init__(self, planes: Floats, weights: np.ndarray) -> None:
        first, second = np.triu_indices(len(planes))
        self._pairs = np.zeros((len(planes),) * 2, np.intp)
        self._pairs[first, second] = self._pairs[second, first] = np.arange(len(first))
        powers = np.concatenate([np.ones_like(planes[:1]), planes, planes[first] * planes[second]])
        moments = _averaged(_halved(powers * weights.astype(np.float32)))
        self._width = moments.shape[2]
        self._mean, squares = np.split(moments[1:].reshape(len(powers) - 1, -1), [len(planes)])
        self._covariance = squares - self._mean[first] * self._mean[second]

    def widen(self, other: "LocalColours") -> None:
        """Add the covariance of `other`, whose planes have the same shape."""
        self._covariance += other._covariance

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Gaussians:
        """Return the Gaussians of these pixels."""
        cells = rows // 2 * self._width + columns // 2
        return Gaussians(self._mean.take(cells, 1), self._covariance.take(cells, 1)[self._pairs])


def _halved(sums: Floats) -> Floats:
    """Add up each block of 2 x 2."""
    sums = np.pad(sums, [(0, 0), *((0, length % 2) for length in sums.shape[1:])])
    sums = sums[:, ::2] + sums[:, 1::2]
    return sums[:, :, ::2] + sums[:, :, 1::2]


def _averaged(sums: Floats) -> Floats:
    """Divide weighted sums by their weights, the first plane, filling gaps from a pyramid."""
    _, height, width = sums.shape
    if height == width == 1:
        return sums / max(sums[0, 0, 0], np.float32(1e-30))
    wider = _averaged(_halved(sums)).repeat(2, 1).repeat(2, 2)[:, :height, :width]
    blended = ndimage.uniform_filter(sums + _LEANING * wider, (1, 3, 3), mode="constant")
    return blended / np.maximum(blended[0], np.float32(1e-30))
