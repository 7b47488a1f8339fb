"""Games and adversaries that show what learners can and cannot do."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


def alternating_game(steps: int, first: tuple[float, float] = (0.0, 0.5)) -> np.ndarray:
    """Return losses (steps, 2) on which the leader always loses: `first`, (1, 0), (0, 1), ..."""
    losses = np.eye(2)[(np.arange(steps) + 1) % 2]
    losses[:1] = first
    return losses


def chasing_game(sizes: ArrayLike) -> np.ndarray:
    """Return losses (steps, 2) that charge each of `sizes` to the leader, the first on ties.

    The sizes are the steps' largest losses, so they set how the volume grows.
    """
    amounts = np.asarray(sizes, dtype=float)
    losses, lead = np.zeros((len(amounts), 2)), 0.0
    for t, size in enumerate(amounts.tolist()):
        losses[t, int(lead < 0)] = size
        lead += size if lead < 0 else -size
    return losses


def punish_likeliest(probabilities: np.ndarray, past_choices: np.ndarray) -> np.ndarray:
    """An adversary that charges 1 to the most probable expert, the first on ties."""
    return (np.arange(len(probabilities)) == np.argmax(probabilities)).astype(float)


@dataclass(frozen=True)
class LowerBoundAdversary:
    """Force a regret of (1 - epsilon) / 2 of the volume on any learner with two experts.

    It charges the likelier expert so much that the volume is (2 / epsilon) ** (t - 1), which
    overflows within about a thousand steps.
    """

    epsilon: float

    def __post_init__(self) -> None:
        if not 0 < self.epsilon < 1:
            raise ValueError(f"epsilon must lie strictly between 0 and 1; got {self.epsilon}")

    def __call__(self, probabilities: np.ndarray, past_choices: np.ndarray) -> np.ndarray:
        if len(probabilities) != 2:
            raise ValueError(f"the lower bound is for two experts; got {len(probabilities)}")
        growth, done = 2 / self.epsilon, len(past_choices)
        if done * np.log10(growth) > 300:
            raise ValueError(f"the volume would overflow; play at most {done} steps")
        size = (growth - 1) * growth ** (done - 1) if done else 1.0
        return size * punish_likeliest(probabilities, past_choices)


class MemoryAdversary:
    """Charge 1 to the expert that was chosen the last time the standings were the same.

    It reads only past choices. That is enough to learn fixed noise and force linear regret.
    """

    def __call__(self, probabilities: np.ndarray, past_choices: np.ndarray) -> np.ndarray:
        if len(past_choices) == 0:
            self._totals = np.zeros(len(probabilities))
            self._chosen: dict[bytes, int] = {}
            self._standings, last = b"", 0
        else:
            last = self._chosen[self._standings] = int(past_choices[-1])
        self._standings = (self._totals - self._totals.min()).tobytes()
        losses = np.zeros(len(probabilities))
        losses[self._chosen.get(self._standings, last)] = 1
        self._totals += losses
        return losses
