"""Segment without hints: two perceptrons over multi-scale features of each pixel."""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.colours import normalised
from pam_seg.segmentation.images.windows import grown, within
from pam_seg.segmentation.predictors.base import Prediction, register_predictor
from pam_seg.segmentation.predictors.features import Named
from pam_seg.segmentation.predictors.odds import sigmoid
from pam_seg.segmentation.predictors.perceptrons import Chain

_SIGMAS = (0.7, 1.5, 3.0, 6.0, 12.0)
_HALO = {2: 48, 3: 24}
#: Features are made for one tile at a time, which bounds memory.
TILE = {2: 768, 3: 96}


def _slope(values: Floats, axis: int, cell: NDArray[np.float64]) -> Floats:
    if values.shape[axis] < 2:
        return np.zeros_like(values)
    return np.gradient(values, axis=axis) / np.float32(cell[axis])


def _describe(plane: Floats, cell: NDArray[np.float64]) -> Named:
    """Yield brightness, edge, ridge and texture measures that do not depend on direction."""
    yield "value", plane
    axes = range(plane.ndim)
    smooth, finer, reached = plane, plane, 0.0
    for sigma in _SIGMAS:
        step = np.sqrt(sigma**2 - reached**2) / cell
        smooth, reached = ndimage.gaussian_filter(smooth, step, truncate=3), sigma
        slopes = [sigma * _slope(smooth, axis, cell) for axis in axes]
        bends = {(a, b): sigma * _slope(slopes[a], b, cell) for a in axes for b in axes if a <= b}
        trace = sum(bends[axis, axis] for axis in axes)
        squares = sum(bend**2 * (1 + (a != b)) for (a, b), bend in bends.items())
        yield f"mean {sigma}", smooth
        yield f"edge {sigma}", np.sqrt(sum(slope**2 for slope in slopes))
        yield f"blob {sigma}", trace
        yield f"ridge {sigma}", np.sqrt(np.maximum(squares - trace**2 / plane.ndim, 0))
        reach = (2 * np.round(1.5 * sigma / cell) + 1).astype(int)
        yield f"texture {sigma}", ndimage.uniform_filter(np.abs(finer - smooth), reach)
        finer = smooth


def with_halo(tile: Box, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """Return the tile grown by what the filters reach, and the tile's place within that."""
    wide = grown(tile, _HALO[len(shape)], shape)
    return wide, within(tile, wide)


def pixel_features(
    planes: Floats, logit: Floats | None, spacing: tuple[float, ...], tile: Box
) -> Floats:
    """Return the features (features, pixels) of a tile of `planes` and of the last stage."""
    wide, core = with_halo(tile, planes.shape[1:])
    layers = [*planes[:, *wide], *([] if logit is None else [sigmoid(logit[wide])])]
    cell = np.divide(spacing, min(spacing))
    return np.array(
        [part[core].ravel() for layer in layers for _, part in _describe(layer, cell)], np.float32
    )


@register_predictor
class PixelClassifier(Chain):
    """The first stage sees the image; the second also sees the first one's probabilities."""

    name = "pixel_classifier"
    N_STAGES = 2

    @property
    def cues(self) -> dict[str, float]:
        """The one cue, with the weight from which `fit` starts."""
        return {"object": 1.0}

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

    def prepare(self, frame: Frame) -> Floats | None:
        """Predict every pixel of the frame, from as much of the image as the filters reach."""
        image = frame.whole
        wide = grown(frame.window, self.N_STAGES * _HALO[len(image.shape)], image.shape)
        logit = self.logit(normalised(image.pixels[wide], like=image.pixels), image.spacing)
        return None if logit is None else logit[within(frame.window, wide)]

    def predict(self, frame: Frame, hints: Hints, prepared: Floats) -> Prediction:
        """Return what was prepared: hints act later, as constraints."""
        return Prediction(prepared)
