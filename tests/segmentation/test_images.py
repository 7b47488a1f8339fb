"""The quick primitives on images agree with the libraries' slower ones."""

import numpy as np
import pytest
from scipy import ndimage

from pam_seg.segmentation.images.colours import quantiles
from pam_seg.segmentation.images.distances import distance_to


@pytest.mark.parametrize("count", [1, 4, 300])
@pytest.mark.parametrize("shape", [(60, 45), (1, 50), (50, 1), (9, 20, 31), (12, 1, 7)])
def test_distances_agree_with_scipy(shape, count):
    rng, places = np.random.default_rng(count), np.zeros(shape, bool)
    cell = rng.uniform(0.3, 4, len(shape))
    assert np.isposinf(distance_to(places, cell)).all()
    places.flat[rng.integers(places.size, size=count)] = True
    expected = ndimage.distance_transform_edt(~places, cell)
    np.testing.assert_allclose(distance_to(places, cell), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "f2", "f4", ">f8"])
@pytest.mark.parametrize("shape", [(1,), (101,), (3, 1000)])
def test_quantiles_agree_with_numpy(shape, dtype):
    values, shares = np.random.default_rng(0).uniform(0, 250, shape).astype(dtype), (0, 0.333, 1)
    expected = np.quantile(values.astype(float), shares, axis=-1)
    np.testing.assert_allclose(quantiles(values, *shares), expected, rtol=1e-12)
