"""Cumulative losses, kept as gaps behind the leader so that huge losses swallow nothing."""

import math
from typing import NamedTuple

import numpy as np

from pam_seg._util.jit import kernel

OVERFLOW = "the cumulative losses overflow; divide all losses by a constant"


class Ledger(NamedTuple):
    """What all learners remember of a game."""

    gaps: np.ndarray
    best: float = 0.0
    steps: int = 0
    highest: float = 0.0

    def extended(
        self, losses: np.ndarray, *, signed: bool
    ) -> tuple["Ledger", np.ndarray, np.ndarray]:
        """Add float64 losses of shape (k, n).

        Returns the new ledger, the gaps before and after each step (k + 1, n), and the leader's
        cumulative loss after each step (k,).
        """
        highest = check_losses(losses, first_step=self.steps + 1, signed=signed)
        gaps = np.empty((len(losses) + 1, len(self.gaps)))
        gaps[0] = self.gaps
        best = np.empty(len(losses))
        _accumulate(losses, self.best, gaps, best)
        if not math.isfinite(float(best[-1]) + float(gaps[-1].max())):
            raise ValueError(OVERFLOW)
        steps, highest = self.steps + len(losses), max(self.highest, highest)
        return Ledger(gaps[-1].copy(), float(best[-1]), steps, highest), gaps, best


def check_losses(losses: np.ndarray, *, first_step: int = 1, signed: bool = False) -> float:
    """Return the largest of losses (steps, n), or raise ValueError at the first bad one."""
    lowest, highest = float(losses.min()), float(losses.max())
    if math.isfinite(lowest) and math.isfinite(highest) and (signed or lowest >= 0):
        return highest
    step, index = np.argwhere(~np.isfinite(losses) | (not signed) & (losses < 0))[0]
    raise ValueError(
        f"losses must be finite{'' if signed else ' and non-negative'}; "
        f"step {first_step + step} has {losses[step, index]} at index {index}"
    )


@kernel
def _row_minimum(values: np.ndarray, row: int) -> float:
    least = math.inf
    for i in range(values.shape[1]):
        least = min(least, values[row, i])
    return least


@kernel
def _accumulate(losses: np.ndarray, total: float, gaps: np.ndarray, best: np.ndarray) -> None:
    steps, n = losses.shape
    for t in range(steps):
        shared = _row_minimum(losses, t)
        for i in range(n):
            gaps[t + 1, i] = gaps[t, i] + (losses[t, i] - shared)
        lead = _row_minimum(gaps, t + 1)
        if lead > 0:
            for i in range(n):
                gaps[t + 1, i] -= lead
        total += shared + lead
        best[t] = total
