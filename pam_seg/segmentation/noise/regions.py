"""Noise that whole regions share, so that samples disagree where a segmentation may be wrong.

Independent pixel noise averages out over a region and only jitters its outline.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Box, Floats
from pam_seg.experts import Gumbel
from pam_seg.segmentation.images.grids import interpolate, smooth_field
from pam_seg.segmentation.images.windows import embedded, shape_of
from pam_seg.segmentation.noise.extents import Extents
from pam_seg.segmentation.predictors.base import Parts

# Without superpixels, a field this many times wider than the local one stands in for the parts.
_PART_LENGTH = 5
#: The scale of the logistic law whose standard deviation is 1.
UNIT_LOGISTIC = np.sqrt(3) / np.pi
#: Its differences have a standard deviation of 1.
_TRUST = Gumbel(UNIT_LOGISTIC)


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
    extents: Extents | None = None

    @property
    def symmetric(self) -> bool:
        """Whether the noise negated is as likely as the noise."""
        return self.extents is None

    @property
    def stratified(self) -> bool:
        """Whether samples gain from evenly spread places."""
        return self.extents is not None

    def __call__(
        self, rng: np.random.Generator, shape: tuple[int, ...], place: float | None = None
    ) -> Floats:
        """Draw the noise on the unaries of the frame, whose `shape` this is.

        The `place` among the `extents` is random, unless it is given.
        """
        cells = smooth_field(self.grid, self.length, rng)
        cells *= self.scales["local"]
        cells += self.scales["parts"] * self._parts(rng)
        cells += np.float32(self.scales["image"] * rng.logistic(0, UNIT_LOGISTIC))
        cells *= self.gain
        if self.trust is not None:
            more = _TRUST.difference(rng, len(self.trust)).astype(np.float32)
            cells += np.einsum("k,k...->...", more, self.trust)
        if self.extents is not None:
            reading, change = self.extents.at(rng.random() if place is None else place)
            cells += self.extents.term(int(reading), float(change))
        return interpolate(cells, shape)

    def _parts(self, rng: np.random.Generator) -> Floats:
        if self.parts is None:
            return smooth_field(self.grid, _PART_LENGTH * self.length, rng)
        numbers, regions = self._numbered_parts
        draws = rng.logistic(0, UNIT_LOGISTIC / np.sqrt(len(numbers)), numbers.max() + 1)
        return draws.astype(np.float32).take(numbers).sum(axis=0).take(regions)

    @computed_once
    def _numbered_parts(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each region's parts, numbered through all levels; and the regions, ready for `take`."""
        assert self.parts is not None
        counts = self.parts.levels.max(axis=1) + 1
        starts = np.cumsum(counts) - counts
        return self.parts.levels + starts[:, None], self.parts.regions.astype(np.intp)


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

    @property
    def stratified(self) -> bool:
        """Whether samples gain from evenly spread places."""
        return self.noise.stratified

    def __call__(
        self, rng: np.random.Generator, shape: tuple[int, ...], place: float | None = None
    ) -> Floats:
        """Draw the noise on the unaries, in the image's spatial `shape`."""
        if tuple(shape) != self.shape:
            raise ValueError(f"this noise belongs to an image of {self.shape}, not of {shape}")
        return embedded(self.noise(rng, shape_of(self.window), place), self.window, self.shape)
