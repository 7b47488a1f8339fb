"""Hints brought to the regions."""

import numpy as np

from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.predictors.cascade.regions import Regions


class RegionHints:
    """What `hints` on the working grid say of each cell and of each region."""

    def __init__(self, regions: Regions, hints: Hints) -> None:
        self.regions, self.hints = regions, hints
        foreground, background = hints.constraints(regions.labels.shape)
        #: 1 for a foreground cell, -1 for a background cell, 0 for a free one.
        self.marks = foreground.view(np.int8) - background.view(np.int8)
        self.foreground = regions.share(foreground)
        self.background = regions.share(background)
        self.boxed = hints.box is not None
        #: Background that the user marked, unlike what merely lies outside the box.
        self.struck = np.zeros_like(self.background)
        #: The box's lower and upper corner (2, ndim) in the regions' units, or the image's.
        self.corners = np.stack([np.zeros_like(regions.sides), regions.sides])
        if hints.box is not None:
            self.corners[:] = np.array([(s.start, s.stop) for s in hints.box]).T * regions.cell
            if hints.background is not None:
                self.struck = regions.share(hints.background)
