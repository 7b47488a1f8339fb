"""Follow the perturbed leader, for bounded losses."""

from dataclasses import replace
from typing import Self

import numpy as np

from pam_seg._util.types import Seed
from pam_seg.experts.base import NoisyLeader, positive
from pam_seg.experts.bounds import (
    Guarantee,
    check_epsilon,
    exponential_bound,
    fpl_bound,
    fpl_epsilon,
    fpl_star_bound,
    hedge_bound,
)
from pam_seg.experts.noise import Exponential, Gumbel, Laplace, NoiseLaw, Uniform, check_law


class PerturbedLeader(NoisyLeader):
    """Choose the expert that minimises cumulative loss minus noise.

    Parameters
    ----------
    n : int
        The number of experts.
    noise : Gumbel, Exponential, Laplace or Uniform
        Its scale is the inverse of the learning rate. Gumbel noise gives exactly Hedge.
    fresh : bool
        Draw noise at every step. If False it is drawn once, `probabilities` averages over that
        draw, and an adversary who sees the choices can force linear regret.
    decreasing : bool
        Multiply the scale by sqrt(t) at step t, for a game of unknown length.
    max_loss : float
        The largest loss that the bound allows for. It does not affect play.
    rng : int, Generator or None
    """

    def __init__(
        self,
        n: int,
        noise: NoiseLaw = Gumbel(),  # noqa: B008 (frozen)
        *,
        fresh: bool = True,
        decreasing: bool = False,
        max_loss: float = 1.0,
        rng: Seed = None,
    ) -> None:
        super().__init__(n, check_law(noise).scale, rng)
        self.noise = noise
        self.fresh = fresh
        self.decreasing = decreasing
        self.max_loss = positive("max_loss", max_loss)
        self._law = replace(noise, scale=1.0)
        self._fixed = None if fresh else self._law.draw(self._rng, n)

    @classmethod
    def additive(
        cls, n: int, steps: int, *, fresh: bool = True, max_loss: float = 1.0, rng: Seed = None
    ) -> Self:
        """Return Kalai and Vempala's FPL: uniform noise, regret at most sqrt(8 n steps)."""
        epsilon = fpl_epsilon(steps, diameter=2, max_cost=1, max_norm=max(n, 1))
        noise = Uniform(positive("max_loss", max_loss) / epsilon)
        return cls(n, noise, fresh=fresh, max_loss=max_loss, rng=rng)

    @classmethod
    def multiplicative(
        cls, n: int, epsilon: float, *, fresh: bool = True, max_loss: float = 1.0, rng: Seed = None
    ) -> Self:
        """Return their FPL*: Laplace noise, loss within 1 + epsilon of the best plus a constant."""
        noise = Laplace(2 * positive("max_loss", max_loss) / check_epsilon(epsilon))
        return cls(n, noise, fresh=fresh, max_loss=max_loss, rng=rng)

    def guarantee(self) -> Guarantee:
        bound, note = self._range_fault(self.max_loss) or self._unit_guarantee()
        return Guarantee(None if bound is None else bound * self.max_loss, note)

    def _unit_guarantee(self) -> Guarantee:
        """Return the guarantee in units of `max_loss`."""
        if self.noise.scale == 0:
            return Guarantee(None, "without noise, regret can be linear")
        n, steps, decreasing = self.n, self.steps, self.decreasing
        rate = self.max_loss / self.noise.scale
        match self.noise:
            case Gumbel():
                bound = hedge_bound(n, steps, rate, decreasing=decreasing)
                return Guarantee(bound, "Hedge's bound")
            case Exponential():
                bound = exponential_bound(n, steps, rate, decreasing=decreasing)
                return Guarantee(bound, "the exponential-noise bound")
            case Uniform() if rate <= 1:
                bound = fpl_bound(
                    steps, rate, diameter=2, max_cost=1, max_norm=n, decreasing=decreasing
                )
                return Guarantee(bound, "the FPL bound")
            case Laplace() if decreasing:
                return Guarantee(None, "the FPL* bound needs a constant scale")
            case Laplace() if 2 * rate <= 1:
                best = self._ledger.best / self.max_loss
                bound = fpl_star_bound(n, best, 2 * rate, diameter=2, max_norm=1)
                return Guarantee(bound, "the FPL* bound")
        return Guarantee(None, "the noise is too small for the bound: epsilon exceeds 1")

    def _noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        if self._fixed is None:
            return super()._noise(rng, shape)
        return np.broadcast_to(self._fixed, shape)

    def _schedule(self, losses: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        if not self.decreasing:
            return super()._schedule(losses, gaps)
        return self.noise.scale * np.sqrt(self.steps + 2 + np.arange(len(losses)))
