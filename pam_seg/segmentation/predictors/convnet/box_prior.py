"""What a box in a volume says by itself: that something in it reaches nearly every face."""

import numpy as np

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.images.windows import embedded

_ELLIPSOID = 0.82  # of the box's sides
_USUAL_FILL = 0.2  # of the box
_MOST_LIFT = 2.5


def doubt_of(quality: float) -> float:
    """Return 0 where the network expects its key slices to be right, rising to 1."""
    return float(np.clip((0.65 - quality) / 0.25, 0, 1))


def _span(mask: Floats) -> float:
    """Return the share of the box that lies within the extent of most of a mask."""
    share = 1.0
    for axis, length in enumerate(mask.shape):
        profile = np.moveaxis(mask, axis, 0).reshape(length, -1).sum(axis=1)
        share *= min((np.count_nonzero(profile > 0.1 * profile.mean()) + 1) / (0.85 * length), 1)
    return share


def fills_box(logit: Floats, box: Box, quality: float) -> Floats:
    """Return a pull towards the middle of `box`, and a lift if a doubtful answer falls short.

    `box` is in the cells of `logit`.
    """
    inside = logit[box]
    places = np.ix_(*((2 * np.arange(n, dtype=np.float32) + 1) / n - 1 for n in inside.shape))
    pull = np.clip(1.5 * (_ELLIPSOID - np.sqrt(sum(own**2 for own in places))), -0.6, 0.6)
    lift = np.clip(-np.quantile(inside + pull, 1 - _USUAL_FILL), 0, _MOST_LIFT)
    # A tube fills little of its box, but spans it.
    short = np.clip((0.9 - _span(inside > 0)) / 0.3, 0, 1)
    return embedded((pull + doubt_of(quality) * short * lift).astype(np.float32), box, logit.shape)
