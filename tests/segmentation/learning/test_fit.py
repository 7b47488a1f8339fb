from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import pam_seg as ps
from pam_seg.segmentation.learning import reduction
from pam_seg.segmentation.predictors.classifier.features import TILE
from pam_seg.segmentation.scoring.metrics import iou

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")


def textured(seed):
    """Blobs that differ from their surroundings in grain alone."""
    rng = np.random.default_rng(seed)
    truth = ndimage.gaussian_filter(rng.normal(size=(64, 64)), 7) > 0
    return rng.normal(size=truth.shape) * np.where(truth, 1, 0.3), truth


@pytest.fixture(scope="module")
def automatic():
    return ps.fit([ps.Example(*textured(seed)) for seed in range(3)], workers=1)


def test_examples_without_hints_train_an_automatic_model(automatic):
    image, truth = textured(10)
    result = ps.segment(image, model=automatic)
    assert automatic.kind == "automatic"
    assert (result.mask != truth).mean() < 0.08
    assert np.mean((result.probability - truth) ** 2) < 0.06
    assert automatic.history.gaps.shape[1] == len(automatic.weights)


def test_tiles_leave_no_seams(automatic, monkeypatch):
    image = np.block([[textured(seed)[0] for seed in range(3)]] * 2)
    whole = ps.segment(image, model=automatic, n_samples=0).energy.unary
    monkeypatch.setitem(TILE, 2, 70)
    tiled = ps.segment(image, model=automatic, n_samples=0).energy.unary
    np.testing.assert_allclose(tiled, whole, atol=0.02)


def test_an_automatic_model_needs_its_own_layout(automatic):
    with pytest.raises(ValueError, match=r"1 channel.*has 3"):
        ps.segment(np.zeros((20, 20, 3)), model=automatic)
    with pytest.raises(ValueError, match="2-D"):
        ps.segment(np.zeros((20, 20, 20)), model=automatic, channel_axis=None)


def test_hinted_examples_train_the_same_model_on_any_workers_and_lazily(make_scene):
    scenes = [make_scene((30, 36), seed, grain=0.2) for seed in range(3)]
    examples = [ps.Example(s.image, s.truth, box=s.box) for s in scenes[:2]]
    model = ps.fit(examples, workers=1)
    assert ps.fit([lambda e=e: e for e in examples], workers=2).to_json() == model.to_json()
    new = scenes[2]
    assert iou(ps.segment(new.image, box=new.box, model=model).mask, new.truth) > 0.85
    with pytest.raises(ValueError, match="needs a box"):
        ps.segment(new.image, **new.marks, model=model)


def test_a_users_cue_is_in_the_energy_and_must_be_given(scene):
    box = ps.Model.default("box")
    model = replace(box, weights=box.weights | {"depth": -0.7})
    new = ps.Example(scene.image, scene.truth, box=scene.box, cues={"depth": scene.radius})
    result = ps.segment(new.image, box=scene.box, cues=new.cues, model=model, n_samples=0)
    plain = ps.segment(new.image, box=scene.box, n_samples=0).energy.unary
    np.testing.assert_allclose(result.energy.unary - plain, -0.7 * scene.radius, atol=1e-4)
    energy = model.linear_energy(new).at(list(model.weights.values()))
    np.testing.assert_allclose(energy.unary, result.energy.unary, atol=1e-5)
    with pytest.raises(ValueError, match="depth"):
        ps.segment(new.image, box=scene.box, model=model)


def test_examples_that_cannot_train_one_model_are_named(scene):
    image, truth = scene.image, scene.truth
    plain = ps.Example(image, truth, name="plain")
    for examples, message in [
        ([], "at least one"),
        ([plain, ps.Example(image, truth, box=scene.box, name="boxed")], "plain.*boxed"),
        ([plain, ps.Example(image[..., 0], truth)], "channels"),
        ([ps.Example(image, truth, ignore=truth)], "no foreground"),
        ([ps.Example(image, truth, background=~truth, name="odd")], "odd has hints"),
        ([ps.Example(image, truth, cues={"bias": truth})], "taken"),
    ]:
        with pytest.raises(ValueError, match=message):
            ps.fit(examples)


def test_large_examples_are_cut_down_without_changing_what_is_learned(make_scene, monkeypatch):
    monkeypatch.setattr(reduction, "_LARGE", 4000)
    monkeypatch.setattr(reduction, "_REDUCED", 1500)
    monkeypatch.setitem(TILE, 2, 40)
    scene = make_scene((70, 90), grain=0.1)
    example = ps.Example(scene.image, scene.truth, box=scene.box, cues={"depth": scene.radius})
    small = reduction.reduced(example)
    assert small.truth.size <= 1500
    assert small.truth.sum() * np.prod(small.spacing) == pytest.approx(scene.truth.sum(), rel=0.05)
    hinted = ps.fit([example], base=ps.Model.default("box"))
    result = ps.segment(scene.image, box=scene.box, cues=example.cues, model=hinted)
    assert iou(result.mask, scene.truth) > 0.95
    automatic = ps.fit([ps.Example(scene.image, scene.truth)] * 2)
    assert iou(ps.segment(scene.image, model=automatic).mask, scene.truth) > 0.95
