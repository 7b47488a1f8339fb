"""Learn the noise from held-out errors: how large it is at each place, and how much is shared."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize as descend
from scipy.special import expit, logit, softmax

from pam_seg._util.types import Floats
from pam_seg.mrf import GridEnergy, Noise, iter_samples, minimize
from pam_seg.segmentation.intervals import interval_loss
from pam_seg.segmentation.learning.cases import CalibrationCase
from pam_seg.segmentation.noise.extents import size_changes
from pam_seg.segmentation.noise.models import LOG_GAINS, SHARED, SLOPES, NoiseModel
from pam_seg.segmentation.noise.regions import UNIT_LOGISTIC
from pam_seg.segmentation.noise.resizing import Resizing
from pam_seg.segmentation.noise.situation import OF_CASE

_CELLS = 1200  # of each case
_DRAWS = 24
_PLACES = 100
_STEEPNESS = 1.7  # of the logistic curve that is nearest to the chance of a unit noise
_LEAST_CHANCE = 0.003  # so that a few hopeless pixels do not decide
_LEVELS = (0.95, 0.8)  # the second has misses enough to learn from in few cases
_STEPS = np.linspace(-1.75, 1.75, 11)  # in the logarithm of a shared component
_EASY = 0.1
_LADDER = np.array([-2.5, -1.2, -0.6, -0.3, -0.1, 0, 0.1, 0.3, 0.6, 1.2, 2.5])
# What a change of 1 in a logarithm costs, in the losses of single cases.
_PRIORS = {
    "scale": 0.05,
    "slope": 0.6,
    "image": 0.3,
    "shrink": 3.0,
    "grow": 3.0,
    "shared slope": 12.0,
}
# These mean the same in every kind of image, so what is learned of them carries over.
_OF_MARKS = "marks", "drawn", "hemmed in", "propped up", "one click", "rivals"
_GENERAL = dict.fromkeys((*_OF_MARKS, "volume", "clicked volume", "plain"), 1.5)


@dataclass(frozen=True, eq=False)
class Probe:
    """The free, scored cells of a case, drawn by their doubt; `weight` makes up for that."""

    case: CalibrationCase
    energy: GridEnergy
    #: The number of scored cells in the mask.
    size: int
    cells: np.ndarray
    weight: Floats
    logit: Floats
    truth: np.ndarray

    @classmethod
    def of(cls, case: CalibrationCase, weights: list[float], seed: int) -> "Probe":
        """Probe a case under the cues' weights."""
        energy = case.family.at(weights)
        mask, odds = minimize(energy).ravel(), -energy.unary.ravel()
        # Where the coupling overrules the unary, it has only just done so.
        odds = np.where(mask == (odds > 0), odds, np.where(mask, 0.5, -0.5))
        free = ~(energy.foreground | energy.background | case.ignore).ravel()
        doubt = (np.exp(-np.abs(odds) / 2) + 0.03 + (mask != case.truth.ravel())) * free
        chance = np.minimum(doubt * _CELLS / max(doubt.sum(), 1e-9), 1)
        cells = np.flatnonzero(np.random.default_rng(seed).random(len(chance)) < chance)
        size = int(np.count_nonzero(mask & ~case.ignore.ravel()))
        return cls(
            case, energy, size, cells, 1 / chance[cells], odds[cells], case.truth.take(cells)
        )

    def at_cells(self, maps: Floats) -> Floats:
        """Return maps (n, *grid) at the cells, as (n, cells)."""
        return maps.reshape(len(maps), -1)[:, self.cells]

    def rivals(self) -> Floats:
        """Return the other readings' log-odds, shape (readings, cells)."""
        logits = [own.take(self.cells) for own, _ in self.case.situation.rivals]
        return np.reshape(logits, (len(logits), len(self.cells)))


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


def _resizing_variance(noise: NoiseModel, probe: Probe) -> Floats:
    """Return the variance that the resizing amounts to, on the side that could flip each cell."""
    situation = probe.case.situation
    if not any(ends := noise.size_ends(situation)):
        return np.zeros(len(probe.cells))
    resizing = Resizing.of(situation.outline, probe.energy.unary, situation.hints)
    changes = size_changes(expit(np.array([-1, 1]) / UNIT_LOGISTIC), *ends)
    inward, outward = (resizing.term(change).take(probe.cells) for change in changes)
    return np.square(np.where(probe.logit > 0, inward, outward))


def with_fitted_gains(noise: NoiseModel, centre: NoiseModel, probes: list[Probe]) -> NoiseModel:
    """Fit the size of the noise at each place by log loss, shrinking it toward `centre`."""
    columns = []
    for probe in probes:
        situation, count = probe.case.situation, len(probe.cells)
        logits, shares = probe.rivals(), noise.shares(situation)[1:]
        variance = _fields_variance(noise, probe) + noise.shared_scale("image", situation) ** 2
        columns.append(
            np.vstack(
                [
                    probe.weight / probe.case.size,
                    probe.logit * np.where(probe.truth, _STEEPNESS, -_STEEPNESS),
                    np.full(count, 1 - shares.sum()),
                    shares @ expit(logits * np.where(probe.truth, 1, -1)),
                    np.square(probe.at_cells(situation.departures)).sum(axis=0),
                    np.full(count, variance),
                    _resizing_variance(noise, probe),
                    probe.at_cells(probe.case.places),
                    np.repeat(situation.of_case[:, None], count, axis=1),
                ]
            ).astype(np.float32)
        )
    table = np.hstack(columns)
    (weight, margin, own, others, dispute, variance, fixed), features = table[:7], table[7:]

    def loss(values: Floats) -> tuple[float, Floats]:
        scale, trust = np.exp(2 * values[:2]).astype(np.float32)
        exponent = values[2:].astype(np.float32) @ features
        shared, trusting = scale * variance * np.exp(2 * exponent.clip(*LOG_GAINS)), trust * dispute
        total = shared + trusting + fixed
        standard = margin / np.sqrt(total)
        right = expit(standard)
        chance = own * right + others + _LEAST_CHANCE
        pull = weight * own * right * (1 - right) * standard / (chance * total)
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


def _fitted_components(noise: NoiseModel) -> tuple[str, ...]:
    """The resizing, where there is one, takes over from the image's term."""
    return ("shrink", "grow") if noise.scales.get("grow") else ("image",)


def interval_losses(noise: NoiseModel, job: tuple[Probe, int]) -> Floats:
    """Return the loss of a case's interval for the area, shape (components, steps).

    The change that a shared component makes to the size's logarithm is taken to add to the rest.
    """
    probe, seed = job
    case, known = probe.case, ~probe.case.ignore
    drawn = noise.in_situation(case.situation, probe.energy.unary, case.places)
    # A speck in an empty field is no great miss, but an object that shrinks to its click is.
    floor = 0.5 if case.situation.scale_free else 0.002 * case.truth.size

    def sizes(count: int, of: Noise) -> Floats:
        masks = iter_samples(probe.energy, count, noise=of, rng=seed, workers=1)
        return np.log([np.count_nonzero(mask & known) + floor for mask in masks])

    def exact(terms: list[Floats]) -> Floats:
        each = iter(terms)
        return sizes(len(terms), lambda *_: next(each))

    places = (np.arange(_PLACES) + 0.5) / _PLACES
    if (extents := drawn.extents) is None or _fitted_components(noise) == ("image",):
        rest = sizes(_DRAWS, replace(drawn, scales=drawn.scales | {"image": 0.0}))
        ladder = 4 * _LADDER * drawn.scales["local"]
        found = exact([np.asarray(drawn.gain * np.float32(rung)) for rung in ladder])
        amounts = np.outer(np.exp(_STEPS), logit(places) * UNIT_LOGISTIC * drawn.scales["image"])
        shared, unmoved = np.interp([amounts], ladder, found), found[len(found) // 2]
    else:
        rest, unmoved = sizes(_DRAWS, replace(drawn, extents=None)), np.log(probe.size + floor)
        readings, own = extents.at(places)
        amounts = np.array([own * np.exp(np.outer(_STEPS, side)) for side in (own < 0, own > 0)])
        shared = np.zeros(amounts.shape)
        for reading in np.unique(readings):
            found = exact([extents.term(reading, rung) for rung in _LADDER])
            shared[..., readings == reading] = np.interp(
                amounts[..., readings == reading], _LADDER, found
            )
    totals = np.add.outer(shared - unmoved, rest).reshape(len(shared), len(_STEPS), -1)
    actual = np.log(np.count_nonzero(case.truth) + case.beyond + floor)
    losses = np.zeros(totals.shape[:-1])
    for level in _LEVELS:
        low, high = np.quantile(totals, [(1 - level) / 2, (1 + level) / 2], axis=-1)
        losses += interval_loss(low, high, actual, level) / len(_LEVELS)
    return losses / (_EASY + rest.std())  # or the hard cases alone would decide


def with_fitted_sharing(
    noise: NoiseModel, centre: NoiseModel, probes: list[Probe], losses: Floats
) -> NoiseModel:
    """Fit the shared components to every case's `interval_losses`, shrinking toward `centre`."""
    features = np.array([(1, *probe.case.situation.of_case) for probe in probes])
    for component, own in zip(_fitted_components(noise), np.moveaxis(losses, 1, 0), strict=True):
        noise = _with_fitted(component, noise, centre, features, own)
    return noise


def _with_fitted(
    component: str, noise: NoiseModel, centre: NoiseModel, features: Floats, losses: Floats
) -> NoiseModel:
    losses = losses / (losses[:, len(_STEPS) // 2].mean() + 0.1)

    def packed(other: NoiseModel) -> Floats:
        # The image's term is in the unit of the local one, which has been fitted already.
        unit = other.scales["local"] / noise.scales["local"] if component == "image" else 1
        return np.array([np.log(other.scales[component] / unit), *other.values(SHARED[component])])

    def loss(values: Floats) -> tuple[float, Floats]:
        apart = (_STEPS - (features @ (values - start))[:, None]) / 0.25
        near = softmax(-(apart**2) / 2, axis=1)
        own = (near * losses).sum(axis=1)
        slopes = (near * apart * (losses - own[:, None])).sum(axis=1) / 0.25
        return float(own.sum()), slopes @ features

    start = packed(noise)
    of_slopes = (_GENERAL.get(name, _PRIORS["shared slope"]) for name in OF_CASE)
    prior = np.array([_PRIORS[component], *of_slopes])
    scale, *slopes = _optimum(loss, start, packed(centre), prior).tolist()
    named = dict(zip(SHARED[component], slopes, strict=True))
    return noise.updated({component: float(np.exp(scale))}, named)
