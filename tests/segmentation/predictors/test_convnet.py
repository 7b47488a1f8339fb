import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from pam_seg.segmentation.images.grids import resampled
from pam_seg.segmentation.predictors.classifier.strokes import backbone, refiner
from pam_seg.segmentation.predictors.convnet import encoding, runtime, search
from pam_seg.segmentation.predictors.convnet.encoding import Crop, encoded
from pam_seg.segmentation.predictors.convnet.resizing import squared


def test_the_files_that_stored_models_name_stay_as_they_are():
    """A new network is a new version of the predictor, in new files beside these."""
    contents = [
        network.read_bytes() + "".join(numbers.read_text().split()).encode()
        for network, numbers in (
            (runtime.WEIGHTS, search.MERITS),
            (backbone.WEIGHTS, refiner.WEIGHTS),
        )
    ]
    assert sum(map(len, contents)) < 8e6
    digests = [hashlib.sha256(content).hexdigest()[:16] for content in contents]
    assert digests == ["5e61cac257c80956", "540c64fa1c97ca29"]


@given(st.integers(0, 1000), st.floats(-20, 20), st.floats(-100, 100))
def test_the_planes_depend_on_neither_gain_nor_offset(seed, exponent, offset):
    colours = np.random.default_rng(seed).normal(size=(3, 16, 16))
    marks = colours[0] > 2, colours[0] < -2
    plain, changed = (
        encoded(Crop(values.astype(np.float32), *marks))
        for values in (colours, (colours + offset) * 10**exponent)
    )
    np.testing.assert_allclose(changed, plain, atol=2e-3)


@given(st.integers(0, 1000))
def test_the_distance_to_marks_is_nearly_euclidean(seed):
    marks = np.zeros((20, 30), bool)
    marks.flat[np.random.default_rng(seed).integers(600, size=1 + seed % 4)] = True
    distance = encoding._MARK_REACH * (1 / encoding._nearness(marks) - 1)
    assert distance == pytest.approx(ndimage.distance_transform_edt(~marks), rel=0.09, abs=1e-4)


def test_a_ramp_moves_between_windows_unchanged():
    ramp = np.add.outer(np.arange(11.0, 30, 2), np.arange(42.0, 80, 4)).astype(np.float32)
    moved = resampled(ramp, np.s_[10:30, 40:80], np.s_[14:20, 70:90], (6, 20), -1)
    np.testing.assert_allclose(moved[:, :8], np.add.outer(np.arange(14.5, 20), np.arange(70.5, 78)))
    assert (moved[:, 10:] == -1).all()


@pytest.mark.parametrize("shape", [(1, 1), (20, 31), (32, 32), (9, 140), (100, 75), (1, 2000)])
def test_crops_are_resized_as_by_pillow(shape):
    planes = np.random.default_rng(0).random((2, *shape), np.float32)
    method = Image.Resampling.HAMMING if planes[0].size > 32**2 else Image.Resampling.BILINEAR
    expected = [Image.fromarray(plane).resize((32, 32), method) for plane in planes]
    np.testing.assert_allclose(squared(planes, 32), np.array(expected), atol=1e-5)
