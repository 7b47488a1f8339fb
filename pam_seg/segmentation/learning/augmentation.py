"""Vary an example's framing, colours and backdrop, so that networks cannot learn it by heart."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.example import Example
from pam_seg.segmentation.images.colours import normalised
from pam_seg.segmentation.images.windows import bounding_window, whole


def _random_crop(example: Example, rng: np.random.Generator) -> Box:
    """Keep the object and every mark, and a random part of the rest."""
    hints = example.hints
    kept = example.truth.copy()
    if hints.kind == "scribbles":
        kept |= np.logical_or(*hints.constraints(kept.shape))
    tight = bounding_window(kept) or whole(kept.shape)
    return tuple(
        slice(
            int(side.start * rng.random() ** 2),
            length - int((length - side.stop) * rng.random() ** 2),
        )
        for side, length in zip(tight, kept.shape, strict=True)
    )


def _recoloured(planes: Floats, rng: np.random.Generator) -> Floats:
    """Return the image as another camera might have taken it: grey, tinted, grainy."""
    planes = planes.clip(0) ** np.float32(np.exp(rng.normal(0, 0.25)))
    if rng.random() < 0.2:
        planes = planes.mean(axis=0, keepdims=True)
    elif rng.random() < 0.4:
        planes = planes[rng.permutation(len(planes))]
    if rng.random() < 0.15:
        planes += np.float32(rng.uniform(0.02, 0.15)) * rng.standard_normal(
            planes.shape, np.float32
        )
    return planes


def _collage(
    planes: Floats, truth: NDArray[np.bool_], other: Floats, rng: np.random.Generator
) -> Floats:
    """Put the object before another image or, less often, fill it with a part of that."""
    if len(other) != len(planes):
        other = other.mean(axis=0, keepdims=True)
    filled = rng.random() < 0.25
    span = rng.uniform(0.2, 0.5) if filled else rng.uniform(0.6, 1)
    for axis, length in enumerate(truth.shape, 1):
        places = rng.uniform(0, 1 - span) + np.linspace(0, span, length)[:: rng.choice([1, -1])]
        other = other.take((places * (other.shape[axis] - 1)).astype(int), axis)
    cover = ndimage.gaussian_filter((truth != filled).astype(np.float32), 0.6)
    return cover * planes + (1 - cover) * other


def varied(example: Example, backdrop: Example | None, rng: np.random.Generator) -> Example:
    """Return a random variant of `example`: a collage with `backdrop`, if that has as many axes."""
    crop = _random_crop(example, rng)
    planes, truth = normalised(example.image[crop]), example.truth[crop]
    if backdrop is not None and backdrop.truth.ndim == truth.ndim:
        planes = _collage(planes, truth, normalised(backdrop.image), rng)
    return Example(
        _recoloured(planes, rng),
        truth,
        ignore=example.ignore[crop],
        spacing=example.spacing,
        channel_axis=0,
        **example.hints.cropped(crop).keywords(),
    )
