"""Interpret strokes that are painted with each object's number."""

import numpy as np

from pam_seg.files.hints.layers import LOSSY, as_labels, describe, require_grey, unknown
from pam_seg.files.images import ImageFile


def numbered_marks(
    layer: ImageFile, background: int | None, unmarked: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the objects' strokes, with 0 elsewhere, and the marks of the `background` label."""
    gaps, layer = unknown(layer), as_labels(layer)
    values = layer.indices
    if values is None:
        if layer.header.format in LOSSY:
            raise ValueError("its compression has changed the labels; save them as PNG or TIFF")
        values = require_grey(layer, "an image of labels")
    values = values.astype(float if values.dtype.kind == "f" else np.int64)
    if gaps is not None:
        values[gaps] = unmarked
    levels, counts = np.unique(values, return_counts=True)
    advice = "say which is which with `unmarked_label=` and `background_label=`"
    most = levels[counts.argmax()]
    if most not in (unmarked, background) and 2 * counts.max() > values.size:
        raise ValueError(
            f"label {most:g} covers most of it, so seems to stand for unmarked pixels or for the "
            f"background rather than for an object; {advice}"
        )
    if 0 in levels and 0 not in (unmarked, background):
        raise ValueError(f"it holds 0, which can be no object's number; {advice}")
    if set(levels.tolist()) <= {unmarked, background}:
        raise ValueError(f"it holds {describe(levels)}, so marks no object")
    outer = None if background is None else values == background
    values[np.isin(values, [unmarked, unmarked if background is None else background])] = 0
    return values, outer
