"""The learners' protocol, and the one rule that all of them follow."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.types import Floats, Seed
from pam_seg.experts.bounds import Guarantee
from pam_seg.experts.ledger import Ledger
from pam_seg.experts.noise import Gumbel, NoiseLaw
from pam_seg.experts.perturb import perturb_and_minimize
from pam_seg.experts.probabilities import pick, score_probabilities, to_scores


class Learner(Protocol):
    """What `play` needs of a learner."""

    def probabilities(self) -> np.ndarray:
        """Return the probability of choosing each expert next, shape (n,)."""

    def choose(self) -> int:
        """Draw the index of an expert."""

    def update(self, losses: ArrayLike) -> None:
        """Learn every expert's loss in this step, shape (n,)."""


class Steps(NamedTuple):
    """Consecutive steps of play: probabilities (k, n), choices (k,), the leader's loss (k,)."""

    probabilities: np.ndarray
    choices: np.ndarray
    best: np.ndarray


class Leader(ABC):
    """A learner that follows the leader under noise: a law, and a schedule of scales.

    The rule is written for a block of steps; the online methods use blocks of one. State is
    rebound and never changed in place, so a shallow copy of ``vars(learner)`` can restore it.

    Attributes
    ----------
    n : int
        The number of experts.
    scale : float
        The noise scale for the next step: the inverse of the learning rate.
    fresh : bool
        Whether every step has noise of its own.
    """

    fresh = True
    looks_ahead = False
    _signed = False
    _law: NoiseLaw = Gumbel()

    def __init__(self, n: int, scale: float, rng: Seed) -> None:
        if operator.index(n) < 1:
            raise ValueError(f"there must be at least one expert; got {n}")
        self.n = n
        self.scale = float(scale)
        self._rng = own_generator(rng)
        self._ledger = Ledger(np.zeros(n))

    @property
    def steps(self) -> int:
        """The number of updates so far."""
        return self._ledger.steps

    @property
    def cumulative_losses(self) -> np.ndarray:
        """Each expert's total loss, shape (n,)."""
        return self._ledger.best + self._ledger.gaps

    def probabilities(self, present: ArrayLike | None = None) -> Floats:
        """Return the probability of choosing each expert next, shape (n,).

        With `present`, a boolean array of shape (n,), the choice is among those experts only.
        """
        if present is None:
            return score_probabilities(self._law, self._scores())[0]
        present = np.asarray(present)
        if present.dtype != bool or present.shape != (self.n,) or not present.any():
            raise ValueError(f"present must be {self.n} booleans, not all False; got {present}")
        gaps, probabilities = self._gaps()[present], np.zeros(self.n)
        lead = gaps.min()
        gaps = gaps - lead if lead < math.inf else np.zeros(len(gaps))
        scores = to_scores(gaps[None], np.array([self.scale]))
        probabilities[present] = score_probabilities(self._law, scores)[0]
        return probabilities

    def choose(self) -> int:
        """Draw the index of an expert; each call draws again."""
        return int(self._decide(self._scores())[1][0])

    def forecast(self, advice: ArrayLike) -> np.ndarray | float:
        """Return the probability-weighted average of the experts' forecasts, shape (n, ...)."""
        advice = np.asarray(advice, dtype=float)
        if advice.shape[:1] != (self.n,) or not np.isfinite(advice).all():
            raise ValueError(
                f"advice must hold a finite forecast from each of {self.n} experts; "
                f"got shape {advice.shape} with {np.sum(~np.isfinite(advice))} non-finite values"
            )
        return np.moveaxis(advice, 0, -1) @ self.probabilities()

    def update(self, losses: ArrayLike) -> None:
        """Learn every expert's loss in this step, shape (n,). Bad losses change nothing."""
        self._absorb(np.asarray(losses)[None])

    def play_steps(self, losses: np.ndarray) -> Steps:
        """Choose and update for each row of losses (k, n), just as the online methods would."""
        gaps, scales, best = self._absorb(losses)
        known = slice(1, None) if self.looks_ahead else slice(-1)
        return Steps(*self._decide(to_scores(gaps[known], scales[known])), best)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Forget the updates of a ``with`` block if it raises ValueError."""
        before = dict(vars(self))
        try:
            yield
        except ValueError:
            vars(self).update(before)
            raise

    @abstractmethod
    def guarantee(self) -> Guarantee:
        """Return the regret bound for the steps so far, if they met its conditions."""

    def _schedule(self, losses: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Return the scale that follows each step, given the gaps before and after each."""
        return np.full(len(losses), self.scale)

    def _decide(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return probabilities and choices, for which one uniform number a step is enough."""
        probabilities = score_probabilities(self._law, scores)
        return probabilities, pick(probabilities, self._rng)

    def _gaps(self) -> Floats:
        """Return how far each expert is behind the leader, shape (n,)."""
        return self._ledger.gaps

    def _scores(self) -> np.ndarray:
        return to_scores(self._gaps()[None].copy(), np.array([self.scale]))

    def _absorb(self, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if losses.shape[1:] != (self.n,):
            raise ValueError(
                f"each step needs the losses of {self.n} experts; got shape {losses.shape[1:]}"
            )
        losses = np.ascontiguousarray(losses, dtype=float)
        ledger, gaps, best = self._ledger.extended(losses, signed=self._signed)
        scales = np.concatenate([[self.scale], self._schedule(losses, gaps)])
        self._ledger, self.scale = ledger, float(scales[-1])
        return gaps, scales, best

    def _range_fault(self, max_loss: float) -> Guarantee | None:
        """Return the lack of a guarantee if a loss was above `max_loss`."""
        if self._ledger.highest <= max_loss:
            return None
        return Guarantee(None, f"a loss of {self._ledger.highest:g} exceeds max_loss={max_loss:g}")


class NoisyLeader(Leader):
    """A leader that really draws its noise, so a choice costs one draw an expert."""

    def choose(self) -> int:
        """Draw the index of an expert. Under fresh noise, each call draws again."""
        return int(self._choices(self._scores())[0])

    def _noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return self._law.draw(rng, shape)

    def _decide(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        choices = self._choices(scores)
        return score_probabilities(self._law, scores), choices

    def _choices(self, scores: np.ndarray) -> np.ndarray:
        return perturb_and_minimize(
            lambda noise: np.argmin(-scores - noise, axis=1), self._noise, self._rng, scores.shape
        )


def own_generator(rng: Seed) -> np.random.Generator:
    """Return a generator for one learner.

    It is not ``default_rng(rng)`` itself: losses simulated from the same seed would equal the
    noise, and the learner would seem to know the future.
    """
    return np.random.default_rng(np.random.default_rng(rng).integers(2**32, size=4))


def positive(name: str, value: float) -> float:
    """Return `value` if it is a positive, finite number."""
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be positive and finite; got {value}")
    return float(value)
