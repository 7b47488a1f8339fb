"""How much a sample takes for the object: which reading of the hints, and how far it is resized.

One number from 0 to 1, the sample's *place*, decides both. It runs from the smallest reading at its
narrowest to the largest at its widest, so evenly spread places give an area's quantiles with
little luck in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from pam_seg._util.types import Floats
from pam_seg.segmentation.noise.outline import Outline
from pam_seg.segmentation.noise.resizing import Resizing
from pam_seg.segmentation.noise.situation import Situation

_TAIL = np.log(39)  # the logistic law's 97.5% quantile
_FURTHEST = 1.15  # times that
_PEAK = 1.6  # most errors are small, and a few are large
_RIVAL_BOOST = 1.5  # another reading comes from one predictor, but must outweigh the panel's detail


def size_changes(places: Floats | float, shrink: float, grow: float) -> Floats:
    """Return quantiles of the change in a size's logarithm; 95% lie from -`shrink` to `grow`."""
    shares = np.clip(logit(places) / _TAIL, -_FURTHEST, _FURTHEST)
    return np.abs(shares) ** _PEAK * np.where(shares > 0, grow, -shrink)


@dataclass(frozen=True, eq=False)
class Extents:
    """For each reading, from small to large: its chance, its term of noise, and its resizing."""

    shares: Floats
    shifts: Sequence[Floats | float]
    resizings: Sequence[Resizing]
    shrink: float
    grow: float

    @classmethod
    def of(
        cls,
        situation: Situation,
        unary: Floats,
        shares: Floats,
        shrink: float,
        grow: float,
    ) -> "Extents":
        """Return them for a `unary` on the situation's grid. Its own share comes first."""
        shifts: list[Floats | float] = [0.0]
        resizings = [Resizing.of(situation.outline, unary, situation.hints)]
        for rival, _ in situation.rivals:
            own, outline = -_RIVAL_BOOST * rival, Outline(rival > 0, situation.cell)
            shifts.append(unary - own)
            resizings.append(Resizing.of(outline, own, situation.hints))
        order = np.argsort([own.size for own in resizings], stable=True)
        shifts, resizings = [shifts[k] for k in order], [resizings[k] for k in order]
        return cls(shares[order], shifts, resizings, shrink, grow)

    def without_rivals(self) -> "Extents":
        """Return those of the samples that follow the panel's own reading."""
        (own,) = (k for k, shift in enumerate(self.shifts) if np.isscalar(shift))
        return Extents(np.ones(1), [0.0], [self.resizings[own]], self.shrink, self.grow)

    def at(self, places: Floats | float) -> tuple[NDArray[np.intp], Floats]:
        """Return the reading at each place, and the change in the logarithm of its size."""
        starts = np.cumsum(self.shares) - self.shares
        readings = starts[1:].searchsorted(places)
        within = np.clip((places - starts[readings]) / self.shares[readings], 0, 1)
        return readings, size_changes(within, self.shrink, self.grow)

    def term(self, reading: int, change: float) -> Floats:
        """Return the noise that turns the answer into a reading, and changes its size."""
        return self.resizings[reading].term(change) + self.shifts[reading]
