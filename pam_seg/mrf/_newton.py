"""Damped stochastic Newton steps that keep the edge weights non-negative."""

import numpy as np
from scipy.optimize import lsq_linear

from ._moment_gap import MomentGap

_MEMORY = 0.1  # the least weight of the newest batch in the running means
_PATIENCE = 4  # reversals of direction that halve the first step size
_MOMENTUM = 0.8  # dropped at every reversal
_RIDGE = 1e-9  # keeps duplicated features solvable


class StochasticNewton:
    """Minimise the moment-matching objective, as a mean over examples.

    The step size falls only when successive gradients point against each other (Kesten's
    rule), so it stays large for as long as the optimum is far.
    """

    def __init__(self, initial: np.ndarray, n_unary: int, precision: float) -> None:
        size = len(initial)
        self.weights = initial
        self._initial = initial
        self._precision = precision
        self._lowest = np.where(np.arange(size) < n_unary, -np.inf, 0.0)
        self._curvature = np.zeros((size, size))
        self._squares = np.zeros((size, size))
        self._counts = np.zeros(size)
        self._noise_size = 0.0
        self._steps = 0
        self._reversals = 0
        self._last_move = np.zeros(size)

    def step(self, batch: list[MomentGap]) -> np.ndarray:
        """Move `weights` given a mini-batch drawn at them; return its mean gradient."""
        self._steps += 1
        share = max(_MEMORY, 2 / (self._steps + 1))
        for name in ("curvature", "squares", "counts", "noise_size"):
            old = getattr(self, f"_{name}")
            new = np.mean([getattr(gap, name) for gap in batch], axis=0)
            setattr(self, f"_{name}", old + share * (new - old))
        gradient = np.mean([gap.gradient for gap in batch], axis=0)

        overshot = bool(self._with_prior(self.weights, gradient) @ self._last_move > 0)
        self._reversals += overshot
        rate = _PATIENCE / (_PATIENCE + self._reversals)
        move = self.move(self.weights, gradient, rate)
        if not overshot:
            move += _MOMENTUM * rate * self._last_move
        moved = np.maximum(self.weights + move, self._lowest)
        self.weights, self._last_move = moved, moved - self.weights
        return gradient

    def relative_change(self, weights: np.ndarray, move: np.ndarray) -> float:
        """Return how much `move` changes a pixel's energy, relative to its size with the noise."""
        moments = self._moments()
        size = weights @ moments @ weights + self._noise_size**2
        return float(np.sqrt(max(move @ moments @ move, 0) / size))

    def _moments(self) -> np.ndarray:
        """Return the features' second moments per pixel or edge."""
        return self._squares / np.maximum(self._counts, np.finfo(float).tiny)

    def _with_prior(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient + self._precision * np.diag(self._moments()) * (weights - self._initial)

    def move(self, weights: np.ndarray, gradient: np.ndarray, rate: float = 1.0) -> np.ndarray:
        """Return the step that minimises the local quadratic model within the bounds."""
        # Early batches hold few regions; single pixels stand in for the directions they miss.
        damping = self._squares / (self._noise_size * self._steps)
        hessian = self._curvature + damping + self._precision * np.diag(np.diag(self._moments()))
        scale = np.sqrt(np.diag(hessian))
        seen = scale > 0
        move = np.zeros_like(weights)
        if seen.any():
            scale = scale[seen]
            unit = hessian[np.ix_(seen, seen)] / np.outer(scale, scale)
            factor = np.linalg.cholesky(unit + _RIDGE * np.eye(len(scale)))
            target = np.linalg.solve(
                factor, -rate * self._with_prior(weights, gradient)[seen] / scale
            )
            bounds = (self._lowest - weights)[seen] * scale, np.inf
            move[seen] = lsq_linear(factor.T, target, bounds, method="bvls").x / scale
        return move
