"""Online learning over decisions too many to list, through an oracle that finds the best one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.types import Seed
from pam_seg.experts.base import own_generator
from pam_seg.experts.bounds import RESUMED, Guarantee, fpl_bound, fpl_epsilon, fpl_star_bound
from pam_seg.experts.ledger import OVERFLOW, check_losses
from pam_seg.experts.noise import Laplace, NoiseLaw, Uniform, check_law
from pam_seg.experts.perturb import Sampler, perturb_and_minimize


class Oracle(ABC):
    """A set of decisions: boolean arrays whose loss is the sum of the costs that they select.

    Attributes
    ----------
    shape : tuple of int
        The shape of costs and of decisions.
    max_size : int
        No decision selects more entries.
    """

    shape: tuple[int, ...]
    max_size: int

    @abstractmethod
    def __call__(self, costs: np.ndarray) -> np.ndarray:
        """Return a decision of least cost."""

    def sampler(self, noise: NoiseLaw) -> Sampler:
        """Return how `noise` perturbs the costs; by default each entry gets one draw."""
        return noise.draw

    def check(self, losses: ArrayLike, step: int = 1) -> np.ndarray:
        """Return one step's losses as floats, or raise ValueError if the oracle can't take them."""
        losses = np.asarray(losses, dtype=float)
        if losses.shape != self.shape:
            raise ValueError(f"losses must have shape {self.shape}; got {losses.shape}")
        check_losses(losses.reshape(1, -1), first_step=step, signed=True)
        return losses


class StructuredLearner(ABC):
    """An online learner over an oracle's decisions.

    Attributes
    ----------
    oracle : Oracle
    cumulative_losses : ndarray
    steps : int
    """

    def __init__(self, oracle: Oracle, rng: Seed) -> None:
        self.oracle = oracle
        self.cumulative_losses = np.zeros(oracle.shape)
        self.steps = 0
        self._rng = own_generator(rng)

    @abstractmethod
    def choose(self) -> np.ndarray:
        """Draw a decision."""

    def update(self, losses: ArrayLike) -> None:
        """Learn one step's loss of every entry. Bad losses change nothing."""
        losses = self.oracle.check(losses, self.steps + 1)
        with np.errstate(over="ignore"):
            totals = self.cumulative_losses + losses
            if not math.isfinite(np.abs(totals).sum()):
                raise ValueError(OVERFLOW)
        self._observe(losses)
        self.cumulative_losses = totals
        self.steps += 1

    def best_loss(self) -> float:
        """Return the cumulative loss of the best single decision in hindsight."""
        return float(self.cumulative_losses[self.oracle(self.cumulative_losses)].sum())

    @abstractmethod
    def guarantee(self) -> Guarantee:
        """Return the bound on the expected regret so far, if the losses met its conditions."""

    @abstractmethod
    def _observe(self, losses: np.ndarray) -> None:
        """Note what the guarantee needs to know of one step's losses."""


class OracleLeader(StructuredLearner):
    """Follow the perturbed leader with fresh noise, at one oracle call a step.

    Uniform noise has the FPL bound and Laplace noise the FPL* bound, each with the R and A of
    the losses that were seen; so they assume that the losses do not react to the choices.

    Parameters
    ----------
    oracle : Oracle
    noise : Gumbel, Exponential, Laplace or Uniform
    rng : int, Generator or None
    """

    def __init__(self, oracle: Oracle, noise: NoiseLaw, *, rng: Seed = None) -> None:
        super().__init__(oracle, rng)
        self.noise = check_law(noise)
        self._sampler = oracle.sampler(noise)
        self._max_cost = self._max_norm = 0.0
        self._signed = False

    @classmethod
    def additive(
        cls, oracle: Oracle, steps: int, *, max_cost: float, max_norm: float, rng: Seed = None
    ) -> Self:
        """Return Kalai and Vempala's FPL for `steps` steps, in the terms of `fpl_bound`."""
        diameter = 2 * oracle.max_size
        epsilon = fpl_epsilon(steps, diameter=diameter, max_cost=max_cost, max_norm=max_norm)
        return cls(oracle, Uniform(1 / epsilon), rng=rng)

    def choose(self) -> np.ndarray:
        """Draw a decision: the best one for the cumulative losses minus noise."""
        return perturb_and_minimize(
            lambda noise: self.oracle(self.cumulative_losses - noise),
            self._sampler,
            self._rng,
            self.oracle.shape,
        )

    def guarantee(self) -> Guarantee:
        scale, diameter, norm = self.noise.scale, 2 * self.oracle.max_size, self._max_norm
        if isinstance(self.noise, Uniform) and scale >= 1:
            cost = self._max_cost
            bound = fpl_bound(
                self.steps, 1 / scale, diameter=diameter, max_cost=cost, max_norm=norm
            )
            return Guarantee(bound, "the FPL bound")
        on_every_entry = self._sampler == self.noise.draw
        if isinstance(self.noise, Laplace) and on_every_entry and 0 < 2 * norm <= scale:
            if self._signed:
                return Guarantee(None, "the FPL* bound needs non-negative losses")
            n, best = self.cumulative_losses.size, self.best_loss()
            bound = fpl_star_bound(n, best, 2 * norm / scale, diameter=diameter, max_norm=norm)
            return Guarantee(bound, "the FPL* bound")
        return Guarantee(
            None, "the bounds need uniform or Laplace noise on every cost, with epsilon at most 1"
        )

    def _observe(self, losses: np.ndarray) -> None:
        norm, signed = float(np.abs(losses).sum()), bool(losses.min() < 0)
        cost = norm if signed else min(norm, self.oracle.max_size * float(losses.max()))
        self._max_cost, self._max_norm = max(self._max_cost, cost), max(self._max_norm, norm)
        self._signed |= signed


@dataclass(frozen=True, eq=False)
class DecisionReport:
    """The course of a game over structured decisions.

    Attributes
    ----------
    realised_losses : ndarray, shape (T,)
        The loss of each step's decision.
    best_decision : ndarray
        The best single decision in hindsight.
    best_loss : float
        Its total loss.
    bound : float or None
        A bound on the mean of `realised_regret`, whose conditions this game met.
    bound_note : str
        The bound's name, or the reason why there is none.
    """

    realised_losses: np.ndarray
    best_decision: np.ndarray
    best_loss: float
    bound: float | None
    bound_note: str

    @property
    def loss(self) -> float:
        """The total loss of the decisions that were drawn."""
        return float(self.realised_losses.sum())

    @property
    def realised_regret(self) -> float:
        """That loss minus the best single decision's."""
        return self.loss - self.best_loss


def play_decisions(learner: StructuredLearner, losses: Iterable[ArrayLike]) -> DecisionReport:
    """Let `learner` choose and update at each item of `losses`, which may be a stream."""
    resumed, totals, realised = learner.steps > 0, np.zeros(learner.oracle.shape), []
    for step_losses in map(np.asarray, losses):
        decision = learner.choose()
        learner.update(step_losses)
        realised.append(step_losses[decision].sum(dtype=float))
        totals += step_losses
    best = learner.oracle(totals)
    guarantee = RESUMED if resumed else learner.guarantee()
    return DecisionReport(np.array(realised), best, float(totals[best].sum()), *guarantee)
