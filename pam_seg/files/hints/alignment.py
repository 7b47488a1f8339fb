"""Lay a hint or the truth over its image, or refuse one that lies elsewhere."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pam_seg.files.formats.geometry import METRES
from pam_seg.files.images import ImageFile

# In pixels. Single precision and a NIfTI's quaternion move a far corner by less.
_SLACK = 0.1
_STEP_TOLERANCE = 0.01


class _Turn(NamedTuple):
    """An order of the spatial axes, and which of them then run backwards."""

    order: tuple[int, ...]
    flips: tuple[int, ...] = ()

    def of(self, array: np.ndarray) -> np.ndarray:
        return np.flip(np.moveaxis(array, self.order, range(len(self.order))), self.flips)

    def shape(self, layer: ImageFile) -> tuple[int, ...]:
        return tuple(layer.shape[axis] for axis in self.order)


def lined_up(layer: ImageFile, image: ImageFile) -> ImageFile:
    """Return `layer` on the axes of `image`; raise ValueError unless they share one grid."""
    if sorted(layer.shape) != sorted(image.shape):
        raise _shape_error(layer.shape, image)
    ours, theirs = layer.header.geometry, image.header.geometry
    if ours.is_placed and ours.affine is not None and theirs.affine is not None:
        turn = _by_place(layer, image)
    else:
        turn = _by_axes(layer, image)
        if layer.header.format == image.header.format == "TIFF":
            _require_same_steps(layer, image)
    if turn.shape(layer) != image.shape:
        raise _shape_error(turn.shape(layer), image)
    indices = None if layer.indices is None else turn.of(layer.indices)
    pixels = turn.of(layer.pixels)
    return replace(layer, pixels=pixels, indices=indices, axes=image.axes, spacing=image.spacing)


def _by_place(layer: ImageFile, image: ImageFile) -> _Turn:
    """Find the turn that brings the layer's corners onto the image's."""
    ours, theirs = layer.header.geometry, image.header.geometry
    if ours.crs and theirs.crs and ours.crs != theirs.crs:
        raise ValueError(
            f"it is in EPSG:{ours.crs}, but {image.path.name} is in EPSG:{theirs.crs}; "
            "save it on the image's grid"
        )
    corners, wanted = _corners(layer) * (_scale(layer, image) or 1), _corners(image)
    slack = _SLACK * np.linalg.norm(_directions(image), axis=0).min()
    axes = range(len(image.shape))
    flips = [f for count in range(len(axes) + 1) for f in itertools.combinations(axes, count)]
    for turn in itertools.starmap(_Turn, itertools.product(itertools.permutations(axes), flips)):
        if turn.shape(layer) == image.shape and np.abs(turn.of(corners) - wanted).max() <= slack:
            return turn
    raise ValueError(
        f"it lies on another grid than {image.path.name}: its pixels run {_span(corners)}, and "
        f"the image's {_span(wanted)}. If it belongs to this image, save it on the image's grid"
    )


def _directions(file: ImageFile) -> np.ndarray:
    """Return the step in the world along each spatial axis, with shape (3, ndim)."""
    affine = np.asarray(file.header.geometry.affine)
    return affine[:3, [{"X": 0, "Y": 1}.get(axis, 2) for axis in file.axes]]


def _corners(file: ImageFile) -> np.ndarray:
    """Return the places of the corner pixels, with shape (2, ..., 2, 3)."""
    indices = np.moveaxis(np.indices([2] * len(file.shape)), 0, -1) * (np.array(file.shape) - 1)
    return indices @ _directions(file).T + np.asarray(file.header.geometry.affine)[:3, 3]


def _span(corners: np.ndarray) -> str:
    ends = corners.reshape(-1, 3)[[0, -1]]
    first, last = (", ".join(f"{at + 0:.7g}" for at in end) for end in ends)
    return f"from ({first}) to ({last})"


def _scale(layer: ImageFile, image: ImageFile) -> float | None:
    """Return the layer's unit in the image's, if both are known."""
    ours, theirs = (METRES.get(file.header.geometry.unit or "") for file in (layer, image))
    return ours / theirs if ours and theirs else None


def _by_axes(layer: ImageFile, image: ImageFile) -> _Turn:
    """Order the axes by their names. NIfTI stores X first, and pictures store it last."""
    same = _Turn(tuple(range(len(image.shape))))
    if "X" not in layer.axes or "X" not in image.axes:
        return same  # A bare array has the axes of the other's array.
    if sorted(layer.axes) == sorted(image.axes) and "Z" in image.axes:
        return _Turn(tuple(map(layer.axes.index, image.axes)))
    if layer.axes.startswith("X") == image.axes.startswith("X"):
        return same
    # A viewer exports a scan's slices with X last; a script saves the scan's array as it is.
    fitting = [t for t in (same, _Turn(same.order[::-1])) if t.shape(layer) == image.shape]
    if len(fitting) == 2:
        raise ValueError(
            f"it fits {image.path.name} with X as its first axis or as its last, and the files do "
            "not say which; save it in the image's format, or as .npy with the image's axes"
        )
    return fitting[0] if fitting else same


def _require_same_steps(layer: ImageFile, image: ImageFile) -> None:
    ours, theirs, scale = layer.header.geometry, image.header.geometry, _scale(layer, image)
    for axis in sorted(ours.steps.keys() & theirs.steps.keys() & set(image.axes)):
        step, wanted = ours.steps[axis], theirs.steps[axis]
        if scale and not math.isclose(step * scale, wanted, rel_tol=_STEP_TOLERANCE):
            raise ValueError(
                f"its pixels measure {step:g} {ours.unit} along {axis}, but those of "
                f"{image.path.name} measure {wanted:g} {theirs.unit}; save it on the image's grid"
            )


def _shape_error(shape: tuple[int, ...], image: ImageFile) -> ValueError:
    cause = ""
    if shape == image.shape[::-1] and len(shape) == 2:
        cause = "; are width and height swapped? Images are read upright, as viewers show them"
    elif len(shape) != len(image.shape):
        cause = f"; `channel_axis=` says which axis of {image.header.shape} holds channels, if any"
    return ValueError(f"its shape is {shape}, but {image.path.name} has {image.shape}{cause}")
