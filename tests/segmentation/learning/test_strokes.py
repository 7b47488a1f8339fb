"""Learning from a few strokes."""

import numpy as np
import pytest
from scipy import ndimage

import pam_seg as ps
from pam_seg._util.recent import Recent
from pam_seg.segmentation.learning import painted_rows, stroke_training
from pam_seg.segmentation.learning.sparseness import KnownExtent, are_strokes
from pam_seg.segmentation.predictors.classifier import tiling
from pam_seg.segmentation.predictors.classifier.strokes import sections
from pam_seg.segmentation.predictors.classifier.strokes.backbone import FeatureMap
from pam_seg.segmentation.scoring.metrics import iou


def field(seed, shape=(96, 96), count=7, spacing=1):
    """Return photon counts of some cells on a dim background, and the cells."""
    rng, away = np.random.default_rng(seed), np.ones(shape, bool)
    away[*rng.integers(0, shape, (count, len(shape))).T] = False
    cells = ndimage.distance_transform_edt(away, spacing) < 8 if count else ~away
    return rng.poisson(80 + 100 * ndimage.gaussian_filter(1.0 * cells, 0.7)), cells


def strokes_on(truth):
    """Return every eighth row, but for what is near an edge."""
    rows = np.indices(truth.shape)[-2] % 8 == 0
    inner, outer = (ndimage.minimum_filter(own, 5, axes=(-2, -1)) for own in (truth, ~truth))
    return {"foreground": rows & inner, "background": rows & outer}


def painted(image, truth, **keywords):
    return ps.Example.from_strokes(image, **strokes_on(truth), **keywords)


@pytest.fixture(scope="module")
def model():
    return ps.fit([painted(*field(0))])


def test_strokes_on_one_image_find_the_cells_of_another_and_own_up_to_the_edge(model, tmp_path):
    image, cells = field(1)
    model.save(tmp_path / "model.json")
    result, again = (
        ps.segment(image, model=own) for own in (model, ps.Model.load(tmp_path / "model.json"))
    )
    np.testing.assert_array_equal(result.probability, again.probability)
    assert iou(result.mask, cells) > 0.85
    low, _, high = result.area()
    assert cells.sum() / 3 < low < cells.sum() < high < 3 * cells.sum()
    assert np.abs(result.probability - cells).max() < 1


@pytest.mark.parametrize("gain", [1, 4])
def test_an_empty_field_stays_empty_and_a_sparse_one_sparse(model, gain):
    assert ps.segment(gain * field(2, count=0)[0], model=model).area().estimate < 20
    image, cell = field(3, (200, 200), 1)
    assert iou(ps.segment(gain * image, model=model, n_samples=0).mask, cell) > 0.8


def test_sections_leave_no_seams_on_any_workers(model, monkeypatch):
    image = field(4, (40, 330), 12)[0]
    whole = ps.segment(image, model=model, n_samples=0).energy.unary
    monkeypatch.setattr(sections, "SIDE", 128)
    tiled = ps.segment(image, model=model, n_samples=0).energy.unary
    np.testing.assert_allclose(tiled, whole, atol=0.3)
    for workers in 1, 3:
        again = ps.segment(image, model=model, n_samples=0, workers=workers).energy.unary
        np.testing.assert_array_equal(again, tiled)


def test_the_sections_of_one_image_teach_the_same_on_any_workers(monkeypatch):
    monkeypatch.setattr(sections, "SIDE", 64)
    example = painted(*field(4, (40, 190)))
    alone = ps.fit([example], workers=1)
    monkeypatch.setattr(tiling, "affordable_workers", lambda *_: 2)
    assert ps.fit([example], workers=3).to_json() == alone.to_json()


def test_strokes_on_two_slices_teach_a_volume_whichever_axis_is_coarse():
    spacing = (3, 1, 1)
    (image, cells), (other, wanted) = (field(seed, (6, 64, 64), 7, spacing) for seed in (0, 1))
    marks = {
        name: own & (np.indices(own.shape)[0] % 3 == 1) for name, own in strokes_on(cells).items()
    }
    model = ps.fit([ps.Example.from_strokes(image, **marks, spacing=spacing)])
    found = ps.segment(np.moveaxis(other, 0, 2), model=model, spacing=(1, 1, 3), n_samples=0)
    assert iou(np.moveaxis(found.mask, 2, 0), wanted) > 0.75


def test_a_cue_and_one_channel_of_many_are_read_and_missing_pixels_are_not():
    def example(seed):
        """The objects are what is bright both in the last channel and in the cue."""
        image, cells = field(seed, count=14)
        depth = (
            ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=cells.shape), 12) > 0
        )
        stack = np.dstack([*(field(seed + k, count=0)[0] for k in range(1, 7)), image]).astype(
            float
        )
        stack[:6] = np.nan
        return stack, cells & depth & ~np.isnan(stack[..., 0]), {"depth": 50.0 * depth}

    image, truth, cues = example(0)
    model = ps.fit([painted(image, truth, cues=cues)])
    image, truth, cues = example(10)
    assert iou(ps.segment(image, model=model, cues=cues, n_samples=0).mask, truth) > 0.7


@pytest.mark.parametrize("image", [np.eye(5), np.zeros((5, 5)), np.arange(9.0)[None]])
def test_a_click_of_each_class_on_a_tiny_image_is_enough_to_run(image):
    clicks = np.arange(image.size).reshape(image.shape)
    model = ps.fit([ps.Example.from_strokes(image, foreground=clicks == 0, background=clicks == 3)])
    assert np.isfinite(ps.segment(image, model=model).energy.unary).all()


def test_another_stroke_describes_nothing_again_and_gives_what_a_fresh_start_does(monkeypatch):
    scenes = [field(seed, (48, 48), 3) for seed in (5, 6)]
    ps.fit([painted(*scene) for scene in scenes])
    marks = strokes_on(scenes[1][1])
    marks["background"][3] = ~scenes[1][1][3]
    examples = [painted(*scenes[0]), ps.Example.from_strokes(scenes[1][0], **marks)]
    with monkeypatch.context() as patch:
        patch.setattr(sections.Description, "of", pytest.fail)
        again = ps.fit(examples, workers=1)
    for store in ("_kept_rows", "_kept_descriptions"):
        monkeypatch.setattr(painted_rows, store, Recent(0))
    assert ps.fit(examples, workers=2).to_json() == again.to_json()


def test_a_base_keeps_its_noise_and_edges_as_strokes_say_nothing_of_them(model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pam_seg.segmentation.learning.fitting._TILES", 1)
        again = ps.fit([painted(*field(7, (48, 48), 3))], base=model)
    assert again.predictors == model.predictors and again.noise_scales == model.noise_scales
    assert again.weights["length"] == model.weights["length"]


def test_strokes_are_told_from_whole_masks():
    def sparse(truth, known):
        example = ps.Example(1.0 * truth, truth, ignore=~known, channel_axis=None)
        return are_strokes([KnownExtent.of(example)])

    cells, corner = field(0)[1], np.indices((96, 96)).max(axis=0) < 50
    assert sparse(cells, np.logical_or(*strokes_on(cells).values()))
    assert not sparse(cells, corner)
    assert not sparse(cells, ndimage.binary_dilation(cells) == ndimage.binary_erosion(cells))
    assert not sparse(np.stack([cells] * 5), np.indices((5, 96, 96))[0] == 2)


def test_features_are_interpolated_as_by_scipy():
    rng = np.random.default_rng(0)
    values, points = rng.random((5, 7, 1), np.float32), rng.uniform(-3, 32, (2, 50))
    expected = ndimage.map_coordinates(values[..., 0], (points - 1.5) / 4, order=1, mode="nearest")
    np.testing.assert_allclose(FeatureMap(values, 4, 1.5).at(points)[:, 0], expected, atol=1e-6)


def test_the_regression_is_weighted_least_squares():
    rng = np.random.default_rng(0)
    design, targets, weight = rng.random((30, 5)), rng.random((30, 2)), rng.random(30)
    sums = stroke_training._sums(design, targets, weight)
    found = stroke_training._ridge(sums, np.zeros((5, 5)), slice(2, None))
    root = np.sqrt(weight)[:, None]
    expected = np.linalg.lstsq(root * design[:, 2:], root * targets)[0]
    np.testing.assert_allclose(found, np.pad(expected.T, [(0, 0), (2, 0)]))
