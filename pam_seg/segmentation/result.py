"""The outcome of a segmentation: a mask, marginals and the samples behind them."""

import io
import math
import operator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.parallel import computed_once, worker_count
from pam_seg._util.progress import Progress
from pam_seg.mrf import GridEnergy, Seed, iter_samples, sample
from pam_seg.segmentation import DEFAULT_SAMPLES
from pam_seg.segmentation.cues.colours import Floats
from pam_seg.segmentation.cues.noise import RegionNoise
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.suggestions import SampleSketch


class Area(NamedTuple):
    """The foreground's size with an interval, in units of the spacing."""

    low: float
    estimate: float
    high: float


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What `segment` returns.

    Attributes
    ----------
    mask : ndarray of bool, shape (*shape)
        The labelling of least energy; True is foreground. It does not depend on the samples, and
        can differ from ``probability > 0.5``.
    probability : ndarray of float32, shape (*shape), or None without samples
        The share of samples in which each pixel is foreground.
    energy, noise
        What was sampled, for `sample`, `marginals` and `minimize`.
    image : ndarray, shape (*shape, channels)
    hints : Hints
    spacing : tuple of float
    model : Model
    """

    mask: NDArray[np.bool_] = field(repr=False)
    energy: GridEnergy = field(repr=False)
    noise: RegionNoise = field(repr=False)
    image: NDArray[Any] = field(repr=False)
    hints: Hints = field(repr=False)
    spacing: tuple[float, ...]
    model: Model
    probability: Floats | None = field(default=None, repr=False)
    _seed: int = field(default=0, repr=False)
    _workers: int | None = field(default=None, repr=False)
    _sketch: SampleSketch | None = field(default=None, repr=False)

    def sampled(
        self,
        n_samples: int = DEFAULT_SAMPLES,
        *,
        workers: int | None = None,
        rng: Seed = 0,
        progress: Progress = None,
    ) -> "Segmentation":
        """Return this segmentation with the probabilities of `n_samples` samples."""
        if operator.index(n_samples) < 0:
            raise ValueError(f"n_samples must be at least 0; got {n_samples}")
        worker_count(workers)
        seed = rng if isinstance(rng, int) else int(np.random.default_rng(rng).integers(2**63))
        if n_samples == 0:
            return replace(self, probability=None, _seed=seed, _workers=workers, _sketch=None)
        sketch = SampleSketch(self.mask, self.spacing, self.noise.layout.window)
        counts = np.zeros(self.mask.shape, np.min_scalar_type(n_samples))
        draws = iter_samples(
            self.energy, n_samples, noise=self.noise, rng=seed, workers=workers, progress=progress
        )
        with closing(draws):
            for labels in draws:
                counts += labels.view(np.uint8)
                sketch.add(labels)
        probability = np.divide(counts, n_samples, dtype=np.float32)
        return replace(self, probability=probability, _seed=seed, _workers=workers, _sketch=sketch)

    @computed_once
    def uncertainty(self) -> Floats | None:
        """The entropy of each marginal in bits, shape (*shape); None without samples."""
        if self.probability is None:
            return None
        bits = np.zeros_like(self.probability)
        doubtful = (self.probability > 0) & (self.probability < 1)
        p = self.probability[doubtful]
        bits[doubtful] = -p * np.log2(p) - (1 - p) * np.log2(1 - p)
        return bits

    def samples(self, n_samples: int) -> NDArray[np.bool_]:
        """Return whole alternative masks (n_samples, *shape): the draws behind `probability`."""
        return sample(
            self.energy, n_samples, noise=self.noise, rng=self._seed, workers=self._workers
        )

    def area(self, level: float = 0.95) -> Area:
        """Return (low, estimate, high) of the foreground's area or volume, in units of spacing.

        The estimate is the samples' mean size, and the ends are quantiles of their sizes.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level}")
        sizes = np.multiply(self._sampled("area").sizes, math.prod(self.spacing))
        low, high = np.quantile(sizes, [(1 - level) / 2, (1 + level) / 2])
        estimate = float(sizes.mean())
        return Area(min(float(low), estimate), estimate, max(float(high), estimate))

    def suggest(self, k: int = 1) -> NDArray[np.intp]:
        """Return `k` well-separated unmarked pixels (k, ndim) where a click should help most.

        The best comes first. There are fewer than `k` only if the unmarked pixels run out.
        """
        if operator.index(k) < 0:
            raise ValueError(f"k must be at least 0; got {k}")
        return self._sampled("suggest").best_questions(
            k, ~(self.energy.foreground | self.energy.background)
        )

    def _sampled(self, method: str) -> SampleSketch:
        if self._sketch is None:
            raise ValueError(f"{method}() needs samples, but n_samples was 0")
        return self._sketch

    def _repr_png_(self) -> bytes:
        from pam_seg import plots

        picture = io.BytesIO()
        plots.overview(self).save(picture, "png")
        return picture.getvalue()
