"""Combine experts' forecasts into one, learning their weights from the outcomes so far."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.progress import Progress, track
from pam_seg._util.types import Floats
from pam_seg.experts.base import Leader
from pam_seg.experts.forecasts import (
    ForecastLoss,
    checked_forecasts,
    require_an_outcome,
    scored_steps,
)
from pam_seg.experts.hedge import AdaHedge
from pam_seg.experts.mixtures import Boa, FixedShare, MLPoly

#: The learners that need to know neither the number of steps nor the size of the losses.
SELF_TUNING: dict[str, Callable[..., Leader]] = {
    "ml-poly": MLPoly,
    "boa": Boa,
    "fixed-share": FixedShare,
    "adahedge": AdaHedge,
}


@dataclass(frozen=True, eq=False, repr=False)
class Aggregation:
    """The combined forecast of T steps from n experts, and how good it was.

    Errors are over the steps with known outcomes, and NaN if there are none. In the three
    baselines, an absent expert is taken to forecast the mean of those present.

    Attributes
    ----------
    forecast : ndarray, shape (T,)
    weights : ndarray, shape (T, n)
        Those behind each forecast, which depend only on earlier outcomes. An absent expert has 0.
    measure : str
        What the errors are: "RMSE", "MAE", "MAPE" (in percent) or "pinball loss".
    error : float
        That of `forecast`.
    uniform_error : float
        That of the experts' plain mean.
    expert_errors : ndarray, shape (n,)
    best_mixture : ndarray, shape (n,)
        The fixed weights with the least error, in hindsight.
    best_mixture_error : float
    """

    forecast: Floats
    weights: Floats
    measure: str
    error: float
    uniform_error: float
    expert_errors: Floats
    best_mixture: Floats
    best_mixture_error: float

    @property
    def best_expert(self) -> int:
        """The index of the expert with the least error."""
        if np.isnan(self.expert_errors).all():
            raise ValueError("no outcome is known, so no expert is the best")
        return int(self.expert_errors.argmin())

    @property
    def best_expert_error(self) -> float:
        """That expert's error."""
        return float(self.expert_errors.min())

    def summary(self) -> dict[str, Any]:
        """Return the measure, and the errors of the forecast and of the baselines."""
        names = "measure", "error", "uniform_error", "best_expert_error", "best_mixture_error"
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        _, *errors = self.summary().items()
        return f"Aggregation({self.measure}: {', '.join(f'{k}={v:g}' for k, v in errors)})"


def aggregate(
    forecasts: ArrayLike,
    outcomes: ArrayLike,
    *,
    learner: str | Leader = "ml-poly",
    loss: str = "square",
    quantile: float | None = None,
    gradient: bool = True,
    progress: Progress = None,
) -> Aggregation:
    """Forecast each step by a weighted average of the experts, and then learn from its outcome.

    Parameters
    ----------
    forecasts : array_like, shape (T, n)
        NaN is an absent expert.
    outcomes : array_like, shape (T,)
        NaN is not yet known: that step is forecast, but teaches nothing.
    learner : {"ml-poly", "boa", "fixed-share", "adahedge"} or a built-in learner
        One that is passed is advanced in place, so a later call with it carries on, and needs no
        known outcome. A call that is refused leaves it as it was.
    loss : {"square", "absolute", "percentage", "pinball"}
    quantile : float, optional
        The one that the pinball loss aims at; by default the median.
    gradient : bool
        Learn from the gradient of the loss at the combined forecast. The learner then competes
        with the best fixed mixture, and not merely with the best expert.
    progress : bool or callable, optional
    """
    scorer = ForecastLoss(loss, quantile)
    forecasts, outcomes = checked_forecasts(forecasts, outcomes, scorer)
    learner = _learner(learner, forecasts.shape[1])
    if not learner.steps:
        require_an_outcome(outcomes)
    with learner.all_or_nothing():
        combined, weights = _combine(forecasts, outcomes, learner, scorer, gradient, progress)
    if np.isnan(outcomes).all():
        unknown = np.full(learner.n, np.nan)
        return Aggregation(combined, weights, scorer.measure, nan, nan, unknown, unknown, nan)

    filled, known = scored_steps(forecasts, outcomes)
    errors = filled - known[:, None]
    mixture = scorer.best_mixture(errors, known)
    others = np.c_[
        (combined - outcomes)[~np.isnan(outcomes)], errors.mean(axis=1), errors @ mixture
    ]
    ours, uniform, best = scorer.mean(others, known).tolist()
    each = scorer.mean(errors, known)
    return Aggregation(combined, weights, scorer.measure, ours, uniform, each, mixture, best)


def _combine(
    forecasts: Floats,
    outcomes: Floats,
    learner: Leader,
    scorer: ForecastLoss,
    gradient: bool,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """Play the steps, and return the combined forecast (T,) and the weights (T, n)."""
    steps, present = len(forecasts), ~np.isnan(forecasts)
    advice = np.where(present, forecasts, 0)
    weights, combined = np.empty(forecasts.shape), np.empty(steps)
    for t in track(range(steps), steps, "Combining", progress):
        weights[t] = learner.probabilities(present[t])
        combined[t] = weights[t] @ advice[t]
        if not np.isnan(outcome := outcomes[t]):
            with np.errstate(over="ignore", invalid="ignore"):  # the learner names the step
                if gradient:
                    slope = scorer.gradient(combined[t] - outcome, outcome)
                    losses = slope * (advice[t] - combined[t])
                else:
                    losses = scorer(advice[t] - outcome, outcome)
                # An absent expert loses what we do, so that it neither gains nor falls behind.
                losses = np.where(present[t], losses, weights[t] @ losses)
                losses -= losses.min()
            learner.update(losses)
    return combined, weights


def _learner(learner: str | Leader, n: int) -> Leader:
    if isinstance(learner, str):
        if learner not in SELF_TUNING:
            raise ValueError(
                f"{learner!r} is no learner that combines forecasts without tuning; "
                f"choose from {', '.join(SELF_TUNING)}"
            )
        return SELF_TUNING[learner](n)
    if not isinstance(learner, Leader):
        raise TypeError(f"learner must be a name, or a learner such as MLPoly(n); got {learner!r}")
    if learner.n != n:
        raise ValueError(f"the learner is for {learner.n} experts, but the forecasts are from {n}")
    return learner
