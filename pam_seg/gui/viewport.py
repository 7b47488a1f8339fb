"""Which part of an image the window shows, and which pixels a gesture on it means."""

import itertools

import numpy as np

from pam_seg.plots.look import slicing_axis
from pam_seg.plots.panels import Plane

Point = tuple[float, float]  # row and column in the shown slice; pixel centres are whole

_FEWEST_PIXELS = 8  # across the longer side, at the highest zoom


class Viewport:
    """A slice of the image, and a zoomed window on it."""

    def __init__(self, shape: tuple[int, ...], spacing: tuple[float, ...]) -> None:
        self.shape, self._spacing = shape, spacing
        self.look_along(slicing_axis(shape, spacing) if len(shape) == 3 else None)

    def look_along(self, axis: int | None) -> None:
        """Show the whole of the middle slice across `axis`."""
        self.axis = axis
        self.depth = 1 if axis is None else self.shape[axis]
        self.index = self.depth // 2
        self._axes = [other for other in range(len(self.shape)) if other != axis]
        self._extent = np.array(self.shape)[self._axes]
        steps = np.array(self._spacing)[self._axes]
        self.steps = steps / steps.min()  # the height and width of a pixel
        self.reset()

    def reset(self) -> None:
        """Zoom out fully."""
        self._size = self._extent.astype(float)
        self.middle = (self._extent - 1) / 2

    def zoom(self, factor: float, about: Point | None) -> None:
        """Magnify by `factor`, keeping the point `about`, or else the middle, in its place."""
        least = min(1, _FEWEST_PIXELS / self._extent.max())
        size = self._extent * np.clip(self._size[0] / self._extent[0] / factor, least, 1)
        anchor = self.middle if about is None else np.array(about)
        middle = anchor + (self.middle - anchor) * size / self._size
        self._size = size
        self.centre(middle)

    def centre(self, point: np.ndarray) -> None:
        """Move the window's middle to `point`, as far as the image allows."""
        self.middle = np.clip(point, self._size / 2 - 0.5, self._extent - self._size / 2 - 0.5)

    def go_to(self, position: np.ndarray) -> None:
        """Show the slice of an image position, with it as near the middle as possible."""
        if self.axis is not None:
            self.index = int(position[self.axis])
        self.centre(position[self._axes])

    def locate(self, position: np.ndarray) -> Point | None:
        """Return where an image position lies in the shown slice, or None if in another."""
        if self.axis is not None and position[self.axis] != self.index:
            return None
        row, column = position[self._axes]
        return float(row), float(column)

    @property
    def plane(self) -> Plane:
        """The visible pixels."""
        counts = np.maximum(1, np.round(self._size)).astype(int)
        starts = np.round(self.middle + 0.5 - counts / 2).astype(int).clip(0, self._extent - counts)
        return Plane(self.axis, self.index, tuple(map(slice, starts, starts + counts)))

    def stroke(self, points: list[Point], radius: float) -> np.ndarray:
        """Return a mask of the image's shape: the pixels within `radius` of a path."""
        mask = np.zeros(self.shape, bool)
        canvas = Plane(self.axis, self.index).of(mask)
        path = np.round(points)
        reach = np.maximum(radius / self.steps, 0.5)  # half a pixel keeps a thin line unbroken
        for start, end in itertools.pairwise([path[0], *path]):
            low = np.clip(np.minimum(start, end) - reach, 0, self._extent).astype(int)
            high = np.clip(np.maximum(start, end) + reach + 1, 0, self._extent).astype(int)
            window = tuple(map(slice, low, high))
            # In units of the brush, which is then a unit disc.
            offsets = (np.moveaxis(np.mgrid[window], 0, -1) - start) / reach
            direction = (end - start) / reach
            along = np.clip(offsets @ direction / (direction @ direction or 1), 0, 1)
            gaps = offsets - along[..., np.newaxis] * direction
            canvas[window] |= (gaps**2).sum(axis=-1) <= 1
        return mask

    def box(
        self, first: Point, second: Point, previous: tuple[slice, ...] | None
    ) -> tuple[slice, ...] | None:
        """Return the box between two corners, as deep as `previous`; None for a mere click."""
        low, high = np.sort(np.clip(np.round([first, second]), 0, self._extent - 1), axis=0)
        if (high - low).max() < max(1, self._size.max() / 100):
            return None
        sides = list(previous or [slice(None)] * len(self.shape))
        for axis, start, last in zip(self._axes, low, high, strict=True):
            sides[axis] = slice(int(start), int(last) + 1)
        return tuple(sides)
