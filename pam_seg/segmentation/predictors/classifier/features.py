"""Features of each pixel at five scales, made one tile at a time so that memory is bounded."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.images.windows import grown, within
from pam_seg.segmentation.predictors.features import Named
from pam_seg.segmentation.predictors.odds import sigmoid

_SIGMAS = (0.7, 1.5, 3.0, 6.0, 12.0)
_HALO = 48  # of the finest pixels; beyond this the widest filter has lost all weight
TILE = {2: 768, 3: 96}


def _slope(values: Floats, axis: int, cell: NDArray[np.float64]) -> Floats:
    if values.shape[axis] < 2:
        return np.zeros_like(values)
    return np.gradient(values, axis=axis) / np.float32(cell[axis])


def describe(plane: Floats, core: Box, cell: NDArray[np.float64], scales: int = 5) -> Named:
    """Yield brightness, edge, ridge and texture measures of the `core`, in no direction."""
    yield "value", plane[core]
    axes, near = range(plane.ndim), grown(core, 2, plane.shape)
    inner = within(core, near)
    smooth, finer, reached = plane, plane, 0.0
    for sigma in _SIGMAS[:scales]:
        step = np.sqrt(sigma**2 - reached**2) / cell
        smooth, reached = ndimage.gaussian_filter(smooth, step, truncate=3), sigma
        slopes = [sigma * _slope(smooth[near], axis, cell) for axis in axes]
        bends = {(a, b): sigma * _slope(slopes[a], b, cell) for a in axes for b in axes if a <= b}
        trace = np.asarray(sum(bends[axis, axis] for axis in axes))
        squares = sum(bend**2 * (1 + (a != b)) for (a, b), bend in bends.items())
        yield f"mean {sigma}", smooth[core]
        yield f"edge {sigma}", np.sqrt(sum(slope[inner] ** 2 for slope in slopes))
        yield f"blob {sigma}", trace[inner]
        yield f"ridge {sigma}", np.sqrt(np.maximum(squares - trace**2 / plane.ndim, 0))[inner]
        reach = np.round(1.5 * sigma / cell).astype(int)
        around = grown(core, reach, plane.shape)
        texture = ndimage.uniform_filter(np.abs(finer[around] - smooth[around]), 2 * reach + 1)
        yield f"texture {sigma}", texture[within(core, around)]
        finer = smooth


def with_halo(tile: Box, spacing: tuple[float, ...], shape: tuple[int, ...]) -> tuple[Box, Box]:
    """Return the tile grown by what the filters reach, and the tile's place within that."""
    wide = grown(tile, _HALO * min(spacing) / np.array(spacing) + 2, shape)
    return wide, within(tile, wide)


def pixel_features(
    planes: Floats, logit: Floats | None, spacing: tuple[float, ...], tile: Box
) -> Floats:
    """Return the features (features, pixels) of a tile of `planes` and of the last stage."""
    wide, core = with_halo(tile, spacing, planes.shape[1:])
    layers = [*planes[:, *wide], *([] if logit is None else [sigmoid(logit[wide])])]
    cell = np.divide(spacing, min(spacing))
    return np.array(
        [part.ravel() for layer in layers for _, part in describe(layer, core, cell)], np.float32
    )
