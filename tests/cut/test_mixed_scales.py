"""Terms of any mix of sizes, against enumeration in exact arithmetic."""

import itertools
import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pam_seg as ps
from pam_seg._util import memory
from pam_seg.cut import GridSolver
from pam_seg.cut.exact import settle
from pam_seg.mrf import neighbour_offsets

# The first scale of each mix is that of the majority. Its multiples are exact, so that they tie.
MIXES = [
    (1e9, 1),
    (1e12, 1e-3),
    (2.0**100, 1),
    (2.0**100, 2.0**50, 0.1),
    (2.0**990, 1, 1e-320),
    (1, 1e-7),
    (1, 2.0**100),
]
# Multiples of these are rounded, and tie but for that. Only graphs are promised to tell them apart.
NEAR_TIES = [(0.1, 0.1), (0.1, 0.7), (1e9 / 3, 0.1)]


def smallest_minimum(energy, noise):
    """Enumerate in whole numbers of the least float."""
    graph = energy.to_graph()
    free = ~(graph.foreground | graph.background)
    labellings = np.tile(graph.foreground, (2 ** free.sum(), 1))
    labellings[:, free] = list(itertools.product([False, True], repeat=free.sum()))
    whole = np.vectorize(lambda term: int(Fraction(float(term)) * 2**1074), otypes=[object])
    cut = labellings[:, graph.pairs[:, 0]] != labellings[:, graph.pairs[:, 1]]
    values = labellings @ (whole(graph.unary) - whole(noise.ravel())) + cut @ whole(graph.weights)
    return labellings[values == values.min()].all(axis=0).reshape(energy.shape)


@st.composite
def mixed_cases(draw, mixes=MIXES):
    """A small energy and a noise. Each of their three kinds of term has a minority of its own."""
    shape = draw(st.sampled_from([(8,), (2, 4), (3, 3), (2, 2, 2)]))
    scales = draw(st.sampled_from(mixes))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))

    def terms(lowest, minority):
        scale = np.where(rng.random(shape) < minority, rng.choice(scales[1:], shape), scales[0])
        return rng.integers(lowest, 4, shape) * scale.astype(float)

    shares = [draw(st.sampled_from([0, 0.1, 0.4, 1])) for _ in range(3)]
    edges = {offset: terms(0, shares[0]) for offset in neighbour_offsets(len(shape))[:3]}
    marks = rng.random(shape) + draw(st.sampled_from([0, 1]))
    held = {"foreground": marks < 0.1, "background": (marks > 0.1) & (marks < 0.2)}
    return ps.GridEnergy(terms(-3, shares[1]), edges, **held), terms(-3, shares[2])


def check(energy, noise, solved):
    """Compare the minimum of `solved`, and a pair of its samples, with those of `energy`."""

    def sampler(rng, shape):
        return noise.reshape(shape)

    sampler.symmetric = True
    found = [ps.minimize(solved), *ps.sample(solved, 2, noise=sampler)]
    for labels, sign in zip(found, (0, 1, -1), strict=True):
        assert labels.ravel().tolist() == smallest_minimum(energy, sign * noise).ravel().tolist()


@settings(max_examples=150)
@given(mixed_cases())
def test_grids_are_cut_exactly(case):
    check(*case, case[0])


@settings(max_examples=150)
@given(mixed_cases(MIXES + NEAR_TIES))
def test_graphs_are_cut_exactly(case):
    check(*case, case[0].to_graph())


@given(mixed_cases(), st.integers(0, 50))
def test_a_small_patch_is_cut_exactly_among_thousands_of_large_terms(case, corner):
    energy, _ = case
    shape = (5000, 70, 20)[energy.unary.ndim - 1 :][:1] * energy.unary.ndim
    patch = tuple(slice(corner % 17, corner % 17 + size) for size in energy.shape)
    largest = max(weights.max() for weights in energy.edges.values())

    def among(terms, filling):
        whole = np.full(shape, filling)
        whole[patch] = terms
        return whole

    inside = among(True, False)
    edges = {}
    for offset, weights in energy.edges.items():
        crossing = inside != np.roll(inside, np.negative(offset), range(len(shape)))
        edges[offset] = among(weights, largest) * ~crossing
    large = ps.GridEnergy(
        among(energy.unary, largest),
        edges,
        foreground=among(energy.foreground, False),
        background=among(energy.background, False),
    )
    expected = smallest_minimum(energy, np.zeros(energy.shape))
    assert np.array_equal(ps.minimize(large), among(expected, False))


def test_many_faint_costs_add_up_to_their_true_sum():
    unary = np.full(200_000, 1e9)
    unary[:10_000], unary[0] = 0.5, -5_001
    weights = np.full(unary.shape, 1e9)
    weights[9_999] = 0
    assert ps.minimize(ps.GridEnergy(unary, {(1,): weights})).sum() == 10_000


def test_huge_edges_at_held_pixels_leave_the_rest_to_float64(monkeypatch):
    monkeypatch.setattr(GridSolver, "_settle", lambda *_: pytest.fail("the slow path ran"))
    unary, weights = np.random.default_rng(0).normal(size=(40, 40)), np.ones((40, 40))
    unary[0, 0], weights[::5, 0] = -np.inf, 1e30
    assert ps.minimize(ps.GridEnergy(unary, {(0, 1): weights, (1, 0): 0.5}))[0, 1]


def test_the_largest_floats_do_not_overflow_in_a_graph():
    pairs, weights = [[0, 1], [0, 1], [1, 2], [1, 2]], 1.7e308
    energy = ps.GraphEnergy([-np.inf, -1, np.inf], pairs, weights)
    assert ps.minimize(energy).tolist() == [True, True, False]


@given(st.integers(0, 999), st.sampled_from([2, 40]))
def test_wide_integers_cut_a_larger_grid_as_the_grid_solver_does(seed, heaviest):
    rng = np.random.default_rng(seed)
    edges = {offset: rng.integers(0, heaviest, (30, 30)) for offset in neighbour_offsets(2)}
    energy = ps.GridEnergy(rng.integers(-9, 10, (30, 30)), edges)
    graph, labels = energy.to_graph(), np.zeros(900, bool)
    terms = np.array([graph.unary, np.full(900, 1e-40)])  # it favours the smallest minimum
    settle(labels, np.arange(900), terms, graph.pairs, graph.weights, np.inf)
    assert np.array_equal(labels, ps.minimize(energy).ravel())


def test_the_float64_search_counts_in_the_memory_check(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 7 * 10**7)
    edges = dict.fromkeys(neighbour_offsets(2), 1.0)
    assert not ps.minimize(ps.GridEnergy(np.ones((1000, 1000)), edges)).any()
    with pytest.raises(MemoryError, match="very different sizes"):
        ps.minimize(ps.GridEnergy(np.full((1000, 1000), 1e-9), edges))


def test_threads_take_turns_at_float64_if_only_one_fits(monkeypatch):
    monkeypatch.setattr(memory, "_TRIFLE", 0)
    monkeypatch.setattr(memory, "available_memory", lambda: 1_500_000)
    both, met, solve = threading.Barrier(2, timeout=0.2), [], GridSolver._solve_in_floats

    def wait_for_another(*arguments):
        with pytest.raises(threading.BrokenBarrierError):
            both.wait()
        met.append(threading.get_ident())
        return solve(*arguments)

    monkeypatch.setattr(GridSolver, "bytes_needed", lambda *_: (0, 0))
    monkeypatch.setattr(GridSolver, "_solve_in_floats", wait_for_another)
    energy = ps.GridEnergy(np.zeros(12_000), {(1,): 1e9})
    ps.sample(energy, 4, rng=0, workers=2)
    assert len(set(met)) == 2
