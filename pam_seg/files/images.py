"""Read an image or a volume of any supported format into one layout."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pam_seg import segmentation
from pam_seg.files.digests import file_digest, image_digest
from pam_seg.files.folders import image_stem
from pam_seg.files.formats import read_header
from pam_seg.files.formats.header import Decoded, Header
from pam_seg.files.formats.limits import require_within_limits
from pam_seg.segmentation.channel_axis import ChannelAxis, resolve_channel_axis

T = TypeVar("T")


@dataclass(frozen=True)
class ImageFile:
    """An image as a viewer shows it, and what its file says about it.

    Attributes
    ----------
    path : Path
    pixels : ndarray of shape (*shape, channels)
        The file's dtype; colour is RGB. There is always a channel axis, and it is the last.
        It is a masked array if the file declares some pixels to hold no data.
    has_alpha : bool
        Whether the last channel is opacity. An alpha channel that hides nothing is dropped.
    indices : ndarray of shape `shape`, or None
        The stored numbers of an image with a palette.
    spacing : tuple of float, or None
        The size of a pixel along each axis, in `unit`.
    unit : str or None
        None unless the file gives one.
    axes : str
        A letter for each spatial axis, as in `Header`.
    digest : str
        Tells this image from any other, whatever their names.
    cues : dict
        The user's cues by name, if `Inputs` read any with the image.
    """

    path: Path
    pixels: np.ndarray = field(repr=False)
    has_alpha: bool
    indices: np.ndarray | None = field(repr=False)
    spacing: tuple[float, ...] | None
    unit: str | None
    axes: str
    header: Header = field(repr=False)
    digest: str = field(default="", repr=False)
    cues: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape: (Y, X) or (Z, Y, X), but (X, Y, Z) for NIfTI."""
        return self.pixels.shape[:-1]

    @property
    def stem(self) -> str:
        """The file's name without its extension."""
        return image_stem(self.path)

    @property
    def directions(self) -> str:
        """Where in a patient each axis points, such as "RAS"; empty unless this is a scan."""
        known = dict(zip("XYZ", self.header.geometry.directions, strict=False))
        return "".join(map(known.__getitem__, self.axes)) if {*self.axes} <= {*known} else ""

    @property
    def colours(self) -> np.ndarray:
        """`pixels` without alpha, as a plain array."""
        return np.asarray(self.pixels[..., :-1] if self.has_alpha else self.pixels)

    @property
    def missing(self) -> np.ndarray | None:
        """Where a channel is masked or NaN, as booleans of shape `shape`; None if nowhere."""
        missing: Any = np.ma.getmask(self.pixels)
        if self.pixels.dtype.kind == "f":
            missing = missing | np.isnan(np.asarray(self.pixels))
        return missing.any(axis=-1) if missing.any() else None

    @property
    def white(self) -> int:
        """The value of white, by the bits that the file uses: 1 for floats and booleans."""
        bits, top = self.header.bits, full_scale(self.pixels.dtype)
        if bits is None or (self.indices is not None and self.pixels.shape[-1] > 1):
            return top
        return 2**bits - 1 if self.colours.max() < 2**bits else top

    @property
    def size_unit(self) -> str:
        """What areas or volumes are measured in, such as "pixels" or "mm^3"."""
        if self.unit is None and set(self.spacing or [1]) == {1}:
            return "pixels" if len(self.shape) == 2 else "voxels"
        return f"{self.unit or 'units'}^{len(self.shape)}"

    def xyz(self, values: Iterable[T]) -> tuple[T, ...]:
        """Put one value for each axis from the array's order into X, Y, Z, or back again."""
        return tuple(values)[:: 1 if self.axes.startswith("XY") else -1]

    def keywords(self) -> dict[str, Any]:
        """Return what goes with `pixels` to `segment` or `Example`: cues, spacing, channel axis."""
        return {"cues": self.cues, "spacing": self.spacing, "channel_axis": -1}

    def segmenter(self, model: "segmentation.Model | None" = None) -> "segmentation.Segmenter":
        """Prepare to segment this image, with its spacing and cues."""
        return segmentation.Segmenter(self.pixels, model=model, **self.keywords())


def read_image(
    path: str | os.PathLike[str],
    *,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
    series: int | None = None,
) -> ImageFile:
    """Read a PNG, JPEG, HEIC, AVIF, TIFF, BMP, WebP, GIF, PNM, NIfTI or .npy file.

    Parameters
    ----------
    path : path
    spacing : sequence of float, optional
        One value per spatial axis, in place of the file's.
    channel_axis : int, None or "auto"
        The stored axis that holds channels; None if none does. By default the file says; if it
        does not, the shape decides, as in `segment`.
    series : int, optional
        Which image to read from a TIFF file that holds several.

    Raises
    ------
    ValueError
        If the file is damaged, ambiguous or over the limit of 300 million pixels.
    """
    path = Path(path)
    with naming(path):
        image = decode_image(path, read_header(path, series), channel_axis, spacing)
        return replace(image, digest=image_digest(file_digest(path), series))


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
    path: Path,
    header: Header,
    channel_axis: ChannelAxis,
    spacing: Sequence[float] | None = None,
    expected_shape: tuple[int, ...] | None = None,
) -> ImageFile:
    """Decode the file that `header` describes. `expected_shape` helps to find its channels."""
    channel_axes = _channel_axes(header, channel_axis, expected_shape)
    axes = "".join(letter for axis, letter in enumerate(header.axes) if axis not in channel_axes)
    _pixels(header, channel_axes)
    if spacing is None:
        spacing = header.geometry.spacing(axes)
        unit = None if spacing is None else header.geometry.unit
    elif len(spacing) == len(axes):
        spacing, unit = tuple(map(float, spacing)), None
    else:
        raise ValueError(f"it has {len(axes)} axes, but the spacing has {len(spacing)} values")
    pixels, has_alpha, indices = _channels_last(header.decode(), channel_axes)
    return ImageFile(path, pixels, has_alpha, indices, spacing, unit, axes, header)


def _channel_axes(
    header: Header, channel_axis: ChannelAxis, expected_shape: tuple[int, ...] | None = None
) -> list[int]:
    shape, ndim = header.shape, len(header.shape)
    axes = [axis for axis, letter in enumerate(header.axes) if letter == "C"]
    if channel_axis == "auto" and (axes or not header.axes.endswith("Q")):
        # The file says, unless it is a stack of slices that their writer took for channels.
        axes = [] if shape == expected_shape else axes
    else:
        # A NIfTI's channels come after a time axis of length 1.
        axes = [axis for axis in axes if shape[axis] == 1 and axis >= 3]
        chosen = resolve_channel_axis(shape, channel_axis, spatial_shape=expected_shape)
        if chosen is not None and not -ndim <= chosen < ndim:
            raise ValueError(f"its shape is {shape}, so it has no axis {chosen}")
        axes = axes if chosen is None else sorted({*axes, chosen % ndim})
    if ndim - len(axes) not in (2, 3) or 0 in shape:
        raise ValueError(
            f"its shape is {shape}, but an image has 2 or 3 axes besides its channels; "
            "`channel_axis=` says which axis holds those"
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
    values, palette, has_alpha, missing = decoded
    if values.dtype.kind not in "biuf":
        raise ValueError(f"it holds {values.dtype} values, not real numbers")
    spatial = values.ndim - len(channel_axes)

    def arranged(array: np.ndarray) -> np.ndarray:
        array = np.moveaxis(array, channel_axes, range(spatial, array.ndim))
        return array.reshape(*array.shape[:spatial], -1)

    pixels, indices = arranged(values), None
    if palette is not None and pixels.shape[-1] == 1:
        indices = pixels[..., 0].astype(np.uint8 if pixels.dtype == bool else pixels.dtype)
        pixels = palette[indices]
    has_alpha = has_alpha and pixels.shape[-1] > 1
    if has_alpha and np.all(pixels[..., -1] == full_scale(pixels.dtype)):
        pixels, has_alpha = pixels[..., :-1], False
    pixels = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))
    if missing is not None:
        bands = arranged(np.broadcast_to(missing, values.shape))
        # An alpha band holds opacity even where that equals the no-data value.
        empty = bands[..., : pixels.shape[-1] - has_alpha].any(axis=-1, keepdims=True)
        if empty.any():
            pixels = np.ma.masked_array(pixels, np.repeat(empty, pixels.shape[-1], axis=-1))
    return pixels, has_alpha, indices


def full_scale(dtype: np.dtype) -> int:
    """Return the value of white: 1 for floats and booleans."""
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1
