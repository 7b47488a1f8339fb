"""Read a file that lies over an image, a hint or the truth, as one number for each pixel."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from pam_seg import segmentation
from pam_seg.files.formats import read_header
from pam_seg.files.hints.alignment import lined_up
from pam_seg.files.images import ImageFile, decode_image
from pam_seg.segmentation.channel_axis import ChannelAxis

#: The formats that change the values which they store.
LOSSY = ("JPEG", "HEIF", "AVIF")
# Labels that a NIfTI header has scaled into 8 or 16 bits come back this near to what they were.
_SCALING_ERROR = 0.1
# Greys this close, as a share of white, look the same.
_ALIKE = 1 / 8


def read_layer(path: Path, image: ImageFile, *, most_leading: float = 2) -> ImageFile:
    """Read a file that must cover `image` pixel for pixel, on the axes of `image`.

    Up to `most_leading` channels may come first, as a network gives them. More are taken for a
    stack that was given by mistake.
    """
    header = read_header(path)
    if header.format == "TIFF" and segmentation.is_hints_file(path):
        header = replace(header, axes="Q" * len(header.axes))  # whatever it calls them
    shape, axes, ndim = header.shape, header.axes, len(image.shape)
    axis: ChannelAxis = "auto"
    if shape[ndim:] == (1,) and sorted(shape[:ndim]) == sorted(image.shape):
        header = replace(header, axes=axes[:ndim] + "C")  # a flat image's labels, saved as a slice
    elif shape[-ndim:] == image.shape != shape[:ndim] and {*axes[:-ndim]} == {"Q"}:
        if math.prod(shape[:-ndim]) <= most_leading:
            header = replace(header, axes="C" * (len(shape) - ndim) + axes[-ndim:])
        else:
            axis = None
    return lined_up(decode_image(path, header, axis, expected_shape=image.shape), image)


def filled(layer: ImageFile) -> ImageFile:
    """Return a layer as a plain array with 0 for its missing pixels."""
    missing = layer.missing
    if missing is None:
        return layer
    indices = None if layer.indices is None else layer.indices * ~missing
    pixels = np.array(layer.pixels)
    pixels[missing] = 0
    return replace(layer, pixels=pixels, indices=indices)


def unknown(layer: ImageFile) -> np.ndarray | None:
    """Return the pixels of which a layer tells nothing, if there are any.

    Rasters of labels often declare their background, 0, as no-data. That is still background.
    """
    missing = layer.missing
    if missing is None:
        return None
    values = layer.colours if layer.indices is None else layer.indices[..., np.newaxis]
    is_zero = ~values.any(axis=-1)
    return None if np.array_equal(missing, is_zero) else missing


def require_data(layer: ImageFile, image: ImageFile) -> None:
    """Refuse a layer of values that has gaps where its image has none."""
    gaps = unknown(layer)
    if gaps is not None and np.any(gaps if (missing := image.missing) is None else gaps > missing):
        raise ValueError(f"it holds NaN or no-data where {image.path.name} has data")


def as_labels(layer: ImageFile) -> ImageFile:
    """Return a `filled` layer in which floats that stand for whole numbers are those numbers."""
    layer = filled(layer)
    if layer.pixels.dtype.kind != "f":
        return layer
    levels = np.unique(layer.pixels)
    if not np.isfinite(levels).all():
        raise ValueError("it holds infinity")
    whole = levels.round()
    if np.all(np.diff(whole)) and np.abs(levels - whole).max() < _SCALING_ERROR:
        return replace(layer, pixels=layer.pixels.round() + 0)  # Adding 0 turns -0 into 0.
    return layer


def visible(layer: ImageFile) -> np.ndarray:
    """Return the pixels that are at least half as opaque as the layer's most opaque one."""
    if not layer.has_alpha:
        return np.ones(layer.shape, bool)
    alpha = layer.pixels[..., -1]
    return alpha > alpha.max() / 2


def grey_values(layer: ImageFile) -> np.ndarray | None:
    """Return a number for each pixel, 0 where it is transparent; None if it is in colour."""
    if layer.indices is not None and _indices_are_labels(layer, layer.indices):
        return layer.indices
    colours = layer.colours
    if layer.has_alpha:
        colours = colours * visible(layer)[..., None]
    if colours.shape[-1] > 1 and np.any(colours[..., 1:] != colours[..., :1]):
        return None
    return colours[..., 0]


def require_grey(layer: ImageFile, what: str) -> np.ndarray:
    """Return `grey_values`, or raise ValueError that says `what` must be grey."""
    values = grey_values(layer)
    if values is None:
        raise ValueError(f"it is in colour, but {what} must be grey")
    return values


def _indices_are_labels(layer: ImageFile, indices: np.ndarray) -> bool:
    """Tell a label image from a picture whose colours a program numbered to save space."""
    used, first = np.unique(indices, return_index=True)
    colours = layer.colours.reshape(indices.size, -1)[first]
    shown = colours * visible(layer).reshape(-1, 1)[first]
    if len(np.unique(shown, axis=0)) < len(used):
        return not layer.has_alpha  # labels saved without a palette of their own
    if np.any(~shown.any(axis=1) & (used != 0)):
        return False
    if np.ptp(shown, axis=1).any():
        return True
    # Greys are read as they look, unless they all look alike, as a few labels on white do.
    return len(used) > 1 and shown.min() > (1 - _ALIKE) * layer.white


def fractions(values: np.ndarray, layer: ImageFile) -> np.ndarray:
    """Scale grey values to [0, 1]. Wide integers that hold 8 or 16 bits are scaled as those."""
    peak, white = values.max(), layer.white
    tops = (1, white) if layer.header.bits else (1, 255, 65535)
    scale = next((top for top in tops if peak <= top), white)
    return values / np.float32(scale)


def describe(levels: np.ndarray) -> str:
    """Word the sorted distinct values of a file for a message."""
    if len(levels) > 6:
        return f"{len(levels)} values from {levels[0]:g} to {levels[-1]:g}"
    return f"the value{'s' * (len(levels) > 1)} {', '.join(f'{level:g}' for level in levels)}"


def holds_only(values: np.ndarray, *allowed: float) -> bool:
    """Tell whether every value is one of `allowed`."""
    return sum(np.count_nonzero(values == value) for value in set(allowed)) == values.size
