"""Play a whole game, against a table of losses or an adversary, and report the regret."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.progress import Progress, track
from pam_seg.experts.base import Leader, Learner
from pam_seg.experts.bounds import RESUMED, Guarantee
from pam_seg.experts.ledger import check_losses

Adversary: TypeAlias = Callable[[np.ndarray, np.ndarray], ArrayLike]

# Losses in a block of steps: few enough that its working arrays stay in the cache.
_BLOCK_SIZE = 48_000


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The course of a game of T steps among n experts.

    Attributes
    ----------
    losses : ndarray, shape (T, n)
        The game.
    choices : ndarray, shape (T,)
    expected_losses : ndarray, shape (T,)
        Each step's loss, averaged over the learner's choice.
    best_losses : ndarray, shape (T,)
        The least cumulative loss of any expert after each step.
    probabilities : ndarray, shape (T, n), or None
        Kept with ``record=True``.
    bound : float or None
        A bound on `regret` whose conditions this game met.
    bound_note : str
        The bound's name, or the reason why there is none.
    """

    losses: np.ndarray
    choices: np.ndarray
    expected_losses: np.ndarray
    best_losses: np.ndarray
    probabilities: np.ndarray | None
    bound: float | None
    bound_note: str

    @property
    def expected_loss(self) -> float:
        """The total loss, averaged over the learner's choices."""
        return float(self.expected_losses.sum())

    @property
    def realised_losses(self) -> np.ndarray:
        """The loss of each step's chosen expert, shape (T,)."""
        return self.losses[np.arange(len(self.choices)), self.choices].astype(float)

    @property
    def loss(self) -> float:
        """The total loss of the experts that were chosen."""
        return float(self.realised_losses.sum())

    @property
    def best_loss(self) -> float:
        """The total loss of the best expert in hindsight."""
        return float(self.best_losses[-1]) if len(self.best_losses) else 0.0

    @property
    def regret(self) -> float:
        """Expected loss minus the best expert's."""
        return self.expected_loss - self.best_loss

    @property
    def realised_regret(self) -> float:
        """Realised loss minus the best expert's. By chance it can exceed `bound`."""
        return self.loss - self.best_loss

    @property
    def regret_curve(self) -> np.ndarray:
        """The regret after each step, shape (T,)."""
        return np.cumsum(self.expected_losses) - self.best_losses

    def __repr__(self) -> str:
        return (
            f"Report(expected_loss={self.expected_loss:g}, best_loss={self.best_loss:g}, "
            f"regret={self.regret:g}, bound={self.bound}, bound_note={self.bound_note!r})"
        )


def play(
    learner: Learner, losses: ArrayLike, *, record: bool = False, progress: Progress = None
) -> Report:
    """Let `learner` choose and update at each row of `losses`.

    Parameters
    ----------
    learner : Learner
        It is advanced in place, and left as it was if the losses are refused. The built-in
        learners play many steps at once, with the same choices as step by step.
    losses : array_like, shape (T, n)
    record : bool
        Keep every step's probabilities.
    progress : bool or callable, optional
    """
    table = np.asarray(losses)
    if table.ndim != 2 or table.dtype.kind not in "buif":
        raise ValueError(
            "losses must be real numbers of shape (steps, experts); "
            f"got {table.dtype} of shape {table.shape}"
        )
    if not isinstance(learner, Leader):
        check_losses(table, signed=True)
        return play_against(
            learner, lambda _, past: table[len(past)], len(table), record=record, progress=progress
        )
    resumed = learner.steps > 0
    choices = np.empty(len(table), dtype=np.intp)
    expected, best = np.empty((2, len(table)))
    history = np.empty(table.shape) if record else None
    starts = range(0, len(table), max(1, _BLOCK_SIZE // learner.n))
    with learner.all_or_nothing():
        for start in track(starts, len(starts), "Playing", progress):
            block = slice(start, start + starts.step)
            probabilities, choices[block], best[block] = learner.play_steps(table[block])
            expected[block] = np.vecdot(probabilities, table[block])
            if history is not None:
                history[block] = probabilities
    if resumed:
        best = _best_losses(table)
    return Report(table, choices, expected, best, history, *_guarantee(learner, resumed))


def play_against(
    learner: Learner,
    adversary: Adversary,
    steps: int,
    *,
    record: bool = False,
    progress: Progress = None,
) -> Report:
    """Play against an adaptive adversary, with the keywords of `play`.

    ``adversary(probabilities, past_choices)`` returns a step's losses. It sees the learner's
    probabilities and earlier choices, but not the present one. Given the past, a learner with
    fixed noise is not random, so its expected loss is its realised loss and it has no bound.
    """
    built_in = learner if isinstance(learner, Leader) else None
    if built_in and built_in.looks_ahead:
        raise TypeError("a learner that looks ahead needs the losses beforehand: use play")
    resumed, fixed = bool(built_in and built_in.steps), bool(built_in and not built_in.fresh)
    choices = np.empty(steps, dtype=np.intp)
    losses, history = np.empty((2, steps, len(learner.probabilities())))
    for t in track(range(steps), steps, "Playing", progress):
        history[t] = learner.probabilities()
        step_losses = adversary(history[t].copy(), choices[:t])
        choices[t] = learner.choose()
        learner.update(step_losses)
        losses[t] = step_losses
    guarantee = _guarantee(learner, resumed)
    if fixed:
        history = (choices[:, None] == np.arange(losses.shape[1])).astype(float)
        guarantee = Guarantee(None, "an adaptive adversary can learn fixed noise")
    expected, best = np.vecdot(history, losses), _best_losses(losses)
    return Report(losses, choices, expected, best, history if record else None, *guarantee)


def _best_losses(losses: np.ndarray) -> np.ndarray:
    return np.cumsum(losses, axis=0, dtype=float).min(axis=1)


def _guarantee(learner: Learner, resumed: bool) -> Guarantee:
    if not isinstance(learner, Leader):
        return Guarantee(None, "no bound is known for this learner")
    return RESUMED if resumed else learner.guarantee()
