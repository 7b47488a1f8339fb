"""Turn a TIFF file's stored values into what a viewer shows."""

from typing import Any

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from pam_seg.files.formats.header import Decoded

_GREY_OR_RGB = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)


def as_shown(values: np.ndarray, page: Any, axes: str) -> Decoded:
    """Interpret the values of a series whose first page is `page`."""
    kind = page.tags.valueof("PhotometricInterpretation", PHOTOMETRIC.MINISBLACK)
    # ImageJ's lookup tables colour the display, not the data; and tifffile calls any array of
    # booleans min-is-white.
    is_array = page.parent.is_imagej or (values.dtype == bool and page.parent.is_shaped)
    if is_array and kind in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE):
        return Decoded(values)
    if kind == PHOTOMETRIC.PALETTE:
        return Decoded(values, _palette(page.colormap.T))
    if kind == PHOTOMETRIC.SEPARATED and values.dtype.kind == "u" and page.samplesperpixel == 4:
        top = _white(values, page)
        paper, black = np.split(top - values, [3], axes.index("S"))
        return Decoded(np.rint(paper * (black / np.float32(top))).astype(values.dtype))
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if kind not in _GREY_OR_RGB and not (kind == PHOTOMETRIC.YCBCR and is_jpeg):
        raise ValueError(f"its colours are {getattr(kind, 'name', kind)}; save it as RGB or grey")

    samples = np.moveaxis(values, axes.index("S"), 0) if "S" in axes else values[np.newaxis]
    alpha = page.extrasamples[-1] if page.extrasamples else EXTRASAMPLE.UNSPECIFIED
    if alpha == EXTRASAMPLE.ASSOCALPHA:
        _divide_by_alpha(samples, _white(values, page))
    if kind == PHOTOMETRIC.MINISWHITE:
        if values.dtype.kind in "bu" and page.bitspersample <= 16 and "S" not in axes:
            greys = np.arange(2**page.bitspersample)[::-1, np.newaxis]
            return Decoded(values, greys.astype(values.dtype))
        samples[0] = _negative(samples[0], page)
    return Decoded(values, has_alpha=alpha != EXTRASAMPLE.UNSPECIFIED)


def _white(values: np.ndarray, page: Any) -> int:
    is_signed = values.dtype.kind == "i"
    return 1 if values.dtype.kind == "f" else 2 ** (page.bitspersample - is_signed) - 1


def _palette(colours: np.ndarray) -> np.ndarray:
    """Return 8-bit colours where that is what the writer widened, by 1, 256 or 257."""
    for factor in 257, 256, 1:
        if colours.max() // factor <= 255 and not np.any(colours % factor):
            return (colours // factor).astype(np.uint8)
    return colours


def _divide_by_alpha(samples: np.ndarray, white: int) -> None:
    opacity = np.where(samples[-1] > 0, samples[-1] / white, 1)
    for channel in samples[:-1]:
        straight = channel / opacity
        channel[...] = straight if samples.dtype.kind == "f" else straight.round().clip(max=white)


def _negative(greys: np.ndarray, page: Any) -> np.ndarray:
    if greys.dtype.kind == "u":
        return _white(greys, page) - greys
    if greys.dtype.kind != "f":
        return ~greys
    # Floats have no white of their own: viewers take 1, or else the largest value.
    return np.max(greys, where=np.isfinite(greys), initial=1) - greys
