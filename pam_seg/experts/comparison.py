"""Compare the learners on one game, given as losses or as forecasts and outcomes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.progress import Progress, track
from pam_seg._util.types import Seed
from pam_seg.experts.aggregation import SELF_TUNING
from pam_seg.experts.base import Leader, positive
from pam_seg.experts.forecasts import (
    ForecastLoss,
    checked_forecasts,
    forecast_losses,
    scored_steps,
)
from pam_seg.experts.hedge import AdaHedge, FollowTheLeader, Hedge, WeightedMajority
from pam_seg.experts.perturbed import PerturbedLeader
from pam_seg.experts.playing import Report, play
from pam_seg.experts.prot import Prot
from pam_seg.experts.unbounded import Gamma, step_sizes

_KEPT_STEPS = 1000


def standard_learners(
    n: int, steps: int, *, max_loss: float = 1.0, gamma: Gamma = 1.0, rng: Seed = 0
) -> dict[str, Leader]:
    """Return one learner of each kind by name, tuned for `steps` losses in [0, max_loss]."""
    max_loss = positive("max_loss", max_loss)
    # This minimises the FPL* bound when the best expert's loss is as large as it can be.
    epsilon = min(1.0, math.sqrt(8 * (1 + math.log(n)) / steps))
    return {
        "leader": FollowTheLeader(n, rng=rng),
        "majority": WeightedMajority(n, max_loss=max_loss, rng=rng),
        "hedge": Hedge.tuned(n, steps, max_loss=max_loss, rng=rng),
        "adahedge": AdaHedge(n, rng=rng),
        "fpl": PerturbedLeader.additive(n, steps, max_loss=max_loss, rng=rng),
        "fpl-star": PerturbedLeader.multiplicative(n, epsilon, max_loss=max_loss, rng=rng),
        "prot": Prot(n, gamma, rng=rng),
        **{name: make(n, rng=rng) for name, make in SELF_TUNING.items() if name != "adahedge"},
    }


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several learners' play of one game.

    Attributes
    ----------
    experts : tuple of str
        The experts' names.
    losses : ndarray, shape (T, n)
    max_loss : float
        The largest loss that the learners were tuned for.
    reports : dict of str to Report
        By learner.
    weights : dict of str to ndarray, shape (k, n)
        By learner, the probabilities at `weight_steps`.
    weight_steps : ndarray, shape (k,)
        Up to a thousand evenly spread steps, counted from 1.
    forecast_loss : dict of str to float
        By learner, the total loss of its weighted-average forecast; empty for a table of losses.
    """

    experts: tuple[str, ...]
    losses: np.ndarray
    max_loss: float
    reports: dict[str, Report]
    weights: dict[str, np.ndarray]
    weight_steps: np.ndarray
    forecast_loss: dict[str, float]

    def summary(self) -> dict[str, Any]:
        """Return the totals as plain values."""
        totals = self.losses.sum(axis=0)
        learners = {
            name: {
                "expected_loss": report.expected_loss,
                "loss": report.loss,
                "forecast_loss": self.forecast_loss.get(name),
                "regret": report.regret,
                "bound": report.bound,
                "bound_note": report.bound_note,
            }
            for name, report in self.reports.items()
        }
        return {
            "steps": len(self.losses),
            "max_loss": self.max_loss,
            "experts": dict(zip(self.experts, totals.tolist(), strict=True)),
            "best_expert": self.experts[totals.argmin()],
            "best_loss": float(totals.min()),
            "learners": learners,
        }


def compare(
    values: ArrayLike,
    outcomes: ArrayLike | None = None,
    *,
    loss: str = "square",
    quantile: float | None = None,
    experts: Sequence[str] | None = None,
    learners: Sequence[str] | None = None,
    max_loss: float | None = None,
    gamma: Gamma = 1.0,
    rng: Seed = 0,
    progress: Progress = None,
) -> Comparison:
    """Play the `standard_learners` on one game.

    Parameters
    ----------
    values : array_like, shape (T, n)
        The experts' losses, or their forecasts if `outcomes` is given.
    outcomes : array_like, shape (T,), optional
        Steps whose outcome is NaN are left out, and an expert whose forecast is NaN is taken to
        forecast the mean of the others.
    loss, quantile
        How forecasts are scored, as in `aggregate`.
    experts : sequence of str, optional
        The experts' names; by default their indices.
    learners : sequence of str, optional
        Which learners play; by default all.
    max_loss : float, optional
        The largest loss to tune for. By default it is the game's own, which is hindsight.
    gamma : float or callable
        As in `Prot`.
    rng : int, Generator or None
    progress : bool or callable, optional
    """
    if outcomes is None:
        values = losses = np.asarray(values, dtype=float)
    else:
        scorer = ForecastLoss(loss, quantile)
        values, outcomes = scored_steps(*checked_forecasts(values, outcomes, scorer))
        losses = forecast_losses(values, outcomes, loss, quantile=quantile)
    highest = float(step_sizes(losses).max())
    steps, n = losses.shape
    names = tuple(map(str, range(n)) if experts is None else experts)
    if len(set(names)) != len(names) or len(names) != n:
        raise ValueError(f"{n} experts need {n} different names; got {names}")
    max_loss = (highest or 1.0) if max_loss is None else max_loss
    available = standard_learners(n, steps, max_loss=max_loss, gamma=gamma, rng=rng)
    wanted = list(dict.fromkeys(learners or available))
    if unknown := [name for name in wanted if name not in available]:
        raise ValueError(f"there is no learner {unknown[0]!r}; choose from {', '.join(available)}")
    reports, weights, forecast_loss = {}, {}, {}
    kept = np.linspace(0, steps - 1, min(steps, _KEPT_STEPS)).round().astype(int)
    for name in track(wanted, len(wanted), "Playing", progress):
        report = play(available[name], losses, record=True)
        probabilities = np.asarray(report.probabilities)
        reports[name], weights[name] = replace(report, probabilities=None), probabilities[kept]
        if outcomes is not None:
            errors = np.vecdot(probabilities, values) - outcomes
            forecast_loss[name] = float(scorer(errors, outcomes).sum())
    return Comparison(names, losses, max_loss, reports, weights, kept + 1, forecast_loss)
