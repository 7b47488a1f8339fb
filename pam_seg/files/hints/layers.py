"""Read a file that lies over an image, a hint or the truth, as one number for each pixel."""

from pathlib import Path

import numpy as np

from pam_seg.files.formats import read_header
from pam_seg.files.images import ChannelAxis, ImageFile, decode_image, full_scale


def read_layer(path: Path, image: ImageFile) -> ImageFile:
    """Read a file that must cover `image` pixel for pixel."""
    header = read_header(path)
    axis: ChannelAxis = None if header.shape == image.shape else "auto"
    layer = decode_image(path, header, axis)
    _require_same_shape(layer.shape, image)
    ours, theirs = header.directions, image.header.directions
    if ours and theirs and ours != theirs:
        raise ValueError(
            f"its axes run {ours}, but those of {image.path.name} run {theirs}; "
            "save it on the image's grid"
        )
    return layer


def _require_same_shape(shape: tuple[int, ...], image: ImageFile) -> None:
    """Raise ValueError, with both shapes and the likely cause, unless `shape` is the image's."""
    if shape == image.shape:
        return
    cause = ""
    if shape == image.shape[::-1]:
        cause = "; are width and height swapped? Images are read upright, as viewers show them"
    elif len(shape) != len(image.shape):
        cause = f"; --channel-axis says which axis of {image.header.shape} holds channels, or none"
    raise ValueError(f"its shape is {shape}, but {image.path.name} has {image.shape}{cause}")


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


def _indices_are_labels(layer: ImageFile, indices: np.ndarray) -> bool:
    """Tell a label image from a picture whose colours a program numbered to save space."""
    if layer.header.format == "TIFF":
        return True
    used, first = np.unique(indices, return_index=True)
    colours = layer.colours.reshape(indices.size, -1)[first]
    shown = colours * visible(layer).reshape(-1, 1)[first]
    if len(np.unique(shown, axis=0)) < len(used):
        return not layer.has_alpha  # labels saved without a palette of their own
    is_grey = not np.ptp(shown, axis=1).any()
    return not (is_grey or np.any(~shown.any(axis=1) & (used != 0)))


def fractions(values: np.ndarray) -> np.ndarray:
    """Scale grey values to [0, 1]. Wide integers that hold 8 or 16 bits are scaled as those."""
    peak = values.max()
    scale = next((top for top in (1, 255, 65535) if peak <= top), full_scale(values.dtype))
    return values / np.float32(scale)


def describe(levels: np.ndarray) -> str:
    """Word the sorted distinct values of a file for a message."""
    if len(levels) > 6:
        return f"{len(levels)} values from {levels[0]:g} to {levels[-1]:g}"
    return f"the value{'s' * (len(levels) > 1)} {', '.join(f'{level:g}' for level in levels)}"


def holds_only(values: np.ndarray, *allowed: float) -> bool:
    """Tell whether every value is one of `allowed`."""
    return sum(np.count_nonzero(values == value) for value in set(allowed)) == values.size
