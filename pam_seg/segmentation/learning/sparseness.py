"""Tell truth that was painted as strokes from truth that shows where the edges lie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pam_seg.segmentation.example import Example

_TOUCHING = 0.2  # of the foreground's outline; strokes of two classes hardly ever meet
_KNOWN = 0.8  # of the pixels; whole masks may leave out a band along each edge


class KnownExtent(NamedTuple):
    """How much of an example's truth is known."""

    known: int
    pixels: int
    #: For each axis, the pairs of neighbours of which just one is known foreground,
    outline: tuple[int, ...]
    #: and those of them in which the other is known background.
    touching: tuple[int, ...]

    @classmethod
    def of(cls, example: Example) -> "KnownExtent":
        """Measure an example. Missing pixels count in nothing."""
        known, outline, touching = ~example.ignore, [], []
        inner = example.truth & known
        for axis in range(known.ndim):
            ends = np.diff(inner, axis=axis)
            outline.append(int(ends.sum()))
            touching.append(int((ends & ~np.diff(known, axis=axis)).sum()))
        missing = 0 if example.missing is None else int(example.missing.sum())
        return cls(int(known.sum()), known.size - missing, tuple(outline), tuple(touching))


def are_strokes(extents: Sequence[KnownExtent]) -> bool:
    """Return whether examples with equally many axes, taken together, hold only strokes."""
    known, pixels, outline, touching = (np.sum(own, axis=0) for own in zip(*extents, strict=True))
    # Axis by axis, as the masks of a few slices show no edge across the slices.
    return bool(known < _KNOWN * pixels and (touching <= _TOUCHING * outline).all())
