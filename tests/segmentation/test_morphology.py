import numpy as np
import pytest
from scipy import ndimage

from pam_seg.segmentation.images.morphology import dilated, joined_to, opened


@pytest.mark.parametrize("reach", [0, 1, 2, 5, 12, 70])
@pytest.mark.parametrize("shape", [(60, 45), (1, 50), (9, 20, 31)])
def test_morphology_agrees_with_scipy(shape, reach):
    specks = np.random.default_rng(reach).random(shape) < 4 / np.prod(shape)
    width = 2 * reach + 1
    np.testing.assert_array_equal(dilated(specks, reach), ndimage.maximum_filter(specks, width))
    np.testing.assert_array_equal(opened(~specks, reach), ndimage.grey_opening(~specks, width))


@pytest.mark.parametrize("shape", [(60, 45), (1, 50), (9, 20, 31)])
def test_the_pieces_that_hold_an_anchor_are_those_that_a_flood_reaches(shape):
    mask, anchors = np.random.default_rng(0).random((2, *shape)) < 0.7 ** len(shape) / 1.5
    anchors.flat[::2] = False
    flooded = ndimage.binary_propagation(anchors & mask, np.ones((3,) * len(shape)), mask)
    assert 0 < flooded.sum() < mask.sum()
    np.testing.assert_array_equal(joined_to(anchors, mask), flooded)
