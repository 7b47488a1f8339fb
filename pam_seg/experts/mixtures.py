"""Learners whose weights depend on how they fared themselves, not on cumulative losses alone.

They need no tuning, and take losses of any sign and unit.
"""

import math
from abc import abstractmethod

import numpy as np

from pam_seg._util.jit import kernel
from pam_seg._util.types import Floats, Seed
from pam_seg.experts.base import Leader
from pam_seg.experts.bounds import Guarantee
from pam_seg.experts.ledger import OVERFLOW


class Mixture(Leader):
    """A learner that keeps weights of its own. Their negated logarithms serve as its gaps."""

    _signed = True

    def __init__(self, n: int, state_rows: int, rng: Seed) -> None:
        super().__init__(n, 1.0, rng)
        self._weight_gaps = np.zeros(n)
        self._state = np.zeros((state_rows, n))

    @abstractmethod
    def _advance(self, losses: Floats, state: Floats, gaps: Floats) -> None:
        """Learn losses (k, n): change `state`, and fill gaps (k + 1, n) from the second row."""

    def _gaps(self) -> Floats:
        return self._weight_gaps

    def _absorb(self, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        with self.all_or_nothing():
            gaps, scales, best = super()._absorb(losses)
            gaps[:], self._state = self._weight_gaps, self._state.copy()
            if self.n > 1:
                self._advance(np.ascontiguousarray(losses, dtype=float), self._state, gaps)
            if np.isnan(gaps).any() or not np.isfinite(self._state).all():
                raise ValueError(OVERFLOW)
        self._weight_gaps = gaps[-1].copy()
        return gaps, scales, best


class MLPoly(Mixture):
    """Weigh each of `n` experts by our regret against it, if positive, at a rate of its own.

    This is ML-Poly (Gaillard, Stoltz and van Erven 2014). The rate is one over the sum of the
    squared regrets of each step, and of the largest square so far, which frees it of any unit.
    """

    def __init__(self, n: int, *, rng: Seed = None) -> None:
        super().__init__(n, 3, rng)
        self._potential = 0.0

    def guarantee(self) -> Guarantee:
        _, spread, largest = self._state
        size = math.hypot(spread[self._ledger.gaps.argmin()], largest.max())
        return Guarantee(size * math.sqrt(self._potential), "ML-Poly's bound")

    def _advance(self, losses: Floats, state: Floats, gaps: Floats) -> None:
        self._potential += _polynomial_weights(losses, state, gaps)


class Boa(Mixture):
    """Weigh each of `n` experts exponentially in our regret against it, less a term for its risk.

    This is Bernstein online aggregation (Wintenberger 2017). Each expert's rate is
    sqrt(ln(n) / the sum of the squared regrets of each step), and at most half the inverse of the
    largest of them.
    """

    def __init__(self, n: int, *, rng: Seed = None) -> None:
        super().__init__(n, 3, rng)

    def guarantee(self) -> Guarantee:
        return Guarantee(None, "none is derived for BOA with an unknown range of losses")

    def _advance(self, losses: Floats, state: Floats, gaps: Floats) -> None:
        _bernstein_weights(losses, state, gaps)


class FixedShare(Mixture):
    """Hedge that shares out some weight after every step, so that any expert can come back.

    This is fixed share (Herbster and Warmuth 1998), with a rate that tunes itself as AdaHedge's.

    Parameters
    ----------
    n : int
        The number of experts.
    share : float, optional
        The part of the weight that is spread evenly, in (0, 1): about how often the best expert
        changes. By default it is 1 / (t + 1) after step t.
    rng : int, Generator or None
    """

    def __init__(self, n: int, share: float | None = None, *, rng: Seed = None) -> None:
        if share is not None and not 0 < share < 1:
            raise ValueError(f"share must lie strictly between 0 and 1; got {share}")
        super().__init__(n, 0, rng)
        self.share = share
        self._inverse_rate = self._mixability_gap = 0.0

    def guarantee(self) -> Guarantee:
        """Bound the regret. The bound also holds against the best expert of any run of steps."""
        shares = self._shares(0, max(self.steps, 1))
        cost = math.log(self.n / shares[-1]) - float(np.log1p(-shares).sum())
        return Guarantee(self._mixability_gap + self._inverse_rate * cost, "the fixed-share bound")

    def _shares(self, start: int, stop: int) -> Floats:
        steps = np.arange(start, stop) + 1
        return 1 / (steps + 1) if self.share is None else np.full(len(steps), float(self.share))

    def _advance(self, losses: Floats, state: Floats, gaps: Floats) -> None:
        shares = self._shares(self.steps - len(losses), self.steps)
        self._inverse_rate, gained = _shared_weights(losses, shares, self._inverse_rate, gaps)
        self._mixability_gap += gained


@kernel
def _weights(gaps: Floats) -> Floats:
    weights = np.exp(-gaps)
    return weights / weights.sum()


@kernel
def _regrets(losses: Floats, gaps: Floats, spread: Floats, largest: Floats) -> Floats:
    """Return a step's regret against each expert, and take it into their two measures of size."""
    losses = losses - losses.min()
    regrets = (_weights(gaps) * losses).sum() - losses
    for i, regret in enumerate(regrets):
        spread[i], largest[i] = math.hypot(spread[i], regret), max(largest[i], abs(regret))
    return regrets


@kernel
def _polynomial_weights(losses: Floats, state: Floats, gaps: Floats) -> float:
    """Return how much the steps can have added to the sum of rate times squared regret."""
    total, spread, largest = state[0], state[1], state[2]
    potential, sizes = 0.0, np.hypot(spread, largest.max())
    for t in range(len(losses)):
        regrets = _regrets(losses[t], gaps[t], spread, largest)
        total += regrets
        before, sizes = sizes, np.hypot(spread, largest.max())
        if sizes[0] > 0:
            potential += np.square(regrets / (before if before[0] > 0 else sizes)).sum()
        gaps[t + 1] = 0
        if total.max() > 0:
            scores = np.log(np.maximum(total, 0)) - 2 * np.log(sizes)
            gaps[t + 1] = scores.max() - scores
    return potential


@kernel
def _bernstein_weights(losses: Floats, state: Floats, gaps: Floats) -> None:
    total, spread, largest = state[0], state[1], state[2]
    for t in range(len(losses)):
        regrets = _regrets(losses[t], gaps[t], spread, largest)
        sizes = np.maximum(2 * largest, spread / math.sqrt(math.log(len(total))))
        if sizes.max() > 0:
            sizes = np.where(sizes > 0, sizes, sizes.max())  # as for an expert not yet heard
            total += regrets * (1 - regrets / sizes)
            scores = total / sizes - np.log(sizes)
            gaps[t + 1] = scores.max() - scores


@kernel
def _shared_weights(
    losses: Floats, shares: Floats, scale: float, gaps: Floats
) -> tuple[float, float]:
    """Return the inverse rate after these steps, and their mixability gap."""
    n, mixability_gap = losses.shape[1], 0.0
    for t, share in enumerate(shares):
        before, behind = _weights(gaps[t]), losses[t] - losses[t].min()
        after = before * np.where(behind > 0, np.exp(-behind / scale), 1.0)
        gap = max(0.0, (before * behind).sum() + scale * math.log(after.sum()))
        mixability_gap += gap
        scale += gap / math.log(n / share)
        scores = np.log((1 - share) * after / after.sum() + share / n)
        gaps[t + 1] = scores.max() - scores
    return scale, mixability_gap
