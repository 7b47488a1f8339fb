"""What is decided, rather than marked, has the same sense as the marks."""

import numpy as np
import pytest

import pam_seg as ps
from pam_seg.segmentation.scoring.metrics import iou


@pytest.mark.parametrize("is_bright", [True, False])
@pytest.mark.parametrize("is_inside", [True, False])
def test_true_is_the_side_of_the_foreground_marks(make_scene, is_bright, is_inside):
    scene = make_scene((32, 40), colour=False)
    inner, outer = scene.marks.values()
    foreground, background = (inner, outer) if is_inside else (outer, inner)
    image = scene.image if is_bright else 1 - scene.image
    result = ps.segment(image, foreground=foreground, background=background, n_samples=8)
    free, wanted = ~(inner | outer), scene.truth == is_inside
    assert free.mean() > 0.9
    assert iou(result.mask[free], wanted[free]) > 0.9
    assert np.abs(result.probability - wanted)[free].mean() < 0.1


def test_a_lone_free_pixel_follows_its_neighbours_rather_than_its_colour(scene):
    free = np.zeros_like(scene.truth)
    free[32, 40] = free[6, 6] = True
    scene.image[free] = scene.image[free][::-1]
    marks = {"foreground": scene.truth & ~free, "background": ~scene.truth & ~free}
    np.testing.assert_array_equal(ps.segment(scene.image, **marks, n_samples=0).mask, scene.truth)
