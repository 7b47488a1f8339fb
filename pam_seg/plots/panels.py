"""The pictures of the overview: one plane of a result, drawn at a given size."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from pam_seg.plots import look
from pam_seg.plots.upright import Layout, layout

if TYPE_CHECKING:
    from pam_seg.segmentation import Hints

Size = tuple[int, int]  # width, height

_MOST_DOTS = 200  # more lone pixels than this are a texture, not clicks
_DOT_RADIUS = 4


@dataclass(frozen=True)
class Plane:
    """A 2-D image (`axis` is None) or one slice of a volume, perhaps cropped to a `window`.

    With the `directions` of a scan's axes, it is turned upright.
    """

    axis: int | None = None
    index: int = 0
    window: tuple[slice, ...] = ()
    directions: str = ""

    @property
    def layout(self) -> Layout:
        """Which axes run down and across."""
        return layout(2 if self.axis is None else 3, self.axis, self.directions)

    def of(self, array: np.ndarray) -> np.ndarray:
        """Return a view of this part of `array`."""
        whole = array if self.axis is None else np.moveaxis(array, self.axis, 0)[self.index]
        (down, across), flips, _ = self.layout
        whole = whole.swapaxes(0, 1) if down > across else whole
        return whole[tuple(np.s_[:: -1 if flip else 1] for flip in flips)][self.window]

    def borders(self, shape: tuple[int, ...]) -> list[tuple[bool, bool]]:
        """Tell, for rows and for columns, whether the first and the last are the image's own."""
        lengths = [shape[axis] for axis in self.layout.axes]
        sides = self.window or [slice(0, length) for length in lengths]
        return [(s.start == 0, s.stop == n) for s, n in zip(sides, lengths, strict=True)]


def photo(plane: np.ndarray, limits: tuple[float, float], size: Size) -> Image.Image:
    """Return the (height, width, channels) image itself, with `limits` as black and white."""
    return _resized(look.to_rgb(_thinned(plane, size), limits), size)


def without_missing(picture: Image.Image, missing: np.ndarray) -> Image.Image:
    """Return `picture` with one flat colour over missing pixels, whose values are made up."""
    blank = Image.new("RGB", picture.size, look.MISSING)
    return Image.composite(blank, picture, _levels(missing, picture.size))


def heat_map(values: np.ndarray, ramp: np.ndarray, size: Size) -> Image.Image:
    """Return values in [0, 1] in the colours of `ramp`."""
    picture = _levels(values, size)
    picture.putpalette(ramp.tobytes())
    return picture.convert("RGB")


def outlined(base: Image.Image, mask: np.ndarray, *, dim: bool) -> Image.Image:
    """Return `base` with the boundary of `mask` drawn and, if `dim`, its outside darker."""
    inside = look.pooled(mask, base.size[::-1])
    picture = _dimmed_outside(base, inside) if dim else base.copy()
    line = look.rim(inside) | look.rim(~inside)
    picture.paste(look.INK, mask=Image.fromarray(look.grown(line) * np.uint8(120)))
    picture.paste(look.OUTLINE, mask=Image.fromarray(line))
    return picture


def hinted(base: Image.Image, hints: Hints, plane: Plane, shape: tuple[int, ...]) -> Image.Image:
    """Return `base` under the hints that lie in `plane` of a grid of `shape`."""
    picture = base.copy()
    if hints.probability is not None:
        prior = heat_map(plane.of(hints.probability), look.PROBABILITY_RAMP, base.size)
        picture = Image.blend(picture, prior, 0.6)
    if hints.box is not None:
        boxed = np.zeros(shape, bool)
        boxed[hints.box] = True
        inside = look.pooled(plane.of(boxed), base.size[::-1])
        picture = _dimmed_outside(picture, inside)
        frame = look.rim(inside)
        for axis, (starts, ends) in enumerate(plane.borders(shape)):
            lines, within = np.moveaxis(frame, axis, 0), np.moveaxis(inside, axis, 0)
            lines[0] |= within[0] & starts
            lines[-1] |= within[-1] & ends
        picture.paste(look.BOX, mask=Image.fromarray(look.grown(frame)))
    for marks, colour in ((hints.background, look.BACKGROUND), (hints.foreground, look.FOREGROUND)):
        if marks is not None:
            _paint_marks(picture, plane.of(marks), colour)
    return picture


def _paint_marks(picture: Image.Image, marks: np.ndarray, colour: str) -> None:
    """Paint strokes solid, areas translucent, and lone clicks as dots."""
    width, height = picture.size
    coarse = look.pooled(marks, (min(height, marks.shape[0]), min(width, marks.shape[1])))
    shown = look.pooled(coarse, (height, width))
    opacity = shown * np.uint8(140)
    opacity[look.grown(shown) & look.grown(look.grown(look.grown(~shown)))] = 255
    picture.paste(colour, mask=Image.fromarray(opacity))

    padded = np.pad(coarse, 1).astype(np.uint8)
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    lone = np.flatnonzero(coarse & (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] == 1))
    if len(lone) <= _MOST_DOTS:
        draw = ImageDraw.Draw(picture)
        for row, column in zip(*np.unravel_index(lone, coarse.shape), strict=True):
            x, y = (column + 0.5) * width / coarse.shape[1], (row + 0.5) * height / coarse.shape[0]
            r = _DOT_RADIUS
            draw.ellipse((x - r, y - r, x + r, y + r), fill=colour, outline=look.PAPER)


def _dimmed_outside(picture: Image.Image, inside: np.ndarray) -> Image.Image:
    dimmed = picture.point([level * 2 // 5 + 12 for level in range(256)] * 3)
    return Image.composite(picture, dimmed, Image.fromarray(inside))


def _levels(values: np.ndarray, size: Size) -> Image.Image:
    return _resized((_thinned(values, size) * np.float32(255) + 0.5).astype(np.uint8), size)


def _thinned(plane: np.ndarray, size: Size) -> np.ndarray:
    """Skip the pixels that a picture of `size` cannot show, so large images cost no more."""
    rows, columns = np.maximum(1, np.array(plane.shape[:2]) // size[::-1] // 2)
    return plane[rows // 2 :: rows, columns // 2 :: columns]


def _resized(pixels: np.ndarray, size: Size) -> Image.Image:
    magnified = size[0] >= 3 * pixels.shape[1] and size[1] >= 3 * pixels.shape[0]
    method = Image.Resampling.NEAREST if magnified else Image.Resampling.BILINEAR
    return Image.fromarray(pixels).resize(size, method)
