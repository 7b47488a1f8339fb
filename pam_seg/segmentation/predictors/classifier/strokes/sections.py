"""Cut an image or a volume into flat sections, and describe their pixels.

A volume is taken slice by slice, each with the smoothed slices around it as further channels.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.colours import Range, scaled
from pam_seg.segmentation.images.windows import grown, intersection, shape_of, whole, within
from pam_seg.segmentation.predictors.classifier.features import describe
from pam_seg.segmentation.predictors.classifier.strokes import backbone
from pam_seg.segmentation.predictors.classifier.tiling import map_tiles

R = TypeVar("R")

SIDE = 768
_HALO = 96  # beyond this a pixel hardly sways the features
_SCALES = 3  # of the filters; the network sees what is wider
_FILTERED = 4  # more channels than this are filtered in groups
_DEPTH = 2.0  # of the smoothing across slices, in pixels of the slice
_BYTES_A_PIXEL = 500  # of describing and scoring a section


class Section(NamedTuple):
    """A `core` of a plane, and the `wide` window whose pixels sway it."""

    #: Selects the plane from an array of the image's shape.
    plane: tuple[Any, ...]
    core: Box
    wide: Box

    @property
    def inner(self) -> Box:
        """The core's place in the wide window."""
        return within(self.core, self.wide)


def across(image: CheckedImage) -> int:
    """Return the axis across a volume's slices: the coarsest, or else the first."""
    return int(np.argmax(np.round(np.divide(image.spacing, min(image.spacing)), 1)))


def sections(image: CheckedImage, window: Box) -> Iterator[Section]:
    """Yield the sections that cover a window."""
    planes: list[tuple[Any, ...]] = [(...,)]
    shape = image.shape
    if len(shape) == 3:
        axis = across(image)
        planes = [(*(slice(None),) * axis, at) for at in range(*window[axis].indices(shape[axis]))]
        shape, window = shape[:axis] + shape[axis + 1 :], window[:axis] + window[axis + 1 :]
    for plane, tile in itertools.product(planes, itertools.product(*map(_parts, window))):
        yield Section(plane, intersection(tile, window), grown(tile, _HALO, shape))


def map_sections(work: Callable[[Section], R], chosen: Sequence[Section]) -> list[R]:
    """Return `work(section)` for each, side by side where threads have been lent."""
    largest = max((math.prod(shape_of(section.wide)) for section in chosen), default=0)
    return map_tiles(work, chosen, _BYTES_A_PIXEL * largest)


def _parts(side: slice) -> list[slice]:
    """Divide a side evenly, at the borders of the network's cells, which thus stay in place."""
    cells = np.arange(side.start // backbone.COARSEST, math.ceil(side.stop / backbone.COARSEST))
    runs = np.array_split(
        cells * backbone.COARSEST, math.ceil(len(cells) * backbone.COARSEST / SIDE)
    )
    return [slice(int(run[0]), int(run[-1]) + backbone.COARSEST) for run in runs]


class Planes(NamedTuple):
    """What is seen of a section. Each is a stack (n, h, w), and the last two may be empty."""

    channels: Floats
    #: The channels of a volume, smoothed across the slices.
    around: Floats
    cues: Floats

    @classmethod
    def of(cls, image: CheckedImage, section: Section, scale: Range) -> "Planes":
        """Return a section's planes, with the image's values on a `scale`."""
        channels = scaled(image.pixels[section.plane][section.wide], scale)
        cues = [cue[section.plane][section.wide] for cue in image.cues.values()]
        around = channels[:0]
        if len(image.shape) == 3:
            axis, at = len(section.plane) - 1, section.plane[-1]
            sigma = max(_DEPTH * min(image.spacing) / image.spacing[axis], 0.7)
            steps = np.arange(-round(2 * sigma), round(2 * sigma) + 1)
            near = np.moveaxis(image.pixels, axis, 0)[:, *section.wide]
            near = near[(at + steps).clip(0, len(near) - 1)]
            weights = np.exp(-0.5 * (steps / sigma) ** 2, dtype=np.float32)
            around = np.tensordot(scaled(near, scale), weights / weights.sum(), (1, 0))
        return cls(channels, around, np.array(cues, np.float32).reshape(-1, *channels.shape[1:]))


def grouped(planes: Floats, count: int) -> Floats:
    """Return planes (n, h, w) as they are or, if they are more than `count`, means of groups."""
    if len(planes) <= count:
        return planes
    return np.array([group.mean(axis=0) for group in np.array_split(planes, count)])


@dataclass(frozen=True, eq=False)
class Description:
    """The features of a section. They come in groups, which count alike whatever their size."""

    #: Of each pixel: groups (n, h, w).
    fine: list[Floats]
    deep: list[backbone.FeatureMap]

    @classmethod
    def of(cls, planes: Planes) -> "Description":
        """Describe a section."""
        channels, around, cues = planes
        grey = channels.mean(axis=0, keepdims=True)
        # Channels mostly vary together, and their differences would be lost beside that.
        colours = np.concatenate([grey, channels - grey]) if len(channels) > 1 else grey
        filtered = [
            values
            for plane in (*grouped(channels, _FILTERED), *grouped(around, _FILTERED))
            for name, values in describe(plane, whole(plane.shape), np.ones(2), _SCALES)
            if name != "value"
        ]
        # The unit of a cue is unknown, so each is a group of its own.
        values = [np.concatenate([colours, around]), *cues[:, None]]
        three = grouped(channels, 3)
        three = np.concatenate([three, grey.repeat(3 - len(three), axis=0)])
        deep = [*map(backbone.pooled, values), *backbone.feature_maps(three)]
        return cls([*values, np.array(filtered, np.float32)], deep)

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        return sum(own.nbytes for own in (*self.fine, *(own.values for own in self.deep)))

    def fine_at(self, points: NDArray[np.intp]) -> list[Floats]:
        """Return the groups (points, n) of filters at pixels (2, points)."""
        return [group[:, *points].T for group in self.fine]

    def deep_at(self, points: NDArray[Any]) -> list[Floats]:
        """Return the groups (points, n) of the network at positions (2, points)."""
        return [own.at(points) for own in self.deep]
