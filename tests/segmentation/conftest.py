from types import SimpleNamespace

import numpy as np
import pytest


def _scene(shape=(64, 80), seed=0, grain=0.04, spacing=None, colour=True):
    """An ellipse or ellipsoid on a plain background, with a stroke for each class."""
    rng = np.random.default_rng(seed)
    extent = np.multiply(shape, spacing or 1)
    places = (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * (spacing or 1)
    middle = extent * rng.uniform(0.45, 0.55, len(shape))
    radius = np.linalg.norm((places - middle) / (0.28 * extent), axis=-1)
    truth = radius < 1
    shades = np.array([[0.2, 0.3, 0.6], [0.9, 0.6, 0.2]]) if colour else np.array([0.3, 0.7])
    image = shades[truth.astype(int)]
    image = image + grain * rng.normal(size=image.shape)
    background = np.zeros(shape, bool)
    background[1], background[..., -2] = True, True
    box = tuple(slice(int(0.12 * n), int(0.88 * n)) for n in shape)
    marks = {"foreground": radius < 0.3, "background": background}
    return SimpleNamespace(image=image, truth=truth, radius=radius, box=box, marks=marks)


@pytest.fixture(scope="session")
def make_scene():
    return _scene


@pytest.fixture
def scene():
    return _scene()
