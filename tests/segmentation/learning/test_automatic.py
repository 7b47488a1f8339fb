"""A model without hints keeps its meaning on images unlike its examples."""

import numpy as np
import pytest
from scipy import ndimage

import pam_seg as ps
from pam_seg.segmentation.learning import fitting
from pam_seg.segmentation.predictors.classifier.exposure import Exposure, Survey
from pam_seg.segmentation.predictors.classifier.features import TILE
from pam_seg.segmentation.scoring.metrics import iou

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")


def field(count, seed, side=80, exposure=1):
    """Return photon counts of some cells on a dim background, and the cells."""
    rng, centres = np.random.default_rng(seed), np.ones((side, side), bool)
    centres[*rng.integers(8, side - 8, (2, count))] = False
    cells = ndimage.distance_transform_edt(centres) < 5 if count else ~centres
    return rng.poisson(exposure * (80 + 200 * ndimage.gaussian_filter(1.0 * cells, 1))), cells


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "cells.json"
    ps.fit([ps.Example(*field(count, count)) for count in (0, 7, 8, 9)]).save(path)
    return ps.Model.load(path)


@pytest.mark.parametrize("gain", [1, 0.3, 4])
def test_an_empty_field_stays_empty_and_a_sparse_one_sparse(model, gain):
    assert ps.segment(gain * field(0, 20)[0], model=model).area().high < 40
    image, cell = field(1, 21, 300)
    assert iou(ps.segment(gain * image, model=model, n_samples=0).mask, cell) > 0.8


@pytest.mark.parametrize(("exposure", "offset"), [(0.4, 0), (0.8, 0), (1.3, 0), (5, 0), (1, 3000)])
def test_a_change_of_exposure_is_borne(model, exposure, offset):
    image, cells = field(8, 22, exposure=exposure)
    assert iou(ps.segment(image + offset, model=model, n_samples=0).mask, cells) > 0.85


def test_small_tiles_give_what_the_whole_does(model):
    image, cells = field(10, 23, 160)
    rows = [np.hsplit(row, 4) for row in np.vsplit(image, 4)]
    masks = [[ps.segment(tile, model=model, n_samples=0).mask for tile in row] for row in rows]
    assert iou(np.block(masks), cells) > 0.85


def test_a_stroke_mends_its_own_object_and_no_other(model):
    image, cells = field(6, 24)
    pieces = ndimage.label(cells)[0]
    stroke = ndimage.binary_erosion(pieces == 1, iterations=4)
    mask = ps.segment(image, model=model, background=stroke, n_samples=0).mask
    assert mask[pieces == 1].mean() < 0.25 and mask[pieces > 1].mean() > 0.9

    image[pieces == 1] = 0.12 * image[pieces == 1] + 75
    before, after = (
        ps.segment(image, model=model, foreground=marks, n_samples=0).mask
        for marks in (None, stroke)
    )
    assert before[pieces == 1].mean() < 0.2 and after[pieces == 1].mean() > 0.7
    assert (before != after)[~ndimage.binary_dilation(pieces == 1, iterations=3)].sum() < 10


def test_a_lone_image_is_calibrated_on_pixels_that_were_held_out(monkeypatch):
    """The truth is random blotches, which only a classifier that has seen them can predict."""
    rng = np.random.default_rng(0)
    image, truth = (ndimage.gaussian_filter(rng.normal(size=(48, 48)), 3) for _ in range(2))
    cases, real = [], fitting.calibrated
    monkeypatch.setattr(
        fitting, "calibrated", lambda m, c, *rest: cases.extend(c) or real(m, c, *rest)
    )
    model = ps.fit([ps.Example(image, truth > 0)])
    held_out = [((case.situation.belief > 0) == case.truth)[~case.ignore].mean() for case in cases]
    seen = np.mean(ps.segment(image, model=model, n_samples=0).mask == (truth > 0))
    assert np.mean(held_out) < seen - 0.1


def test_tiles_of_a_volume_leave_no_seams(monkeypatch, request):
    model = ps.Model.load(request.path.parents[1] / "fixtures" / "model_v1_cued.json")
    volume = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(6, 10, 150)), 4)
    keywords = {"model": model, "cues": {"convnet": 0 * volume}, "n_samples": 0}
    monkeypatch.setitem(TILE, 3, 150)
    whole = ps.segment(volume, **keywords).energy.unary
    monkeypatch.setitem(TILE, 3, 40)
    np.testing.assert_allclose(ps.segment(volume, **keywords).energy.unary, whole, atol=0.01)


def test_a_dim_image_of_larger_objects_is_not_squeezed_into_an_empty_field():
    def survey(radius, height, grain):
        discs = np.hypot(*(np.indices((160, 160)) % 80 - 40)) < radius
        image = height * discs + np.random.default_rng(0).normal(0, grain, discs.shape)
        return Survey.of(ps.Example(image, discs).checked)

    scale = Exposure.of([survey(8, 80, 0.3)]).scale_for(survey(28, 25, 0.9))
    assert 25 / scale.span[0] > 0.25
