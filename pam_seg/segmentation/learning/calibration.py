"""Learn the cues' weights and the noise's scales, on predictions for held-out examples."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from pam_seg._util.types import Box, Floats
from pam_seg.mrf import LinearEnergy, MomentFit, NotConvergedWarning, marginals, match_moments
from pam_seg.segmentation.energy import linear_energy
from pam_seg.segmentation.example import Example, ExampleSource, load_example
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.reduction import random_tile, reduced
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.noise import INITIAL_SCALES, NoiseModel
from pam_seg.segmentation.predictors.base import Parts
from pam_seg.segmentation.predictors.panel import PanelPrediction
from pam_seg.segmentation.scoring.metrics import interval_score

# Steps and batch size of moment matching. The last run follows only if the second has not settled.
_ROUGH_RUN = (30, 4)
_FINAL_RUNS = ((80, 4), (100, 16))
_ROUGH_CASES = 32
_NOISE_SAMPLES = 12
# Brier's score forgives certain errors, and marginals hardly tell how errors go together, so the
# log loss and the area's interval score have a say too.
_SCORE_SHARES = np.array([0.5, 0.5, 0.3])
_WORST_INTERVAL = 5.0  # so that one tiny object does not decide
# Scores are flat near their best, and too much doubt harms less than too little: lean wide.
_LEAN = np.array([0.25, 0, 0])
# A dozen samples do not reach the tails that `segment` will, so the last choice is widened more.
_WIDENING = 1.16
# Steps in the logarithms of the image's, the parts' and the local scale.
_DIRECTIONS = np.array([[0.5, 0.5, 0.5], [0.4, -0.3, 0.0], [-0.1, -0.1, 0.5]])
_PRIOR = 0.5  # in cases: keeps the scales near their start when there are few


@dataclass(frozen=True)
class HeldOutPrediction:
    """An example with the panel's log-odds on it, which are small and costly, so worth keeping."""

    source: ExampleSource
    window: Box
    logits: dict[str, Floats]
    parts: Parts | None

    @classmethod
    def of(cls, job: tuple[ExampleSource, Model, int]) -> "HeldOutPrediction":
        """Predict an example; of a large one, keep a tile or a reduction."""
        source, model, seed = job
        example = load_example(source)
        if model.needs_hints and (smaller := reduced(example)) is not example:
            source = example = smaller
        found = model.predict(example.checked, example.hints)
        window, logits = found.frame.window, found.logits
        if not model.needs_hints:
            window = random_tile(example.truth.shape, np.random.default_rng(seed))
            logits = {name: logit[window].copy() for name, logit in logits.items()}
        return cls(source, window, logits, found.parts)

    def load(self, model: Model) -> tuple[Example, LinearEnergy, PanelPrediction]:
        """Read the window of the example again and build its cues."""
        example = load_example(self.source)
        frame = Frame.of(
            example.checked, self.window, example.hints.cropped(self.window), model.needs_hints
        )
        example = example.part(self.window)
        prediction = PanelPrediction(frame, example.hints, self.logits, self.parts)
        return example, linear_energy(prediction, model.weights), prediction


class _Lazy(Sequence[Any]):
    def __init__(self, item: Callable[[int], Any], length: int) -> None:
        self.item, self.length = item, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        return self.item(index)


def _match(
    model: Model, cases: list[HeldOutPrediction], run: tuple[int, int], seed: int, pool: Pool
) -> MomentFit:
    load = lru_cache(maxsize=8)(lambda index: cases[index].load(model))
    return match_moments(
        _Lazy(lambda index: load(index)[1], len(cases)),
        _Lazy(lambda index: load(index)[0].truth, len(cases)),
        ignore=_Lazy(lambda index: load(index)[0].ignore, len(cases)),
        noise=_Lazy(lambda index: model.noise.for_frame(load(index)[2]), len(cases)),
        initial=list(model.weights.values()),
        steps=run[0],
        batch_size=run[1],
        rng=seed,
        workers=pool.workers,
        progress=pool.progress,
    )


def _scores(
    model: Model, candidates: list[dict[str, float]], job: tuple[HeldOutPrediction, int]
) -> np.ndarray:
    """Return the Brier score, log loss and area's interval score (candidates, 3) on one case."""
    case, seed = job
    example, family, prediction = case.load(model)
    energy, scored = family.at(list(model.weights.values())), ~example.ignore
    truth = example.truth & scored
    scores = []
    for scales in candidates:
        noise, sizes = NoiseModel(scales).for_frame(prediction), list[int]()
        found = marginals(
            energy,
            _NOISE_SAMPLES,
            noise=noise,
            rng=seed,
            workers=1,
            on_sample=lambda labels, sizes=sizes: sizes.append((labels & scored).sum() + 1),  # type: ignore[misc]
        )
        counts = np.round(found * scored * _NOISE_SAMPLES).astype(np.uint8)
        # The share of pixels, by how many samples got them wrong.
        shares = np.bincount(np.where(truth, _NOISE_SAMPLES - counts, counts).ravel()) / truth.size
        miss = np.arange(len(shares)) / _NOISE_SAMPLES
        # The second term takes out about what so few samples add.
        brier = shares @ (miss**2 - 0.7 * miss * (1 - miss) / _NOISE_SAMPLES)
        log_loss = -shares @ np.log1p(-0.99 * miss)
        # The range of n samples holds a further one with chance (n - 1) / (n + 1).
        level, actual = (_NOISE_SAMPLES - 1) / (_NOISE_SAMPLES + 1), np.count_nonzero(truth) + 1
        interval = min(
            float(interval_score(min(sizes), max(sizes), actual, level)), _WORST_INTERVAL
        )
        scores.append((max(brier, 0), log_loss, interval))
    return np.array(scores)


def _chosen_scales(
    model: Model, cases: list[HeldOutPrediction], count: int, rng: np.random.Generator, pool: Pool
) -> dict[str, float]:
    """Move the scales to the bottom of a parabola through held-out scores, in each direction."""

    def moved(steps: np.ndarray) -> dict[str, float]:
        factors = np.exp(steps @ _DIRECTIONS)
        return {
            name: float(model.noise_scales[name] * f)
            for name, f in zip(INITIAL_SCALES, factors, strict=True)
        }

    probes = np.eye(len(_DIRECTIONS))
    candidates = [
        model.noise_scales,
        *(moved(sign * probe) for probe in probes for sign in (-1, 1)),
    ]
    chosen = np.resize(rng.permutation(len(cases)), count)
    jobs = [(cases[index], int(rng.integers(2**63))) for index in chosen]
    score = partial(_scores, model, candidates)
    means = np.mean(pool.map(score, jobs, "Choosing the noise"), axis=0)
    loss = np.log(means + 1e-6) @ _SCORE_SHARES
    down, up = (loss[1:] - loss[0]).reshape(-1, 2).T
    curvature = np.maximum(down + up, 0) + 0.01 + _PRIOR / len(jobs)
    return moved(np.clip((down - up) / (2 * curvature), -1.5, 1.5) + _LEAN)


def calibrated(
    model: Model, cases: list[HeldOutPrediction], rng: np.random.Generator, pool: Pool
) -> Model:
    """Learn weights by moment matching and noise scales by held-out score, in turn."""

    def matched(current: Model, run: tuple[int, int]) -> Model:
        result = _match(current, cases, run, int(rng.integers(2**63)), pool)
        weights = dict(zip(current.weights, result.weights.tolist(), strict=True))
        return replace(current, weights=weights, history=result.history, converged=result.converged)

    def rescaled(current: Model, count: int) -> Model:
        return replace(current, noise=NoiseModel(_chosen_scales(current, cases, count, rng, pool)))

    with warnings.catch_warnings(action="ignore", category=NotConvergedWarning):
        model = rescaled(matched(model, _ROUGH_RUN), min(_ROUGH_CASES, 2 * len(cases)))
        for run in _FINAL_RUNS:
            model = matched(model, run)
            if model.converged:
                break
    if not model.converged:
        message = (
            "Moment matching has not converged: the weights are still moving. "
            "Check the model on other images; more examples, or fewer cues, may help."
        )
        warnings.warn(message, NotConvergedWarning, stacklevel=3)
    model = rescaled(model, len(cases) * (2 if len(cases) < 2 * _ROUGH_CASES else 1))
    return replace(
        model, noise=NoiseModel({n: _WIDENING * s for n, s in model.noise_scales.items()})
    )
