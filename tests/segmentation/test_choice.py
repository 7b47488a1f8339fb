import pickle
from dataclasses import replace

import numpy as np
import pytest

import pam_seg as ps
from pam_seg import experts

BOX = np.s_[4:28, 4:28]


def example(seed, **options):
    disc = np.hypot(*np.mgrid[-16:16, -16:16]) < 9
    image = disc + np.random.default_rng(seed).normal(scale=0.7, size=disc.shape)
    return ps.Example(image, disc, box=BOX, **options)


@pytest.fixture
def models():
    shipped = ps.Model.default("box")
    return [shipped, replace(shipped, weights=dict.fromkeys(shipped.weights, 0.0))]


@pytest.mark.parametrize(
    ("options", "twin"),
    [
        ({}, experts.AdaHedge(2, rng=3)),
        ({"gamma": 0.5}, experts.Prot(2, 0.5, rng=3)),
        ({"learner": experts.FixedShare(2, rng=5)}, experts.FixedShare(2, rng=5)),
    ],
)
def test_the_learner_chooses_on_counts_of_wrong_pixels(models, options, twin):
    chooser, game, chosen = ps.ModelChooser(models, rng=3, **options), [], []
    for item in map(example, range(4)):
        chosen.append(chooser.models.index(chooser.choose()))
        masks = [ps.segment(item.image, box=BOX, model=m, n_samples=0).mask for m in models]
        game.append([np.sum(mask != item.truth) for mask in masks])
        assert chooser.update(item).tolist() == game[-1]
        chooser = pickle.loads(pickle.dumps(chooser))
    assert np.ptp(game, axis=1).any()
    report = experts.play(twin, game)
    assert chosen == report.choices.tolist()
    assert (chooser.wrong_pixels, chooser.regret) == (report.loss, report.realised_regret)
    assert chooser.probabilities() == pytest.approx(twin.probabilities())


def test_ignored_pixels_do_not_count(models):
    unknown = example(0, ignore=np.ones((32, 32), bool))
    assert ps.ModelChooser(models).update(unknown).tolist() == [0, 0]


def test_a_learner_must_suit_the_models(models):
    with pytest.raises(ValueError, match="for 3 experts, but there are 2 models"):
        ps.ModelChooser(models, learner=experts.Boa(3))
    with pytest.raises(ValueError, match="cannot go with a learner"):
        ps.ModelChooser(models, learner=experts.Boa(2), gamma=1)


def test_no_models():
    with pytest.raises(ValueError, match="at least one model"):
        ps.ModelChooser([])


def test_a_model_with_a_cue_can_be_compared_with_one_without(models):
    plain = models[0]
    misled = replace(plain, weights=plain.weights | {"depth": 100.0})
    item = example(0, cues={"depth": np.ones((32, 32))})
    wrong = ps.ModelChooser([plain, misled]).update(item)
    assert wrong[0] < wrong[1] == item.truth.sum()
