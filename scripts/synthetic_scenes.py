"""Random blobs in grainy images and volumes: what micrographs have, and photos lack."""

import numpy as np
from scipy import ndimage

from pam_seg.segmentation.cues.grids import smooth_field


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


def synthetic_scene(seed, ndim):
    """Return an image (*shape, channels), its true mask and its spacing."""
    rng = np.random.default_rng([seed, ndim])
    side = np.exp(rng.uniform(*np.log((24, 300) if ndim == 2 else (20, 56))))
    spacing = np.ones(ndim)
    if ndim == 3:
        spacing[0] = rng.choice([1, 1, 2, 4])
    shape = tuple(int(n) for n in np.maximum(side * rng.uniform(0.8, 1.3, ndim) / spacing, 8))
    layout = rng.choice(["alone", "among others", "all of many"], p=[0.45, 0.4, 0.15])
    if side < 48 and layout == "all of many":
        layout = "alone"

    channels = rng.choice([1, 3], p=[0.65, 0.35])
    tint = rng.normal(size=channels)
    tint /= np.linalg.norm(tint)
    radius = max(side * rng.uniform(*((0.12, 0.36) if layout == "alone" else (0.04, 0.16))), 3.5)
    truth = _blob(shape, spacing, rng.uniform(0.35, 0.65, ndim) * shape, radius, rng)
    image, taken = truth[..., None] * tint, truth.copy()
    variety = rng.choice([0.1, 0.7]) if layout == "among others" else 0.1
    for _ in range(0 if layout == "alone" else rng.integers(4, 30)):
        other = _blob(shape, spacing, rng.random(ndim) * shape, radius * rng.uniform(0.7, 1.2), rng)
        if variety > 0.5 or not (ndimage.binary_dilation(other, iterations=2) & taken).any():
            image[other & ~taken] = tint + rng.normal(0, variety, channels)
            taken |= other
    if layout == "all of many":
        truth = taken

    image = ndimage.gaussian_filter(image, (*rng.choice([0, 0.6, 1.3]) / spacing, 0))
    for length, strength in ((side / 2, 0.25), (radius / 3, 0.15)):
        field = smooth_field(shape, np.maximum(length / spacing, 1), rng)
        image += rng.choice([0, strength * rng.random()]) * field[..., None]
    grain = rng.choice([0, 0.05, 0.15, 0.3, 0.6], p=[0.1, 0.25, 0.3, 0.25, 0.1])
    return image + grain * rng.normal(size=image.shape), truth, tuple(spacing)
