"""Between boxes and napari's shapes, whose corners count from the centres of pixels."""

from collections.abc import Sequence

import numpy as np

from pam_seg._util.types import Box


def box_around(outlines: Sequence[np.ndarray], shape: tuple[int, ...]) -> Box | None:
    """Return the box round the shapes (corners, ndim) of one object; None if it holds no pixel.

    In a volume each shape lies on one slice. A lone one stands for every slice.
    """
    ends = []
    for corners in outlines:
        low, high = corners.min(axis=0), corners.max(axis=0)
        first, last = np.ceil(low), np.floor(high)
        if len(shape) == 3:
            flat = np.argmin(high - low)
            on_slice = (np.round(low[flat]),) * 2
            first[flat], last[flat] = (0, shape[flat]) if len(outlines) == 1 else on_slice
        ends.append((first, last + 1))
    starts, stops = np.min(ends, axis=0)[0].clip(0), np.minimum(np.max(ends, axis=0)[1], shape)
    if (starts >= stops).any():
        return None
    return tuple(slice(int(a), int(b)) for a, b in zip(starts, stops, strict=True))


def rectangles(box: Box, shape: tuple[int, ...], axis: int | None) -> list[np.ndarray]:
    """Return the shapes whose `box_around` is `box`; in a volume they lie across `axis`."""
    rows, columns = (side for other, side in enumerate(box) if other != axis)
    top, bottom, left, right = rows.start, rows.stop, columns.start, columns.stop
    corners = np.array([[top, left], [top, right], [bottom, right], [bottom, left]]) - 0.5
    if axis is None:
        return [corners]
    depth = box[axis]
    slices = [shape[axis] // 2] if depth == slice(0, shape[axis]) else [depth.start, depth.stop - 1]
    return [np.insert(corners, axis, index, axis=1) for index in slices]
