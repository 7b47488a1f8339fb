"""Interpret scribbles, trimaps, masks and probability maps."""

import warnings

import numpy as np

from pam_seg.files.hints.layers import (
    as_labels,
    describe,
    filled,
    fractions,
    grey_values,
    holds_only,
    require_data,
    require_grey,
    unknown,
    visible,
)
from pam_seg.files.hints.strokes import find_strokes
from pam_seg.files.images import ImageFile

Marks = tuple[np.ndarray, np.ndarray]

# Anti-aliasing and JPEG give a two-valued picture more levels than a label image has.
_SOFT_LEVELS = 8


def scribble_marks(layer: ImageFile, photo: ImageFile, labels: tuple[int, ...] | None) -> Marks:
    """Return the foreground and background that labels or coloured strokes mark."""
    layer = as_labels(layer)
    values = grey_values(layer) if layer.indices is None else layer.indices
    if labels is not None:
        if values is None:
            raise ValueError("it is in colour, but `scribble_values=` is for label images")
        return _named_marks(values, labels)
    if values is not None and holds_only(values, 0, 1, 2):
        marks = values == 1, values == 2
        return marks if layer.indices is None else _palette_marks(layer, photo, marks)
    if values is None or (layer.indices is not None and _has_colour(layer.colours)):
        return find_strokes(layer, photo)
    raise ValueError(
        f"it holds {describe(np.unique(values))}, but scribbles are 0 (unmarked), 1 (foreground) "
        "and 2 (background), or green and red. Name other labels with "
        "`scribble_values=(FG, BG)`, or give the file as `trimap=` or `foreground=`, or as "
        "`labels=` if it numbers several objects"
    )


def _named_marks(values: np.ndarray, labels: tuple[int, ...]) -> Marks:
    levels = np.unique(values)
    absent = [label for label in labels if label not in levels]
    # Marks of one class are fine, as long as only the unmarked pixels hold another value.
    if len(absent) == 2 or (absent and len(levels) > 2):
        raise ValueError(
            f"`scribble_values=` names {absent[0]}, but the file holds {describe(levels)}"
        )
    return values == labels[0], values == labels[1]


def _has_colour(colours: np.ndarray) -> bool:
    return bool(np.any(colours[..., 1:] != colours[..., :1]))


def _palette_marks(layer: ImageFile, photo: ImageFile, by_index: Marks) -> Marks:
    """Choose between the indices 0, 1, 2 and the colours that they stand for."""
    unmarked = ~(by_index[0] | by_index[1])
    # One pixel of each index settles it, and spares the search for strokes in a label image.
    shown = [
        layer.colours.reshape(unmarked.size, -1)[np.argmax(mask)].astype(int)
        if mask.any()
        else None
        for mask in (unmarked, *by_index)
    ]
    zero, one, two = (_leading_channel(colour) for colour in shown)
    if zero in ("red", "green") and visible(layer)[unmarked].any():
        return find_strokes(layer, photo)
    if two == "green":
        raise ValueError(
            "its palette shows label 2 (background) in green (foreground); say which label is "
            "the foreground with `scribble_values=(1, 2)` or `scribble_values=(2, 1)`"
        )
    if one == "green" and two == "grey":
        return by_index[0], np.zeros_like(unmarked)
    return by_index


def _leading_channel(colour: np.ndarray | None) -> str | None:
    if colour is None or len(colour) != 3:
        return None
    if not np.ptp(colour):
        return "grey"
    second, first = np.sort(colour)[-2:]
    return ("red", "green", "blue")[np.argmax(colour)] if first > 1.1 * second else None


def trimap_marks(layer: ImageFile) -> Marks:
    """Return the white and the black of a trimap; grey, transparent and missing pixels are open."""
    gaps, layer = unknown(layer), as_labels(layer)
    values = require_grey(layer, "a trimap")
    level = fractions(values, layer)
    foreground, background = level > 0.9, level < 0.1
    if holds_only(values, 0, 64, 128, 255) and np.any(values == 128):
        background |= values == 64  # as in the GrabCut data set
    grey = level[~(foreground | background)]
    uneven = np.count_nonzero(abs(grey - np.median(grey)) > 0.1) if grey.size else 0
    if not foreground.any() or 2 * uneven > grey.size:
        raise ValueError(
            f"it holds {describe(np.unique(values))}, but a trimap is white (foreground), black "
            "(background) and one grey. Give labels as `scribbles=` with "
            "`scribble_values=(FG, BG)`, and a soft map as `probability=`"
        )
    if gaps is not None:
        background &= ~gaps
    return foreground, background & visible(layer)


def mask_marks(layer: ImageFile) -> np.ndarray:
    """Return what is painted in one colour on black or on a transparent layer."""
    layer = as_labels(layer)
    values = grey_values(layer)
    if values is None or (layer.has_alpha and (layer.colours.shape[-1] > 1 or not values.any())):
        brightness = layer.colours.max(axis=-1)
        mask = visible(layer) & (brightness > brightness.max() / 2)
        if layer.has_alpha and not mask.any():
            return visible(layer)  # black paint
        paint = layer.colours[mask]
        tint = paint / paint.max(axis=1, keepdims=True).astype(np.float32)
        if mask.any() and np.ptp(tint, axis=0).max() > 0.6:
            raise ValueError("it has several colours; give green and red strokes as `scribbles=`")
        return mask
    levels = np.unique(values)
    if np.count_nonzero(levels) <= 1:
        return values != 0
    if len(levels) > _SOFT_LEVELS and levels[0] == 0 and levels[-1] in (1, 255, 65535, layer.white):
        return values > levels[-1] / 2
    raise ValueError(
        f"it holds {describe(levels)}, but a mask is 0 and one other value. Give labels as "
        "`scribbles=`, with `scribble_values=(FG, BG)` if they are not 1,2 (OpenCV's are 1,0)"
    )


def probability_values(layer: ImageFile, image: ImageFile) -> np.ndarray:
    """Return a map of floats as it is, and one of integers scaled to [0, 1] by its bits."""
    require_data(layer, image)
    layer = filled(layer)
    if layer.colours.shape[-1] == 2:
        raise ValueError(
            "it holds the scores of two classes; save only the foreground's, usually the second"
        )
    values = require_grey(layer, "a probability map")
    if values.dtype.kind == "f":
        return values
    peak = int(values.max())
    if layer.header.bits is None and _is_doubtful_peak(peak, values.dtype):
        raise ValueError(
            f"its {values.dtype} values end at {peak}, which may or may not mean certainty; "
            "save it as floats from 0 to 1"
        )
    scaled = fractions(values, layer)
    if 0 < (most := scaled.max()) < 0.5:
        warnings.warn(
            f"{layer.path} ends at {peak}, which is read as a probability of {most:.2f}; if it is "
            "on another scale, such as percent, save it as floats from 0 to 1",
            stacklevel=1,
        )
    return scaled


def _is_doubtful_peak(peak: int, dtype: np.dtype) -> bool:
    """Tell whether integers may be percentages, or of fewer bits than their type."""
    if peak in (100, 10_000, 2**13 - 1, 2**14 - 1, 2**15 - 1):
        return True
    return (1 if dtype == np.uint16 else 255) < peak < 2**12
