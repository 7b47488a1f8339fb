"""Explain a pixel's colour as the object's, the background's, or a mix of the two.

The model is that of Chuang, Curless, Salesin and Szeliski, "A Bayesian approach to digital
matting" (2001): colour = alpha * object + (1 - alpha) * background, both local Gaussians.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from pam_seg._util.types import Floats
from pam_seg.segmentation.matting.local_colours import Gaussians

# In units of the image's range of values:
_NOISE = 0.01  # what rounding and compression add to any pixel
_STRANGE = 0.02  # the density of colours that neither side has shown


class Evidence(NamedTuple):
    """What the colours of n pixels say."""

    densities: Floats  # (3, n): of the colour if it is background, a mix, or the object
    alpha: Floats  # (n,): the object's share, if it is a mix
    precision: Floats  # (n,): one over the variance of that


def evidence(colours: Floats, inner: Gaussians, outer: Gaussians) -> Evidence:
    """Weigh the three explanations of `colours` (channels, n)."""
    contrast, offset = inner.mean - outer.mean, colours - outer.mean
    alpha = np.full(colours.shape[1], 0.5, np.float32)
    for _ in range(2):  # A mix's covariance depends on its alpha.
        factor = _cholesky(_mixed_covariance(alpha, inner, outer))
        line, point = _whitened(factor, contrast), _whitened(factor, offset)
        length = np.sqrt((line**2).sum(0)) + 1e-3
        along = (line * point).sum(0) / length
        alpha = (along / length).clip(0, 1)
    # The mean of the density over all alphas from 0 to 1.
    share = (special.ndtr(length - along) - special.ndtr(-along)) * (2 * np.pi) ** 0.5 / length
    mixed = _density(factor, point - line * (along / length)) * share
    pure = [_pure_density(colours, side) for side in (outer, inner)]
    return Evidence(np.stack([pure[0], mixed, pure[1]]) + _STRANGE, alpha, length**2)


def _noisy(covariance: Floats) -> Floats:
    return covariance + _NOISE**2 * np.eye(len(covariance), dtype=np.float32)[..., np.newaxis]


def _mixed_covariance(alpha: Floats, inner: Gaussians, outer: Gaussians) -> Floats:
    return _noisy(alpha**2 * inner.covariance + (1 - alpha) ** 2 * outer.covariance)


def _pure_density(colours: Floats, side: Gaussians) -> Floats:
    factor = _cholesky(_noisy(side.covariance))
    return _density(factor, _whitened(factor, colours - side.mean))


def _density(factor: Floats, whitened: Floats) -> Floats:
    volume = np.prod([factor[k, k] for k in range(len(factor))], axis=0)
    squares = np.minimum((whitened**2).sum(0), 100)
    return np.exp(-squares / 2) / (volume * (2 * np.pi) ** (len(factor) / 2))


def _cholesky(covariance: Floats) -> Floats:
    """Factor matrices (c, c, n) side by side; LAPACK's call for each would take far longer."""
    factor = np.zeros_like(covariance)
    for k in range(len(factor)):
        column = covariance[k:, k] - (factor[k:, :k] * factor[k, :k]).sum(1)
        factor[k:, k] = column / np.sqrt(column[0])
    return factor


def _whitened(factor: Floats, vectors: Floats) -> Floats:
    """Solve ``factor @ x = vectors`` for each pixel, on the first axis of `vectors`."""
    solved = vectors.copy()
    for k in range(len(factor)):
        for j in range(k):
            solved[k] -= factor[k, j] * solved[j]
        solved[k] /= factor[k, k]
    return solved
