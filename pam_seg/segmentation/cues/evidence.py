"""Hints brought to a scene's working grid and to its regions."""

import numpy as np

from pam_seg.segmentation.cues.grids import Coarsening
from pam_seg.segmentation.cues.regions import Regions
from pam_seg.segmentation.hints import Box, Hints

_WINDOW_MARGIN = 0.3
_LEAST_MARGIN = 16


def window_of(hints: Hints, shape: tuple[int, ...]) -> Box:
    """Return the part of the image worth looking at: what may be foreground, and a margin."""
    possible = ~hints.constraints(shape)[1]
    sides = []
    for axis, length in enumerate(shape):
        others = tuple(other for other in range(len(shape)) if other != axis)
        present = np.flatnonzero(possible.any(axis=others))
        start, stop = (int(present[0]), int(present[-1]) + 1) if len(present) else (0, length)
        margin = max(round(_WINDOW_MARGIN * (stop - start)), _LEAST_MARGIN)
        sides.append(slice(max(start - margin, 0), min(stop + margin, length)))
    return tuple(sides)


def cropped(hints: Hints, window: Box) -> Hints:
    """Return the hints of the part of the image inside `window`."""
    parts = {name: part[window] for name, part in hints.keywords().items() if name != "box"}
    if hints.box is not None:
        parts["box"] = tuple(
            slice(max(side.start - view.start, 0), max(min(side.stop, view.stop) - view.start, 1))
            for side, view in zip(hints.box, window, strict=True)
        )
    return Hints(**parts)


def coarsened(hints: Hints, grid: Coarsening) -> Hints:
    """Return the hints for the cells of `grid`. One marked pixel marks its cell."""
    if grid.fine == grid.coarse:
        return hints
    inner, outer = (
        np.zeros(grid.coarse, np.float32) if marks is None else grid.mean(marks)
        for marks in (hints.foreground, hints.background)
    )
    box = hints.box and tuple(
        slice(side.start * cells // pixels, -(-side.stop * cells // pixels))
        for side, cells, pixels in zip(hints.box, grid.coarse, grid.fine, strict=True)
    )
    probability = None if hints.probability is None else grid.mean(hints.probability)
    return Hints((inner > 0) & (inner >= outer), outer > inner, box, probability)


class Evidence:
    """What `hints` on the working grid say of each cell and of each region."""

    def __init__(self, regions: Regions, hints: Hints) -> None:
        self.hints = hints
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
