"""Features that tell whether two touching regions belong to different objects."""

import numpy as np

from pam_seg.segmentation.cues.colours import Floats
from pam_seg.segmentation.cues.regions import Regions, group_sums

_LEVELS = (400, 100, 25)


def _apart(values: Floats, pairs: np.ndarray) -> Floats:
    difference = values[pairs[0]] - values[pairs[1]]
    return np.sqrt(np.einsum("ij,ij->i", difference, difference))


def signature(regions: Regions) -> Floats:
    """Return each region's colour histogram, blurred so that similar colours overlap."""
    blur = regions.likeness[0] + 0.2 * regions.likeness[1]
    return regions.histogram @ (blur / blur.sum(axis=1, keepdims=True))


def boundary_features(regions: Regions) -> Floats:
    """Return features (features, pairs) of the border between each two touching regions."""
    pairs = regions.pairs
    histogram = signature(regions)
    texture = np.log(np.stack([regions.texture, regions.spread], axis=1) + 0.004)
    neighbours = regions.matrix(regions.contact)
    around = 1 / np.maximum(neighbours.sum(axis=1), 1)[:, None]
    border_step = regions.matrix(regions.contact * regions.step).sum(axis=1) * around[:, 0]
    colour_step = _apart(regions.colour, pairs)
    lightness_step = _apart(regions.colour[:, :1], pairs)
    smaller, larger = np.sort(regions.size[pairs], axis=0)
    typical = (regions.texture * regions.area).sum()

    steps = [
        colour_step,
        np.sqrt((colour_step**2 - lightness_step**2).clip(0)),
        regions.step,
        *np.sort(regions.texture[pairs], axis=0),
        *np.sort(regions.spread[pairs], axis=0),
        *np.sort(border_step[pairs], axis=0),
        np.full_like(colour_step, typical),
    ]
    others = [
        np.log(smaller * regions.count / regions.labels.size),
        np.log(larger / smaller),
        np.log(regions.contact / smaller ** (1 - 1 / regions.labels.ndim)),
        _apart(np.sqrt(histogram), pairs),
        _apart(texture, pairs),
        np.full_like(colour_step, regions.colour.shape[1] > 1),
        np.full_like(colour_step, regions.labels.ndim == 3),
    ]

    # Wider views: the same differences between neighbourhoods, then between merged parts.
    appearance = np.hstack([regions.colour, texture, histogram])
    splits = [regions.colour.shape[1], regions.colour.shape[1] + 2]
    smooth = appearance
    for _ in range(2):
        smooth = neighbours @ smooth * around
        colour, grain, shares = np.split(smooth, splits, axis=1)
        steps.append(_apart(colour, pairs))
        others += [_apart(grain, pairs), _apart(np.sqrt(shares), pairs)]
    for parts in regions.hierarchy(others[3] + 4 * colour_step + 4 * regions.step, _LEVELS):
        count = int(parts.max()) + 1
        area = group_sums(parts, regions.area, count)
        means = group_sums(parts, appearance * regions.area[:, None], count) / area[:, None]
        colour, grain, shares = np.split(means, splits, axis=1)
        ends = np.sort(parts[pairs], axis=0)
        unique, border = np.unique(ends[0] * count + ends[1], return_inverse=True)
        between = np.stack(np.divmod(unique, count))
        length = np.bincount(border, regions.contact)
        split = ends[0] != ends[1]
        steps += [
            _apart(colour, between)[border],
            (np.bincount(border, regions.contact * regions.step) / length)[border] * split,
        ]
        others += [_apart(grain, between)[border], _apart(np.sqrt(shares), between)[border], split]
    return np.array([*np.log(np.array(steps) + 0.004), *others], np.float32)
