"""Choose among Segment Anything's answers to clicks or strokes and the other predictors'."""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Floats
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.windows import shape_of
from pam_seg.segmentation.predictors.base import Reading
from pam_seg.segmentation.predictors.candidates import View, overlaps
from pam_seg.segmentation.predictors.marks import FEW_MARKS, marks_on
from pam_seg.segmentation.predictors.odds import log_odds
from pam_seg.segmentation.predictors.sam.sight import Sight


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `earlier` readings of an image's `hints` as the first `views`, and then its own."""

    sight: Sight
    hints: Hints
    earlier: list[Reading]
    views: list[View]

    @classmethod
    def of(cls, sight: Sight, hints: Hints, earlier: list[Reading]) -> "Candidates":
        """Ask for three answers. With several marks, have it mend its best one and the others'."""
        views = []
        for reading in earlier:
            quality = next(iter(reading.predictions.values())).quality or 0.5
            marks = marks_on(hints.foreground, reading.window, reading.logit.shape)
            views.append(View(reading.window, reading.logit, quality, marks))
        near = Hints(hints.foreground, hints.background).cropped(sight.seen)
        own = sight.answers(near, sight.seen, several=True)
        if own[0].marks.sum() > 1 or np.any(near.background):
            for guess in (max(own, key=lambda view: view.quality), views[0]):
                own += sight.answers(near, sight.seen, guess=guess)
        return cls(sight, hints, earlier, views + own)

    @computed_once
    def alike(self) -> Floats:
        """The IoU of each two views."""
        return overlaps(self.views)

    def merits(self) -> list[dict[str, float]]:
        """Return, for each view, what speaks for its being the object that the marks mean."""
        count, shares = len(self.earlier), np.array([own.share for own in self.earlier])
        marks = [own for own in (self.hints.foreground, self.hints.background) if own is not None]
        marked = sum(map(np.count_nonzero, marks))
        favourite, found = count + np.argmax([view.quality for view in self.views[count:]]), []
        for index, view in enumerate(self.views):
            own, size = index >= count, view.area + 1
            quality = float(log_odds(np.array(view.quality)))
            share = size / np.prod(shape_of(self.sight.tile))
            found.append(
                {
                    "its own": own,
                    "its own, after one click": own and marked == 1,
                    "its own, after strokes": own and marked > FEW_MARKS,
                    "its own quality": own * quality,
                    "its own share of the tile": own * np.log(share + 1e-4) / 2,
                    **{f"its answer {k}": index - count == k for k in (0, 2, 3, 4)},
                    "its favourite, after one click": index == favourite and marked == 1,
                    "its favourite, after more": index == favourite and marked > 1,
                    "another's quality": (not own) * quality,
                    "another's chance": 0 if own else np.log(shares[index] + 1e-3),
                    "like the others'": self.alike[index, :count] @ shares,
                    "size": np.log(size) / 2,
                    "most of the tile": share,
                    "sharp": view.sharpness,
                    "centred on the marks": view.centring,
                    "against the marks": self._broken(view),
                }
            )
        return found

    def _broken(self, view: View) -> float:
        """Return the share of foreground marks that a view misses, plus that of the others."""
        total = 0.0
        for marks, wanted in ((self.hints.foreground, True), (self.hints.background, False)):
            if (cells := marks_on(marks, view.window, view.logit.shape)).any():
                total += np.mean((view.logit[cells] > 0) != wanted)
        return total
