import numpy as np
import pytest

import pam_seg as ps


@pytest.fixture
def gappy(make_scene):
    """A scene whose gap takes a side of the image and a bite of the object."""
    scene = make_scene(grain=0.1)
    scene.missing = np.zeros_like(scene.truth)
    scene.missing[:, :26] = True
    return scene


def test_nan_and_masks_are_alike_whatever_they_hide(gappy):
    hidden = np.broadcast_to(gappy.missing[..., None], gappy.image.shape)
    one_channel = gappy.image.copy()
    one_channel[gappy.missing, 1] = np.nan
    images = [np.ma.MaskedArray(np.where(hidden, v, gappy.image), hidden) for v in (-9999, np.inf)]
    first, *others = (ps.segment(image, box=gappy.box) for image in (*images, one_channel))
    for other in others:
        np.testing.assert_array_equal(other.probability, first.probability)
    np.testing.assert_array_equal(first.missing, gappy.missing)
    assert (first.mask != gappy.truth & ~gappy.missing).mean() < 0.01
    assert np.isnan(one_channel).sum() == gappy.missing.sum()  # the input is untouched


def test_missing_pixels_are_background_that_pulls_on_no_neighbour(gappy):
    image = np.where(gappy.missing[..., None], np.nan, gappy.image)
    result = ps.segment(image, foreground=gappy.radius < 0.9, background=gappy.marks["background"])
    assert not result.probability[gappy.missing].any()
    assert not gappy.missing[tuple(result.suggest(50).T)].any()
    across = result.energy.edges[0, 1]
    assert not across[:, :26].any() and across[gappy.truth[:, 26], 26].all()


def test_maps_may_be_missing_where_the_image_is(gappy):
    image = np.where(gappy.missing[..., None], np.nan, gappy.image)
    given = np.where(gappy.missing, np.nan, 0.1 + 0.8 * gappy.truth)
    mask = ps.segment(image, probability=given, n_samples=0).mask
    assert (mask != gappy.truth & ~gappy.missing).mean() < 0.01


def test_missing_pixels_are_in_no_score(gappy):
    image = np.where(gappy.missing[..., None], np.nan, gappy.image)
    scores = [
        ps.evaluate([ps.Example(image, truth, box=gappy.box)], n_samples=8).scores
        for truth in (gappy.truth | gappy.missing, gappy.truth & ~gappy.missing)
    ]
    assert scores[0] == scores[1]
    assert scores[0][0]["iou"] > 0.95
