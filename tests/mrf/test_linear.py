import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pam_seg as ps
from pam_seg.mrf.moment_gap import moment_gap


@st.composite
def families(draw):
    shape = tuple(draw(st.lists(st.integers(1, 5), min_size=1, max_size=3)))
    offsets = draw(st.sets(st.tuples(*[st.integers(-2, 2)] * len(shape)).filter(any), max_size=3))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    unary = rng.normal(size=(draw(st.integers(0, 3)), *shape))
    return ps.LinearEnergy(unary, {offset: rng.random((2, *shape)) for offset in offsets}), rng


@given(families())
def test_energy_is_weights_times_features(case):
    family, rng = case
    weights, x = rng.random(family.n_weights), rng.random(family.shape) < 0.5
    assert family.at(weights)(x) == pytest.approx(weights @ family.features(x))


@given(families().filter(lambda case: case[0].n_weights))
def test_regions_add_up_to_the_difference_of_features(case):
    family, rng = case
    truth, sample = rng.random((2, *family.shape)) < 0.5
    noise = rng.logistic(size=family.shape)
    gap = moment_gap(family, rng.random(family.n_weights), noise, truth, sample)
    expected = family.features(truth) - family.features(sample)
    np.testing.assert_allclose(gap.gradient, expected, atol=1e-9)


def test_features_of_a_short_row():
    family = ps.LinearEnergy([[1, 2, 4]], {(1,): [[8, 16, np.nan]]})
    assert family.features([True, False, True]).tolist() == [5, 24]
    assert family.at([1, 2])([True, False, True]) == 53


def test_constraints_reach_the_energy():
    family = ps.LinearEnergy([[9, -9, -9]], {}, foreground=[1, 0, 0], background=[0, 1, 0])
    assert ps.minimize(family.at([1])).tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("unary", "edges", "weights", "message"),
    [
        ([1, 2], {}, [], r"\(k, \*shape\)"),
        ([[np.inf, 0]], {}, [1], "hard constraints"),
        ([[0, 0]], {(1,): [[-1, 0]]}, [1, 1], "non-negative"),
        ([[0, 0]], {(1,): [[np.nan, 0]]}, [1, 1], "finite"),
        ([[0, 0]], {(1,): [1, 1]}, [1, 1], "same m"),
        ([[0, 0]], {(1,): [[1, 1]]}, [1], "1 unary weights and then 1 edge"),
        ([[0, 0]], {(1,): [[1, 1]]}, [1, -1], "edge weights non-negative"),
    ],
)
def test_bad_input_is_named(unary, edges, weights, message):
    with pytest.raises(ValueError, match=message):
        ps.LinearEnergy(unary, edges).at(weights)
