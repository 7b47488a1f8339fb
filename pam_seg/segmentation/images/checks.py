"""Check the arrays that come with an image."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pam_seg._util.types import Mask


def first_position(mask: Mask) -> tuple[int, ...]:
    """Return the index of a mask's first True pixel."""
    return tuple(int(index) for index in np.unravel_index(np.argmax(mask), mask.shape))


def as_real_array(
    values: ArrayLike, name: str, shape: tuple[int, ...], missing: Mask | None = None
) -> NDArray[Any]:
    """Return `values` as a finite array of the image's spatial shape, or say what is wrong.

    Where the image is `missing` any value will do, and becomes 0.
    """
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of real numbers; got dtype {array.dtype}")
    if array.shape != shape:
        swapped = "; are width and height swapped?" if array.shape == shape[::-1] else ""
        raise ValueError(f"{name} has shape {array.shape}, but the image has {shape}{swapped}")
    if missing is not None:
        array = np.where(missing, np.zeros((), array.dtype), array)
    require_finite(array, name)
    return array


def require_finite(array: NDArray[Any], name: str) -> None:
    """Refuse NaN and infinity, giving a position."""
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        position = first_position(~np.isfinite(array))
        raise ValueError(
            f"{name} holds NaN or infinity, first at {position}; values must be finite"
        )


def as_mask(
    values: ArrayLike | None, name: str, shape: tuple[int, ...], missing: Mask | None = None
) -> Any:
    """Return a boolean copy of a mask of 0 and one other value; None stays None."""
    if values is None:
        return None
    array = as_real_array(values, name, shape, missing)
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


def as_labels(values: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[np.int32]:
    """Return a label image, in which 0 is no object, as int32."""
    array = as_real_array(values, name, shape)
    low, high = array.min().item(), array.max().item()
    if low < 0 or high >= 2**31 or (array.dtype.kind == "f" and (array % 1).any()):
        raise ValueError(
            f"{name} must hold whole numbers from 0 to 2^31 - 1, one for each object, but its "
            f"{array.dtype} values run from {low:g} to {high:g}"
        )
    return array.astype(np.int32, copy=False)
