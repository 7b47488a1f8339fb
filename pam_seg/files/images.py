"""Read an image or a volume of any supported format into one layout."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from pam_seg import segmentation
from pam_seg.files.folders import image_stem
from pam_seg.files.formats import read_header
from pam_seg.files.formats.header import Decoded, Header
from pam_seg.files.formats.limits import require_within_limits

ChannelAxis: TypeAlias = int | Literal["auto"] | None


@dataclass(frozen=True)
class ImageFile:
    """An image as a viewer shows it, and what its file says about it.

    Attributes
    ----------
    path : Path
    pixels : ndarray of shape (*shape, channels)
        The file's dtype; colour is RGB. There is always a channel axis, and it is the last.
    has_alpha : bool
        Whether the last channel is opacity. An alpha channel that hides nothing is dropped.
    indices : ndarray of shape `shape`, or None
        The stored numbers of an image with a palette.
    spacing : tuple of float, or None
        The size of a pixel along each axis, in `unit`.
    unit : str or None
    """

    path: Path
    pixels: np.ndarray = field(repr=False)
    has_alpha: bool
    indices: np.ndarray | None = field(repr=False)
    spacing: tuple[float, ...] | None
    unit: str | None
    header: Header = field(repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape: (Y, X) or (Z, Y, X), but (X, Y, Z) for NIfTI."""
        return self.pixels.shape[:-1]

    @property
    def stem(self) -> str:
        """The file's name without its extension."""
        return image_stem(self.path)

    @property
    def colours(self) -> np.ndarray:
        """`pixels` without alpha."""
        return self.pixels[..., :-1] if self.has_alpha else self.pixels

    def segmenter(self, model: "segmentation.Model | None" = None) -> "segmentation.Segmenter":
        """Prepare to segment this image, with its spacing."""
        return segmentation.Segmenter(
            self.pixels, model=model, spacing=self.spacing, channel_axis=-1
        )


def read_image(
    path: str | os.PathLike[str],
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
    series: int | None = None,
) -> ImageFile:
    """Read a PNG, JPEG, TIFF, BMP, WebP, GIF, PNM, NIfTI or .npy file, at its full bit depth.

    Parameters
    ----------
    path : path
    spacing : sequence of float, optional
        One value per spatial axis, in place of the file's.
    channel_axis : int, None or "auto"
        The stored axis that holds channels; None if none does. By default the file says; if it
        does not, a last axis of up to four entries is taken for channels.
    series : int, optional
        Which image to read from a TIFF file that holds several.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous or over the limit of 300 million pixels.
    """
    path = Path(path)
    with naming(path):
        return decode_image(path, read_header(path, series), channel_axis, spacing)


def count_pixels(path: Path, channel_axis: ChannelAxis, series: int | None) -> int:
    """Return the number of pixels of an image, from its header."""
    with naming(path):
        header = read_header(path, series)
        return _pixels(header, _channel_axes(header, channel_axis))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Report whatever goes wrong while reading `path` as a ValueError that names it."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except FileNotFoundError:
        raise FileNotFoundError(f"{path} does not exist") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    except Exception as error:  # Decoders raise all sorts on damaged files.
        raise ValueError(f"{path} cannot be read: {error or type(error).__name__}") from error


def decode_image(
    path: Path, header: Header, channel_axis: ChannelAxis, spacing: Sequence[float] | None = None
) -> ImageFile:
    """Decode the file that `header` describes."""
    channel_axes = _channel_axes(header, channel_axis)
    letters = [letter for axis, letter in enumerate(header.axes) if axis not in channel_axes]
    _pixels(header, channel_axes)
    if spacing is not None and len(spacing) != len(letters):
        raise ValueError(f"it has {len(letters)} axes, but the spacing has {len(spacing)} values")
    unit = None
    if spacing is None and header.steps:
        spacing, unit = (
            [header.steps.get(a, header.steps.get("Z", 1)) for a in letters],
            header.unit,
        )
    pixels, has_alpha, indices = _channels_last(header.decode(), channel_axes)
    sizes = None if spacing is None else tuple(map(float, spacing))
    return ImageFile(path, pixels, has_alpha, indices, sizes, unit, header)


def _channel_axes(header: Header, channel_axis: ChannelAxis) -> list[int]:
    ndim = len(header.shape)
    if channel_axis == "auto":
        axes = [axis for axis, letter in enumerate(header.axes) if letter == "C"]
        if not axes and ndim > 2 and header.axes[-1] == "Q" and header.shape[-1] <= 4:
            axes = [ndim - 1]
    elif channel_axis is None:
        axes = []
    elif -ndim <= channel_axis < ndim:
        axes = [channel_axis % ndim]
    else:
        raise ValueError(f"its shape is {header.shape}, so it has no axis {channel_axis}")
    if ndim - len(axes) not in (2, 3) or 0 in header.shape:
        raise ValueError(
            f"its shape is {header.shape}, but an image has 2 or 3 axes besides its channels; "
            "--channel-axis says which axis holds those"
        )
    return axes


def _pixels(header: Header, channel_axes: list[int]) -> int:
    channels = math.prod(header.shape[axis] for axis in channel_axes)
    pixels = math.prod(header.shape) // channels
    require_within_limits(pixels, channels)
    return pixels


def _channels_last(
    decoded: Decoded, channel_axes: list[int]
) -> tuple[np.ndarray, bool, np.ndarray | None]:
    values, palette, has_alpha = decoded
    if values.dtype.kind not in "biuf":
        raise ValueError(f"it holds {values.dtype} values, not real numbers")
    spatial = values.ndim - len(channel_axes)
    values = np.moveaxis(values, channel_axes, range(spatial, values.ndim))
    pixels = values.reshape(*values.shape[:spatial], -1)
    indices = None
    if palette is not None and pixels.shape[-1] == 1:
        indices = pixels[..., 0].astype(np.uint8 if pixels.dtype == bool else pixels.dtype)
        pixels = palette[indices]
    has_alpha = has_alpha and pixels.shape[-1] > 1
    if has_alpha and np.all(pixels[..., -1] == full_scale(pixels.dtype)):
        pixels, has_alpha = pixels[..., :-1], False
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("=")), has_alpha, indices


def full_scale(dtype: np.dtype) -> int:
    """Return the value of white: 1 for floats and booleans."""
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1
