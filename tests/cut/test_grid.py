"""The grid solver against enumeration, PyMaxflow and, where that would round, the graph solver."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data

import pam_seg as ps
from pam_seg.cut import GridSolver
from pam_seg.mrf import neighbour_offsets


def reference(energy):
    return ps.minimize(energy.to_graph()).reshape(energy.shape)


@st.composite
def whole_energies(draw, longest):
    """Small whole numbers, which leave many ties, on any shape with any offsets."""
    ndim = draw(st.integers(1, 3))
    shape = draw(st.tuples(*[st.integers(1, longest[ndim - 1])] * ndim))
    any_offsets = st.lists(st.tuples(*[st.integers(-3, 3)] * ndim).filter(any), max_size=5)
    offsets = draw(st.just(neighbour_offsets(ndim)) | any_offsets)
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    unary = rng.integers(-4, 5, shape) * (rng.random(shape) < draw(st.sampled_from([1, 0.05])))
    heaviest = draw(st.sampled_from([1, 3, 40]))
    edges = {offset: rng.integers(0, heaviest + 1, shape) for offset in offsets}
    if draw(st.booleans()):
        for terms in (unary, *edges.values()):
            terms[rng.random(shape) < 0.03] *= 10**10
    held, marks = draw(st.sampled_from([0, 0.03, 0.48])), rng.random(shape)
    return ps.GridEnergy(unary, edges, foreground=marks < held, background=marks > 1 - held)


@pytest.fixture(scope="module")
def photo():
    image = data.astronaut()[:300:2, 100:400:2]
    unary = np.tanh((image[..., 2] - 0.8 * image[..., 0]) / 30)
    return unary, ps.contrast_edges(image, constant=0.5, contrast=4)


@given(whole_energies(longest=(9, 3, 2)))
def test_the_cut_is_the_smallest_minimiser_that_enumeration_finds(energy):
    labellings = np.reshape(
        list(itertools.product([False, True], repeat=energy.unary.size)), (-1, *energy.shape)
    )
    values = np.array([energy(labels) for labels in labellings])
    assert np.array_equal(ps.minimize(energy), labellings[values == values.min()].all(axis=0))


@settings(max_examples=250)
@given(whole_energies(longest=(600, 90, 20)))
def test_cuts_equal_those_of_pymaxflow_with_and_without_a_shared_flow(pymaxflow, energy):
    assert np.array_equal(ps.minimize(energy), pymaxflow(energy))
    noise = np.random.default_rng(0).integers(-3, 4, energy.shape).astype(float)
    held = {"foreground": energy.foreground, "background": energy.background}
    solver = GridSolver(energy.unary, energy.edges, **held, n_cuts=8)
    for sign in (1, -1):
        perturbed = ps.GridEnergy(energy.unary - sign * noise, energy.edges, **held)
        assert np.array_equal(solver.solve(noise, sign), pymaxflow(perturbed))


@pytest.mark.parametrize("scale", [1e-300, 1e-7, 1, 1e9, 1e300])
def test_a_photo_is_cut_exactly_at_any_scale(pymaxflow, photo, scale):
    unary, edges = photo
    energy = ps.GridEnergy(unary, edges)
    scaled = ps.GridEnergy(unary * scale, {k: w.astype(float) * scale for k, w in edges.items()})
    assert energy(ps.minimize(scaled)) == pytest.approx(energy(pymaxflow(energy)), abs=1e-4)


@pytest.mark.parametrize("huge", [1e3, 1e6, 1e12, 1e30])
@pytest.mark.parametrize("where", ["unary", "edges", "both"])
def test_a_few_huge_terms_do_not_flatten_the_rest(photo, huge, where):
    unary, edges = photo[0].copy(), dict(photo[1])
    if where != "edges":
        unary[::37, ::41] *= huge
    if where != "unary":
        edges[0, 1] = edges[0, 1].astype(float)
        edges[0, 1][::37, 5::23] = huge
    energy = ps.GridEnergy(unary, edges)
    assert np.array_equal(ps.minimize(energy), reference(energy))


@pytest.mark.parametrize("size", [1e-9, 1, 1e9, 1e38, np.inf])
def test_noise_of_any_size_is_cut_exactly_and_breaks_no_constraint(photo, size):
    unary, edges = photo
    noise = np.random.default_rng(0).normal(size=unary.shape) * size
    marks = np.random.default_rng(1).random(unary.shape)
    held = {"foreground": marks < 0.02, "background": marks > 0.98}
    drawn = ps.sample(ps.GridEnergy(unary, edges, **held), 2, noise=lambda rng, shape: noise)[1]
    perturbed = ps.GridEnergy(unary - np.clip(noise, -1e40, 1e40), edges, **held)
    assert np.array_equal(drawn, reference(perturbed))


def test_faint_costs_decide_under_far_stronger_coupling():
    edges = dict.fromkeys(neighbour_offsets(2), 1e9)
    unary = np.full((20, 20), 1e-3)
    unary[:5] = -3.01e-3
    assert ps.minimize(ps.GridEnergy(unary, edges)).all()
    unary[:5] = -2.99e-3
    assert not ps.minimize(ps.GridEnergy(unary, edges)).any()


@pytest.mark.parametrize("edges", [{}, {(1,): 0.0}])
def test_without_coupling_only_signs_matter(edges):
    unary = [-1e300, -5e-324, 0, 5e-324, 1e300]
    assert ps.minimize(ps.GridEnergy(unary, edges)).tolist() == [True, True, False, False, False]


def test_the_fullest_pixels_do_not_overflow():
    signs = np.indices((9, 9, 33)).sum(axis=0) % 2 * 2.0 - 1
    edges = dict.fromkeys(neighbour_offsets(3, 26), np.nextafter(2, 0))
    energy = ps.GridEnergy(1e9 * signs, edges)
    assert np.array_equal(ps.sample(energy, 4, rng=0)[3], signs < 0)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_a_long_winding_path_is_cut_at_its_one_weak_link(turn):
    path = np.zeros((99, 100), bool)
    path[::2] = path[1::4, -1] = path[3::4, 0] = True
    strength = path * 2.0
    strength[49] /= 2
    unary = np.zeros(path.shape)
    unary[0, 0], unary[-1, 0] = -np.inf, np.inf
    expected = path.copy()
    expected[49:] = False
    strength = turn(strength)
    edges = {
        (0, 1): np.minimum(strength, np.roll(strength, -1, axis=1)),
        (1, 0): np.minimum(strength, np.roll(strength, -1, axis=0)),
    }
    assert np.array_equal(ps.minimize(ps.GridEnergy(turn(unary), edges)), turn(expected))


def test_kernels_that_are_paused_often_give_the_same_cut(photo, monkeypatch):
    monkeypatch.setattr("pam_seg.cut.push_relabel._VISITS_PER_CALL", 50)
    monkeypatch.setattr("pam_seg.cut.relaxation._EDGES_PER_CALL", 50)
    energy = ps.GridEnergy(*photo)
    assert np.array_equal(ps.minimize(energy), reference(energy))


def test_only_the_surroundings_of_the_free_pixels_matter(photo):
    unary, edges = photo
    background = np.ones(unary.shape, bool)
    background[40:110, 70:79] = False
    energy = ps.GridEnergy(unary - 2, edges, background=background)
    assert reference(energy).any()
    assert np.array_equal(ps.minimize(energy), reference(energy))


def test_a_photo_of_several_windows_is_cut_exactly(pymaxflow):
    image = data.coffee()
    edges = ps.contrast_edges(image, neighbours=4, contrast=30)
    energy = ps.GridEnergy(np.tanh((130.0 - image[..., 0]) / 50), edges)
    assert energy(ps.minimize(energy)) == pytest.approx(energy(pymaxflow(energy)), abs=1e-3)
