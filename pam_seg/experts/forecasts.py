"""Score forecasts against outcomes, and find the best fixed mixture of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.types import Floats

# Each loss, and what its mean is called once it is in the outcomes' unit or in percent.
_MEASURES = {"square": "RMSE", "absolute": "MAE", "percentage": "MAPE", "pinball": "pinball loss"}


@dataclass(frozen=True)
class ForecastLoss:
    """A convex loss. Its methods take errors, forecast minus outcome, and outcomes to match."""

    kind: str = "square"
    quantile: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in _MEASURES:
            raise ValueError(f"loss must be one of {', '.join(_MEASURES)}; got {self.kind!r}")
        if self.quantile is not None and self.kind != "pinball":
            raise ValueError(f"a quantile belongs to the pinball loss, not the {self.kind} loss")
        if self.quantile is not None and not 0 < self.quantile < 1:
            raise ValueError(f"the quantile must lie strictly between 0 and 1; got {self.quantile}")

    @property
    def measure(self) -> str:
        """The name of what `mean` returns."""
        return _MEASURES[self.kind]

    def __call__(self, errors: Floats, outcomes: Floats) -> Floats:
        with np.errstate(over="ignore"):  # learners name the step of an infinite loss
            slopes = errors if self.kind == "square" else self.gradient(errors, outcomes)
            return slopes * errors

    def gradient(self, errors: Floats, outcomes: Floats) -> Floats:
        """Return the derivative with respect to the forecast, which is 0 at a kink."""
        if self.kind == "square":
            return 2 * errors
        under, over = self._slopes(outcomes)
        return (errors < 0) * under + (errors > 0) * over

    def mean(self, errors: Floats, outcomes: Floats) -> Floats:
        """Return the `measure` of each column of errors (T, k), given outcomes (T,)."""
        if self.kind == "square":
            return np.hypot.reduce(np.abs(errors)) / np.sqrt(len(errors))
        return self(errors, outcomes[:, None]).mean(axis=0)

    def check(self, outcomes: Floats) -> None:
        """Raise ValueError at the first of outcomes (T,) that this loss cannot score."""
        if self.kind == "percentage" and not outcomes.all():
            step = np.flatnonzero(outcomes == 0)[0] + 1
            raise ValueError(f"step {step} has the outcome 0, of which no error is a percentage")

    def best_mixture(self, errors: Floats, outcomes: Floats) -> Floats:
        """Return the weights (n,), non-negative with sum 1, of least loss on errors (T, n)."""
        from scipy import optimize  # slow to import, and only this needs it

        steps, n = errors.shape
        if self.kind == "percentage":
            return ForecastLoss("absolute").best_mixture(errors / abs(outcomes[:, None]), outcomes)
        # Each column gets size 1, or one wild expert would put the others below the tolerance.
        sizes = np.abs(errors).max(axis=0)
        if not sizes.all():
            return (sizes == 0) / np.count_nonzero(sizes == 0)
        errors, worth = errors / sizes, sizes.min() / sizes
        if self.kind == "square":
            # Scaled to sum 1, this solution is the point of the errors' convex hull nearest to 0.
            system = np.vstack([np.linalg.qr(errors, "r") / np.sqrt(steps), worth])
            weights, _ = optimize.nnls(system, np.eye(len(system))[-1], maxiter=100 * n)
        else:
            # The dual program has a row for each expert, and not one for each step.
            bounds = [self._slopes(outcomes)] * steps + [(None, None)]
            objective, rows = np.r_[np.zeros(steps), -1], np.c_[-errors.T, worth]
            program = optimize.linprog(
                objective, rows, np.zeros(n), bounds=bounds, method="highs-ipm"
            )
            weights = np.maximum(-program.ineqlin.marginals, 0)
        return weights * worth / (weights @ worth)

    def _slopes(self, outcomes: Floats) -> tuple[Floats | float, Floats | float]:
        """Return the derivatives below and above the outcome."""
        if self.kind == "pinball":
            quantile = 0.5 if self.quantile is None else self.quantile
            return -quantile, 1 - quantile
        slope = 100 / np.abs(outcomes) if self.kind == "percentage" else 1.0
        return -slope, slope


def forecast_losses(
    forecasts: ArrayLike,
    outcomes: ArrayLike,
    loss: str = "square",
    *,
    quantile: float | None = None,
) -> Floats:
    """Return the losses (T, n) of forecasts (T, n) against outcomes (T,); see `aggregate`."""
    scorer = ForecastLoss(loss, quantile)
    forecasts, outcomes = _as_arrays(forecasts, outcomes)
    scorer.check(outcomes)
    return scorer(forecasts - outcomes[:, None], outcomes[:, None])


def checked_forecasts(
    forecasts: ArrayLike, outcomes: ArrayLike, loss: ForecastLoss
) -> tuple[Floats, Floats]:
    """Return forecasts (T, n) and outcomes (T,) as floats, or say why they cannot be played."""
    forecasts, outcomes = _as_arrays(forecasts, outcomes)
    faults = {
        "an infinite forecast": np.isinf(forecasts).any(axis=1),
        "an infinite outcome": np.isinf(outcomes),
        "no forecast from any expert": np.isnan(forecasts).all(axis=1),
    }
    for fault, steps in faults.items():
        if steps.any():
            raise ValueError(f"step {steps.argmax() + 1} has {fault}")
    loss.check(outcomes)
    return forecasts, outcomes


def require_an_outcome(outcomes: Floats) -> None:
    """Raise ValueError if all of outcomes (T,) are NaN."""
    if np.isnan(outcomes).all():
        raise ValueError("no outcome is known, so there is nothing to learn from")


def scored_steps(forecasts: Floats, outcomes: Floats) -> tuple[Floats, Floats]:
    """Keep the steps with known outcomes, and give absent experts the mean of those present."""
    require_an_outcome(outcomes)
    filled = np.where(np.isnan(forecasts), np.nanmean(forecasts, axis=1)[:, None], forecasts)
    return filled[~np.isnan(outcomes)], outcomes[~np.isnan(outcomes)]


def _as_arrays(forecasts: ArrayLike, outcomes: ArrayLike) -> tuple[Floats, Floats]:
    forecasts, outcomes = _numbers(forecasts, "forecasts"), _numbers(outcomes, "outcomes")
    if forecasts.ndim != 2 or outcomes.shape != forecasts.shape[:1]:
        raise ValueError(
            "forecasts must have shape (steps, experts) and outcomes (steps,); "
            f"got {forecasts.shape} and {outcomes.shape}"
        )
    return forecasts, outcomes


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        return np.ma.asarray(values, float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the {name} must all be numbers, with NaN for a gap: {error}") from None
