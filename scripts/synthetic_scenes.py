"""Random blobs in grainy images and volumes: what micrographs have, and photos lack."""

import numpy as np
from scipy import ndimage

from pam_seg.segmentation.images.grids import smooth_field


def _blob(shape, spacing, centre, radius, rng):
    """Return a stretched, turned and dented ball or block."""
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing
    turn = np.linalg.qr(rng.normal(size=(len(shape),) * 2)).Q
    if rng.random() < 0.3:
        turn = np.eye(len(shape))
    radii = radius * np.exp(rng.normal(0, rng.choice([0.03, 0.3]), len(shape)))
    distance = np.linalg.norm(offsets @ turn / radii, rng.choice([2, 2, 2, np.inf]), axis=-1)
    dents = rng.choice([0, 0.1, 0.25]) * smooth_field(shape, radius / spacing / 1.5, rng)
    return distance + dents < 1


def _layout(rng, ndim):
    """Choose a kind of scene, its side, the objects' radius and the number of other objects."""
    layouts = ["alone", "among others", "all of many", "in a crowd"]
    layout = rng.choice(layouts, p=[0.27, 0.2, 0.08, 0.45] if ndim == 2 else [0.5, 0.4, 0.1, 0])
    if layout == "in a crowd":
        side = rng.uniform(150, 380)
        share = np.exp(rng.uniform(np.log(0.018), np.log(0.09)))
        return layout, side, max(share * side, 4), int(min(rng.uniform(0.05, 0.4) / share**2, 90))
    least = 48 if layout == "all of many" else 22
    side = np.exp(rng.uniform(np.log(least), np.log(300 if ndim == 2 else 56)))
    if layout == "alone":
        return layout, side, max(side * rng.uniform(0.08, 0.34), 3.5), 0
    return layout, side, max(side * rng.uniform(0.04, 0.16), 3.5), rng.integers(4, 30)


def synthetic_scene(seed, ndim):
    """Return an image (*shape, channels), its true mask and its spacing."""
    rng = np.random.default_rng([seed, ndim])
    layout, side, radius, n_others = _layout(rng, ndim)
    spacing = np.ones(ndim)
    if ndim == 3:
        spacing[0] = rng.choice([1, 1, 2, 4])
    shape = tuple(int(n) for n in np.maximum(side * rng.uniform(0.8, 1.3, ndim) / spacing, 8))

    def field(length):
        return smooth_field(shape, np.maximum(length / spacing, 1), rng)[..., None]

    channels = rng.choice([1, 3], p=[0.65, 0.35])
    tint = rng.normal(size=channels)
    tint /= np.linalg.norm(tint)
    margin = min(radius / side + 0.05, 0.4)
    truth = _blob(shape, spacing, rng.uniform(margin, 1 - margin, ndim) * shape, radius, rng)
    image, taken = truth[..., None] * tint, truth.copy()
    overlapping = layout == "among others" and rng.random() < 0.5
    variety = 0.7 if overlapping else rng.choice([0.05, 0.2])
    for _ in range(n_others):
        other = _blob(shape, spacing, rng.random(ndim) * shape, radius * rng.uniform(0.7, 1.2), rng)
        if overlapping or not (ndimage.binary_dilation(other, iterations=2) & taken).any():
            image[other & ~taken] = tint + rng.normal(0, variety, channels)
            taken |= other
    if layout == "all of many":
        truth = taken

    image *= 1 + rng.choice([0, 0.15, 0.35]) * field(rng.uniform(1.5, 5))  # the objects' texture
    image = ndimage.gaussian_filter(image, (*rng.choice([0, 0.6, 1.3]) / spacing, 0))
    for length, strength in ((side / 2, 0.3), (radius / 3, 0.15)):
        image += rng.choice([0, strength * rng.random()]) * field(length)
    grain = rng.choice([0, 0.04, 0.12, 0.3, 0.6], p=[0.12, 0.38, 0.25, 0.18, 0.07])
    return image + grain * rng.normal(size=image.shape), truth, tuple(spacing)
