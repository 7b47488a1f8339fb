"""Cut large examples down, so that the cost of learning does not grow with their size."""

import numpy as np

from pam_seg._util.types import Box
from pam_seg.segmentation.example import Example
from pam_seg.segmentation.framing import window_of
from pam_seg.segmentation.images.colours import normalised
from pam_seg.segmentation.images.grids import Coarsening, coarse_shape
from pam_seg.segmentation.images.windows import tile_at
from pam_seg.segmentation.predictors.classifier.features import TILE

_LARGE = 1_000_000
_REDUCED = 400_000


def random_tile(shape: tuple[int, ...], rng: np.random.Generator) -> Box:
    """Return a tile of the classifier's size, such that the image's rim is met often enough."""
    side = TILE[len(shape)]
    return tile_at([rng.integers(-side // 2, n) for n in shape], side, shape)


def reduced(example: Example) -> Example:
    """Return a hinted example as it is or, if large, at about the size that the networks see."""
    if example.truth.size <= _LARGE:
        return example
    part = example.part(window_of(example.hints, example.truth.shape))
    shape = part.truth.shape
    grid = Coarsening(shape, coarse_shape(shape, part.spacing, _REDUCED))
    return Example(
        np.stack([grid.mean(plane) for plane in normalised(part.image)]),
        grid.mean(part.truth) > 0.5,
        ignore=grid.mean(part.ignore) > 0.5,
        spacing=np.multiply(part.spacing, shape) / grid.coarse,
        channel_axis=0,
        cues={name: grid.mean(cue) for name, cue in part.cues.items()},
        **part.hints.coarsened(grid).keywords(),
    )
