"""What a user tells us about the object: marks, a box, a probability map."""

import operator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Box: TypeAlias = tuple[slice, ...]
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

    foreground: NDArray[np.bool_] | None = None
    background: NDArray[np.bool_] | None = None
    box: Box | None = None
    probability: NDArray[np.floating] | None = None

    def keywords(self) -> dict[str, Any]:
        """Return the hints that are set, as keyword arguments of `segment`."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def checked(self, shape: tuple[int, ...]) -> "Hints":
        """Return a validated copy for an image of this spatial shape, with the box clipped."""
        foreground = as_mask(self.foreground, "foreground", shape)
        background = as_mask(self.background, "background", shape)
        if foreground is not None and background is not None:
            both = foreground & background
            if both.any():
                raise ValueError(
                    f"{np.count_nonzero(both)} pixel(s) are marked as both foreground and "
                    f"background, the first at {first_position(both)}"
                )
        return Hints(
            foreground,
            background,
            None if self.box is None else _clipped_box(self.box, shape),
            None if self.probability is None else _as_probability(self.probability, shape),
        )

    def constraints(self, shape: tuple[int, ...]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Return the pixels that must be foreground, and those that must be background."""
        foreground = np.zeros(shape, bool) if self.foreground is None else self.foreground
        background = np.zeros(shape, bool)
        if self.box is not None:
            np.logical_not(foreground, out=background)
            background[self.box] = False
        if self.background is not None:
            background |= self.background
        return foreground, background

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


def _is_trimap(n_foreground: int, background: NDArray[np.bool_]) -> bool:
    """Tell filled areas from strokes: a trimap leaves only a band unmarked."""
    n_background = int(np.count_nonzero(background))
    unknown = background.size - n_foreground - n_background
    return 2 * unknown < background.size and unknown < 10 * min(n_foreground, n_background)


def first_position(mask: NDArray[np.bool_]) -> tuple[int, ...]:
    """Return the index of a mask's first True pixel."""
    return tuple(int(index) for index in np.unravel_index(np.argmax(mask), mask.shape))


def as_real_array(values: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    """Return `values` as a finite array of the image's spatial shape, or say what is wrong."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers; got dtype {array.dtype}")
    if array.shape != shape:
        swapped = "; are width and height swapped?" if array.shape == shape[::-1] else ""
        raise ValueError(f"{name} has shape {array.shape}, but the image has {shape}{swapped}")
    require_finite(array, name)
    return array


def require_finite(array: NDArray[Any], name: str) -> None:
    """Refuse NaN and infinity, giving a position."""
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        position = first_position(~np.isfinite(array))
        raise ValueError(
            f"{name} holds NaN or infinity, first at {position}; values must be finite"
        )


def as_mask(values: ArrayLike | None, name: str, shape: tuple[int, ...]) -> Any:
    """Return a boolean copy of a mask of 0 and one other value; None stays None."""
    if values is None:
        return None
    array = as_real_array(values, name, shape)
    # Not a plain copy: Pillow's booleans hold the byte 255, which would misread when viewed.
    mask = np.not_equal(array.view(np.uint8) if array.dtype == bool else array, 0, order="C")
    if array.dtype != bool and mask.any() and array[mask].min() != array[mask].max():
        found = np.unique(array)
        raise ValueError(
            f"{name} must be a boolean mask, but it holds {len(found)} values "
            f"({', '.join(map(str, found[:5]))}{', ...' * (len(found) > 5)}). Compare it with the "
            "value you mean: for OpenCV's 0 to 3, foreground=(mask == 1), background=(mask == 0)"
        )
    return mask


def _as_probability(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float32]:
    array = as_real_array(values, "probability", shape)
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
