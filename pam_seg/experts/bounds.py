"""Regret bounds and tunings for bounded losses. Regret is expected loss minus the best loss."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Guarantee(NamedTuple):
    """A bound on the regret so far with its name, or None with the reason why there is none."""

    bound: float | None
    note: str


RESUMED = Guarantee(None, "the learner had played before; its guarantee() covers all its steps")


def hedge_rate(n: int, steps: int) -> float:
    """Return the rate that minimises `hedge_bound`, to sqrt(steps * ln(n) / 2)."""
    return math.sqrt(8 * math.log(n) / _at_least_one(steps))


def hedge_bound(n: int, steps: int, rate: float, *, decreasing: bool = False) -> float:
    """Bound Hedge's regret for losses in [0, 1]: ln(n) / rate + rate * steps / 8.

    With `decreasing`, here and below, step t uses rate / sqrt(t).
    """
    return _balance(math.log(n), 1 / 8, steps, rate, decreasing)


def exponential_bound(n: int, steps: int, rate: float, *, decreasing: bool = False) -> float:
    """Bound the regret under exponential noise for losses in [0, 1].

    The bound is (1 + ln(n)) / rate + rate * steps.
    """
    return _balance(1 + math.log(n), 1, steps, rate, decreasing)


def weighted_majority_loss_bound(n: int, best_loss: float, beta: float) -> float:
    """Bound the expected *loss* of randomized weighted majority for losses in [0, 1]."""
    return (math.log(n) - best_loss * math.log(beta)) / (1 - beta)


def adahedge_bound(losses: ArrayLike) -> float:
    """Bound AdaHedge's regret on real losses of shape (steps, n), from each step's range."""
    losses = np.asarray(losses, dtype=float)
    ranges, log_n = np.ptp(losses, axis=1), math.log(losses.shape[1])
    return float(math.sqrt(log_n) * np.hypot.reduce(ranges) + ranges.max() * (2 + 4 / 3 * log_n))


def fpl_epsilon(steps: int, *, diameter: float, max_cost: float, max_norm: float) -> float:
    """Return Kalai and Vempala's epsilon for `fpl_bound`: sqrt(D / (R A steps)), at most 1."""
    if not (max_cost > 0 and max_norm > 0):
        raise ValueError(f"max_cost and max_norm must be positive; got {max_cost} and {max_norm}")
    return min(1.0, math.sqrt(diameter / (max_cost * max_norm * _at_least_one(steps))))


def fpl_bound(
    steps: int,
    epsilon: float,
    *,
    diameter: float,
    max_cost: float,
    max_norm: float,
    decreasing: bool = False,
) -> float:
    """Bound the regret under uniform noise of scale 1 / epsilon: epsilon R A steps + D / epsilon.

    Parameters
    ----------
    steps : int
    epsilon : float
        In (0, 1].
    diameter : float
        D, at least the L1 distance between any two decisions.
    max_cost : float
        R, at least the size of any decision's loss in one step.
    max_norm : float
        A, at least the L1 norm of any step's losses.
    """
    return _balance(diameter, max_cost * max_norm, steps, check_epsilon(epsilon), decreasing)


def fpl_star_bound(
    n: int, best_loss: float, epsilon: float, *, diameter: float, max_norm: float
) -> float:
    """Bound the regret under Laplace noise of scale 2 A / epsilon, on n non-negative coordinates.

    The bound is epsilon * best_loss + 4 A D (1 + ln(n)) / epsilon, in the terms of `fpl_bound`.
    """
    epsilon = check_epsilon(epsilon)
    return epsilon * best_loss + 4 * max_norm * diameter * (1 + math.log(n)) / epsilon


def check_epsilon(epsilon: float) -> float:
    """Return `epsilon` if Kalai and Vempala's bounds cover it."""
    if not 0 < epsilon <= 1:
        raise ValueError(f"epsilon must lie in (0, 1]; got {epsilon}")
    return epsilon


def _at_least_one(steps: int) -> int:
    if not steps >= 1:
        raise ValueError(f"steps must be at least 1; got {steps}")
    return steps


def _balance(noise: float, stability: float, steps: int, rate: float, decreasing: bool) -> float:
    """Return noise / (the last rate) + stability * (the sum of the rates)."""
    if rate == 0:
        return math.inf if noise else 0.0
    if not decreasing:
        return noise / rate + stability * rate * steps
    rate_sum = rate * float(np.sum(np.arange(1, steps + 1) ** -0.5))
    return noise * math.sqrt(steps) / rate + stability * rate_sum
