"""Features that tell whether two touching regions belong to different objects."""

import numpy as np

from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.cascade.grouping import distinct_pairs, group_sums
from pam_seg.segmentation.predictors.cascade.regions import Regions
from pam_seg.segmentation.predictors.features import Named, named, stacked

_LEVELS = (400, 100, 25)


def _apart(values: Floats, pairs: np.ndarray) -> Floats:
    difference = values.take(pairs[0], axis=0) - values.take(pairs[1], axis=0)
    return np.sqrt(np.einsum("ij,ij->i", difference, difference))


def _signature(regions: Regions) -> Floats:
    """Return each region's colour histogram, blurred so that similar colours overlap."""
    blur = regions.likeness[0] + 0.2 * regions.likeness[1]
    return regions.histogram @ (blur / blur.sum(axis=1, keepdims=True))


def boundary_features(regions: Regions) -> Floats:
    """Return features (features, pairs) of the border between each two touching regions."""
    return stacked(named_boundary_features(regions), len(regions.contact))


def named_boundary_features(regions: Regions) -> Named:
    """Return the rows of `boundary_features` with their names."""
    pairs = regions.pairs
    histogram = _signature(regions)
    texture = np.log(np.stack([regions.texture, regions.spread], axis=1) + 0.004)
    neighbours = regions.matrix(regions.contact)
    around = 1 / np.maximum(neighbours.sum(axis=1), 1)[:, None]
    border_step = regions.matrix(regions.contact * regions.step).sum(axis=1) * around[:, 0]
    colour_step = _apart(regions.colour, pairs)
    lightness_step = _apart(regions.colour[:, :1], pairs)
    smaller, larger = np.sort(regions.size[pairs], axis=0)
    typical = (regions.texture * regions.area).sum()

    ranks = ("lesser", "greater")
    steps = {
        "colour step": colour_step,
        "hue step": np.sqrt((colour_step**2 - lightness_step**2).clip(0)),
        "step across the border": regions.step,
        **dict(named("texture,", ranks, np.sort(regions.texture[pairs], axis=0))),
        **dict(named("spread,", ranks, np.sort(regions.spread[pairs], axis=0))),
        **dict(named("step all round,", ranks, np.sort(border_step[pairs], axis=0))),
        "image's texture": np.full_like(colour_step, typical),
    }
    others = {
        "smaller area": np.log(smaller * regions.count / regions.labels.size),
        "ratio of areas": np.log(larger / smaller),
        "border's length": np.log(regions.contact / smaller ** (1 - 1 / regions.labels.ndim)),
        "histogram step": _apart(np.sqrt(histogram), pairs),
        "texture step": _apart(texture, pairs),
        "in colour": regions.colour.shape[1] > 1,
        "in a volume": regions.labels.ndim == 3,
    }

    # Wider views: the same differences between neighbourhoods, then between merged parts.
    appearance = np.hstack([regions.colour, texture, histogram])
    splits = [regions.colour.shape[1], regions.colour.shape[1] + 2]
    smooth = appearance
    for ring in (1, 2):
        smooth = neighbours @ smooth * around
        colour, grain, shares = np.split(smooth, splits, axis=1)
        steps[f"colour step, ring {ring}"] = _apart(colour, pairs)
        others[f"texture step, ring {ring}"] = _apart(grain, pairs)
        others[f"histogram step, ring {ring}"] = _apart(np.sqrt(shares), pairs)
    strength = others["histogram step"] + 4 * colour_step + 4 * regions.step
    for level, parts in zip(_LEVELS, regions.hierarchy(strength, _LEVELS), strict=True):
        count = int(parts.max()) + 1
        area = group_sums(parts, regions.area[:, None], count)
        means = group_sums(parts, appearance * regions.area[:, None], count) / area
        colour, grain, shares = np.split(means, splits, axis=1)
        ends = parts[pairs]
        between, border = distinct_pairs(ends, count)
        length = np.bincount(border, regions.contact)
        split = ends[0] != ends[1]
        across = np.bincount(border, regions.contact * regions.step) / length
        steps[f"colour step, {level} parts"] = _apart(colour, between)[border]
        steps[f"step across the border, {level} parts"] = across[border] * split
        others[f"texture step, {level} parts"] = _apart(grain, between)[border]
        others[f"histogram step, {level} parts"] = _apart(np.sqrt(shares), between)[border]
        others[f"split, {level} parts"] = split
    logarithms = np.log(np.array(list(steps.values())) + 0.004)
    return [*zip(steps, logarithms, strict=True), *others.items()]
