"""Check the hints of several objects, and give each object its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checks import as_labels, as_mask
from pam_seg.segmentation.images.windows import shape_of, union, whole, within

_BACKGROUND = -1


@dataclass(frozen=True, eq=False)
class ObjectHints:
    """The hints of the objects, which are numbered from 1 here, whatever their `labels`.

    Attributes
    ----------
    labels : list of int
        What the user calls each object.
    boxes : list of tuple of slice, or None
        An entry is None for an object that has only marks.
    marks : ndarray of int32, shape (*shape), or None
        An object's number on its marks, and -1 on those of the background.
    extents : list of tuple of slice
        The smallest window around all hints of each object.
    """

    labels: list[int]
    boxes: list[Box | None] | None
    marks: NDArray[np.int32] | None
    extents: list[Box]

    @classmethod
    def checked(
        cls,
        shape: tuple[int, ...],
        boxes: Sequence[Box] | Mapping[int, Box] | None,
        points: Sequence[ArrayLike] | None,
        labels: ArrayLike | None,
        background: ArrayLike | None,
    ) -> "ObjectHints":
        """Check what a user passed to `segment_objects` for an image of this spatial shape."""
        if isinstance(boxes, Mapping):
            return cls._by_label(shape, boxes, points, labels, background)
        counts = {len(hints) for hints in (boxes, points) if hints is not None}
        if not counts and labels is None:
            raise ValueError(
                "nothing shows the objects: give `boxes=`, `points=` or `labels=`. With a model "
                "that needs no hints, use segment(image, model=model).objects()"
            )
        if len(counts) > 1:
            raise ValueError("boxes and points must be equally many, as object k has the k-th")
        marks = None
        if not (points is None and labels is None and background is None):
            marks = np.zeros(shape, np.int32)
        names = list(range(1, max(counts, default=0) + 1))
        if marks is not None and labels is not None:
            names = _paint_strokes(marks, labels, names if counts else None)
        if marks is not None and points is not None:
            for number, places in enumerate(points, 1):
                _paint(marks, _as_places(places, number, shape), number, names)
        marked: Any = (
            [None] * len(names) if marks is None else ndimage.find_objects(marks, len(names))
        )
        if marks is not None and background is not None:
            _paint(marks, np.nonzero(as_mask(background, "background", shape)), _BACKGROUND, names)
        if boxes is None:
            return cls(names, None, marks, marked)
        clipped: Any = [_clipped(box, number, shape) for number, box in enumerate(boxes, 1)]
        extents = [union(box, own or box) for box, own in zip(clipped, marked, strict=True)]
        return cls(names, clipped, marks, extents)

    @classmethod
    def _by_label(
        cls, shape: tuple[int, ...], boxes: Mapping[int, Box], points: Any, labels: Any, outer: Any
    ) -> "ObjectHints":
        """Check hints in which any object may have a box, strokes or both."""
        if points is not None or min(boxes, default=1) < 1:
            raise ValueError("a mapping of boxes needs labels from 1, and goes without `points=`")
        strokes = as_labels(np.zeros(shape, int) if labels is None else labels, "labels", shape)
        names = sorted({*boxes, *np.unique(strokes[strokes > 0]).tolist()})
        if not names:
            raise ValueError("nothing shows the objects: there is no box, and no stroke")
        numbers = np.zeros(shape, np.int32)
        numbers[strokes > 0] = np.searchsorted(names, strokes[strokes > 0]) + 1
        given = [boxes.get(name, whole(shape)) for name in names]
        found = cls.checked(shape, given, None, numbers, outer)
        own = [
            b if name in boxes else None for name, b in zip(names, found.boxes or (), strict=True)
        ]
        marked = ndimage.find_objects(numbers, len(names))
        extents = [e if b else m for b, e, m in zip(own, found.extents, marked, strict=True)]
        return cls(names, own if boxes else None, found.marks, extents)

    def box_of(self, number: int) -> Box | None:
        """Return an object's box, if it has one."""
        return None if self.boxes is None else self.boxes[number - 1]

    def of_object(self, number: int, crop: Box) -> Hints:
        """Return an object's hints within a crop around them; all other marks are background."""
        box = self.box_of(number)
        box = box and within(box, crop)
        if self.marks is None:
            return Hints(box=box)
        own = self.marks[crop] == number
        others = (self.marks[crop] != 0) & ~own
        return Hints(own if own.any() else None, others if others.any() else None, box)

    def all_marks(self) -> Hints:
        """Return the marks of all objects as foreground, and those of the background."""
        if self.marks is None:
            return Hints()
        inner, outer = self.marks > 0, self.marks == _BACKGROUND
        return Hints(inner if inner.any() else None, outer if outer.any() else None)

    def remoteness(self, number: int, window: Box, spacing: tuple[float, ...]) -> Floats:
        """Return how far each pixel of a window is from an object's hints, as a log-odds against.

        The window must hold the object's marks.
        """
        if self.boxes is None:
            assert self.marks is not None
            away = ndimage.distance_transform_edt(self.marks[window] != number, spacing)
            return np.log1p(away / min(spacing), dtype=np.float32)
        # As if each box were a Gaussian: the nearer middle wins, and so does a box within a box.
        box = self.boxes[number - 1] or window
        weakness = np.float32(np.log(shape_of(box)).sum())
        for at, side in zip(np.ogrid[window], box, strict=True):
            offset = (2 * at + 1 - side.start - side.stop) / (side.stop - side.start)
            weakness = weakness + np.square(offset, dtype=np.float32)
        return np.asarray(weakness)


def _paint_strokes(marks: NDArray[np.int32], labels: ArrayLike, names: list[int] | None) -> Any:
    """Number the strokes in `marks`, and return their labels, which must be among any `names`."""
    strokes = as_labels(labels, "labels", marks.shape)
    painted = strokes > 0
    found = np.unique(strokes[painted]).tolist()
    if not found and names is None:
        raise ValueError("`labels=` holds only 0: paint each object's strokes with its own number")
    if names is not None and max(found, default=0) > len(names):
        raise ValueError(
            f"`labels=` holds {found[-1]}, but there are hints for {len(names)} objects"
        )
    marks[painted] = np.searchsorted(names or found, strokes[painted]) + 1
    return names or found


def _paint(
    marks: NDArray[np.int32], places: tuple[Any, ...], number: int, names: list[int]
) -> None:
    if (taken := np.flatnonzero((marks[places] != 0) & (marks[places] != number))).size:
        place = tuple(int(indices[taken[0]]) for indices in places)
        other = "background" if number == _BACKGROUND else f"object {names[number - 1]}"
        raise ValueError(
            f"the pixel at {place} is marked as both object {names[marks[place] - 1]} and {other}"
        )
    marks[places] = number


def _as_places(points: ArrayLike, number: int, shape: tuple[int, ...]) -> tuple[Any, ...]:
    positions = np.atleast_2d(np.asarray(points, float))
    if positions.ndim != 2 or positions.shape[1] != len(shape) or not positions.size:
        raise ValueError(
            f"points must list a position of {len(shape)} numbers for each object, such as "
            f"[(row, column), ...]; object {number} has {points!r}"
        )
    nearest = np.floor(positions + 0.5)
    if not (inside := ((nearest >= 0) & (nearest < shape)).all(axis=1)).all():
        raise ValueError(
            f"the point {tuple(positions[~inside][0].tolist())} of object {number} lies outside "
            f"the image, whose shape is {shape}; positions are in array order, the row first"
        )
    return tuple(nearest.astype(np.intp).T)


def _clipped(box: Box, number: int, shape: tuple[int, ...]) -> Any:
    try:
        return Hints(box=box).checked(shape).box
    except ValueError as error:
        raise ValueError(f"object {number}: {error}") from None
