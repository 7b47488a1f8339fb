"""PROT, the perturbed leader for unbounded losses, and its look-ahead twin IFPL."""

import numpy as np

from pam_seg._util.types import Seed
from pam_seg.experts.base import NoisyLeader, positive
from pam_seg.experts.bounds import Guarantee
from pam_seg.experts.noise import Exponential
from pam_seg.experts.unbounded import PROT_CONSTANT, Gamma, ProtBounds


class Prot(NoisyLeader):
    """Follow the leader under exponential noise whose scale grows with the game's volume.

    Losses need only be non-negative, and their unit does not matter (V'yugin 2009).

    Parameters
    ----------
    n : int
        The number of experts.
    gamma : float or callable
        The scaled fluctuation to allow for at step t: t ** -gamma, or ``gamma(t)``, which must
        lie in (0, 1] and never increase. A game that exceeds it keeps only the general bound.
    constant : float
        C in the scale sqrt(C * gamma(t) / (1 + ln(n))) * volume. The least, 2, gives the least
        main bound.
    max_loss : float, optional
        For bounded losses: every step then adds at least this much to the volume.
    rng : int, Generator or None

    Attributes
    ----------
    bounds : ProtBounds
        The volume, the lemmas, the bounds and the violations of gamma so far.
    """

    _law = Exponential()

    def __init__(
        self,
        n: int,
        gamma: Gamma = 1.0,
        *,
        constant: float = PROT_CONSTANT,
        max_loss: float | None = None,
        rng: Seed = None,
    ) -> None:
        super().__init__(n, 0.0, rng)
        self.bounds = ProtBounds(n, gamma, constant)
        self._least_size = 0.0 if max_loss is None else positive("max_loss", max_loss)

    def guarantee(self) -> Guarantee:
        violation = self.bounds.first_violation
        if violation is None:
            return Guarantee(self.bounds.main, "the main bound")
        note = f"the general bound: fluctuation exceeded gamma at step {violation.step}"
        return Guarantee(self.bounds.general, note)

    def _schedule(self, losses: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        sizes = np.maximum(losses.max(axis=1), self._least_size)
        self.bounds, this_step, next_step = self.bounds.extended(sizes)
        return this_step if self.looks_ahead else next_step


class Ifpl(Prot):
    """The infeasible perturbed leader: PROT that sees a step's losses before it chooses.

    It exists for analysis. `play` lets it look ahead; by hand, call `update` first, and
    `probabilities` and `choose` then refer to the step just given.
    """

    looks_ahead = True

    def guarantee(self) -> Guarantee:
        return Guarantee(self.bounds.lemma2, "lemma 2")
