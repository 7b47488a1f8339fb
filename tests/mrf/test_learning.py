import pickle
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage, optimize, special

import pam_seg as ps
from pam_seg.mrf import NotConvergedWarning

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")

PLANTED = np.array([0.3, -1.0, 0.5, 0.4, 0.7])


def make_family(index, size=40, scales=(1, 1, 1, 1, 1)):
    """A bias, two smooth features with correlation 0.9, and two edge features."""
    rng = np.random.default_rng(index)
    a, b = ndimage.gaussian_filter(rng.normal(size=(2, size, size)), (0, 1, 1)) * 3.5
    ones = np.ones((size, size))
    scales = np.reshape(scales, (-1, 1, 1))
    edges = {o: scales[3:] * [ones, rng.random(ones.shape)] for o in [(0, 1), (1, 0)]}
    return ps.LinearEnergy(scales[:3] * [ones, a, 0.9 * a + 0.44 * b], edges)


def draw(families, noise=None):
    return [ps.sample(f.at(PLANTED), 1, rng=i, noise=noise)[0] for i, f in enumerate(families)]


@pytest.fixture(scope="module")
def planted():
    families = [make_family(index) for index in range(60)]
    return families, draw(families)


def test_recovers_planted_weights(planted):
    fit = ps.match_moments(*planted, steps=60, workers=1)
    assert fit.converged
    np.testing.assert_allclose(fit.weights, PLANTED, rtol=0.15)
    assert fit.history.weights.shape == fit.history.gaps.shape == (60, 5)


def test_ignoring_the_whole_boundary_does_not_inflate_the_coupling(planted):
    families, truths = planted
    rng = np.random.default_rng(0)
    bands = [truth & ~ndimage.binary_erosion(truth, border_value=1) for truth in truths]
    spoiled = [
        np.where(b, rng.random(b.shape) < 0.5, t) for b, t in zip(bands, truths, strict=True)
    ]
    fit = ps.match_moments(families, spoiled, ignore=bands, steps=40, workers=1)
    assert fit.converged
    assert 0.3 < fit.weights[3] + fit.weights[4] / 2 < 1.5  # planted: 0.75


def test_pixels_ignored_at_random_leave_the_weights_unbiased(planted):
    families, truths = planted
    ignore = np.random.default_rng(0).random((60, 40, 40)) < 0.2
    fit = ps.match_moments(families, truths | ignore, ignore=ignore, steps=60, workers=1)
    np.testing.assert_allclose(fit.weights, PLANTED, rtol=0.2)


def test_without_edges_it_is_logistic_regression():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2, 2000))
    truth = features[0] ** 3 + rng.normal(size=2000) > 0.5 + features[1]  # not in the family

    def loss(w):
        return -special.log_expit(np.where(truth, -1, 1) * (w @ features)).sum()

    fit = ps.match_moments([ps.LinearEnergy(features, {})], [truth], steps=60, workers=1)
    np.testing.assert_allclose(fit.weights, optimize.minimize(loss, [0, 0]).x, rtol=0.03)


def test_each_example_can_have_its_own_noise():
    features = np.random.default_rng(0).normal(size=(1, 4000))
    truth = np.random.default_rng(1).logistic(size=4000) > features[0]
    families = [ps.LinearEnergy(features, {}), ps.LinearEnergy(3 * features, {})]
    noise = [ps.experts.Gumbel(2), lambda rng, shape: 6 * rng.logistic(size=shape)]
    fit = ps.match_moments(families, [truth] * 2, noise=noise, steps=30, workers=1)
    assert fit.weights[0] == pytest.approx(2, rel=0.1)


def test_scaling_the_features_only_scales_the_weights(planted):
    scales = 2.0 ** np.array([-20, 12, 0, 30, -9])
    scaled = [make_family(index, scales=scales) for index in range(4)]
    fits = [ps.match_moments(f, planted[1][:4], steps=8) for f in (planted[0][:4], scaled)]
    np.testing.assert_allclose(fits[1].weights * scales, fits[0].weights, rtol=1e-6)


def test_a_feature_far_from_zero_is_learned_as_well_as_a_centred_one():
    rng = np.random.default_rng(0)
    values = rng.normal(size=4000)
    family = ps.LinearEnergy([np.ones(4000), 1000 + values], {})
    fit = ps.match_moments([family], [rng.logistic(size=4000) > values], steps=30, workers=1)
    np.testing.assert_allclose(fit.weights, [-1000, 1], rtol=0.1)


def test_repulsive_truth_and_useless_features_give_finite_weights_and_no_coupling():
    checker = np.indices((12, 12)).sum(axis=0) % 2 == 0
    ones = np.ones((1, 12, 12))
    family = ps.LinearEnergy([ones[0], ones[0], 0 * ones[0]], {(0, 1): ones, (1, 0): ones})
    fit = ps.match_moments([family], [checker], initial=[0, 0, 5, 1], steps=30, workers=1)
    assert fit.converged
    assert fit.history.weights[:, 3].min() >= 0
    np.testing.assert_allclose(fit.weights, [0, 0, 5, 0], atol=0.1)


def test_regularization_pulls_towards_the_start(planted):
    fit = ps.match_moments(*planted, initial=[1] * 5, regularization=1e9, steps=4)
    np.testing.assert_allclose(fit.weights, 1, atol=0.01)


def test_labels_against_a_constraint_are_ignored(planted):
    marks = np.eye(40, dtype=bool)
    plain, truth = planted[0][0], planted[1][0]
    family = ps.LinearEnergy(plain.unary_features, plain.edge_features, foreground=marks)
    a, b = (ps.match_moments([family], [t], steps=3) for t in (truth | marks, truth & ~marks))
    assert a.weights.tolist() == b.weights.tolist()


ALIVE = weakref.WeakSet()


class LazyFamilies(Sequence):
    most_alive = 0

    def __len__(self):
        return 10_000

    def __getitem__(self, index):
        family = make_family(index, size=8)
        ALIVE.add(family)
        self.most_alive = max(self.most_alive, len(ALIVE))
        return family


class PicklingExecutor(ThreadPoolExecutor):
    def submit(self, function, item):
        return super().submit(*pickle.loads(pickle.dumps((function, item))))


def test_lazy_examples_are_not_kept_and_workers_change_no_bit():
    families, truths = LazyFamilies(), [np.tri(8, dtype=bool)] * 10_000
    alone = ps.match_moments(families, truths, steps=5, workers=1).weights
    assert families.most_alive <= 2
    with PicklingExecutor(3) as executor:
        for options in ({"workers": 3}, {"executor": executor}):
            fit = ps.match_moments(families, truths, steps=5, **options)
            assert fit.weights.tolist() == alone.tolist()


def test_an_unfinished_fit_says_so(planted):
    calls = []
    with pytest.warns(NotConvergedWarning, match="has not converged after 2 steps"):
        fit = ps.match_moments(*planted, steps=2, progress=lambda *done: calls.append(done))
    assert not fit.converged
    assert calls == [(1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": [], "labelings": []}, "at least one example"),
        ({"ignore": []}, "ignore must have one entry"),
        ({"labelings": [np.zeros((3, 3), bool)]}, r"labeling of example 0 has shape \(3, 3\)"),
        ({"steps": 0}, "at least 1"),
        ({"regularization": -1}, "non-negative"),
        ({"noise": lambda rng, shape: np.full(shape, np.nan)}, "noise of example 0 holds NaN"),
    ],
)
def test_bad_input_is_named(planted, options, message):
    with pytest.raises(ValueError, match=message):
        ps.match_moments(**{"families": planted[0][:1], "labelings": planted[1][:1]} | options)


def test_importance_and_stiffness_agree_with_penalised_logistic_regression():
    families = [ps.LinearEnergy(np.ones((1, 400)), {})] * 2
    truths = [np.arange(400) < count for count in (40, 360)]
    fitted = ps.match_moments(families, truths, importance=[3, 1], stiffness=200)
    # At the optimum the weighted gaps and the prior's pull cancel.
    expected = optimize.brentq(lambda w: 3 * 40 + 360 - 1600 * special.expit(-w) + 200 * w, -5, 5)
    assert fitted.weights[0] == pytest.approx(expected, abs=0.03)
