"""Noise that whole regions share, so that samples disagree where a segmentation may be wrong.

Independent pixel noise averages out over a region and only jitters its outline.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.images.grids import Coarsening, interpolate, smooth_field
from pam_seg.segmentation.images.windows import embedded, shape_of
from pam_seg.segmentation.predictors.base import Parts
from pam_seg.segmentation.predictors.panel import PanelPrediction

#: The components' standard deviations before `fit` has chosen them.
INITIAL_SCALES = {"image": 1.1, "parts": 1.3, "local": 1.9}
_LOCAL_LENGTH = 8  # cells
_PART_LENGTH = 40  # cells; without superpixels, a wider field stands in for the parts
_UNIT_LOGISTIC = np.sqrt(3) / np.pi


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """How a model's samples vary: the standard deviation of each component, by name."""

    version: ClassVar[int] = 1

    scales: dict[str, float]

    def for_frame(self, prediction: PanelPrediction) -> "RegionNoise":
        """Return the noise on the frame of a prediction."""
        frame = prediction.frame
        cell = tuple(frame.grid.cell(frame.spacing))
        return RegionNoise(frame.grid, cell, prediction.parts, dict(self.scales))


@dataclass(frozen=True, eq=False)
class RegionNoise:
    """A noise callable: one term for the image, one for each part, and a smooth local field."""

    symmetric: ClassVar[bool] = True

    grid: Coarsening
    cell: tuple[float, ...]
    parts: Parts | None
    scales: Mapping[str, float]

    def __call__(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Draw the noise on the unaries of the frame, whose `shape` this is."""
        cells = smooth_field(self.grid.coarse, np.divide(_LOCAL_LENGTH, self.cell), rng)
        cells *= self.scales["local"]
        cells += self.scales["parts"] * self._parts(rng)
        cells += self.scales["image"] * float(rng.logistic(0, _UNIT_LOGISTIC))
        return interpolate(cells, self.grid.fine)

    def _parts(self, rng: np.random.Generator) -> Floats:
        parts = self.parts
        if parts is None:
            return smooth_field(self.grid.coarse, np.divide(_PART_LENGTH, self.cell), rng)
        draws = rng.logistic(0, _UNIT_LOGISTIC, (len(parts.levels), parts.levels.max() + 1))
        total = np.take_along_axis(draws, parts.levels, axis=1).sum(axis=0)
        return (total / np.sqrt(len(draws))).astype(np.float32).take(parts.regions)


@dataclass(frozen=True, eq=False)
class NoiseOverImage:
    """The noise of a `window` as a callable for the whole image, with none outside the window."""

    noise: RegionNoise
    window: Box
    shape: tuple[int, ...]

    @property
    def symmetric(self) -> bool:
        """Whether the noise negated is as likely as the noise."""
        return self.noise.symmetric

    def __call__(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Draw the noise on the unaries, in the image's spatial `shape`."""
        if tuple(shape) != self.shape:
            raise ValueError(f"this noise belongs to an image of {self.shape}, not of {shape}")
        return embedded(self.noise(rng, shape_of(self.window)), self.window, self.shape)
