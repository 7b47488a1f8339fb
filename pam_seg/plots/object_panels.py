"""The overview's pictures of several objects: their count, their boxes and their colours."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from pam_seg._util.types import Box
from pam_seg.plots import look
from pam_seg.plots.panels import Plane

if TYPE_CHECKING:
    from pam_seg.segmentation import Objects

# Hues a golden angle apart, so that objects with near numbers, which often touch, differ most.
_COLOURS = np.array(
    [ImageColor.getrgb(f"hsv({(50 + 137.508 * k) % 360:.0f}, 80%, 100%)") for k in range(55)],
    np.uint8,
)
_MOST_NUMBERED = 150  # more numbers than this would hide the objects


def counted(found: "Objects") -> str:
    """Return the number of objects in words, with its interval if the samples differ."""
    number = sum(window is not None for window in found.windows.values())
    words = f"{number:,} object{'s' * (number != 1)}"
    if found.probability is None:
        return words
    low, _, high = found.count(0.95)
    return words + f" (95%: {low:,} to {high:,})" * (low != high)


def coloured(base: Image.Image, labels: np.ndarray, font: ImageFont.FreeTypeFont) -> Image.Image:
    """Return `base` with each object of a plane of `labels` tinted, outlined and numbered."""
    rows, columns = (
        (2 * np.arange(shown) + 1) * length // (2 * shown)
        for shown, length in zip(base.size[::-1], labels.shape, strict=True)
    )
    labels = labels[np.ix_(rows, columns)]
    around = np.pad(labels, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    rim = (np.array(neighbours) != labels).any(axis=0)
    opacity = (labels > 0) * np.where(rim, 255, 90)
    paint = Image.fromarray(_COLOURS[(labels - 1) % len(_COLOURS)])
    picture = Image.composite(paint, base, Image.fromarray(opacity.astype(np.uint8)))
    if len(numbers := np.unique(labels[labels > 0])) <= _MOST_NUMBERED:
        draw, places, owners = ImageDraw.Draw(picture), np.argwhere(labels), labels[labels > 0]
        for number in numbers:
            own = places[owners == number]
            y, x = own[np.square(own - own.mean(axis=0)).sum(axis=1).argmin()].tolist()
            draw.text(
                (x, y), str(number), look.PAPER, font, "mm", stroke_width=1, stroke_fill=look.INK
            )
    return picture


def boxed(
    base: Image.Image, boxes: Sequence[Box], plane: Plane, shape: tuple[int, ...]
) -> Image.Image:
    """Return `base` with the frames of the boxes that reach `plane` of a grid of `shape`."""
    picture, axes = base.copy(), plane.layout.axes
    draw = ImageDraw.Draw(picture)
    across, down = np.divide(base.size, [shape[a] for a in axes][::-1])
    for box in boxes:
        if plane.axis is None or box[plane.axis].start <= plane.index < box[plane.axis].stop:
            rows, columns = (
                slice(shape[a] - box[a].stop, shape[a] - box[a].start) if flip else box[a]
                for a, flip in zip(axes, plane.layout.flips, strict=True)
            )
            left, top = columns.start * across, rows.start * down
            right, bottom = max(columns.stop * across - 1, left), max(rows.stop * down - 1, top)
            draw.rectangle((left, top, right, bottom), outline=look.BOX, width=2)
    return picture
