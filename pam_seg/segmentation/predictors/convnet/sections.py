"""Segment a volume with the 2-D network, by slices along all three axes."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.spare_cores import side_by_side
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.grids import resampled, sampled_at
from pam_seg.segmentation.images.windows import (
    bounding_window,
    grown,
    intersection,
    shape_of,
    union,
)
from pam_seg.segmentation.predictors.base import SURE
from pam_seg.segmentation.predictors.candidates import View
from pam_seg.segmentation.predictors.convnet.encoding import tightness_at
from pam_seg.segmentation.predictors.convnet.search import readings
from pam_seg.segmentation.predictors.convnet.views import Plane

_SIDE = 96
_SLICES = 16  # along each axis
_DRAWN_SLICES = 6
_GRID = 80  # the most cells along an axis of the result
_CAUTION = 0.25  # in a box that was only found, a slice that sees nothing is more often right
_BOLDNESS = 0.4  # without key slices, each axis misses a part of the object
_DOUBTFUL = (0.4, 0.65)  # the qualities between which key slices come to be trusted
_SUREST = 2.5  # slices that lead one another agree even when they are wrong
_SLACK = 0.12  # of a box that was found rather than given


class Section(NamedTuple):
    """The network's answer on one slice."""

    axis: int
    index: int  # type: ignore[assignment]
    view: View

    def along(self, axis: int, index: int, extent: slice, count: int) -> Floats:
        """Return `count` log-odds over `extent` of the line where another slice crosses."""
        first = axis == min(_across(self.axis))
        order = 1 if first else -1
        return self.view.on((slice(index, index + 1), extent)[::order], (1, count)[::order]).ravel()

    @property
    def found(self) -> Box:
        """The window of the volume that holds the answer."""
        sides = self.view.found
        return (*sides[: self.axis], slice(self.index, self.index + 1), *sides[self.axis :])


def _across(axis: int) -> list[int]:
    return [other for other in range(3) if other != axis]


def _without(sides: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return sides[:axis] + sides[axis + 1 :]


class Volume:
    """A volume (*shape, channels) with its hints, and the key slices that were segmented so far."""

    def __init__(self, pixels: NDArray[Any], spacing: tuple[float, ...], hints: Hints) -> None:
        self.pixels, self.spacing, self.hints = pixels, spacing, hints
        self.shape = pixels.shape[:-1]
        self.keys: list[Section] = []

    def _plane(self, axis: int, index: int) -> Plane:
        where = (slice(None),) * axis + (index,)
        marks = (self.hints.foreground, self.hints.background)
        inner, outer = (None if own is None else own[where] for own in marks)
        return Plane(self.pixels[where], _without(self.spacing, axis), Hints(inner, outer))

    def _search(self, axis: int, index: int) -> Section:
        """Find the object on a slice, from its marks and from where the key slices cross it."""
        plane = self._plane(axis, index)
        inner, outer = (marks.copy() for marks in plane.hints.constraints(plane.shape))
        for key in (key for key in self.keys if key.axis != axis):
            turn = key.axis != min(_across(axis))
            rows = (inner.T, outer.T) if turn else (inner, outer)
            length = rows[0].shape[1]
            line = key.along(axis, index, slice(0, length), length)
            margin = int(0.12 * np.count_nonzero(line > 0))
            rows[0][key.index] |= ndimage.minimum_filter1d(line, 2 * margin + 1) > 0
            rows[1][key.index] |= ndimage.maximum_filter1d(line, 4 * margin + 3) < -2
        hints = Hints(inner, outer & ~inner)
        return Section(axis, index, readings(Plane(plane.pixels, plane.spacing, hints))[0][0])

    def found(self) -> Box:
        """Segment key slices through the foreground marks, and return a box round the object."""
        assert self.hints.foreground is not None
        marks = np.argwhere(self.hints.foreground)
        # Marks are drawn on slices. In doubt, the coarsest axis has the finest ones.
        axis = min(range(3), key=lambda a: (len(np.unique(marks[:, a])), -self.spacing[a]))
        drawn = np.unique(marks[:, axis])
        drawn = drawn[np.unique(np.linspace(0, len(drawn) - 1, _DRAWN_SLICES).round().astype(int))]
        self.keys += [self._search(axis, int(index)) for index in drawn]
        largest = max(self.keys, key=lambda key: np.prod(shape_of(key.view.found)))
        own = marks[marks[:, axis] == largest.index]
        middle = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
        sure = union(
            bounding_window(self.hints.foreground) or (), *(key.found for key in self.keys)
        )
        self.keys += [self._search(other, int(middle[other])) for other in _across(axis)]
        # A slice across the drawn ones has few marks, and may run off into something else.
        size = np.max(np.multiply(shape_of(sure), self.spacing))
        reach = np.where(np.arange(3) == axis, 1.0, 0.6) * size / self.spacing / len(drawn)
        limit = grown(sure, reach + 1, self.shape)
        box = union(sure, *(intersection(key.found, limit) for key in self.keys))
        return grown(box, _SLACK * np.array(shape_of(box)) + 1, self.shape)

    def _lines(self, axis: int, index: int, window: Box) -> Floats:
        """Return a guess for a window of a slice: the lines where the key slices cross it."""
        guess = np.zeros((_SIDE, _SIDE), np.float32)
        for key in (key for key in self.keys if key.axis != axis):
            turn = key.axis != min(_across(axis))
            down, along = window[::-1] if turn else window
            row = int((key.index + 0.5 - down.start) * _SIDE / (down.stop - down.start))
            line = np.tanh(key.along(axis, index, along, _SIDE) / 2)
            (guess.T if turn else guess)[max(row - 1, 0) : max(row + 2, 0)] = line
        return guess

    def _in_box(self, axis: int, index: int, box: Box) -> Section:
        """Segment a slice of a box, with the key slices that cross it as the guess."""
        plane, sides = self._plane(axis, index), _without(box, axis)
        window = plane.with_margin(sides)
        place = (2 * index + 1 - box[axis].start - box[axis].stop) / shape_of(box)[axis]
        guess = self._lines(axis, index, window)
        view = plane.view(window, _SIDE, box=sides, tightness=tightness_at(place), guess=guess)
        return Section(axis, index, view)

    def _swept(self, box: Box, lean: float = 0.0) -> Floats:
        """Pool the slices along all axes on a grid that spans `box`.

        A `lean` of 0 gives their mean, -1 the least of them and 1 the greatest.
        """
        shape = shape_of(box)
        grid = tuple(min(length, _GRID) for length in shape)
        stacks, weights = [], []
        for axis, (side, length) in enumerate(zip(box, shape, strict=True)):
            count = min(length, _SLICES)
            places = (2 * np.arange(count) + 1) * length // (2 * count)
            sections = side_by_side(
                partial(self._in_box, axis, box=box), (side.start + places).tolist()
            )
            planes = [own.view.on(_without(box, axis), _without(grid, axis)) for own in sections]
            cells = (np.arange(grid[axis]) + 0.5) * length / grid[axis] - 0.5
            between = np.interp(cells, places, np.arange(count))
            stacks.append(sampled_at(np.stack(planes, axis).clip(-SURE, SURE), between, axis))
            # A slice that is only a few voxels across shows little.
            weights.append(min(*_without(shape, axis), 24) ** 2)
        mean = np.average(stacks, axis=0, weights=weights).astype(np.float32)
        return mean + abs(lean) * ((np.max if lean > 0 else np.min)(stacks, axis=0) - mean)

    def _quality(self) -> float:
        return float(np.mean([key.view.quality for key in self.keys]))

    def _in_given_box(self, box: Box) -> Floats:
        """Follow key slices through the box's middle, as far as they can be trusted."""
        # Slices along the coarsest axis are the finest, and so come first.
        for axis in np.argsort(self.spacing, stable=True)[::-1].tolist():
            self.keys.append(self._in_box(axis, (box[axis].start + box[axis].stop) // 2, box))
        logit = _saturated(self._swept(box))
        # If they are doubtful, the object may well avoid the middle.
        if doubt := float(np.interp(self._quality(), _DOUBTFUL, [1, 0])):
            unled = Volume(self.pixels, self.spacing, self.hints)._swept(box, _BOLDNESS)
            logit += doubt * (_saturated(unled) - logit)
        return logit

    def on(self, box: Box, window: Box, shape: tuple[int, ...]) -> tuple[Floats, float]:
        """Segment `box`; return the log-odds over `window`, and the IoU expected of its slices."""
        logit = _saturated(self._swept(box, -_CAUTION)) if self.keys else self._in_given_box(box)
        return resampled(logit, box, window, shape, -SURE), self._quality()


def _saturated(logit: Floats) -> Floats:
    return _SUREST * np.tanh(logit / _SUREST)
