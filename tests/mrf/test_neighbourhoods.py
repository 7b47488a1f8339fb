import numpy as np
import pytest
from scipy import ndimage

import pam_seg as ps
from pam_seg.mrf import neighbour_offsets


@pytest.mark.parametrize(
    ("ndim", "neighbours", "rank"),
    [(1, 2, 1), (2, 4, 1), (2, 8, 2), (3, 6, 1), (3, 18, 2), (3, 26, 3)],
)
def test_offsets_and_their_opposites_make_the_usual_neighbourhoods(ndim, neighbours, rank):
    offsets = np.array(neighbour_offsets(ndim, neighbours))
    expected = np.argwhere(ndimage.generate_binary_structure(ndim, rank)) - 1
    assert sorted([*offsets.tolist(), *(-offsets).tolist(), [0] * ndim]) == expected.tolist()


def test_weights_by_hand():
    edges = ps.contrast_edges(
        [[0, 0], [0, 2]], neighbours=4, spacing=(6, 3), constant=1, contrast=2
    )
    across = 1 + 2 * np.exp(-1)  # squared differences of 0, 0, 4 and 4
    np.testing.assert_allclose(edges[0, 1], [[3, 0], [across, 0]], rtol=1e-6)
    np.testing.assert_allclose(edges[1, 0], [[1.5, across / 2], [0, 0]], rtol=1e-6)


def test_the_range_of_values_and_the_place_of_channels_change_nothing():
    image = np.random.default_rng(0).integers(-32768, 32768, (6, 7, 3), dtype=np.int16)
    expected = ps.contrast_edges(image / 1000)
    others = [ps.contrast_edges(image * scale) for scale in (1, 1e-200, 1e200)]
    others.append(ps.contrast_edges(np.moveaxis(image, -1, 0), channel_axis=0))
    for edges in others:
        for offset, weights in expected.items():
            np.testing.assert_allclose(edges[offset], weights, rtol=1e-5)


def test_a_flat_image_has_full_coupling():
    assert (ps.contrast_edges(np.ones((3, 3)))[0, 1][:, :-1] == 1).all()


@pytest.mark.parametrize(
    ("shape", "options", "spatial"),
    [
        ((5, 6, 3), {}, (5, 6)),
        ((5, 6, 7), {}, (5, 6, 7)),
        ((5, 6, 7), {"neighbours": 8}, (5, 6)),
        ((5, 6, 3), {"neighbours": 26}, (5, 6, 3)),
        ((5, 6, 3), {"spacing": (2, 1, 1)}, (5, 6, 3)),
        ((5, 6, 7, 8), {}, (5, 6, 7)),
    ],
)
def test_channels_are_told_from_slices(shape, options, spatial):
    edges = ps.contrast_edges(np.zeros(shape), **options)
    assert {weights.shape for weights in edges.values()} == {spatial}


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        ([[0, np.nan]], {}, "NaN"),
        ([[0, 1]], {"neighbours": 6}, "neighbours"),
        ([[0, 1]], {"spacing": (1, 0)}, "spacing"),
    ],
)
def test_bad_input_is_refused(image, options, message):
    with pytest.raises(ValueError, match=message):
        ps.contrast_edges(image, **options)
