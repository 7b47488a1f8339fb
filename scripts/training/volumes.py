"""Random volumes: lumps, chains and shells, alone and in crowds, at any spacing."""

import numpy as np
from scipy import ndimage

from pam_seg.segmentation.images.grids import smooth_field


def _lump(shape, spacing, centre, radius, stretch, rng):
    """Return how far each voxel lies from a stretched, turned and dented ball: 1 on its surface."""
    offsets = (np.moveaxis(np.indices(shape, np.float32), 0, -1) - centre) * spacing
    turn = np.linalg.qr(rng.normal(size=(3, 3))).Q
    radii = radius * np.exp(rng.normal(0, stretch, 3))
    distance = np.linalg.norm(offsets @ (turn / radii), rng.choice([2, 2, 2, 2, np.inf]), axis=-1)
    return distance + rng.choice([0, 0.1, 0.25]) * smooth_field(shape, radius / spacing, rng)


def _chain(shape, spacing, centre, radius, stretch, rng):
    """Do as `_lump` for one lump or, as often, a wandering chain of smaller ones."""
    count, heading, distance = rng.choice([1, 1, 1, 2, 3, 5]), rng.normal(size=3), np.inf
    radius /= count**0.3
    for link in range(count):
        distance = np.minimum(distance, _lump(shape, spacing, centre, radius, stretch, rng))
        heading = heading / np.linalg.norm(heading) + rng.normal(0, 0.5 if link else 0, 3)
        centre = centre + heading / np.linalg.norm(heading) * 1.3 * radius / spacing
    return distance


def synthetic_volume(rng):
    """Return a volume (*shape, 1), the true mask of one object in it, and its spacing."""
    spacing = np.ones(3)
    spacing[rng.choice([0, 2])] = rng.choice([1, 1, 2, 4, 6])
    side = rng.uniform(36, 64)
    shape = tuple(int(n) for n in np.maximum(side * rng.uniform(0.8, 1.3, 3) / spacing, 8))
    radius, stretch = side * rng.uniform(0.12, 0.26), rng.choice([0.05, 0.25, 0.5])

    def field(length):
        return smooth_field(shape, np.maximum(length / spacing, 1), rng)

    rim, core = rng.choice([0, 0, 0.8, -1.2]), rng.choice([0, 0, 0, -0.8])
    image = rng.choice([0, 0.15, 0.4, 0.8]) * field(rng.uniform(1.5, 8))
    for others in range(rng.choice([0, 2, 6]), -1, -1):
        centre = (rng.random(3) if others else rng.uniform(0.35, 0.65, 3)) * shape
        distance = _chain(shape, spacing, centre, radius, stretch, rng)
        truth = distance < 1
        shade = 1 + bool(others) * rng.normal(0, rng.choice([0.1, 1]))
        shade += rim * (distance > 1 - 1.5 / radius) + core * (distance < 0.5)
        image[truth] = (shade + rng.choice([0, 0.15, 0.35]) * field(rng.uniform(1.5, 5)))[truth]
    image = ndimage.gaussian_filter(image, rng.choice([0, 0.6, 1.3]) / spacing)
    image += rng.choice([0, 0.3]) * field(side / 2)
    image += rng.choice([0, 0.04, 0.12, 0.3, 0.6, 1.2]) * rng.standard_normal(shape, np.float32)
    return rng.choice([-1, 1]) * image[..., None], truth, tuple(spacing)
