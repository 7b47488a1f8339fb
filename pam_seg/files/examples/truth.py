"""Read the true mask of an image."""

from pathlib import Path

import numpy as np

from pam_seg.files.hints import layers
from pam_seg.files.hints.inputs import PathLike
from pam_seg.files.images import ImageFile, naming


def read_truth(
    path: PathLike,
    image: ImageFile,
    *,
    foreground_value: int | None = None,
    ignore_value: int | None = None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Read the true mask of `image`.

    Parameters
    ----------
    foreground_value : int, optional
        It must occur in the file. By default every value but 0 is foreground.
    ignore_value : int, optional
        By default 128 is ignored in a file of just 0, 128 and 255, and nothing in any other.
        NaN and declared no-data are always ignored.

    Returns
    -------
    truth : ndarray of bool, shape `image.shape`
    ignore : ndarray of bool, shape `image.shape`, or None
    """
    truth, ignore = read_maybe_empty(Path(path), image, foreground_value, ignore_value)
    if foreground_value is not None and not truth.any():
        raise ValueError(f"{path}: no pixel holds {foreground_value}, the `foreground_value=`")
    return truth, ignore


def read_maybe_empty(
    path: Path, image: ImageFile, foreground_value: int | None, ignore_value: int | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Do as `read_truth`, for one of many images, some of which may lack the object."""
    with naming(path):
        layer = layers.read_layer(path, image)
        truth, ignore = _classes(layers.as_labels(layer), foreground_value, ignore_value)
        if (gaps := layers.unknown(layer)) is not None:
            ignore = gaps if ignore is None else ignore | gaps
        return (truth, None) if ignore is None else (truth & ~ignore, ignore)


def read_instances(path: Path, image: ImageFile, truth: np.ndarray) -> np.ndarray | None:
    """Number the values or colours that a file holds within its `truth`, from 1.

    None means that it is a plain mask, which does not tell its objects apart.
    """
    with naming(path):
        layer = layers.as_labels(layers.read_layer(path, image))
    if layer.header.format in layers.LOSSY:
        return None
    values = layers.grey_values(layer)
    if values is None:
        kinds, numbers = np.unique(layer.colours[truth], axis=0, return_inverse=True)
    else:
        kinds, numbers = np.unique(values[truth], return_inverse=True)
    if len(kinds) < 2:
        return None
    labels = np.zeros(image.shape, np.int32)
    labels[truth] = numbers.ravel() + 1
    return labels


def _classes(
    layer: ImageFile, foreground_value: int | None, ignore_value: int | None
) -> tuple[np.ndarray, np.ndarray | None]:
    if foreground_value is None and ignore_value is None:
        values = layers.grey_values(layer)
        if layer.header.format in layers.LOSSY:  # their noise is not zero
            return layers.fractions(layer.colours.max(axis=-1), layer) > 0.5, None
        if values is None and layer.colours.shape[-1] != 3:
            raise ValueError(f"it has {layer.colours.shape[-1]} channels; save the foreground's")
        if values is None or (layer.has_alpha and not values.any()):
            lit = layer.colours.any(axis=-1) & layers.visible(layer)
            return (lit if lit.any() else layers.visible(layer)), None
    values = layers.require_grey(layer, "truth with `foreground_value=` or `ignore_value=`")
    has_mixed = layers.holds_only(values, 0, 128, 255) and values.max() == 255
    if ignore_value is None and foreground_value != 128 and has_mixed:
        ignore_value = 128
    truth = values != 0 if foreground_value is None else values == foreground_value
    is_used = ignore_value is not None and np.any(values == ignore_value)
    return truth, values == ignore_value if is_used else None
