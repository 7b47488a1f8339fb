"""Damped stochastic Newton steps that keep the edge weights non-negative."""

import numpy as np
from scipy.optimize import lsq_linear

from pam_seg.mrf.moment_gap import MomentGap

_MEMORY = 0.1  # the least weight of the newest batch in the running means
_PATIENCE = 4  # reversals of direction that halve the first step size
_MOMENTUM = 0.8  # dropped at every reversal
_COLLINEAR = 1e-6  # stops huge opposite weights on features that differ only by rounding
_RIDGE = 1e-9  # keeps duplicated features solvable


class StochasticNewton:
    """Minimise the moment-matching objective, as a mean over examples.

    The step size falls only when successive gradients point against each other (Kesten's
    rule), so it stays large for as long as the optimum is far.
    """

    def __init__(
        self, initial: np.ndarray, n_unary: int, precision: float, stiffness: np.ndarray
    ) -> None:
        size = len(initial)
        self.weights = initial
        self._initial = initial
        self._precision, self._stiffness = precision, np.diag(stiffness)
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

        def blended(old: np.ndarray | float, values: list) -> np.ndarray:
            return old + share * (np.mean(values, axis=0) - old)

        self._curvature = blended(self._curvature, [gap.curvature for gap in batch])
        self._squares = blended(self._squares, [gap.squares for gap in batch])
        self._counts = blended(self._counts, [gap.counts for gap in batch])
        self._noise_size = float(blended(self._noise_size, [gap.noise_size for gap in batch]))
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

    def _prior(self) -> np.ndarray:
        """Return the precision of the priors: on the energy as a whole, and on each weight."""
        moments = self._moments()
        return (
            self._precision * (moments + _COLLINEAR * np.diag(np.diag(moments))) + self._stiffness
        )

    def _with_prior(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient + self._prior() @ (weights - self._initial)

    def move(self, weights: np.ndarray, gradient: np.ndarray, rate: float = 1.0) -> np.ndarray:
        """Return the step that minimises the local quadratic model within the bounds."""
        # Early batches hold few regions; single pixels stand in for the directions they miss.
        damping = self._squares / (self._noise_size * self._steps)
        hessian = self._curvature + damping + self._prior()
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
