"""The noise laws of the perturbed leader. Noise is always subtracted from costs."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Shape: TypeAlias = int | tuple[int, ...]

# Draws are shaped so many at a time, so that the temporaries stay small and in the cache.
_CHUNK = 2**16


@dataclass(frozen=True)
class NoiseLaw(ABC):
    """Independent draws of `scale` times a standard law.

    Parameters
    ----------
    scale : float
        Non-negative; the inverse of a learning rate. Zero means no noise.
    """

    scale: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.scale < math.inf:
            raise ValueError(f"a noise scale must be finite and non-negative; got {self.scale}")
        # A Python float keeps float32 draws in float32.
        object.__setattr__(self, "scale", float(self.scale))

    def draw(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Return float64 draws of the given shape."""
        return self.scale * self._standard(rng, shape)

    def difference(
        self, rng: np.random.Generator, shape: Shape, dtype: Any = np.float32
    ) -> np.ndarray:
        """Return differences of two independent draws, from one uniform number each.

        This is the noise on a choice between two labels. It is symmetric about 0 and finite.
        `dtype` is float32 or float64.
        """
        draws = rng.random(shape, dtype=dtype)
        draws -= 0.5 - np.finfo(draws.dtype).eps / 4  # half a step, so that neither tail is reached
        for start in range(0, draws.size, _CHUNK):
            centred = draws.reshape(-1)[start : start + _CHUNK]
            centred[:] = self._signed_gap(0.5 - np.abs(centred), centred)
        return draws

    def difference_quantile(self, probability: ArrayLike) -> np.ndarray:
        """Return the quantiles of the difference of two draws, for probabilities in (0, 1)."""
        p = np.asarray(probability)
        return self._signed_gap(np.minimum(p, 1 - p), p - 0.5)

    def trailing_probability(self, gap: ArrayLike) -> np.ndarray:
        """Return the probability of choosing, of two experts, the one whose loss is `gap` higher.

        A negative gap means that the expert leads.
        """
        gap = np.asarray(gap, dtype=float)
        if self.scale == 0:
            return (1 - np.sign(gap)) / 2
        tail = self._tail(np.minimum(np.abs(gap), 1e3 * self.scale) / self.scale)
        return np.where(gap < 0, 1 - tail, tail)

    def _signed_gap(self, tail: np.ndarray, sign: np.ndarray) -> np.ndarray:
        gap = np.copysign(self._gap(tail), sign)
        gap *= self.scale
        return gap

    @abstractmethod
    def _standard(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Draw at scale 1."""

    @abstractmethod
    def _tail(self, gap: np.ndarray) -> np.ndarray:
        """Return P(difference > gap) at scale 1, for gap >= 0."""

    @abstractmethod
    def _gap(self, tail: np.ndarray) -> np.ndarray:
        """Invert `_tail` on (0, 1/2], keeping the dtype."""


class Gumbel(NoiseLaw):
    """Gumbel noise: the perturbed leader is then Hedge, and the difference is logistic."""

    def _standard(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.gumbel(size=shape)

    def _tail(self, gap: np.ndarray) -> np.ndarray:
        odds = np.exp(-gap)
        return odds / (1 + odds)

    def _gap(self, tail: np.ndarray) -> np.ndarray:
        return np.log((1 - tail) / tail)


class Exponential(NoiseLaw):
    """One-sided exponential noise with mean `scale`; the difference is Laplace."""

    def _standard(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_exponential(shape)

    def _tail(self, gap: np.ndarray) -> np.ndarray:
        return np.exp(-gap) / 2

    def _gap(self, tail: np.ndarray) -> np.ndarray:
        return -np.log(2 * tail)


class Laplace(NoiseLaw):
    """Two-sided exponential noise."""

    def _standard(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.laplace(size=shape)

    def _tail(self, gap: np.ndarray) -> np.ndarray:
        return (2 + gap) * np.exp(-gap) / 4

    def _gap(self, tail: np.ndarray) -> np.ndarray:
        # Newton's method on x - log(1 + x/2) = target; three steps reach rounding error.
        target = -np.log(2 * tail)
        gap = target + np.log1p(target)
        for _ in range(3):
            gap = gap - (gap - np.log1p(gap / 2) - target) * (2 + gap) / (1 + gap)
        return gap


class Uniform(NoiseLaw):
    """Noise uniform on [-scale, 0]; the difference is triangular.

    Subtracting it adds a uniform amount to each cost, so non-negative costs stay non-negative.
    """

    def _standard(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return -rng.random(shape)

    def _tail(self, gap: np.ndarray) -> np.ndarray:
        return np.maximum(0, 1 - gap) ** 2 / 2

    def _gap(self, tail: np.ndarray) -> np.ndarray:
        return 1 - np.sqrt(2 * tail)


def check_law(noise: NoiseLaw) -> NoiseLaw:
    """Return `noise` if it is one of the four laws."""
    if not isinstance(noise, Gumbel | Exponential | Laplace | Uniform):
        raise TypeError(
            f"noise must be a law such as Gumbel(scale=1.0), or Exponential, Laplace or Uniform; "
            f"got {noise!r}"
        )
    return noise
