"""Noise that moves the whole outline, until the object's size has changed by a drawn factor.

A draw of the log-odds itself would do nothing to a sharp outline, and make a soft one vanish.
"""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.types import Floats
from pam_seg.segmentation.noise.situation import Situation

_TAIL = np.log(39)  # the logistic law's 97.5% quantile
_PEAK = 1.6  # most errors are small, and a few are large
_FURTHEST = 1.15  # in the same unit; beyond it, a few samples' ends would be a matter of luck


@dataclass(frozen=True, eq=False)
class Resizing:
    """Multiples of a `field` that is largest on the outline.

    In 95% of the draws the size's logarithm falls by less than `shrink` and rises by less than
    `grow`, coupling aside.
    """

    field: Floats
    #: The multiple from which each free cell is foreground, in order.
    thresholds: Floats
    #: The number of cells that are held as foreground.
    held: int
    shrink: float
    grow: float

    @classmethod
    def of(cls, situation: Situation, unary: Floats, shrink: float, grow: float) -> "Resizing":
        """Return the resizing for a `unary` on the situation's grid."""
        foreground, background = situation.hints.constraints(unary.shape)
        field = 1 / (1 + np.abs(situation.depth) / np.float32(1 + situation.thickness / 2))
        thresholds = np.sort((unary / field)[~(foreground | background)])
        return cls(field, thresholds, int(np.count_nonzero(foreground)), shrink, grow)

    def changes(self, draws: Floats) -> Floats:
        """Return the change in the size's logarithm for draws from the standard logistic law."""
        shares = np.clip(draws / _TAIL, -_FURTHEST, _FURTHEST)
        return np.abs(shares) ** _PEAK * np.where(shares > 0, self.grow, -self.shrink)

    def term(self, change: float) -> Floats:
        """Return the multiple of the `field` that makes such a `change`."""
        inside = int(np.searchsorted(self.thresholds, 0))
        wanted = round((self.held + inside) * np.exp(change)) - self.held
        wanted = min(max(wanted, 0), len(self.thresholds))
        # Just past the last cell that is to change sides.
        multiple = 0 if wanted == inside else 1.01 * self.thresholds[wanted - (wanted > inside)]
        return np.float32(multiple) * self.field

    def __call__(self, rng: np.random.Generator) -> Floats:
        """Draw a term."""
        return self.term(self.changes(rng.logistic(size=1)).item())
