"""Segment without hints: two networks over multi-scale features of each pixel."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg.segmentation.cues.canvas import Canvas, Verdict
from pam_seg.segmentation.cues.colours import Floats, normalised
from pam_seg.segmentation.cues.network import Stages, sigmoid
from pam_seg.segmentation.cues.noise import NoiseLayout
from pam_seg.segmentation.hints import Box, Hints

_SIGMAS = (0.7, 1.5, 3.0, 6.0, 12.0)
_HALO = {2: 48, 3: 24}
#: Features are made for one tile at a time, which bounds memory.
TILE = {2: 768, 3: 96}


def _slope(values: Floats, axis: int, cell: NDArray[np.float64]) -> Floats:
    if values.shape[axis] < 2:
        return np.zeros_like(values)
    return np.gradient(values, axis=axis) / np.float32(cell[axis])


def _describe(plane: Floats, cell: NDArray[np.float64]) -> Iterator[Floats]:
    """Yield brightness, edge, ridge and texture measures that do not depend on direction."""
    yield plane
    axes = range(plane.ndim)
    smooth, finer, reached = plane, plane, 0.0
    for sigma in _SIGMAS:
        step = np.sqrt(sigma**2 - reached**2) / cell
        smooth, reached = ndimage.gaussian_filter(smooth, step, truncate=3), sigma
        slopes = [sigma * _slope(smooth, axis, cell) for axis in axes]
        bends = {(a, b): sigma * _slope(slopes[a], b, cell) for a in axes for b in axes if a <= b}
        trace = sum(bends[axis, axis] for axis in axes)
        squares = sum(bend**2 * (1 + (a != b)) for (a, b), bend in bends.items())
        yield from (smooth, np.sqrt(sum(slope**2 for slope in slopes)), np.asarray(trace))
        yield np.sqrt(np.maximum(squares - trace**2 / plane.ndim, 0))
        yield ndimage.uniform_filter(
            np.abs(finer - smooth), (2 * np.round(1.5 * sigma / cell) + 1).astype(int)
        )
        finer = smooth


def with_halo(tile: Box, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """Return the tile grown by what the filters reach, and the tile's place within that."""
    halo = _HALO[len(shape)]
    grown = tuple(slice(max(side.start - halo, 0), side.stop + halo) for side in tile)
    pairs = zip(tile, grown, strict=True)
    return grown, tuple(
        slice(side.start - wide.start, side.stop - wide.start) for side, wide in pairs
    )


def pixel_features(
    planes: Floats, logit: Floats | None, spacing: tuple[float, ...], tile: Box
) -> Floats:
    """Return the features (features, pixels) of a tile of `planes` and of the last verdict."""
    grown, core = with_halo(tile, planes.shape[1:])
    layers = [*planes[:, *grown], *([] if logit is None else [sigmoid(logit[grown])])]
    cell = np.divide(spacing, min(spacing))
    return np.array(
        [part[core].ravel() for layer in layers for part in _describe(layer, cell)], np.float32
    )


class PixelClassifier(Stages):
    """The first stage sees the image; the second also sees the first one's probabilities."""

    COUNT = 2

    def logit(self, planes: Floats, spacing: tuple[float, ...]) -> Floats | None:
        """Return the log-odds for planes (channels, *shape), or None before any training."""
        shape, side = planes.shape[1:], TILE[planes.ndim - 1]
        logit = None
        for stage in self.stages:
            previous, logit = logit, np.empty(shape, np.float32)
            for corner in itertools.product(*(range(0, length, side) for length in shape)):
                raise_if_cancelled()
                tile = tuple(slice(start, start + side) for start in corner)
                values = stage(pixel_features(planes, previous, spacing, tile))
                logit[tile] = values.clip(-9, 9).reshape(logit[tile].shape)
        return logit

    def judge(self, canvas: Canvas, hints: Hints) -> Verdict:
        """Judge every pixel of `canvas`. Hints act later, as constraints."""
        logit = canvas.remember(self, lambda: self.logit(normalised(canvas.image), canvas.spacing))
        assert logit is not None
        return pixel_verdict(logit, canvas.spacing)


def pixel_verdict(logit: Floats, spacing: tuple[float, ...]) -> Verdict:
    """Return the verdict that has a log-odds for every pixel of an image."""
    whole = tuple(slice(0, length) for length in logit.shape)
    cell = tuple(np.divide(spacing, min(spacing)))
    return Verdict(logit, 1.0, NoiseLayout(logit.shape, whole, logit.shape, cell))
