"""The versions of a model's noise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.grids import regridded
from pam_seg.segmentation.noise.extents import Extents
from pam_seg.segmentation.noise.regions import RegionNoise
from pam_seg.segmentation.noise.situation import OF_CASE, OF_PLACE, Situation
from pam_seg.segmentation.predictors.panel import PanelPrediction

#: The features that scale the noise at each place.
SLOPES = (*OF_PLACE, *OF_CASE)
#: The components that a whole sample shares, each with the features that scale it alone.
SHARED = {
    component: tuple(f"{component}: {name}" for name in OF_CASE)
    for component in ("image", "shrink", "grow")
}
#: The noise's logarithm goes no further than this from that in an ordinary place.
LOG_GAINS = (-2.5, 2.0)

_LOG_SHARED = (-3.0, 2.0)
_MOST_GROWTH = 2.2  # a frame holds no more; a larger object is another reading
_LOCAL_LENGTH = 0.4  # of the object's radius
_LEAST_LENGTH = {True: 3.0, False: 8.0}  # pixels, with hints and without
_FIRST_LOCAL_LENGTH = 8  # cells


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """How a model's samples vary.

    Attributes
    ----------
    scales : dict
        The size of each component in an ordinary case. Those in `OPTIONAL` may be absent.
    slopes : dict
        How much each feature of the case adds to the logarithm of those. An absent one adds 0.
    """

    version: ClassVar[int] = 2
    COMPONENTS: ClassVar[tuple[str, ...]] = ("image", "parts", "local", "trust")
    OPTIONAL: ClassVar[tuple[str, ...]] = ("shrink", "grow", "readings")

    scales: dict[str, float]
    slopes: dict[str, float] = field(default_factory=dict, repr=False)

    def deferred(self, prediction: PanelPrediction, unary: Floats) -> Callable[[], RegionNoise]:
        """Keep the little of a prediction that its noise needs, and leave the work until asked."""
        situation = Situation(prediction)
        return partial(self.in_situation, situation, regridded(unary, situation.grid.coarse))

    def in_situation(
        self, situation: Situation, unary: Floats, places: Floats | None = None
    ) -> RegionNoise:
        """Return the noise for a `unary` on the situation's grid; `places` saves `of_places()`."""
        places = situation.of_places() if places is None else places
        of_place, of_case = np.split(self.values(SLOPES), [len(OF_PLACE)])
        log_gain = np.einsum("k,k...->...", of_place.astype(np.float32), places)
        log_gain += np.float32(of_case @ situation.of_case)
        ends, extents = self.size_ends(situation), None
        if any(ends) or situation.rivals:
            extents = Extents.of(situation, unary, self.shares(situation), *ends)
        return RegionNoise(
            situation.grid.coarse,
            max(_LOCAL_LENGTH * situation.radius, _LEAST_LENGTH[situation.scale_free])
            / situation.cell,
            situation.parts,
            self.scales | {"image": self.shared_scale("image", situation)},
            np.exp(log_gain.clip(*LOG_GAINS)),
            np.float32(self.scales["trust"]) * situation.departures,
            extents,
        )

    def shares(self, situation: Situation) -> Floats:
        """Return how often each reading would lead under Gumbel noise of the scale `readings`."""
        return softmax(np.log(situation.shares) / self.scales.get("readings", 1.0))

    def size_ends(self, situation: Situation) -> tuple[float, float]:
        """Return how far the size's logarithm falls and rises, at most, in 95% of the samples."""
        shrink, grow = (self.shared_scale(name, situation) for name in ("shrink", "grow"))
        return shrink, min(grow, _MOST_GROWTH)

    def shared_scale(self, component: str, situation: Situation) -> float:
        """Return the size in this case of one of the `SHARED` components."""
        exponent = np.clip(self.values(SHARED[component]) @ situation.of_case, *_LOG_SHARED)
        return self.scales.get(component, 0.0) * float(np.exp(exponent))

    def values(self, names: tuple[str, ...]) -> Floats:
        """Return some of the slopes as an array."""
        return np.array([self.slopes.get(name, 0.0) for name in names])

    def updated(self, scales: Mapping[str, float], slopes: Mapping[str, float]) -> "NoiseModel":
        """Return noise of the current version with some values replaced."""
        return NoiseModel({"trust": 0.5, **self.scales, **scales}, {**self.slopes, **slopes})


class FirstNoise(NoiseModel):
    """The noise of version-1 files, which is the same in every case."""

    version = 1
    COMPONENTS = ("image", "parts", "local")

    def deferred(self, prediction: PanelPrediction, unary: Floats) -> Callable[[], RegionNoise]:
        """Return a function that gives the noise on the frame's own grid."""
        frame = prediction.frame
        length = _FIRST_LOCAL_LENGTH / frame.grid.cell(frame.spacing)
        return partial(RegionNoise, frame.grid.coarse, length, prediction.parts, dict(self.scales))


VERSIONS = {noise.version: noise for noise in (FirstNoise, NoiseModel)}
