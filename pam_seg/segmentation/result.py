"""The outcome of a segmentation: a mask, marginals and the samples behind them."""

import io
import math
import operator
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.memory import require_memory
from pam_seg._util.parallel import computed_once, worker_count
from pam_seg._util.progress import Progress
from pam_seg._util.seeds import fixed_seed
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.mrf import GridEnergy, Seed, iter_samples, minimize
from pam_seg.mrf.inference import mean_of
from pam_seg.segmentation import DEFAULT_SAMPLES
from pam_seg.segmentation.energy import over_image, weighted_energy
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.grids import Coarsening
from pam_seg.segmentation.images.windows import embedded
from pam_seg.segmentation.intervals import size_interval
from pam_seg.segmentation.matting.opacity import opacity
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.noise.regions import NoiseOverImage, RegionNoise
from pam_seg.segmentation.noise.staged import staged_samples, staging_grid
from pam_seg.segmentation.predictors.panel import PanelPrediction
from pam_seg.segmentation.suggestions import SampleSketch

if TYPE_CHECKING:
    from pam_seg.segmentation.objects.found import Objects


class Area(NamedTuple):
    """The foreground's size with an interval, in units of the spacing."""

    low: float
    estimate: float
    high: float


def entropy(shares: Floats) -> Floats:
    """Return the entropy in bits of each probability."""
    bits, doubtful = np.zeros_like(shares), (shares > 0) & (shares < 1)
    p = shares[doubtful]
    bits[doubtful] = -p * np.log2(p) - (1 - p) * np.log2(1 - p)
    return bits


def _require_count(count: int, name: str) -> None:
    if operator.index(count) < 0:
        raise ValueError(f"{name} must be at least 0; got {count}")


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
    window : tuple of slice
        The part of the image that was cut. All outside it is background.
    image : ndarray, shape (*shape, channels)
        Missing pixels are filled from their neighbours.
    missing : ndarray of bool, shape (*shape), or None if no pixel is missing
    hints : Hints
    spacing : tuple of float
    model : Model
    window_energy : GridEnergy
        What was cut, on the `window` alone.
    """

    mask: Mask = field(repr=False)
    window: Box
    image: NDArray[Any] = field(repr=False)
    missing: Mask | None = field(repr=False)
    hints: Hints = field(repr=False)
    spacing: tuple[float, ...]
    model: Model
    window_energy: GridEnergy = field(repr=False)
    _make_noise: Callable[[], RegionNoise] = field(repr=False)
    _stages: Coarsening | None = field(repr=False)
    probability: Floats | None = field(default=None, repr=False)
    _seed: int = field(default=0, repr=False)
    _workers: int | None = field(default=None, repr=False)
    _sketch: SampleSketch | None = field(default=None, repr=False)

    @classmethod
    def of(cls, prediction: PanelPrediction, hints: Hints, model: Model) -> "Segmentation":
        """Cut the energy that `model` makes of its prediction under `hints`."""
        image, window = prediction.frame.whole, prediction.frame.window
        energy = weighted_energy(prediction, model.weights)
        mask = embedded(minimize(energy), window, image.shape)
        seen = image.pixels, image.missing, hints, image.spacing
        noise = model.noise.deferred(prediction, energy.unary)
        return cls(mask, window, *seen, model, energy, noise, staging_grid(prediction.frame))

    @computed_once
    def energy(self) -> GridEnergy:
        """What was cut, as an energy on the whole image, for `sample` and `minimize`."""
        return over_image(self.window_energy, self.window, self.mask.shape)

    @computed_once
    def _noise(self) -> RegionNoise:
        return self._make_noise()

    @property
    def noise(self) -> NoiseOverImage:
        """The noise under which `energy` was sampled: by exact cuts, unless `staged`."""
        return NoiseOverImage(self._noise, self.window, self.mask.shape)

    @property
    def staged(self) -> bool:
        """Whether samples are cut on cells and then refined, as those of a large window are.

        They then approximate the exact cuts of `energy` under the same draws of `noise`.
        """
        return self._stages is not None

    def _draws(
        self, n_samples: int, seed: int, workers: int | None, progress: Progress = None
    ) -> Generator[Mask, None, None]:
        options: dict[str, Any] = {"rng": seed, "workers": workers, "progress": progress}
        if self._stages is None:
            return iter_samples(self.window_energy, n_samples, noise=self._noise, **options)
        terms = self.window_energy, self.mask[self.window], self._stages
        return staged_samples(*terms, n_samples, noise=self._noise, **options)

    def sampled(
        self,
        n_samples: int = DEFAULT_SAMPLES,
        *,
        workers: int | None = None,
        rng: Seed = 0,
        progress: Progress = None,
        on_sample: Callable[[Mask], object] | None = None,
    ) -> "Segmentation":
        """Return this segmentation with the probabilities of `n_samples` samples.

        `on_sample` is given each draw in turn, cut down to `window`.
        """
        _require_count(n_samples, "n_samples")
        worker_count(workers)
        seed = fixed_seed(rng)
        if n_samples == 0:
            return replace(self, probability=None, _seed=seed, _workers=workers, _sketch=None)
        sketch = SampleSketch(self.mask[self.window], self.spacing, self._noise.stratified)

        def record(draw: Mask) -> None:
            sketch.add(draw)
            if on_sample is not None:
                on_sample(draw)

        draws = self._draws(n_samples, seed, workers, progress)
        shares = mean_of(draws, n_samples, self.window_energy.shape, record)
        probability = embedded(shares, self.window, self.mask.shape)
        return replace(self, probability=probability, _seed=seed, _workers=workers, _sketch=sketch)

    @computed_once
    def uncertainty(self) -> Floats | None:
        """The entropy of each marginal in bits, shape (*shape); None without samples."""
        if self.probability is None:
            return None
        return embedded(entropy(self.probability[self.window]), self.window, self.mask.shape)

    def samples(self, n_samples: int) -> Mask:
        """Return whole alternative masks (n_samples, *shape): the draws behind `probability`."""
        _require_count(n_samples, "n_samples")
        require_memory(int(n_samples) * self.mask.size, f"keeping {n_samples} samples")
        samples = np.zeros((n_samples, *self.mask.shape), bool)
        with closing(self._draws(n_samples, self._seed, self._workers)) as draws:
            for index, draw in enumerate(draws):
                samples[index][self.window] = draw
        return samples

    def window_samples(self) -> Generator[Mask, None, None]:
        """Yield the draws behind `probability` again, one at a time, each cut down to `window`."""
        count = len(self._sampled("window_samples").sizes)
        return self._draws(count, self._seed, self._workers)

    def area(self, level: float = 0.95) -> Area:
        """Return (low, estimate, high) of the foreground's area or volume, in units of spacing.

        The estimate is the samples' median size, and the ends are quantiles of their sizes. With
        too few samples for the level (39 for 0.95) the interval is wider than their range.
        """
        sketch = self._sampled("area")
        sizes = size_interval(sketch.sizes, level, sketch.stratified)
        held = (
            np.count_nonzero(self.window_energy.foreground),
            np.count_nonzero(~self.window_energy.background),
        )
        return Area(*(sizes.clip(*held) * math.prod(self.spacing)).tolist())

    @property
    def expected_iou(self) -> float | None:
        """The model's forecast of the mask's IoU: its mean over the samples. None without them."""
        return None if self._sketch is None else float(np.mean(self._sketch.overlaps))

    def objects(self, *, split: bool = True, min_area: float = 0) -> "Objects":
        """Return the mask's pieces, numbered, with a table of measurements and their intervals.

        `split` parts objects that touch, at the waist between them. Pieces smaller than
        `min_area`, in units of the spacing, are left out.
        """
        from pam_seg.segmentation.objects.pieces import objects_of, splitter_for

        draws = () if self.probability is None else self.window_samples()
        return objects_of(self, draws, splitter_for(self, split, min_area), self._workers)

    def suggest(self, k: int = 1) -> NDArray[np.intp]:
        """Return `k` well-separated unmarked pixels (k, ndim) where a click should help most.

        The best comes first. There are fewer than `k` only if the unmarked pixels run out.
        """
        _require_count(k, "k")
        free = ~(self.window_energy.foreground | self.window_energy.background)
        corner = [side.start for side in self.window]
        return self._sampled("suggest").best_questions(k, free) + corner

    def alpha(self) -> Floats:
        """Return a soft opacity for a cut-out of a 2-D image: float32 (*shape), from 0 to 1.

        Unlike `probability`, it is the share of each pixel that the object covers. Marked pixels,
        missing ones and all outside the box or the `window` stay as `mask` has them.
        """
        held = self.window_energy.foreground | self.window_energy.background
        fixed = embedded(held, self.window, self.mask.shape, fill=True)
        return opacity(self.image, self.mask, self.probability, fixed)

    def _sampled(self, method: str) -> SampleSketch:
        if self._sketch is None:
            raise ValueError(f"{method}() needs samples, but n_samples was 0")
        return self._sketch

    def _repr_png_(self) -> bytes:
        from pam_seg import plots

        picture = io.BytesIO()
        plots.overview(self).save(picture, "png")
        return picture.getvalue()
