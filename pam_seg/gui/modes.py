"""What hints mean: *these objects*, or *everything like this*. Both run in the background."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import ndimage

from pam_seg import segmentation
from pam_seg.gui.refresher import Checkpoint, Update
from pam_seg.segmentation import Hints, Markup, Model, Objects, Segmenter
from pam_seg.segmentation.images.windows import bounding_window
from pam_seg.segmentation.objects import pieces

#: Yields what follows from the hints, in order of what is quickest to know.
Solver: TypeAlias = Callable[[Markup, Checkpoint], Iterator[Update]]

_DOUBT_PIXELS = 9  # the side of the patch whose uncertainty one click should settle


@dataclass(frozen=True)
class TheseObjects:
    """Segments one object for each label. An automatic model finds its own."""

    segmenter: Segmenter
    n_samples: int

    def __call__(self, markup: Markup, check: Checkpoint) -> Iterator[Update]:
        for update in self._updates(markup, check):
            if (found := update.objects) is not None:
                _ = found.mask, found.uncertainty, found.table  # here, not on the view's thread
            yield update

    def _updates(self, markup: Markup, check: Checkpoint) -> Iterator[Update]:
        model = self.segmenter.model
        if model is not None and not model.needs_hints:
            is_one = len(markup.objects) <= 1
            hints = markup.hints() if is_one else Hints(*markup.classes())
            yield from self._one_cut(hints, None, check)
        elif len(markup.objects) > 1:
            yield from self._several(markup, check)
        elif markup.objects or markup.probability is not None:
            yield from self._one_cut(markup.hints(), max(markup.objects, default=1), check)
        else:
            yield Update(note="Paint on the object, or draw a box round it.", final=True)

    def _one_cut(self, hints: Hints, label: int | None, check: Checkpoint) -> Iterator[Update]:
        """Yield one object under `label`, or without a label the pieces of the mask."""
        cut = self.segmenter.cut(hints, workers=None)
        number = None if label else pieces.splitter_for(cut, True, 0)
        for n_samples in sorted({0, self.n_samples}):
            result, found = pieces.sampled_with_objects(
                cut, number, n_samples, workers=None, rng=0, progress=check
            )
            if label not in (None, 1):
                found = replace(
                    found, labels=found.labels * label, windows={label: found.windows[1]}
                )
            update = Update(result if label == 1 else found, found)
            yield update
        best = result.suggest(1) if self.n_samples else ()
        yield replace(update, suggestion=next(iter(best), None), final=True)

    def _several(self, markup: Markup, check: Checkpoint) -> Iterator[Update]:
        image, keywords = self.segmenter.checked, markup.object_keywords()
        keywords |= {"cues": image.cues, "spacing": image.spacing, "channel_axis": -1}
        keywords |= {"model": self.segmenter.model, "progress": check}
        for n_samples in sorted({0, self.n_samples}):
            found = segmentation.segment_objects(image.masked(), n_samples=n_samples, **keywords)
            yield Update(
                found, found, _most_doubtful(found, markup), final=n_samples == self.n_samples
            )


@dataclass(frozen=True)
class EverythingLikeThis:
    """Learns a model from the strokes, and segments with that."""

    segmenter: Segmenter
    n_samples: int
    learn: Callable[[Markup, Checkpoint], Model | None]

    def __call__(self, markup: Markup, check: Checkpoint) -> Iterator[Update]:
        yield Update(note="Learning from the strokes...")
        if (model := self.learn(markup, check)) is None:
            yield Update(note="Paint on some objects, and on some background.", final=True)
            return
        learned = TheseObjects(Segmenter(self.segmenter.checked, model=model), self.n_samples)
        for update in learned(Markup(markup.marks), check):
            yield replace(update, model=model)


def _most_doubtful(found: Objects, markup: Markup) -> np.ndarray | None:
    """Return the unmarked pixel with the most uncertainty around it."""
    if found.uncertainty is None or (window := bounding_window(found.uncertainty > 0)) is None:
        return None
    doubt = found.uncertainty[window]
    doubt = doubt * ndimage.uniform_filter(doubt, _DOUBT_PIXELS) * (markup.marks[window] == 0)
    place = np.unravel_index(doubt.argmax(), doubt.shape)
    return np.add(place, [side.start for side in window]) if doubt[place] > 0 else None
