"""Follow the leader, and the learners that weigh experts exponentially."""

import math

import numpy as np

from pam_seg._util.jit import kernel
from pam_seg._util.types import Seed
from pam_seg.experts.base import Leader, positive
from pam_seg.experts.bounds import Guarantee, hedge_bound, hedge_rate, weighted_majority_loss_bound


class FollowTheLeader(Leader):
    """Choose, of `n` experts, the one with the least cumulative loss; ties split evenly."""

    def __init__(self, n: int, *, rng: Seed = None) -> None:
        super().__init__(n, 0.0, rng)

    def guarantee(self) -> Guarantee:
        return Guarantee(None, "following the leader can have linear regret")


class Hedge(Leader):
    """Choose an expert with probability proportional to exp(-rate * cumulative loss).

    Parameters
    ----------
    n : int
        The number of experts.
    rate : float
        The learning rate, non-negative; `Hedge.tuned` sets it from the game's length.
    max_loss : float
        The largest loss that the bound allows for. It does not affect play.
    rng : int, Generator or None
    """

    def __init__(self, n: int, rate: float, *, max_loss: float = 1.0, rng: Seed = None) -> None:
        if not 0 <= rate < math.inf:
            raise ValueError(f"rate must be finite and non-negative; got {rate}")
        super().__init__(n, 1 / rate if rate else math.inf, rng)
        self.rate = rate
        self.max_loss = positive("max_loss", max_loss)

    @staticmethod
    def tuned(n: int, steps: int, *, max_loss: float = 1.0, rng: Seed = None) -> "Hedge":
        """Return the Hedge with the least bound after `steps` losses in [0, max_loss]."""
        rate = hedge_rate(max(n, 1), steps) / positive("max_loss", max_loss)
        return Hedge(n, rate, max_loss=max_loss, rng=rng)

    def guarantee(self) -> Guarantee:
        bound = self.max_loss * hedge_bound(self.n, self.steps, self.rate * self.max_loss)
        return self._range_fault(self.max_loss) or Guarantee(bound, "Hedge's bound")


class WeightedMajority(Hedge):
    """Randomized weighted majority: a loss of `max_loss` multiplies a weight by `beta`."""

    def __init__(
        self, n: int, beta: float = 0.5, *, max_loss: float = 1.0, rng: Seed = None
    ) -> None:
        if not 0 < beta < 1:
            raise ValueError(f"beta must lie strictly between 0 and 1; got {beta}")
        rate = -math.log(beta) / positive("max_loss", max_loss)
        super().__init__(n, rate, max_loss=max_loss, rng=rng)
        self.beta = beta

    def guarantee(self) -> Guarantee:
        best = self._ledger.best / self.max_loss
        bound = self.max_loss * (weighted_majority_loss_bound(self.n, best, self.beta) - best)
        return self._range_fault(self.max_loss) or Guarantee(bound, "the majority bound")


class AdaHedge(Leader):
    """Hedge with a rate that tunes itself, for `n` experts with any real losses.

    Attributes
    ----------
    mixability_gap : float
        G, the sum of expected loss minus mix loss. The rate is ln(n) / G, and regret is at
        most 2 G (de Rooij, van Erven, Grünwald and Koolen 2014).
    """

    _signed = True

    def __init__(self, n: int, *, rng: Seed = None) -> None:
        super().__init__(n, 0.0, rng)

    @property
    def mixability_gap(self) -> float:
        return self.scale * math.log(self.n)

    def guarantee(self) -> Guarantee:
        return Guarantee(2 * self.mixability_gap, "twice the mixability gap")

    def _schedule(self, losses: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        scales = np.zeros(len(losses))
        if self.n > 1:
            _adaptive_scales(losses, gaps, self.scale, scales)
        return scales


@kernel
def _weight(gap: float, scale: float) -> float:
    return math.exp(-gap / scale) if gap > 0 else 1.0


@kernel
def _adaptive_scales(
    losses: np.ndarray, gaps: np.ndarray, scale: float, scales: np.ndarray
) -> None:
    steps, n = losses.shape
    for t in range(steps):
        shared = losses[t].min()
        before, after, expected, lead = 0.0, 0.0, 0.0, math.inf
        for i in range(n):
            weight = _weight(gaps[t, i], scale)
            before += weight
            after += _weight(gaps[t + 1, i], scale)
            expected += weight * ((losses[t, i] - shared) / n)  # over n, so as not to overflow
            lead = min(lead, gaps[t, i] + (losses[t, i] - shared))
        mix_loss = lead - scale * math.log(after / before)
        scale += max(0.0, expected / before * n - mix_loss) / math.log(n)
        scales[t] = scale
