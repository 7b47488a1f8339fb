"""Strokes as a person might paint them to teach a classifier."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize


def _line(start, length, shape, rng):
    """Return the pixels (2, n) of a gently bending line through a point."""
    turns = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.06, length))
    path = np.cumsum([np.sin(turns), np.cos(turns)], axis=1)
    path += (start - path[:, length // 2])[:, None]
    return path.round().astype(int).clip(0, np.subtract(shape, 1)[:, None])


def painted(labels, rng, count=10, length=0.1, margin=2.5, careful=0.5, width=3):
    """Return strokes on the objects and on the background of flat `labels`; -1 is unscored.

    Each class gets `count` strokes, whose `length` is a share of the image's side. They keep
    `margin` pixels off the edge, but follow the middle of what is thinner. The `careful` share of
    them pass near an edge.
    """
    strokes = []
    for region in (labels > 0, labels == 0):
        depth = ndimage.distance_transform_edt(region)
        allowed = (depth > margin) | skeletonize(region)
        anywhere, near = np.argwhere(allowed), np.argwhere(allowed & (depth < margin + 8))
        marks = np.zeros_like(region)
        for _ in range(count if len(anywhere) else 0):
            start = rng.choice(near if len(near) and rng.random() < careful else anywhere)
            marks[*_line(start, max(round(length * max(labels.shape)), 2), labels.shape, rng)] = (
                True
            )
        strokes.append(ndimage.maximum_filter(marks, width) & allowed)
    return strokes
