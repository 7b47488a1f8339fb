"""The entrance: settle an image's axes, spacing, cues and missing pixels before any work."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from pam_seg._util.memory import require_grid_size, require_memory
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.images.checks import as_real_array, first_position
from pam_seg.segmentation.images.windows import bounding_window, grown, placed


@dataclass(frozen=True, eq=False)
class CheckedImage:
    """An image as everything behind the entrance sees it.

    Attributes
    ----------
    pixels : ndarray, shape (*shape, channels)
        Finite: a missing pixel holds the value of the nearest one that is not.
    spacing : tuple of float
    missing : ndarray of bool, shape (*shape), or None if no pixel is missing
    cues : dict
        The user's cues, each of shape (*shape).
    source : (CheckedImage, tuple of slice) or None
        For a `part`, the whole image and the window that it takes up there.
    """

    pixels: NDArray[Any]
    spacing: tuple[float, ...]
    missing: Mask | None = None
    cues: Mapping[str, Floats] = field(default_factory=dict)
    source: "tuple[CheckedImage, Box] | None" = None

    @classmethod
    def of(
        cls,
        image: ArrayLike,
        channel_axis: int | None,
        spacing: ArrayLike | None,
        cues: Mapping[str, ArrayLike] | None,
    ) -> "CheckedImage":
        """Check what a user passed. The pixels are copied only if some are missing."""
        pixels = _channels_last(np.asanyarray(image), channel_axis)
        shape, missing = pixels.shape[:-1], _missing(pixels)
        pixels = np.asarray(pixels) if missing is None else _filled(np.asarray(pixels), missing)
        return cls(
            pixels, _as_spacing(spacing, len(shape)), missing, _as_cues(cues, shape, missing)
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return self.pixels.shape[:-1]

    def part(self, window: Box) -> "CheckedImage":
        """Return a view of what lies in `window`."""
        missing = None if self.missing is None else self.missing[window]
        cues = {name: cue[window] for name, cue in self.cues.items()}
        source = (self.source[0], placed(window, self.source[1])) if self.source else (self, window)
        return CheckedImage(self.pixels[window], self.spacing, missing, cues, source)

    def masked(self) -> NDArray[Any]:
        """Return the pixels (*shape, channels) with the missing ones masked."""
        if self.missing is None:
            return self.pixels
        hidden = np.broadcast_to(self.missing[..., None], self.pixels.shape)
        return np.ma.MaskedArray(self.pixels, hidden)


def _channels_last(array: NDArray[Any], channel_axis: int | None) -> NDArray[Any]:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"image must be an array of real numbers; got dtype {array.dtype}")
    if channel_axis is None:
        view = array[..., None]
    elif -array.ndim <= operator.index(channel_axis) < array.ndim:
        view = np.moveaxis(array, channel_axis, -1)
    else:
        raise ValueError(f"channel_axis={channel_axis} is no axis of an image of {array.shape}")
    if view.ndim not in (3, 4):
        raise ValueError(
            f"image must have 2 or 3 spatial axes; got shape {array.shape} with "
            f"channel_axis={channel_axis}"
        )
    if view.size == 0:
        raise ValueError(f"image is empty: its shape is {array.shape}")
    require_grid_size(view.shape[:-1])
    return view


def _missing(pixels: NDArray[Any]) -> Mask | None:
    """Return the pixels that are masked or NaN in any channel; refuse infinity in the others."""
    hidden, values = np.ma.getmask(pixels), np.asarray(pixels)
    missing = np.asarray(hidden.any(axis=-1)) if hidden.any() else None
    if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
        unknown = np.asarray(np.isnan(values).any(axis=-1))
        missing = unknown if missing is None else missing | unknown
        if (infinite := np.isinf(values).any(axis=-1) & ~missing).any():
            raise ValueError(
                f"image holds infinity, first at {first_position(infinite)}; values must be "
                "finite, or NaN where they are missing"
            )
    if missing is not None and missing.all():
        raise ValueError("every pixel of the image is missing: it holds only NaN or no-data")
    return missing


def _filled(pixels: NDArray[Any], missing: Mask) -> NDArray[Any]:
    """Continue the image into its gaps, so that they add neither an edge nor a new value."""
    gaps = bounding_window(missing)
    assert gaps is not None
    window = grown(gaps, 1, missing.shape)
    require_memory(pixels.nbytes + 24 * missing[window].size, "filling the missing pixels")
    filled, own = pixels.copy(), missing[window]
    nearest = ndimage.distance_transform_edt(own, return_distances=False, return_indices=True)
    filled[window][own] = pixels[window][tuple(nearest[:, own])]
    return filled


def _as_spacing(spacing: ArrayLike | None, ndim: int) -> tuple[float, ...]:
    """Return one positive pixel size per spatial axis; a lone number serves for all."""
    sizes = np.asarray(1.0 if spacing is None else spacing, dtype=float)
    if sizes.shape not in ((), (ndim,)) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"spacing must be {ndim} positive numbers, one an axis; got {spacing!r}")
    return tuple(np.broadcast_to(sizes, ndim).tolist())


def _as_cues(
    cues: Mapping[str, ArrayLike] | None, shape: tuple[int, ...], missing: Mask | None
) -> dict[str, Any]:
    """Return the user's cues as float32 maps; a stack (*shape, k) becomes name[0], name[1]..."""
    maps: dict[str, NDArray[Any]] = {}
    for name, values in (cues or {}).items():
        if not isinstance(name, str):
            raise TypeError(f"a cue's name must be a string; got {name!r}")
        array = np.asarray(values)
        if array.shape[:-1] == shape:
            maps |= {f"{name}[{k}]": array[..., k] for k in range(array.shape[-1])}
        else:
            maps[name] = array
    return {
        name: as_real_array(array, f"cue {name!r}", shape, missing).astype(np.float32, copy=False)
        for name, array in sorted(maps.items())
    }
