"""Learn the cues' weights and the noise in turn, on predictions for held-out examples."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg.mrf import NotConvergedWarning, match_moments
from pam_seg.segmentation.energy import BIAS
from pam_seg.segmentation.learning.cases import CalibrationCase
from pam_seg.segmentation.learning.noise_fitting import (
    Probe,
    interval_losses,
    with_fitted_gains,
    with_fitted_sharing,
)
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.noise.regions import RegionNoise

_CASE_SIZE = 100  # in moment matching every case counts as an object of this many pixels
_REGULARIZATION = 1.0
_STIFFNESS = 30.0  # the weights at the start count about as much as a case or two
# Hinted cases have gross misses that no weights mend, and which would bend them however many come.
_STIFFNESS_A_CASE = 1.5


def _importance(case: CalibrationCase) -> float:
    # Samples can fill a frame that is far larger than its object, and would drown all other cases.
    return _CASE_SIZE / max(case.size, 0.25 * case.truth.size * case.situation.scale_free)


def _own_reading(model: Model, case: CalibrationCase) -> RegionNoise:
    """Return the noise of the samples that follow the panel's own reading.

    The others are the same under any weights. Matched too, they would swell those that resist them.
    """
    unary = case.family.at(list(model.weights.values())).unary
    noise = model.noise.in_situation(case.situation, unary, case.places)
    return replace(noise, extents=noise.extents and noise.extents.without_rivals())


def _matched(
    model: Model, start: Model, cases: list[CalibrationCase], steps: int, seed: int, pool: Pool
) -> Model:
    """Match moments under the model's noise, shrinking the weights toward those of `start`."""
    stiffness = _STIFFNESS + _STIFFNESS_A_CASE * len(cases) * model.needs_hints
    fitted = match_moments(
        [case.family for case in cases],
        [case.truth for case in cases],
        ignore=[case.ignore for case in cases],
        noise=[_own_reading(model, case) for case in cases],
        importance=list(map(_importance, cases)),
        initial=list(start.weights.values()),
        regularization=_REGULARIZATION,
        # The unit of a user's cue, and so a likely size of its weight, is unknown.
        stiffness=[stiffness * (name not in model.user_cues) for name in model.weights],
        steps=steps,
        batch_size=int(np.clip(len(cases) // 20, 4, 24)),
        rng=seed,
        workers=pool.workers,
        progress=pool.progress,
    )
    found = dict(zip(model.weights, fitted.weights.tolist(), strict=True))
    return replace(model, weights=found, history=fitted.history, converged=fitted.converged)


def _shifted(model: Model, offsets: dict[str, float], sign: int) -> Model:
    """Return the model that makes the same of cues from which `sign` times `offsets` is taken."""
    if not offsets:
        return model
    moved = sign * sum(model.weights[name] * offset for name, offset in offsets.items())
    return replace(model, weights=model.weights | {BIAS: model.weights[BIAS] + moved})


@single_threaded()
def calibrated(
    start: Model, cases: list[CalibrationCase], rng: np.random.Generator, pool: Pool
) -> Model:
    """Return `start` with fitted noise, and with weights matched under just that noise.

    The users' cues in the `cases` are centred in place. A cue's zero is arbitrary, and it would
    otherwise act as a second bias.
    """
    offsets = {}
    for name in start.user_cues:
        row = list(start.weights).index(name)
        planes = [case.family.unary_features[row] for case in cases]
        offsets[name] = float(np.mean([plane.mean(dtype=float) for plane in planes]))
        for plane in planes:
            plane -= offsets[name]
    return _shifted(_in_turn(_shifted(start, offsets, 1), cases, rng, pool), offsets, -1)


def _in_turn(
    start: Model, cases: list[CalibrationCase], rng: np.random.Generator, pool: Pool
) -> Model:
    local = replace(pool, executor=None)  # a case takes longer to send than to work on

    def seeds() -> list[int]:
        return rng.integers(2**63, size=len(cases)).tolist()

    def with_noise(model: Model) -> Model:
        weights = list(model.weights.values())
        probes = [Probe.of(case, weights, seed) for case, seed in zip(cases, seeds(), strict=True)]
        noise = with_fitted_gains(model.noise, start.noise, probes)
        jobs = list(zip(probes, seeds(), strict=True))
        losses = local.map(partial(interval_losses, noise), jobs, "Fitting the noise")
        return replace(
            model, noise=with_fitted_sharing(noise, start.noise, probes, np.array(losses))
        )

    with warnings.catch_warnings(action="ignore", category=NotConvergedWarning):
        usual = max(60, len(cases) // 3)
        model = with_noise(_matched(with_noise(start), start, cases, usual // 2, seeds()[0], pool))
        for steps in (usual, 4 * usual):
            model = _matched(model, start, cases, steps, seeds()[0], pool)
            if model.converged:
                return model
    message = (
        "Moment matching has not converged: the weights are still moving. "
        "Check the model on other images; more examples, or fewer cues, may help."
    )
    warnings.warn(message, NotConvergedWarning, stacklevel=5)
    return model
