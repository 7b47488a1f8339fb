"""Exact choice probabilities of the perturbed leader, for any number of experts.

Everything here works on rows of *scores*: minus each expert's gap behind the leader, in units
of the noise scale. The expert with the highest score plus standard noise is chosen.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.jit import kernel
from pam_seg.experts.noise import Exponential, Gumbel, Laplace, NoiseLaw, check_law

# Integrals are cut off where the integrand is below exp(-_DECAY), or the rest is _NEGLIGIBLE.
_DECAY = 40.0
_NEGLIGIBLE = 1e-13
# Gauss-Legendre nodes that integrate so much decay to rounding error, and those for one piece.
_NODES = 24
_PIECE_NODES = 5

_UNDERFLOW = -690.0


def choice_probabilities(noise: NoiseLaw, losses: ArrayLike) -> np.ndarray:
    """Return the probability that each expert minimises ``losses - noise``.

    Parameters
    ----------
    noise : Gumbel, Exponential, Laplace or Uniform
        At scale 0 the leaders share the probability equally.
    losses : array_like, shape (..., n)
        Cumulative losses.

    Returns
    -------
    ndarray, shape (..., n)
        Exact to about 1e-12: a softmax for Gumbel noise, otherwise a one-dimensional integral.
    """
    losses = np.asarray(losses, dtype=float)
    if losses.ndim == 0 or losses.shape[-1] == 0 or not np.isfinite(losses).all():
        raise ValueError("losses must be finite numbers, one for each of at least one expert")
    gaps = (losses - losses.min(axis=-1, keepdims=True)).reshape(-1, losses.shape[-1])
    scores = to_scores(np.ascontiguousarray(gaps), np.full(len(gaps), check_law(noise).scale))
    return score_probabilities(noise, scores).reshape(losses.shape)


def to_scores(gaps: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Overwrite gaps (k, n) with -gaps / scales, for scales (k,). A leader's score is always 0."""
    _divide_gaps(gaps, scales)
    return gaps


def score_probabilities(law: NoiseLaw, scores: np.ndarray) -> np.ndarray:
    """Return the choice probabilities (k, n) under the standard form of `law`.

    It overwrites `scores`, so that a block of steps stays in the cache.
    """
    n = scores.shape[1]
    if isinstance(law, Gumbel):
        weights = _exp(scores)
    elif isinstance(law, Exponential):
        weights = np.zeros_like(scores)
        _add_below_leader(_exp(scores), *_quadrature(min(_NODES, (n + 1) // 2)), weights)
    else:
        weights = np.zeros_like(scores)
        two_sided = isinstance(law, Laplace)
        order = np.argsort(-scores, axis=1)
        _add_above_leader(scores, order, two_sided, *_quadrature(_PIECE_NODES), weights)
        if two_sided:
            _add_below_leader(_exp(scores) / 2, *_quadrature(_NODES), weights)
    _divide_rows(weights, weights @ np.ones(n))
    return weights


def pick(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one index from each row of probabilities (k, n)."""
    choices = np.empty(len(probabilities), dtype=np.intp)
    _invert(probabilities, rng.random(len(probabilities)), choices)
    return choices


@cache
def _quadrature(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return Gauss-Legendre nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def _exp(scores: np.ndarray) -> np.ndarray:
    """Exponentiate in place. NumPy is slow where it underflows, as for every expert far behind."""
    possible = scores > _UNDERFLOW
    np.exp(np.maximum(scores, _UNDERFLOW, out=scores), out=scores)
    scores *= possible
    return scores


@kernel
def _divide_gaps(gaps: np.ndarray, scales: np.ndarray) -> None:
    for t in range(len(gaps)):
        rate = 1 / scales[t]
        for i in range(gaps.shape[1]):
            gaps[t, i] = -gaps[t, i] * rate if gaps[t, i] > 0 else 0.0


@kernel
def _divide_rows(weights: np.ndarray, sums: np.ndarray) -> None:
    for t in range(len(weights)):
        factor = 1 / sums[t]
        for i in range(weights.shape[1]):
            weights[t, i] *= factor


@kernel
def _invert(probabilities: np.ndarray, uniform: np.ndarray, choices: np.ndarray) -> None:
    p, n = probabilities, probabilities.shape[1]
    for t in range(len(p)):
        # Skip whole groups of four without branching: where the search stops is unpredictable.
        left, remaining, i = uniform[t], uniform[t], 0
        for group in range((n - 1) // 4):
            j = 4 * group
            remaining -= (p[t, j] + p[t, j + 1]) + (p[t, j + 2] + p[t, j + 3])
            left, i = (remaining, j + 4) if remaining >= 0 else (left, i)
        for j in range(i, min(i + 3, n - 1)):
            left -= p[t, j]
            i += left >= 0
        while p[t, i] == 0:  # rounding can carry the search past the last possible expert
            i -= 1
        choices[t] = i


@kernel
def _add_below_leader(
    odds: np.ndarray, nodes: np.ndarray, weights: np.ndarray, result: np.ndarray
) -> None:
    """Add a[i] * (the integral over [0, 1] of the product of 1 - a[j] u for j != i).

    This is the chance of winning with a perturbed loss below the leader's plain loss. The product
    is at most exp(-u * (sum(a) - 1)), so a fixed number of nodes serves any number of experts.
    """
    products = np.empty(len(nodes))
    for t in range(len(odds)):
        a = odds[t]
        end = _DECAY / max(_DECAY, a.sum() - 1)
        for k in range(len(nodes)):
            products[k] = end * weights[k]
        for j in range(len(a)):
            for k in range(len(nodes)):
                products[k] *= 1 - a[j] * end * nodes[k]
        for k in range(len(nodes)):
            u, product = end * nodes[k], products[k]
            for i in range(len(a)):
                result[t, i] += product * a[i] / (1 - a[i] * u)


@kernel
def _survival(level: float, gaps: np.ndarray, odds: np.ndarray, hazards: np.ndarray) -> float:
    """Return the chance that all perturbed gaps exceed `level`, and fill each one's hazard.

    The noise is Laplace if there are `odds`, exp(-gaps), and otherwise uniform.
    """
    survival = 1.0
    if len(odds):
        growth = math.exp(level) / 2
        for j in range(len(gaps)):
            below = odds[j] * growth
            hazards[j] = below / (1 - below) if below < 0.5 else 1.0
        for j in range(len(gaps)):
            below = odds[j] * growth
            survival *= 1 - below if below < 0.5 else 0.25 / below
    else:
        for j in range(len(gaps)):
            hazards[j] = 1 / (1 + gaps[j] - level)
        for j in range(len(gaps)):
            survival *= 1 + gaps[j] - level
    return survival


@kernel
def _add_above_leader(
    scores: np.ndarray,
    order: np.ndarray,
    two_sided: bool,
    nodes: np.ndarray,
    weights: np.ndarray,
    result: np.ndarray,
) -> None:
    """Add the chance of winning with a perturbed gap above 0, under Laplace or uniform noise.

    The integrand is smooth between consecutive gaps. Pieces end there, or sooner where it falls
    steeply.
    """
    n = scores.shape[1]
    hazards = np.empty(n)
    # The leader's uniform noise ends at 1; stop short of dividing by its zero survival.
    last = _DECAY if two_sided else 1 - _NEGLIGIBLE
    for t in range(len(scores)):
        gaps, wins = -scores[t][order[t]], np.zeros(n)
        odds = np.exp(-gaps) if two_sided else gaps[:0]
        level, passed = 0.0, 0
        while level < last:
            while passed < n and gaps[passed] <= level:
                passed += 1
            rivals = gaps if two_sided else gaps[:passed]
            if _survival(level, rivals, odds, hazards) < _NEGLIGIBLE:
                break
            end = min(last, level + 1 / hazards[: len(rivals)].sum())
            if passed < n:
                end = min(end, gaps[passed])
            for k in range(len(nodes)):
                mass = _survival(level + (end - level) * nodes[k], rivals, odds, hazards)
                mass *= (end - level) * weights[k]
                for j in range(len(rivals)):
                    wins[j] += mass * hazards[j]
            level = end
        for j in range(n):
            result[t, order[t, j]] += wins[j]
