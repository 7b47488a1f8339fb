"""The shape of one answer on a grid of cells."""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.distances import distance_to


@dataclass(frozen=True, eq=False)
class Outline:
    """The border of the cells that are `inside`. A `cell`'s sides are in pixels."""

    inside: Mask
    cell: Floats

    @computed_once
    def depth(self) -> Floats:
        """The distance to the outline, in pixels: positive inside."""
        far = float(self.cell.max() * max(self.inside.shape))
        inner, outer = (distance_to(own, self.cell) for own in (~self.inside, self.inside))
        return np.nan_to_num(inner - outer, posinf=far, neginf=-far)

    @computed_once
    def thickness(self) -> float:
        """The radius, in pixels, of a ball that is as deep on average as the object."""
        inner = self.depth[self.inside] - self.cell.min() / 2
        return max((len(self.cell) + 1) * float(inner.mean()), 2.0) if len(inner) else 4.0
