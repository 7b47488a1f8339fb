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


@given(st.integers(0, 2**16), st.sampled_from(["random", "hubs", "chain"]), st.booleans())
def test_cuts_equal_those_of_pymaxflow_with_and_without_a_shared_flow(pymaxflow, seed, kind, ties):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 3000))
    pairs = {
        "random": rng.integers(n, size=(2 * n, 2)),
        "hubs": (n * rng.random((3 * n, 2)) ** [8, 1]).astype(int),
        "chain": np.arange(n - 1)[:, None] + [0, 1],
    }[kind]
    steps = 4 if ties else 2**20
    unary, noise = rng.integers(-steps, steps + 1, (2, n)) * (rng.random(n) < rng.random())
    weights = rng.integers(steps * rng.choice([1, 3, 30]), size=len(pairs))
    marks = rng.random(n)
    held = {"foreground": marks < 0.01, "background": marks > 0.99}
    energy = ps.GraphEnergy(unary, pairs, weights, **held)
    assert np.array_equal(ps.minimize(energy), pymaxflow(energy))
    drawn = ps.sample(energy, 2, noise=lambda rng, shape: noise)[1]
    assert np.array_equal(drawn, pymaxflow(energy.with_unary(unary - noise, **held)))


def test_sums_that_float64_would_round_to_a_tie_are_told_apart():
    # The floats 0.1 and 0.2 add up to less than the float that their sum is rounded to.
    energy = ps.GraphEnergy([-(0.1 + 0.2), np.inf], [[0, 1], [0, 1]], [0.1, 0.2])
    assert ps.minimize(energy).tolist() == [True, False]
