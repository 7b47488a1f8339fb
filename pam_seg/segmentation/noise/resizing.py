"""Noise that moves the whole outline, until the object's size has changed by a drawn factor.

A draw of the log-odds itself would do nothing to a sharp outline, and make a soft one vanish.
"""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.types import Floats
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.noise.outline import Outline


@dataclass(frozen=True, eq=False)
class Resizing:
    """Multiples of a `field` that is largest on the outline."""

    field: Floats
    #: The multiple from which each free cell is foreground, in order.
    thresholds: Floats
    #: The number of cells that are held as foreground.
    held: int

    @classmethod
    def of(cls, outline: Outline, unary: Floats, hints: Hints) -> "Resizing":
        """Return the resizing for a `unary`. All three are on one grid."""
        foreground, background = hints.constraints(unary.shape)
        field = 1 / (1 + np.abs(outline.depth) / np.float32(1 + outline.thickness / 2))
        thresholds = np.sort((unary / field)[~(foreground | background)])
        return cls(field, thresholds, int(np.count_nonzero(foreground)))

    @property
    def size(self) -> int:
        """The number of cells that are foreground without it, coupling aside."""
        return self.held + int(self.thresholds.searchsorted(np.float32(0)))

    def term(self, change: float) -> Floats:
        """Return the multiple of the `field` that makes a `change` to the size's logarithm."""
        inside = self.size - self.held
        wanted = min(max(round(self.size * np.exp(change)) - self.held, 0), len(self.thresholds))
        # Just past the last cell that is to change sides.
        multiple = 0 if wanted == inside else 1.01 * self.thresholds[wanted - (wanted > inside)]
        return np.float32(multiple) * self.field
