import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pam_seg as ps


@given(st.integers(1, 7), st.integers(0, 12), st.integers(0, 2**16))
def test_the_cut_is_the_smallest_minimiser_that_enumeration_finds(n, m, seed):
    rng = np.random.default_rng(seed)
    unary = rng.choice([-np.inf, -2, -1, 0, 0, 1, 2, np.inf], n)
    energy = ps.GraphEnergy(unary, rng.integers(n, size=(m, 2)), rng.integers(3, size=m))
    labellings = np.array(list(itertools.product([False, True], repeat=n)))
    values = np.array([energy(labels) for labels in labellings])
    assert np.array_equal(ps.minimize(energy), labellings[values == values.min()].all(axis=0))


@pytest.mark.parametrize("unary", [[], [-1.0], [1.0, -1.0, 0.0]])
def test_a_graph_may_have_no_edges(unary):
    assert ps.minimize(ps.GraphEnergy(unary, [], [])).tolist() == [cost < 0 for cost in unary]
