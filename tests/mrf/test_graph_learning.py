from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from scipy import spatial

import pam_seg as ps

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")

PLANTED = np.array([0.3, -1.0, 0.5, 0.3, 0.5])


def mesh_family(index, n=1000):
    """A bias, two features with correlation 0.9 and two edge features, on random triangles."""
    rng = np.random.default_rng(index)
    triangles = spatial.Delaunay(rng.random((n, 2))).simplices
    pairs = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    a, b = 2 * rng.normal(size=(2, n))
    edges = [np.ones(len(pairs)), rng.random(len(pairs)) ** 3]
    return ps.LinearGraphEnergy([np.ones(n), a, 0.9 * a + 0.44 * b], pairs, edges)


def test_planted_weights_come_back_on_meshes():
    families = [mesh_family(index) for index in range(60)]
    truths = [ps.sample(f.at(PLANTED), 1, rng=i)[0] for i, f in enumerate(families)]
    fit = ps.match_moments(families, truths, steps=60, workers=1)
    assert fit.converged
    np.testing.assert_allclose(fit.weights, PLANTED, rtol=0.15)


def test_a_grid_given_as_a_graph_learns_the_same_weights():
    rng = np.random.default_rng(0)
    unary, edges = rng.normal(size=(2, 12, 12)), {(0, 1): rng.random((1, 12, 12))}
    edges[1, 0] = rng.random((1, 12, 12))
    truth, ignore, held = unary[0] > 0.3 * unary[1] ** 3, *(rng.random((2, 12, 12)) < 0.1)
    grid = ps.LinearEnergy(unary, edges, foreground=held)
    flat = grid.at([0, 0, 1]).to_graph()
    graph = ps.LinearGraphEnergy(
        unary.reshape(2, -1), flat.pairs, [flat.weights], foreground=held.ravel()
    )
    on_grid = ps.match_moments([grid], [truth], ignore=[ignore], steps=10)
    on_graph = ps.match_moments([graph], [truth.ravel()], ignore=[ignore.ravel()], steps=10)
    np.testing.assert_allclose(on_graph.history.weights, on_grid.history.weights, atol=1e-9)


@given(st.integers(1, 6), st.integers(0, 9), st.integers(0, 999))
def test_energy_is_weights_times_features(n, n_pairs, seed):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(n, size=(n_pairs, 2))
    family = ps.LinearGraphEnergy(rng.normal(size=(2, n)), pairs, rng.random((3, n_pairs)))
    weights, x = rng.random(5), rng.random(n) < 0.5
    assert family.at(weights)(x) == pytest.approx(weights @ family.features(x))


def test_a_truth_that_the_samples_equal_moves_nothing():
    family = ps.LinearGraphEnergy([[1, 2]], [[0, 1]], [[1]], foreground=[1, 1])
    assert ps.match_moments([family], [[1, 1]], steps=2).weights.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("unary", "pairs", "edges", "message"),
    [
        ([1, 2], [[0, 1]], [[1]], r"\(k, n_nodes\)"),
        ([[1, 2]], [[0, 1]], [1], r"\(m, 1\), a column for each pair"),
        ([[1, 2]], [[0, 2]], [[1]], "index 2, out of range"),
        ([[1, 2]], [[0, 1]], [[-1]], "non-negative"),
    ],
)
def test_bad_input_is_named(unary, pairs, edges, message):
    with pytest.raises(ValueError, match=message):
        ps.LinearGraphEnergy(unary, pairs, edges)


@given(npst.arrays(int, npst.array_shapes(), elements=st.sampled_from([-3, 0, 1, 7, 2**40])))
def test_the_graph_of_a_label_image_counts_every_shared_face(labels):
    values, faces = np.unique(labels), Counter()
    for axis in range(labels.ndim):
        along = np.moveaxis(labels, axis, 0)
        ends = zip(along[:-1].flat, along[1:].flat, strict=True)
        faces.update((min(a, b), max(a, b)) for a, b in ends if a != b)
    graph = ps.label_graph(labels)
    assert dict(zip(map(tuple, values[graph.pairs]), graph.lengths, strict=True)) == faces
    assert np.array_equal(values[graph.nodes], labels)
    assert graph.means(np.stack([labels, -labels], -1)) == pytest.approx(
        np.array([values, -values])
    )


def test_a_label_image_holds_integers_and_an_image_has_its_shape():
    with pytest.raises(TypeError, match="integers"):
        ps.label_graph([[0.5, 1]])
    with pytest.raises(ValueError, match=r"the labels have \(1, 2\)"):
        ps.label_graph([[0, 1]]).means(np.ones((2, 1)))
