"""The object on transparency."""

from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from pam_seg import segmentation
from pam_seg.files.formats.photo import write_png
from pam_seg.files.images import ImageFile, full_scale

#: Whether to write a cut-out; "hard" asks for one whose edge is the mask's.
Cutout: TypeAlias = bool | Literal["hard"]

_PROFILE_SPACES = {1: b"GRAY", 3: b"RGB "}


def require_cuttable(image: ImageFile, cutout: Cutout) -> None:
    """Raise ValueError for an unknown kind of cut-out, or an image that no PNG can show."""
    if cutout not in (True, "hard"):
        raise ValueError(f'cutout must be True, False or "hard"; got {cutout!r}')
    if len(image.shape) != 2:
        raise ValueError(f"a cut-out needs a 2-D image, but the shape is {image.shape}")
    if image.colours.shape[-1] not in _PROFILE_SPACES:
        raise ValueError(f"a cut-out needs grey or RGB, not {image.colours.shape[-1]} channels")


def write_cutout(path: Path, image: ImageFile, alpha: np.ndarray) -> None:
    """Write a PNG of 8 or else 16 bits, with the image's colour profile."""
    colours = segmentation.foreground_colours(_full_range(image), alpha)
    if image.has_alpha:
        opacity = np.asarray(image.pixels)[..., -1] / image.white
        alpha = alpha * np.nan_to_num(opacity).clip(0, 1)
    alpha = np.rint(alpha * np.float32(full_scale(colours.dtype))).astype(colours.dtype)
    picture = np.dstack([colours, alpha])
    # Colours under an alpha of 0 would still be there for anyone who switches it off.
    picture *= (alpha > 0)[..., np.newaxis]
    profile = image.header.icc_profile
    # A CMYK file's profile does not describe the RGB that it was read as.
    fits = profile is not None and profile[16:20] == _PROFILE_SPACES[colours.shape[-1]]
    write_png(path, picture, profile if fits else None)


def _full_range(image: ImageFile) -> np.ndarray:
    colours, low, high = image.colours, 0.0, float(image.white)
    if colours.dtype in (np.uint8, np.uint16):
        if high == full_scale(colours.dtype):
            return colours
    else:
        missing = image.missing
        known = colours if missing is None else colours[~missing]
        is_fraction = not known.size or (known.min() >= 0 and known.max() <= 1)
        low, high = (0, 1) if is_fraction else (float(known.min()), float(known.max()))
    inside = np.nan_to_num(colours.astype(float)).clip(low, high)
    return np.rint((inside - low) * (65535 / (high - low or 1))).astype(np.uint16)
