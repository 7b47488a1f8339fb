"""What a user tells us about the object: marks, a box, a probability map."""

import operator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pam_seg._util.types import Box, Mask
from pam_seg.segmentation.images.checks import as_mask, as_real_array, first_position
from pam_seg.segmentation.images.grids import Coarsening
from pam_seg.segmentation.images.windows import bounding_window, union, whole, within

Kind: TypeAlias = Literal["scribbles", "box", "trimap", "probability", "automatic"]

# Rounding in a user's softmax or resize may leave a probability this far outside [0, 1].
_PROBABILITY_SLACK = 1e-4


@dataclass(frozen=True, eq=False)
class Hints:
    """Hints for one image. They combine freely.

    Attributes
    ----------
    foreground, background : ndarray of bool, the image's spatial shape, or None
        Marked pixels. They are hard constraints, and win over the box.
    box : tuple of slice, one per spatial axis, or None
        Outside the box is background.
    probability : ndarray of float, the image's spatial shape, or None
        Another method's P(foreground).
    """

    foreground: Mask | None = None
    background: Mask | None = None
    box: Box | None = None
    probability: NDArray[np.floating] | None = None

    def keywords(self) -> dict[str, Any]:
        """Return the hints that are set, as keyword arguments of `segment`."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def checked(self, shape: tuple[int, ...], missing: Mask | None = None) -> "Hints":
        """Return a validated copy for an image of this spatial shape, with the box clipped.

        Marks on `missing` pixels are dropped, and the probability there is 0.
        """
        foreground = as_mask(self.foreground, "foreground", shape)
        background = as_mask(self.background, "background", shape)
        if foreground is not None and background is not None:
            both = foreground & background
            if both.any():
                raise ValueError(
                    f"{np.count_nonzero(both)} pixel(s) are marked as both foreground and "
                    f"background, the first at {first_position(both)}"
                )
        if missing is not None:
            if foreground is not None and foreground.any() and missing[foreground].all():
                raise ValueError("every foreground mark lies on a missing pixel (NaN or no-data)")
            foreground, background = (
                None if marks is None else marks & ~missing for marks in (foreground, background)
            )
        given = self.probability
        return Hints(
            foreground,
            background,
            None if self.box is None else _clipped_box(self.box, shape),
            None if given is None else _as_probability(given, shape, missing),
        )

    def constraints(self, shape: tuple[int, ...]) -> tuple[Mask, Mask]:
        """Return the pixels that must be foreground, and those that must be background."""
        foreground = np.zeros(shape, bool) if self.foreground is None else self.foreground
        background = np.zeros(shape, bool)
        if self.box is not None:
            np.logical_not(foreground, out=background)
            background[self.box] = False
        if self.background is not None:
            background |= self.background
        return foreground, background

    def open_window(self, shape: tuple[int, ...]) -> Box:
        """Return the smallest window that holds all that may be foreground."""
        if self.background is not None:
            return bounding_window(~self.constraints(shape)[1]) or whole(shape)
        return self.box_with_marks() or whole(shape)

    def box_with_marks(self) -> Box | None:
        """Return the box, grown to hold the foreground marks; None if there is no box."""
        if self.box is None:
            return None
        marked = None if self.foreground is None else bounding_window(self.foreground)
        return union(self.box, marked or self.box)

    def cropped(self, window: Box) -> "Hints":
        """Return the hints of the part of the image inside `window`."""
        parts = {name: part[window] for name, part in self.keywords().items() if name != "box"}
        return Hints(**parts, box=self.box and within(self.box, window))

    def coarsened(self, grid: Coarsening) -> "Hints":
        """Return the hints for the cells of `grid`. One marked pixel marks its cell."""
        if grid.fine == grid.coarse:
            return self
        inner, outer = (
            np.zeros(grid.coarse, np.float32) if marks is None else grid.mean(marks)
            for marks in (self.foreground, self.background)
        )
        box = self.box and tuple(
            slice(side.start * cells // pixels, -(-side.stop * cells // pixels))
            for side, cells, pixels in zip(self.box, grid.coarse, grid.fine, strict=True)
        )
        probability = None if self.probability is None else grid.mean(self.probability)
        return Hints((inner > 0) & (inner >= outer), outer > inner, box, probability)

    @property
    def kind(self) -> Kind:
        """The kind of model that suits these hints; "automatic" if none shows the object."""
        if self.probability is not None:
            return "probability"
        marked = 0 if self.foreground is None else int(np.count_nonzero(self.foreground))
        if marked and self.background is not None and _is_trimap(marked, self.background):
            return "trimap"
        if self.box is not None:
            return "box"
        return "scribbles" if marked else "automatic"


def hinted_shape(hints: Hints) -> tuple[int, ...] | None:
    """Return the spatial shape that the hints' arrays imply, if there are any."""
    arrays = hints.foreground, hints.background, hints.probability
    return next((np.shape(array) for array in arrays if array is not None), None)


def _is_trimap(n_foreground: int, background: Mask) -> bool:
    """Tell filled areas from strokes: a trimap leaves only a band unmarked."""
    n_background = int(np.count_nonzero(background))
    unknown = background.size - n_foreground - n_background
    return 2 * unknown < background.size and unknown < 10 * min(n_foreground, n_background)


def _as_probability(
    values: ArrayLike, shape: tuple[int, ...], missing: Mask | None
) -> NDArray[np.float32]:
    for scores, index in (((2, *shape), "[1]"), ((*shape, 2), "[..., 1]")):
        if np.shape(values) == scores:
            raise ValueError(
                f"probability has shape {scores}, which holds two classes: pass the foreground's "
                f"alone, such as probability{index}"
            )
    array = as_real_array(values, "probability", shape, missing)
    low, high = float(array.min()), float(array.max())
    if low < -_PROBABILITY_SLACK or high > 1 + _PROBABILITY_SLACK:
        raise ValueError(
            f"probability must lie in [0, 1], but runs from {low:g} to {high:g}. If it holds "
            "logits, apply scipy.special.expit; if it is an 8-bit image, divide it by 255"
        )
    return np.clip(array.astype(np.float32, order="C"), 0, 1)


def require_slices(box: Any) -> Box:
    """Return a box as a tuple of slices; bare numbers have no agreed order, so are refused."""
    if not isinstance(box, tuple | list) or not all(isinstance(side, slice) for side in box):
        raise TypeError(
            "box must be one slice per spatial axis, as libraries order bare numbers differently: "
            f"write box=np.s_[y0:y1, x0:x1], not {box!r}"
        )
    return tuple(box)


def _clipped_box(box: Any, shape: tuple[int, ...]) -> Box:
    sides = require_slices(box)
    if len(sides) != len(shape):
        raise ValueError(f"box has {len(sides)} slices, but the image's shape is {shape}")
    clipped = []
    for axis, (side, length) in enumerate(zip(sides, shape, strict=True)):
        if side.step not in (None, 1):
            raise ValueError(f"box must not have a step; got {side} on axis {axis}")
        try:
            start = 0 if side.start is None else max(operator.index(side.start), 0)
            stop = length if side.stop is None else operator.index(side.stop)
        except TypeError:
            raise TypeError(f"box needs whole numbers; got {side} on axis {axis}") from None
        if stop < 0 and (side.start or 0) >= 0:
            stop += length  # np.s_[10:-10], as NumPy reads it
        if start >= min(stop, length):
            raise ValueError(
                f"box is empty or lies outside the image: {side.start}:{side.stop} on axis "
                f"{axis}, and the image's shape is {shape}"
            )
        clipped.append(slice(start, min(stop, length)))
    return tuple(clipped)
