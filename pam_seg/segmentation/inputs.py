"""Settle an image's axes, spacing and extra cues before any work is done."""

import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pam_seg.segmentation.hints import Hints, as_real_array, require_finite

MAX_PIXELS = 2**31 - 1


def hinted_shape(hints: Hints) -> tuple[int, ...] | None:
    """Return the spatial shape that the hints' arrays imply, if there are any."""
    arrays = hints.foreground, hints.background, hints.probability
    return next((np.shape(array) for array in arrays if array is not None), None)


def channels_last(image: ArrayLike, channel_axis: int | None) -> NDArray[Any]:
    """Return a checked view of the image with shape (*spatial, channels)."""
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"image must be an array of real numbers; got dtype {array.dtype}")
    if channel_axis is None:
        view = array[..., None]
    elif -array.ndim <= operator.index(channel_axis) < array.ndim:
        view = np.moveaxis(array, channel_axis, -1)
    else:
        raise ValueError(f"channel_axis={channel_axis} is no axis of an image of {array.shape}")
    if view.ndim not in (3, 4):
        raise ValueError(
            f"image must have 2 or 3 spatial axes; got shape {array.shape} with "
            f"channel_axis={channel_axis}"
        )
    if view.size == 0:
        raise ValueError(f"image is empty: its shape is {array.shape}")
    if math.prod(view.shape[:-1]) > MAX_PIXELS:
        raise ValueError(f"image of shape {array.shape} is too large: the limit is 2^31 pixels")
    require_finite(array, "image")
    return view


def as_spacing(spacing: ArrayLike | None, ndim: int) -> tuple[float, ...]:
    """Return one positive pixel size per spatial axis; a lone number serves for all."""
    sizes = np.asarray(1.0 if spacing is None else spacing, dtype=float)
    if sizes.shape not in ((), (ndim,)) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"spacing must be {ndim} positive numbers, one an axis; got {spacing!r}")
    return tuple(np.broadcast_to(sizes, ndim).tolist())


def as_cues(cues: Mapping[str, ArrayLike] | None, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return the user's cues as float32 maps; a stack (*shape, k) becomes name[0], name[1]..."""
    maps: dict[str, NDArray[Any]] = {}
    for name, values in (cues or {}).items():
        if not isinstance(name, str):
            raise TypeError(f"a cue's name must be a string; got {name!r}")
        array = np.asarray(values)
        if array.shape[:-1] == shape:
            maps |= {f"{name}[{k}]": array[..., k] for k in range(array.shape[-1])}
        else:
            maps[name] = array
    return {
        name: as_real_array(array, f"cue {name!r}", shape).astype(np.float32, copy=False)
        for name, array in sorted(maps.items())
    }
