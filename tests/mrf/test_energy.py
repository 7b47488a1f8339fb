import pickle

import numpy as np
import pytest

import pam_seg as ps

ZEROS = np.zeros((2, 3))
CORNER = np.array([[False, False, False], [False, False, True]])


def test_the_energy_of_a_labelling_by_hand():
    right = np.array([[1, 2, np.nan], [3, 4, -1]])  # the last column points off the grid
    energy = ps.GridEnergy([[1, 2, 4], [8, 16, 32]], {(0, 1): right, (-1, 1): 0.25})
    labels = np.array([[1, 0, 1], [1, 1, 0]], bool)
    assert energy(labels) == (1 + 4 + 8 + 16) + (1 + 2 + 4) + 0.25
    assert energy.to_graph()(labels.ravel()) == energy(labels)
    assert not ps.minimize(energy).any()


def test_true_is_the_foreground_and_a_tie_is_background():
    for cost, label in [(-1, True), (0, False), (1, False)]:
        assert ps.minimize(ps.GridEnergy([[cost]], {(0, 1): 1})).tolist() == [[label]]


def test_constraints_add_nothing_and_rule_labellings_out():
    energy = ps.GridEnergy([-np.inf, 2, np.inf], {(1,): 1}, foreground=[0, 1, 0])
    assert energy([1, 1, 0]) == 3
    assert energy([1, 0, 0]) == energy([1, 1, 1]) == np.inf
    assert ps.minimize(energy).tolist() == [True, True, False]


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i2"])
def test_strided_read_only_arrays_of_any_type_are_accepted(dtype):
    values = np.random.default_rng(0).integers(-5, 6, (40, 60))
    unary = values.astype(dtype)[::-2, ::3].T
    unary.flags.writeable = False
    plain = np.array(unary, float)
    expected = ps.minimize(ps.GridEnergy(plain, {(1, 0): np.abs(plain), (0, 1): 1}))
    energy = ps.GridEnergy(unary, {(1, 0): np.abs(unary), (0, 1): 1})
    assert np.array_equal(ps.minimize(pickle.loads(pickle.dumps(energy))), expected)
    assert np.array_equal(ps.minimize(energy), expected)
    assert np.array_equal(unary, plain)


def test_float32_is_not_copied_and_stays_writable():
    unary, weights = np.ones((2, 20, 20), np.float32)
    energy = ps.GridEnergy(unary, {(0, 1): weights})
    ps.sample(energy, 2, noise=lambda rng, shape: weights)
    assert np.shares_memory(energy.unary, unary)
    assert np.shares_memory(energy.edges[0, 1], weights)
    assert unary.flags.writeable and weights.flags.writeable


@pytest.mark.parametrize(
    ("unary", "edges", "held", "message"),
    [
        (np.where(CORNER, np.nan, 0), {}, {}, r"NaN at position \(1, 2\)"),
        (ZEROS, {(0, 1): -1}, {}, "negative"),
        (ZEROS, {(0, -1): np.where(CORNER, np.nan, 0)}, {}, "NaN"),
        (ZEROS, {(0, 1): np.inf}, {}, "infinite"),
        (ZEROS, {(0, 1): ZEROS.T}, {}, r"\(3, 2\).*\(2, 3\)"),
        (ZEROS, {(0, 0): 1}, {}, "itself"),
        (ZEROS, {(1,): 1}, {}, "each axis"),
        (ZEROS, {}, {"foreground": CORNER.T}, r"\(3, 2\).*\(2, 3\)"),
        (ZEROS, {}, {"foreground": CORNER * 3}, "boolean"),
        (ZEROS, {}, {"foreground": CORNER, "background": CORNER}, r"both.*\(1, 2\)"),
        (np.where(CORNER, np.inf, 0), {}, {"foreground": CORNER}, r"both.*\(1, 2\)"),
        (np.zeros((2, 2, 2, 2)), {}, {}, "1 to 3 axes"),
        (np.zeros((0, 2)), {}, {}, "empty"),
        (np.broadcast_to(np.uint8(0), (2**16, 2**16)), {}, {}, "too large"),
    ],
)
def test_bad_grids_are_refused(unary, edges, held, message):
    with pytest.raises(ValueError, match=message):
        ps.GridEnergy(unary, edges, **held)


@pytest.mark.parametrize(
    ("unary", "edges"), [(ZEROS + 1j, {}), (ZEROS, [1, 1]), (ZEROS, {(0.5, 1): 1})]
)
def test_wrong_types_are_refused(unary, edges):
    with pytest.raises(TypeError):
        ps.GridEnergy(unary, edges)


@pytest.mark.parametrize(
    ("pairs", "weights", "message"),
    [
        ([[0, 3]], [1], "index 3"),
        ([[-1, 0]], [1], "index -1"),
        ([[0, 1]], [-1], "negative"),
        ([[0, 1]], [np.nan], "NaN"),
        ([[0, 1]], [1, 1], "1 pairs"),
        ([0, 1], [1], r"\(m, 2\)"),
    ],
)
def test_bad_graphs_are_refused(pairs, weights, message):
    with pytest.raises(ValueError, match=message):
        ps.GraphEnergy(np.zeros(3), pairs, weights)


def test_masked_entries_are_refused_rather_than_read():
    with pytest.raises(ValueError, match="masked"):
        ps.GridEnergy(np.ma.masked_equal([[1.0, 99.0]], 99), {})
    with pytest.raises(ValueError, match="masked"):
        ps.label_graph([[0, 0, 1]]).means(np.ma.masked_equal([[1, 99, 2]], 99))
