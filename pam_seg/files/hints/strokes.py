"""Find green and red strokes on a plain layer or on a copy of the photo."""

import numpy as np

from pam_seg.files.hints.layers import filled
from pam_seg.files.images import ImageFile

_GREEN_HUES = (68, 170)
_RED_HUES = (330, 22)
# Out of 255. JPEG's noise stays below this, and a half-transparent dark brush above it.
_FAINTEST = 40
# Soft edges and JPEG's ringing reach about this many pixels from a stroke.
_REACH = 4
_STRAY_SHARE = 0.05


def find_strokes(layer: ImageFile, photo: ImageFile) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels that green and red paint cover at least by half."""
    if layer.colours.shape[-1] != 3:
        raise ValueError(f"it has {layer.colours.shape[-1]} channels, so is neither grey nor RGB")
    rgb = _planes(layer)
    chroma = np.ptp(rgb, axis=0)
    change, shift = _paint(rgb, chroma, photo)
    painted = change >= _FAINTEST
    coloured = painted & (chroma >= _FAINTEST)
    hue = _hue(rgb[:, coloured])
    green, red = np.zeros((2, *layer.shape), bool)
    green[coloured] = (hue >= _GREEN_HUES[0]) & (hue <= _GREEN_HUES[1])
    red[coloured] = (hue >= _RED_HUES[0]) | (hue <= _RED_HUES[1])
    stray = np.count_nonzero(painted & ~_nearby_max(green | red))
    if stray > _STRAY_SHARE * np.count_nonzero(painted):
        raise ValueError(
            f"{stray:,} of its pixels are neither green (foreground), red (background) nor those "
            f"of {photo.path.name}; paint in those colours, or give a mask of each class with "
            "`foreground=` and `background=`"
        )
    # A wrong mark is a hard constraint, so a stroke's rim, where the photo's own colour
    # shows through, is told from its core by being weaker than the pixels around it.
    core = (4 * change >= _nearby_max(change)) & (2 * chroma >= _nearby_max(chroma * (green | red)))
    greener = (shift[1] > shift[0]) | (2 * shift[1] > shift[0] + shift[2])
    return green & core & greener, red & core & (shift[0] > shift[1])


def _planes(image: ImageFile) -> np.ndarray:
    """Return 8-bit colours over black as (3, *shape) int16, which differences cannot overflow."""
    top = image.white
    if image.pixels.dtype not in (np.uint8, np.uint16):
        top = 1 if image.pixels.max() <= 1 else 255
    planes = np.moveaxis(image.colours, -1, 0) * np.float32(255 / top)
    if image.has_alpha:
        planes *= image.pixels[..., -1] / np.float32(top)
    return planes.clip(0, 255, out=planes).astype(np.int16, order="C")


def _paint(rgb: np.ndarray, chroma: np.ndarray, photo: ImageFile) -> tuple[np.ndarray, np.ndarray]:
    """Return how far each pixel is from what lies under the paint, and in which colours.

    That is either grey (black, white, nothing, a grey image) or the photo: whichever
    leaves less to explain.
    """
    if photo.colours.shape[-1] == 3:
        difference = rgb - _planes(filled(photo))
        change = np.abs(difference).max(axis=0)
        if np.count_nonzero(change >= _FAINTEST) <= np.count_nonzero(chroma >= _FAINTEST):
            return change, difference
    return chroma, rgb


def _hue(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = rgb.astype(np.float32)
    return np.degrees(np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue)) % 360


def _nearby_max(values: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.maximum_filter(values, 2 * _REACH + 1, axes=(-2, -1))
