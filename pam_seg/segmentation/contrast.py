"""Choose the range of values that matters, from the hints' surroundings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.colours import quantiles
from pam_seg.segmentation.images.windows import grown, shape_of

#: The lowest and the highest value of each channel.
Limits = tuple[tuple[float, ...], tuple[float, ...]]

_SAMPLE = 20_000
# In units of how much the object differs from what is usual around it:
_EXTREME = 16.0  # values this far off would flatten all else
_KEPT = 4.0  # and are then clipped to this


def _scattered(values: NDArray[Any], ndim: int) -> NDArray[Any]:
    """Return the entries of an array (*shape, ...) on a sparse lattice, as (n, ...)."""
    step = int((np.prod(values.shape[:ndim]) / _SAMPLE) ** (1 / ndim)) + 1
    return values[(slice(None, None, step),) * ndim].reshape(-1, *values.shape[ndim:])


def _of_object(pixels: NDArray[Any], hints: Hints) -> NDArray[Any]:
    """Return the values (n, channels) of pixels that probably show the object."""
    shape = pixels.shape[:-1]
    if hints.foreground is not None and len(marks := np.argwhere(hints.foreground)):
        marks = marks[:: len(marks) // 200 + 1]
        offsets = np.indices((3,) * len(shape)).reshape(len(shape), 1, -1) - 1
        near = (marks.T[..., None] + offsets).clip(0, np.reshape(shape, (-1, 1, 1)) - 1)
        return pixels[tuple(near)].reshape(-1, pixels.shape[-1])
    if hints.box is not None:
        middle = grown(hints.box, -(np.array(shape_of(hints.box)) // 4), shape)
        return _scattered(pixels[middle], len(shape))
    values = _scattered(pixels, len(shape))
    if hints.probability is None:
        return values
    given = _scattered(hints.probability, len(shape))
    return values[given >= min(given.max(), 0.5)]


def limits_of(pixels: NDArray[Any], hints: Hints) -> Limits | None:
    """Return where to clip a window (*shape, channels), or None if nothing in it is extreme.

    Hot pixels, or air, bone and padding beside soft tissue, would otherwise take up the range.
    """
    ndim, own = pixels.ndim - 1, _of_object(pixels, hints)
    centre = quantiles(own.T, 0.5)[0]
    distances, spread = (
        np.abs(np.subtract(values.T, centre[:, None], order="C")).max(axis=0)
        for values in (_scattered(pixels, ndim), own)
    )
    usual = max(*quantiles(distances, 0.55), *quantiles(spread, 0.8))
    if hints.box is not None and hints.foreground is None:
        # What is extreme only within the box may be the object itself, such as a ring or a thread.
        beyond = np.ones(pixels.shape[:-1], bool)
        beyond[hints.box] = False
        distances = distances * _scattered(beyond, ndim)
    if not 0 < _EXTREME * usual < quantiles(distances, 0.999)[0]:
        return None
    return tuple(centre - _KEPT * usual), tuple(centre + _KEPT * usual)
