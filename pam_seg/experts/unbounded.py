"""V'yugin's theory of unbounded losses: volume, scaled fluctuation and PROT's bounds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pam_seg.experts.ledger import check_losses

Gamma: TypeAlias = float | Callable[[int], float]

PROT_CONSTANT = math.e**2 - 1

_ROUNDING = 1e-9


def volume(losses: ArrayLike) -> np.ndarray:
    """Return the running sum of each step's largest loss, from shape (steps, n) to (steps,)."""
    return np.cumsum(step_sizes(losses))


def scaled_fluctuation(losses: ArrayLike) -> np.ndarray:
    """Return each step's largest loss over the volume, with 0 / 0 = 0; shape (steps,)."""
    sizes = step_sizes(losses)
    return np.divide(sizes, np.cumsum(sizes), out=np.zeros(len(sizes)), where=sizes > 0)


def prot_mu(n: int, gamma: ArrayLike, constant: float = PROT_CONSTANT) -> np.ndarray:
    """Return PROT's noise scale per unit of volume, for values gamma(t) in (0, 1]."""
    return np.sqrt(constant * np.asarray(gamma) / (1 + math.log(n)))


def prot_alpha(n: int, gamma: float, constant: float = PROT_CONSTANT) -> float:
    """Return V'yugin's exponent, for which `prot_mu` is gamma ** alpha; undefined at gamma = 1."""
    if not 0 < gamma < 1:
        raise ValueError(f"alpha needs gamma strictly between 0 and 1; got {gamma}")
    return math.log(prot_mu(n, gamma, constant)) / math.log(gamma)


def polynomial_growth_bound(
    n: int, steps: int, power: float, delta: float, constant: float = PROT_CONSTANT
) -> float:
    """Bound the regret of ``Prot(n, gamma=delta)`` on a game of polynomial growth.

    At every step t, losses must be at most t ** power and the volume at least
    t ** (power + delta).
    """
    if not (power >= 0 and 0 < delta <= 1):
        raise ValueError(f"power must be non-negative and delta in (0, 1]; got {power}, {delta}")
    order = 1 + power - delta / 2
    return 2 * math.sqrt(constant * (1 + math.log(n))) * steps**order / min(1, order)


class Violation(NamedTuple):
    """A step, counted from 1, whose scaled fluctuation exceeded gamma."""

    step: int
    fluctuation: float
    gamma: float


@dataclass(frozen=True)
class ProtBounds:
    """PROT's bounds on the game so far.

    Attributes
    ----------
    volume : float
    lemma1 : float
        Bounds PROT's expected loss minus IFPL's, on every game.
    lemma2 : float
        Bounds IFPL's regret, on every game.
    n_violations : int
        The number of steps whose scaled fluctuation exceeded gamma.
    first_violation : Violation or None
    """

    n: int
    gamma: Gamma
    constant: float
    steps: int = 0
    time: int = 0  # the argument of gamma: steps with any loss
    volume: float = 0.0
    lemma1: float = 0.0
    lemma2: float = 0.0
    n_violations: int = 0
    first_violation: Violation | None = None

    def __post_init__(self) -> None:
        if not 2 <= self.constant < math.inf:
            raise ValueError(f"the bounds need a constant of at least 2; got {self.constant}")
        if not callable(self.gamma) and not 0 <= self.gamma < math.inf:
            raise ValueError(
                f"gamma must be a function of t, or the non-negative exponent in t ** -gamma; "
                f"got {self.gamma}"
            )

    @property
    def general(self) -> float:
        """The bound on PROT's regret that holds on every game: the sum of the lemmas."""
        return self.lemma1 + self.lemma2

    @property
    def main(self) -> float | None:
        """K * sum(sqrt(gamma(t)) * largest loss), or None after a violation."""
        return None if self.n_violations else 2 * self.lemma2

    def extended(self, sizes: np.ndarray) -> tuple["ProtBounds", np.ndarray, np.ndarray]:
        """Add steps whose largest losses are `sizes`.

        Also returns, after each step, IFPL's noise scale for it and PROT's for the next.
        """
        times = self.time + np.cumsum(sizes > 0)
        first = max(self.time, 1)
        gammas = self._gammas(first, int(times[-1]) + 1)
        mus = prot_mu(self.n, gammas, self.constant)
        now = np.maximum(times - first, 0)
        with np.errstate(over="ignore"):
            volumes = np.cumsum(np.concatenate([[self.volume], sizes]))[1:]
            if not np.isfinite(volumes[-1]):
                raise ValueError("the volume overflows; divide all losses by a constant")
            fluctuations = sizes / np.where(volumes > 0, volumes, 1)
            broken = np.flatnonzero(fluctuations > gammas[now] * (1 + _ROUNDING))
            violation = self.first_violation
            if violation is None and len(broken):
                at = int(broken[0])
                found = float(fluctuations[at]), float(gammas[now[at]])
                violation = Violation(self.steps + at + 1, *found)
            bounds = replace(
                self,
                steps=self.steps + len(sizes),
                time=int(times[-1]),
                volume=float(volumes[-1]),
                lemma1=self.lemma1 + float(np.minimum(1, 2 * fluctuations / mus[now]) @ sizes),
                lemma2=self.lemma2 + (1 + math.log(self.n)) * float(mus[now] @ sizes),
                n_violations=self.n_violations + len(broken),
                first_violation=violation,
            )
            return bounds, mus[now] * volumes, mus[times + 1 - first] * volumes

    def _gammas(self, first: int, last: int) -> np.ndarray:
        if callable(self.gamma):
            values = np.array([self.gamma(t) for t in range(first, last + 1)], dtype=float)
        else:
            values = np.arange(first, last + 1.0) ** -self.gamma
        ceiling = np.concatenate([[1], values[:-1]]) * (1 + _ROUNDING)
        bad = np.flatnonzero(~((values > 0) & (values <= ceiling)))
        if len(bad):
            raise ValueError(
                "gamma(t) must lie in (0, 1] and never increase; "
                f"gamma({first + bad[0]}) = {values[bad[0]]}"
            )
        return values


def prot_bounds(
    losses: ArrayLike, gamma: Gamma = 1.0, constant: float = PROT_CONSTANT
) -> ProtBounds:
    """Return both lemmas and both regret bounds for losses of shape (steps, n)."""
    sizes = step_sizes(losses)
    return ProtBounds(np.shape(losses)[1], gamma, constant).extended(sizes)[0]


def step_sizes(losses: ArrayLike) -> np.ndarray:
    """Return each step's largest loss, checking losses of shape (steps, n)."""
    losses = np.asarray(losses, dtype=float)
    if losses.ndim != 2 or losses.size == 0:
        raise ValueError(f"losses must have shape (steps, experts); got {losses.shape}")
    check_losses(losses)
    return losses.max(axis=1)
