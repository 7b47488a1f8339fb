"""Turn boxes and points, given by X, Y and Z, into slices and indices of an image's array."""

import math
from collections.abc import Sequence

import numpy as np

from pam_seg._util.types import Box, Mask
from pam_seg.files.annotations.listing import Listing
from pam_seg.files.annotations.yolo import FRACTIONS_END
from pam_seg.files.images import ImageFile

# Only in an image this small is a box round the first pixel likely to be meant.
_TINY = 4
# In pixels. Fractions with six decimals miss a whole pixel by less.
_ROUNDING = 0.02


def listed_boxes(listing: Listing, image: ImageFile) -> list[Box]:
    """Return the boxes of a listing on the image's axes."""
    width, height, *_ = image.xyz(image.shape)
    if listing.size not in (None, (width, height)):
        assert listing.size is not None
        is_turned = listing.size == (height, width)
        raise ValueError(
            f"its boxes were drawn on {listing.size[0]:g} x {listing.size[1]:g} pixels, but it has "
            f"{width} x {height}" + "; images are read upright, as viewers show them" * is_turned
        )
    if not listing.in_fractions:
        return [box_slices(annotation.place, image) for annotation in listing.annotations]
    corners = np.reshape([annotation.place for annotation in listing.annotations], (-1, 2, 2))
    starts = np.floor(corners[:, 0] * (width, height) + _ROUNDING)
    stops = np.maximum(np.ceil(corners[:, 1] * (width, height) - _ROUNDING), starts + 1)
    return [box_slices(tuple(box), image) for box in np.hstack([starts, stops]).tolist()]


def box_slices(corners: Sequence[float], image: ImageFile) -> Box:
    """Return the smallest box of whole pixels around `corners`, on the image's axes."""
    if len(corners) != 2 * len(image.shape):
        form = "X0,Y0,X1,Y1" + ",Z0,Z1" * (len(image.shape) == 3)
        advice = ", or `channel_axis=` if one of its axes holds channels" * (len(corners) == 4)
        raise ValueError(f"{image.path} has shape {image.shape}, so its box needs {form}{advice}")
    x0, y0, x1, y1, *z = corners
    if all(abs(at) < FRACTIONS_END for at in corners[:4]) and max(image.shape) > _TINY:
        raise ValueError(
            f"the box {x0:g},{y0:g},{x1:g},{y1:g} seems to be in fractions of the image; give it "
            "in pixels, by multiplying X by the width and Y by the height"
        )
    ranges = [(x0, x1), (y0, y1), *([z] if z else [])]
    for axis, (start, stop) in zip("XYZ", ranges, strict=False):
        if not -math.inf < start < stop < math.inf:
            raise ValueError(
                f"the box runs from {axis}0 = {start:g} to {axis}1 = {stop:g}, so is empty; "
                "a box is X0,Y0,X1,Y1 (not a width and a height), then Z0,Z1 for a volume"
            )
    return image.xyz(slice(math.floor(start), math.ceil(stop)) for start, stop in ranges)


def pixel(point: Sequence[float], image: ImageFile) -> tuple[int, ...]:
    """Return the index of the pixel that holds a point."""
    lengths, typed = image.xyz(image.shape), ",".join(f"{at:g}" for at in np.ravel(point))
    if np.shape(point) != (len(lengths),):
        form = "X,Y" + ",Z" * (len(lengths) == 3)
        raise ValueError(f"{image.path} has shape {image.shape}, so a point is {form}, not {typed}")
    if not all(0 <= at < length for at, length in zip(point, lengths, strict=True)):
        ends = ", ".join(
            f"{axis} {length - 1}" for axis, length in zip("XYZ", lengths, strict=False)
        )
        raise ValueError(f"the point {typed} lies outside the image, whose last pixel is at {ends}")
    if all(0 < at < 1 for at in point[:2]) and max(lengths) > _TINY:
        raise ValueError(
            f"the point {typed} seems to be in fractions of the image; give it in pixels"
        )
    return image.xyz(map(math.floor, point))


def clicked(points: Sequence[Sequence[float]], image: ImageFile) -> Mask:
    """Return a mask of the pixels that hold these points."""
    marks = np.zeros(image.shape, bool)
    for point in points:
        marks[pixel(point, image)] = True
    return marks
