"""What every format tells about a file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pam_seg.files.formats.geometry import Geometry


class Decoded(NamedTuple):
    """A file's values, upright, on the axes of its header."""

    values: np.ndarray
    palette: np.ndarray | None = None  # (n, channels): the colour shown for each value
    has_alpha: bool = False  # the last channel, of the palette if there is one, is opacity
    missing: np.ndarray | None = None  # True at declared no-data; broadcasts to `values`


@dataclass(frozen=True)
class Header:
    """The layout and geometry of a file.

    Attributes
    ----------
    format : str
        "TIFF", "NIfTI", "NumPy", or Pillow's name, such as "JPEG".
    shape : tuple of int
    axes : str
        A letter per axis: C for channels, X, Y and Z for space, T for time and the like, and Q
        where the file does not say.
    decode : callable
        Reads the pixels.
    extension, write
        How to store a one-channel array in this format, with this file's geometry.
    geometry : Geometry
    bits : int or None
        How many bits of an unsigned integer are used, if the file says.
    icc_profile : bytes or None
    other_files : tuple of Path
        Those that hold the rest of the pixels.
    """

    format: str
    shape: tuple[int, ...]
    axes: str
    decode: Callable[[], Decoded]
    extension: str
    write: Callable[[Path, np.ndarray], None]
    geometry: Geometry = field(default_factory=Geometry)
    bits: int | None = None
    icc_profile: bytes | None = None
    other_files: tuple[Path, ...] = ()


def upright(values: np.ndarray, orientation: int, y: int = 0, x: int = 1) -> np.ndarray:
    """Apply an EXIF or TIFF orientation, 1 to 8, to axes `y` and `x`, as viewers do."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(y, x)
    if orientation in (2, 3, 6, 7):
        values = np.flip(values, x)
    if orientation in (3, 4, 7, 8):
        values = np.flip(values, y)
    return values
