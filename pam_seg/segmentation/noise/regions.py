"""Noise that whole regions share, so that samples disagree where a segmentation may be wrong.

Independent pixel noise averages out over a region and only jitters its outline.
"""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.types import Box, Floats
from pam_seg.experts import Gumbel
from pam_seg.segmentation.images.grids import interpolate, smooth_field
from pam_seg.segmentation.images.windows import embedded, shape_of
from pam_seg.segmentation.noise.resizing import Resizing
from pam_seg.segmentation.predictors.base import Parts

# Without superpixels, a field this many times wider than the local one stands in for the parts.
_PART_LENGTH = 5
_UNIT_LOGISTIC = np.sqrt(3) / np.pi
#: Its differences have a standard deviation of 1.
_TRUST = Gumbel(_UNIT_LOGISTIC)


@dataclass(frozen=True, eq=False)
class RegionNoise:
    """A noise callable for a frame. Every map is on one `grid` of cells that spans the frame."""

    grid: tuple[int, ...]
    #: How many cells along each axis the local field takes to change.
    length: Floats
    parts: Parts | None
    #: The standard deviations of the terms `image`, `parts` and `local`.
    scales: dict[str, float]
    #: A factor on those three for each cell.
    gain: Floats | float = 1.0
    #: What one standard deviation more of trust in each predictor adds, shape (predictors, *grid).
    trust: Floats | None = None
    #: What turns the answer into each other reading of the hints, and the chances of all readings.
    rivals: tuple[Floats, ...] = ()
    shares: tuple[float, ...] = (1.0,)
    resizing: Resizing | None = None

    @property
    def symmetric(self) -> bool:
        """Whether the noise negated is as likely as the noise."""
        return not self.rivals and self.resizing is None

    def __call__(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Draw the noise on the unaries of the frame, whose `shape` this is."""
        cells = self.varying(rng)
        cells += self.gain * np.float32(self.scales["image"] * rng.logistic(0, _UNIT_LOGISTIC))
        if self.resizing is not None:
            cells += self.resizing(rng)
        # The perturbed leader: under Gumbel noise each reading leads as often as its share.
        if self.rivals and (
            leader := np.argmax(np.log(self.shares) + Gumbel().draw(rng, len(self.shares)))
        ):
            cells += self.rivals[leader - 1]
        return interpolate(cells, shape)

    def varying(self, rng: np.random.Generator) -> Floats:
        """Draw, on the grid, all but the image's term, the resizing and the choice of a reading."""
        cells = smooth_field(self.grid, self.length, rng)
        cells *= self.scales["local"]
        cells += self.scales["parts"] * self._parts(rng)
        cells *= self.gain
        if self.trust is not None:
            for more, departure in zip(
                _TRUST.difference(rng, len(self.trust)), self.trust, strict=True
            ):
                cells += np.float32(more) * departure
        return cells

    def _parts(self, rng: np.random.Generator) -> Floats:
        parts = self.parts
        if parts is None:
            return smooth_field(self.grid, _PART_LENGTH * self.length, rng)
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
