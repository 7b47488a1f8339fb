"""Hints for any number of objects, as a user draws them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.hints import Hints

#: The labels of the first object and of the background. Further objects have 3 to `LAST_LABEL`.
FOREGROUND, BACKGROUND, LAST_LABEL = 1, 2, 255


@dataclass(frozen=True, eq=False)
class Markup:
    """Strokes, clicks and boxes, each with the label of its object.

    Label 2 is the background, and 1, 3, 4... 255 are objects.

    Attributes
    ----------
    strokes : ndarray of uint8, shape (*shape)
        0 is unmarked.
    clicks : dict
        The label of each clicked position. A click wins over a stroke.
    boxes : dict
        The box of each object that has one, by label.
    probability : ndarray of float32, shape (*shape), or None
        Another method's P(foreground).
    """

    strokes: NDArray[np.uint8]
    clicks: Mapping[tuple[int, ...], int] = field(default_factory=dict)
    boxes: Mapping[int, Box] = field(default_factory=dict)
    probability: Floats | None = None

    @classmethod
    def of(cls, hints: Hints, shape: tuple[int, ...]) -> "Markup":
        """Return the hints of one object, in an image of this spatial shape, under label 1."""
        hints, strokes = hints.checked(shape), np.zeros(shape, np.uint8)
        for label, marks in ((FOREGROUND, hints.foreground), (BACKGROUND, hints.background)):
            if marks is not None:
                strokes[marks] = label
        boxes = {} if hints.box is None else {FOREGROUND: hints.box}
        return cls(strokes, {}, boxes, hints.probability)

    @computed_once
    def marks(self) -> NDArray[np.uint8]:
        """The strokes with the clicks painted in."""
        marks = self.strokes.copy() if self.clicks else self.strokes
        for position, label in self.clicks.items():
            marks[position] = label
        return marks

    @computed_once
    def objects(self) -> list[int]:
        """The labels of the objects that have any hint, in order."""
        painted = np.unique(self.marks[self.marks > 0]).tolist()
        return sorted({*painted, *self.boxes} - {BACKGROUND})

    def classes(self) -> tuple[Mask, Mask]:
        """Return the marks of all objects together, and those of the background."""
        outer = self.marks == BACKGROUND
        return (self.marks > 0) & ~outer, outer

    def hints(self) -> Hints:
        """Return the hints of the only object; a class without marks is None."""
        if len(self.objects) > 1:
            raise ValueError(
                f"it marks {len(self.objects)} objects; give it to `pam-seg segment` as `labels=`, "
                "or open it with `pam-seg annotate --napari`"
            )
        inner, outer = (marks if marks.any() else None for marks in self.classes())
        return Hints(inner, outer, next(iter(self.boxes.values()), None), self.probability)

    def object_keywords(self) -> dict[str, Any]:
        """Return the hints as keyword arguments of `segment_objects`."""
        if self.probability is not None:
            raise ValueError("among several objects, a probability map could be any one's")
        inner, outer = self.classes()
        return {"labels": self.marks * inner, "background": outer, "boxes": dict(self.boxes)}

    def same_as(self, other: "Markup") -> bool:
        """Tell whether nothing was drawn, moved or erased between the two."""
        return (
            (self.clicks, self.boxes) == (other.clicks, other.boxes)
            and self.probability is other.probability
            and np.array_equal(self.strokes, other.strokes)
        )
