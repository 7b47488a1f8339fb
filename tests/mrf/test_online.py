import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from pam_seg import experts
from pam_seg.mrf import CutOracle, GridEnergy, OnlineSegmenter

MASKS = np.array(list(itertools.product([False, True], repeat=6))).reshape(-1, 2, 3)


def random_energy(rng):
    edges = {offset: rng.random((2, 3)) / 2 for offset in [(0, 1), (1, 0), (1, -1)]}
    return GridEnergy(rng.normal(size=(2, 3)), edges)


@given(st.integers(0, 999))
def test_the_oracles_decision_costs_the_least_energy(seed):
    energy, oracle = random_energy(np.random.default_rng(seed)), CutOracle((2, 3))
    costs = oracle.costs(energy)
    decision = oracle(costs)
    assert costs[decision].sum() == pytest.approx(energy(decision[0]))
    assert energy(decision[0]) == pytest.approx(min(map(energy, MASKS)), abs=1e-5)


def test_regret_is_against_the_best_fixed_mask():
    rng = np.random.default_rng(0)
    frames = [random_energy(rng) for _ in range(20)]
    learner, loss = OnlineSegmenter((2, 3), rng=0), 0
    for energy in frames:
        loss += energy(learner.choose())
        learner = pickle.loads(pickle.dumps(learner))
        learner.update(energy)
    totals = [sum(energy(mask) for energy in frames) for mask in MASKS]
    assert (learner.best_mask() == MASKS[np.argmin(totals)]).all()
    assert learner.realised_regret() == pytest.approx(loss - min(totals))
    assert learner.guarantee().bound is None


def test_default_masks_are_perturb_and_map_samples():
    learner = OnlineSegmenter((100, 100), rng=0)
    for unary in (0.25, 0.75):
        learner.update(GridEnergy(np.full((100, 100), unary), {}))
    assert learner.choose().mean() == pytest.approx(expit(-1), abs=0.015)


def test_noise_defeats_a_flicker_that_the_leader_chases():
    flicker = experts.alternating_game(300) @ [1, -1]
    regrets, bounds = [], []
    for scale in (0, 30):
        learner = OnlineSegmenter((2, 2), [(0, 1)], noise=experts.Uniform(scale), rng=0)
        for cost in flicker:
            learner.update(GridEnergy(np.full((2, 2), cost), {(0, 1): 0.01}))
        regrets.append(learner.realised_regret())
        bounds.append(learner.guarantee().bound)
    assert bounds[0] is None
    assert regrets[0] > 590
    assert regrets[1] < min(150, bounds[1])


@pytest.mark.parametrize(
    ("energy", "message"),
    [
        (GridEnergy(np.zeros((3, 2)), {}), r"\(3, 2\), not \(2, 3\)"),
        (GridEnergy(np.zeros((2, 3)), {(0, 2): 1}), r"offset \(0, 2\)"),
        (GridEnergy(np.full((2, 3), np.inf), {}), "hard constraints"),
    ],
)
def test_an_unfit_energy_is_refused(energy, message):
    with pytest.raises(ValueError, match=message):
        OnlineSegmenter((2, 3)).update(energy)
