"""An image at working resolution: everything that depends on neither hints nor model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.parallel import computed_once
from pam_seg.segmentation.cues.colours import Floats, perceptual
from pam_seg.segmentation.cues.grids import Coarsening, coarse_shape
from pam_seg.segmentation.cues.regions import Regions

# Networks see every image at about this many cells, so that cost and meaning do not grow with size.
_WORKING_CELLS = {2: 160_000, 3: 400_000}
_REGIONS = {2: 1400, 3: 2500}


class Scene:
    """Colours, a working grid and superpixels for an image of shape (*shape, channels)."""

    def __init__(
        self, image: NDArray[Any], spacing: tuple[float, ...], resolution: float = 1
    ) -> None:
        shape = image.shape[:-1]
        cells = round(resolution * _WORKING_CELLS[len(shape)])
        self.grid = Coarsening(shape, coarse_shape(shape, spacing, cells))
        sides = np.multiply(shape, spacing) / self.grid.coarse
        #: A cell's sides, in units of its shortest one.
        self.cell = sides / sides.min()
        #: The image's typical side, in the same unit.
        self.extent = float(np.sqrt(np.mean((self.cell * self.grid.coarse) ** 2)))
        self.pixel_colours = perceptual(image)
        self.raw_colours = np.stack([self.grid.mean(plane) for plane in self.pixel_colours])
        #: Grain relative to contrast; near 0 for a photo, near 1 for pure noise.
        self.grain = _grain(self.raw_colours)
        smoothing = min(3.0 * self.grain - 0.3, 2.0)
        self.colours = self.blur(self.raw_colours, smoothing if smoothing > 0.3 else 0)

    def blur(self, values: Floats, sigma: float) -> Floats:
        """Smooth the trailing, spatial axes by a Gaussian of `sigma` cells."""
        if not sigma:
            return values
        axes = tuple(range(-len(self.cell), 0))
        return ndimage.gaussian_filter(values, sigma / self.cell, truncate=2.5, axes=axes)

    @computed_once
    def regions(self) -> Regions:
        """The superpixels and the graph between them."""
        count = min(_REGIONS[len(self.cell)], max(self.colours[0].size // 10, 1))
        return Regions(self.colours, self.cell / self.extent, count)


def _grain(colours: Floats) -> float:
    axis = 1 + int(np.argmax(colours.shape[1:]))
    lines = np.moveaxis(colours, axis, -1).reshape(len(colours), -1, colours.shape[axis])
    lines = lines[:, :: max(lines.shape[1] // 32, 1)]
    if lines.shape[-1] < 3:
        return 0.0
    # The lower quartile of a second difference sees sensor noise, but not edges or most texture.
    noise = np.quantile(np.abs(np.diff(lines, 2)), 0.25, axis=(1, 2)) / (0.319 * np.sqrt(6))
    return float(np.linalg.norm(noise) / (np.linalg.norm(lines.std(axis=(1, 2))) + 1e-6))
