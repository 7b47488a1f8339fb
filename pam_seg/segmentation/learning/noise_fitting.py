"""Learn the noise from held-out errors: how large it is at each place, and how much is shared.

Both steps set the coupling aside, so that they need no cut but the mask's, and take seconds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize as descend
from scipy.special import expit, softmax

from pam_seg._util.types import Floats
from pam_seg.mrf import minimize
from pam_seg.segmentation.intervals import interval_loss, size_interval
from pam_seg.segmentation.learning.cases import CalibrationCase
from pam_seg.segmentation.noise.models import IMAGE_SLOPES, LOG_GAINS, SLOPES, NoiseModel

_CELLS = 1200  # of each case
_DRAWS = 64
_STEEPNESS = 1.7  # of the logistic curve that is nearest to the chance of a unit noise
_LEAST_CHANCE = 0.003  # so that a few hopeless pixels do not decide
_LEVELS = (0.95, 0.8)  # the second has misses enough to learn from in few cases
_STEPS = np.linspace(-1.75, 1.75, 11)  # in the logarithm of the image's term
_BRIER_SHARE = 2.0
# What a change of 1 in a logarithm costs, in the losses of single cases.
_PRIORS = {"scale": 0.05, "slope": 0.6, "image scale": 0.3, "image slope": 3.0}


@dataclass(frozen=True, eq=False)
class Probe:
    """The free, scored cells of a case, drawn by their doubt; `weight` makes up for that."""

    case: CalibrationCase
    unary: Floats
    cells: np.ndarray
    weight: Floats
    logit: Floats
    truth: np.ndarray

    @classmethod
    def of(cls, case: CalibrationCase, weights: list[float], seed: int) -> "Probe":
        """Probe a case under the cues' weights."""
        energy = case.family.at(weights)
        mask, logit = minimize(energy).ravel(), -energy.unary.ravel()
        # Where the coupling overrules the unary, it has only just done so.
        logit = np.where(mask == (logit > 0), logit, np.where(mask, 0.5, -0.5))
        free = ~(energy.foreground | energy.background | case.ignore).ravel()
        doubt = (np.exp(-np.abs(logit) / 2) + 0.03 + (mask != case.truth.ravel())) * free
        chance = np.minimum(doubt * _CELLS / max(doubt.sum(), 1e-9), 1)
        cells = np.flatnonzero(np.random.default_rng(seed).random(len(chance)) < chance)
        return cls(
            case, energy.unary, cells, 1 / chance[cells], logit[cells], case.truth.take(cells)
        )

    def at_cells(self, maps: Floats) -> Floats:
        """Return maps (n, *grid) at the cells, as (n, cells)."""
        return maps.reshape(len(maps), -1)[:, self.cells]

    def rivals(self) -> tuple[Floats, Floats]:
        """Return the other readings' log-odds (readings, cells), and their chances."""
        rivals = self.case.situation.rivals
        logits = [logit.take(self.cells) for logit, _ in rivals]
        return np.reshape(logits, (len(rivals), len(self.cells))), np.array(
            [own for _, own in rivals]
        )


def _optimum(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, centre: Floats, prior: Floats
) -> Floats:
    def penalised(values: Floats) -> tuple[float, Floats]:
        total, gradient = loss(values)
        return total + float(prior @ (values - centre) ** 2), gradient + 2 * prior * (
            values - centre
        )

    return descend(
        penalised, start, jac=True, method="L-BFGS-B", options={"maxiter": 50, "ftol": 1e-6}
    ).x


def _fields_variance(noise: NoiseModel, probe: Probe) -> float:
    """Return the variance of the parts' and the local term, before each place's gain."""
    situation = probe.case.situation
    smooth = (2 / 3) ** len(situation.cell)  # what interpolation leaves of a field's
    return noise.scales["local"] ** 2 * smooth + noise.scales["parts"] ** 2 * (
        1 if situation.parts else smooth
    )


def with_fitted_gains(noise: NoiseModel, centre: NoiseModel, probes: list[Probe]) -> NoiseModel:
    """Fit the size of the noise at each place by log loss, shrinking it toward `centre`."""
    columns = []
    for probe in probes:
        situation, count = probe.case.situation, len(probe.cells)
        logits, shares = probe.rivals()
        variance = _fields_variance(noise, probe) + noise.image_scale(situation) ** 2
        columns.append(
            np.vstack(
                [
                    probe.weight / probe.case.size,
                    probe.logit * np.where(probe.truth, _STEEPNESS, -_STEEPNESS),
                    np.full(count, 1 - shares.sum()),
                    shares @ expit(logits * np.where(probe.truth, 1, -1)),
                    np.square(probe.at_cells(situation.departures)).sum(axis=0),
                    np.full(count, variance),
                    probe.at_cells(probe.case.places),
                    np.repeat(situation.of_case[:, None], count, axis=1),
                ]
            ).astype(np.float32)
        )
    table = np.hstack(columns)
    (weight, margin, own, others, dispute, variance), features = table[:6], table[6:]

    def loss(values: Floats) -> tuple[float, Floats]:
        scale, trust = np.exp(2 * values[:2]).astype(np.float32)
        exponent = values[2:].astype(np.float32) @ features
        shared, trusting = scale * variance * np.exp(2 * exponent.clip(*LOG_GAINS)), trust * dispute
        standard = margin / np.sqrt(shared + trusting)
        right = expit(standard)
        chance = own * right + others + _LEAST_CHANCE
        pull = weight * own * right * (1 - right) * standard / (chance * (shared + trusting))
        within = (exponent > LOG_GAINS[0]) & (exponent < LOG_GAINS[1])
        gradient = [pull @ shared, pull @ trusting, *(features @ (pull * shared * within))]
        return float(-(weight * np.log(chance)).sum(dtype=float)), np.array(gradient, float)

    def packed(other: NoiseModel) -> Floats:
        scale, trust = other.scales["local"] / noise.scales["local"], other.scales["trust"]
        return np.array([*np.log([scale, trust]), *other.values(SLOPES)])

    prior = np.array([_PRIORS["scale"]] * 2 + [_PRIORS["slope"]] * len(SLOPES))
    scale, trust, *slopes = _optimum(loss, packed(noise), packed(centre), prior).tolist()
    scales = {
        name: noise.scales[name] * float(np.exp(scale)) for name in ("image", "parts", "local")
    }
    return noise.updated(
        scales | {"trust": float(np.exp(trust))}, dict(zip(SLOPES, slopes, strict=True))
    )


def interval_losses(noise: NoiseModel, job: tuple[Probe, int]) -> Floats:
    """Return a case's loss, mostly that of the area's interval, at each of `_STEPS`."""
    probe, seed = job
    case, rng = probe.case, np.random.default_rng(seed)
    drawn = noise.in_situation(case.situation, probe.unary, case.places)
    varying = probe.at_cells(np.array([drawn.varying(rng) for _ in range(_DRAWS // 2)]))
    spread = (rng.permutation(_DRAWS) + 0.5) / _DRAWS
    image = np.log(spread / (1 - spread)) * np.sqrt(3) / np.pi * drawn.scales["image"]
    image = np.outer(image, np.take(drawn.gain, probe.cells)).astype(np.float32)
    readings = np.vstack(
        [probe.logit, *(probe.logit + own.take(probe.cells) for own in drawn.rivals)]
    )
    chosen = np.searchsorted(np.cumsum(drawn.shares)[:-1], (rng.permutation(_DRAWS) + 0.5) / _DRAWS)
    logits = (readings[chosen] + np.vstack([varying, -varying])).astype(np.float32)

    held = np.count_nonzero(case.family.foreground & ~case.ignore)
    # A speck in an empty field is no great miss, but an object that shrinks to its click is.
    floor = 0.5 if case.situation.scale_free else 0.002 * case.truth.size
    actual = np.log(held + probe.weight @ probe.truth + case.beyond + floor)
    losses = []
    for step in _STEPS:
        samples = logits + np.float32(np.exp(step)) * image > 0
        sizes = held + samples @ probe.weight + floor
        ends = (np.log(size_interval(sizes, level))[::2] for level in _LEVELS)
        interval = np.mean(
            [
                interval_loss(own[0], own[1], actual, level)
                for own, level in zip(ends, _LEVELS, strict=True)
            ]
        )
        brier = probe.weight @ (samples.mean(axis=0) - probe.truth) ** 2 / case.size
        losses.append(interval + _BRIER_SHARE * brier)
    return np.array(losses)


def with_fitted_sharing(
    noise: NoiseModel, centre: NoiseModel, probes: list[Probe], losses: Floats
) -> NoiseModel:
    """Fit the image's term to `interval_losses` (cases, steps), shrinking it toward `centre`."""
    losses = losses / (losses[:, len(_STEPS) // 2].mean() + 0.1)
    features = np.array([(1, *probe.case.situation.of_case) for probe in probes])

    def packed(other: NoiseModel) -> Floats:
        ratio = other.scales["image"] / other.scales["local"]
        return np.array([np.log(ratio), *other.values(IMAGE_SLOPES)])

    def loss(values: Floats) -> tuple[float, Floats]:
        apart = (_STEPS - (features @ (values - start))[:, None]) / 0.25
        near = softmax(-(apart**2) / 2, axis=1)
        own = (near * losses).sum(axis=1)
        return float(own.sum()), (near * apart * (losses - own[:, None])).sum(
            axis=1
        ) / 0.25 @ features

    start = packed(noise)
    prior = np.array([_PRIORS["image scale"]] + [_PRIORS["image slope"]] * len(IMAGE_SLOPES))
    ratio, *slopes = _optimum(loss, start, packed(centre), prior).tolist()
    image = noise.scales["local"] * float(np.exp(ratio))
    return noise.updated({"image": image}, dict(zip(IMAGE_SLOPES, slopes, strict=True)))
