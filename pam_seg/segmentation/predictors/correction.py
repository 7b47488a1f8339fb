"""Marks that correct an answer, and how much of that answer they leave standing."""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.framing import Frame, window_around
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.images.grids import resampled
from pam_seg.segmentation.images.windows import bounding_window, pixels_of, shape_of, union, whole
from pam_seg.segmentation.predictors.marks import marks_on

#: How far a mark puts the earlier answer in doubt, as a share of a correction's `side`.
HOLE = 0.25


@dataclass(frozen=True, eq=False)
class Correction:
    """The `marks` within a frame, and the panel's `belief` without them, on `frame.grid`."""

    frame: Frame
    marks: Hints
    belief: Floats

    @computed_once
    def marked(self) -> Mask:
        """The marks of both classes, shape `frame.shape`."""
        return np.any(list(self.marks.keywords().values()), axis=0)

    @computed_once
    def window(self) -> Box:
        """The part of the frame round the believed object and the marks."""
        frame, found = self.frame, bounding_window(self.marked) or ()
        if cells := bounding_window(self.belief > 0):
            found = union(found, pixels_of(cells, self.belief.shape, whole(frame.shape)))
        return window_around(found, frame.spacing, frame.shape)

    @property
    def side(self) -> float:
        """The longest side of `window`, in units of the spacing."""
        return float(np.max(np.multiply(shape_of(self.window), self.frame.spacing)))

    def on(self, window: Box, shape: tuple[int, ...]) -> Floats:
        """Return the belief on a grid that spans a window of a 2-D frame."""
        return resampled(self.belief, whole(self.frame.shape), window, shape, 0)

    def standing(self, window: Box, shape: tuple[int, ...], hole: float = HOLE) -> Floats:
        """Return, on the same grid, 0 round each mark that the belief contradicts, rising to 1."""
        inside, standing = self.on(window, shape) > 0, np.ones(shape, np.float32)
        cell = np.multiply(shape_of(window), self.frame.spacing) / shape
        for marks, wrong in ((self.marks.foreground, ~inside), (self.marks.background, inside)):
            away = distance_to(marks_on(marks, window, shape) & wrong, cell)
            np.copyto(standing, np.clip(away / (hole * self.side) - 0.5, 0, 1), where=wrong)
        return standing
