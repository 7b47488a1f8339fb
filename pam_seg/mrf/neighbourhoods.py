"""Neighbourhoods of a grid, and contrast-sensitive coupling on them."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.channels import ends_in_channels
from pam_seg._util.memory import require_grid_size
from pam_seg.cut import Offset, edge_ends
from pam_seg.cut.lattice import off_grid
from pam_seg.mrf.energy import as_floats

# For each number of axes: the neighbourhoods that step along at most 1, 2, 3 axes at once.
_NEIGHBOURS = {1: (2,), 2: (4, 8), 3: (6, 18, 26)}
_DEFAULT_NEIGHBOURS = {1: 2, 2: 8, 3: 6}
_STRIP = 30_000  # pixels whose differences stay in the cache


def neighbour_offsets(ndim: int, neighbours: int | None = None) -> list[Offset]:
    """Return one offset for each pair of opposite neighbours, the shortest first.

    Parameters
    ----------
    ndim : {1, 2, 3}
    neighbours : int, optional
        2 on a line; 4 or 8 (the default) in an image; 6 (the default), 18 or 26 in a volume.
    """
    if ndim not in _NEIGHBOURS:
        raise ValueError(f"a grid has 1 to 3 axes; got {ndim}")
    choices = _NEIGHBOURS[ndim]
    if neighbours is None:
        neighbours = _DEFAULT_NEIGHBOURS[ndim]
    if neighbours not in choices:
        raise ValueError(f"with {ndim} axes, neighbours must be one of {choices}; got {neighbours}")
    forward = [step for step in itertools.product((0, 1, -1), repeat=ndim) if step > (0,) * ndim]
    return sorted(forward, key=lambda step: math.hypot(*step))[: neighbours // 2]


def contrast_edges(
    image: ArrayLike,
    *,
    neighbours: int | None = None,
    spacing: Sequence[float] | None = None,
    channel_axis: int | Literal["auto"] | None = "auto",
    constant: float = 0.0,
    contrast: float = 1.0,
) -> dict[Offset, np.ndarray]:
    """Return coupling that is weak across the image's edges, for `GridEnergy`.

    An edge weighs ``(constant + contrast * exp(-d / (2 * mean(d)))) / length``, where d is the
    squared difference of its two pixels, so rescaling the image's values changes nothing.

    Parameters
    ----------
    image : array with 1 to 3 spatial axes, and perhaps a channel axis
    neighbours : int, optional
        As in `neighbour_offsets`.
    spacing : sequence of float, optional
        The pixel's size along each spatial axis. Lengths are in units of the smallest.
    channel_axis : int, None or "auto"
        None means no channels. "auto" goes by `spacing` or `neighbours`; without them, the last of
        four axes holds channels, as does the last of three if it has at most 4 entries.
    constant, contrast : float
        The weights of the two terms.

    Returns
    -------
    dict
        For each offset, a float32 array of the spatial shape; 0 where it points off the grid.
    """
    image = np.asarray(image)
    if channel_axis == "auto":
        implied = next((n for n, choices in _NEIGHBOURS.items() if neighbours in choices), None)
        ndim = implied if spacing is None else np.size(spacing)
        channel_axis = -1 if ends_in_channels(image.shape, ndim) else None
    channels = image[None] if channel_axis is None else np.moveaxis(image, channel_axis, 0)
    shape = channels.shape[1:]
    require_grid_size(shape)
    offsets = neighbour_offsets(len(shape), neighbours)
    sizes = np.ones(len(shape)) if spacing is None else np.asarray(spacing, float)
    if sizes.shape != (len(shape),) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"spacing needs a positive number for each axis of {shape}; got {spacing}")

    edges = _squared_differences(as_floats(channels, "the image"), offsets)
    ends = {offset: edge_ends(shape, offset)[0] for offset in offsets}
    total = sum(float(plane.sum(dtype=float)) for plane in edges.values())
    count = sum(edges[offset][here].size for offset, here in ends.items())
    for offset in offsets:
        length = math.hypot(*(offset * sizes / sizes.min()))
        weights = edges[offset]  # in place, as fresh memory costs more than the arithmetic
        weights *= -count / (2 * total) if total else 0.0
        np.exp(weights, out=weights)
        weights *= contrast / length
        weights += constant / length
        for slab in off_grid(offset):
            weights[slab] = 0
    return edges


def _squared_differences(channels: np.ndarray, offsets: list[Offset]) -> dict[Offset, np.ndarray]:
    shape = channels.shape[1:]
    low, high = float(channels.min()), float(channels.max())
    if not math.isfinite(high - low):
        raise ValueError("the image holds NaN or infinite values")
    squares = {offset: np.zeros(shape, np.float32) for offset in offsets}
    rows = max(_STRIP // math.prod(shape[1:]), 8)
    for start in range(0, shape[0], rows):
        strip = np.s_[start : start + rows + 1]  # with the row that its edges reach
        for channel in channels:
            # On [0, 1], squares neither overflow nor vanish in float32.
            values = ((channel[strip] - low) / (high - low or 1)).astype(np.float32, copy=False)
            for offset, plane in squares.items():
                here, there = edge_ends(values.shape, offset)
                step = (values[here] - values[there])[:rows]
                plane[strip][here][:rows] += np.square(step, out=step)
    return squares
