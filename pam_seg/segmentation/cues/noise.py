"""Noise that whole regions share, so that samples disagree where a segmentation may be wrong.

Independent pixel noise averages out over a region and only jitters its outline.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pam_seg.segmentation.cues.colours import Floats
from pam_seg.segmentation.cues.grids import interpolate, smooth_field
from pam_seg.segmentation.hints import Box

#: The components' standard deviations before `fit` has chosen them.
INITIAL_SCALES = {"image": 1.1, "parts": 1.3, "local": 1.9}
_LOCAL_LENGTH = 8  # cells
_PART_LENGTH = 40  # cells; without superpixels, a wider field stands in for the parts
_UNIT_LOGISTIC = np.sqrt(3) / np.pi


@dataclass(frozen=True, eq=False)
class Parts:
    """Each cell's region, and each region's part (levels, regions) from fine to coarse."""

    regions: NDArray[np.uint16]
    levels: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class NoiseLayout:
    """Where noise goes: on a `grid` of cells of sides `cell`, over a `window` of `shape`."""

    shape: tuple[int, ...]
    window: Box
    grid: tuple[int, ...]
    cell: tuple[float, ...]
    parts: Parts | None = None


@dataclass(frozen=True, eq=False)
class RegionNoise:
    """A noise callable: one term for the image, one for each part, and a smooth local field."""

    symmetric: ClassVar[bool] = True

    layout: NoiseLayout
    scales: Mapping[str, float]

    def __call__(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Draw the noise on the unaries, in the image's spatial `shape`."""
        layout = self.layout
        if tuple(shape) != layout.shape:
            raise ValueError(f"this noise belongs to an image of {layout.shape}, not of {shape}")
        cells = smooth_field(layout.grid, np.divide(_LOCAL_LENGTH, layout.cell), rng)
        cells *= self.scales["local"]
        cells += self.scales["parts"] * self._parts(rng)
        cells += self.scales["image"] * float(rng.logistic(0, _UNIT_LOGISTIC))
        inside = interpolate(cells, tuple(side.stop - side.start for side in layout.window))
        return embedded(inside, layout.window, layout.shape)

    def _parts(self, rng: np.random.Generator) -> Floats:
        parts = self.layout.parts
        if parts is None:
            return smooth_field(self.layout.grid, np.divide(_PART_LENGTH, self.layout.cell), rng)
        draws = rng.logistic(0, _UNIT_LOGISTIC, (len(parts.levels), parts.levels.max() + 1))
        total = np.take_along_axis(draws, parts.levels, axis=1).sum(axis=0)
        return (total / np.sqrt(len(draws))).astype(np.float32).take(parts.regions)


def embedded(values: Floats, window: Box, shape: tuple[int, ...]) -> Floats:
    """Return `values` (..., *window's shape) as (..., *shape), with zero outside the window."""
    leading = values.shape[: values.ndim - len(shape)]
    if values.shape == (*leading, *shape):
        return values
    whole = np.zeros((*leading, *shape), np.float32)
    whole[(slice(None),) * len(leading) + window] = values
    return whole
