"""An image on a grid of bounded size, so that cost and meaning do not grow with its own."""

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.colours import quantiles
from pam_seg.segmentation.images.grids import Coarsening, coarse_shape

_WORKING_CELLS = {2: 160_000, 3: 400_000}


def working_grid(
    shape: tuple[int, ...], spacing: tuple[float, ...], resolution: float = 1
) -> Coarsening:
    """Return the grid for an image, with this share of the usual number of cells."""
    cells = round(resolution * _WORKING_CELLS[len(shape)])
    return Coarsening(shape, coarse_shape(shape, spacing, cells))


class WorkingImage:
    """Colour planes (channels, *shape), averaged over the cells of `grid`."""

    def __init__(self, colours: Floats, spacing: tuple[float, ...], grid: Coarsening) -> None:
        self.grid = grid
        #: A cell's sides, in units of its shortest one.
        self.cell = grid.cell(spacing)
        #: The image's typical side, in the same unit.
        self.extent = float(np.sqrt(np.mean((self.cell * self.grid.coarse) ** 2)))
        self.raw_colours = np.stack([self.grid.mean(plane) for plane in colours])
        #: Grain relative to contrast; near 0 for a photo, near 1 for pure noise.
        self.grain = _grain(self.raw_colours)
        smoothing = round(min(3.0 * self.grain - 0.3, 2.0), 2)  # so that one pixel does not move it
        self.colours = self.blur(self.raw_colours, smoothing if smoothing > 0.3 else 0)

    def blur(self, values: Floats, sigma: float) -> Floats:
        """Smooth the trailing, spatial axes by a Gaussian of `sigma` cells."""
        if not sigma:
            return values
        axes = tuple(range(-len(self.cell), 0))
        return ndimage.gaussian_filter(values, sigma / self.cell, truncate=2.5, axes=axes)


def _grain(colours: Floats) -> float:
    axis = 1 + int(np.argmax(colours.shape[1:]))
    lines = np.moveaxis(colours, axis, -1).reshape(len(colours), -1, colours.shape[axis])
    lines = lines[:, :: max(lines.shape[1] // 32, 1)]
    if lines.shape[-1] < 3:
        return 0.0
    # The lower quartile of a second difference sees sensor noise, but not edges or most texture.
    bends = np.abs(np.diff(lines, 2)).reshape(len(lines), -1)
    noise = quantiles(bends, 0.25) / (0.319 * np.sqrt(6))
    return float(np.linalg.norm(noise) / (np.linalg.norm(lines.std(axis=(1, 2))) + 1e-6))
