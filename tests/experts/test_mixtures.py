import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pam_seg import experts as ex


def test_two_steps_of_ml_poly_by_hand():
    learner = ex.MLPoly(3)
    learner.update([0, 1, 5])  # regrets 2, 1, -3
    weights = np.array([2 / (4 + 9), 1 / (1 + 9), 0])
    assert learner.probabilities() == pytest.approx(weights / weights.sum())
    learner.update([1, 1, -3])  # regrets 0, 0, 4
    weights = np.array([2 / (4 + 16), 1 / (1 + 16), 1 / (25 + 16)])
    assert learner.probabilities() == pytest.approx(weights / weights.sum())


def test_a_step_of_boa_by_hand():
    learner, regrets = ex.Boa(3), np.array([2, 1, -3])
    learner.update([0, 1, 5])
    rates = 1 / (2 * np.abs(regrets))
    weights = rates * np.exp(rates * (regrets - rates * regrets**2))
    assert learner.probabilities() == pytest.approx(weights / weights.sum())


def test_two_steps_of_fixed_share_by_hand():
    learner = ex.FixedShare(2, share=0.2)
    learner.update([0, 1])  # at an infinite rate, with a mixability gap of 1/2
    assert learner.probabilities() == pytest.approx([0.9, 0.1])
    learner.update([1, 0])
    weights = np.array([0.9 * np.exp(-2 * np.log(2 / 0.2)), 0.1])
    assert learner.probabilities() == pytest.approx(0.8 * weights / weights.sum() + 0.1)


@pytest.mark.parametrize("make", [ex.MLPoly, ex.FixedShare, lambda n: ex.FixedShare(n, 0.01)])
@given(st.integers(2, 5), st.integers(1, 80), st.sampled_from([0, 1, 5]), st.integers(0, 999))
def test_the_bounds_hold_against_an_adversary_with_losses_of_any_size(make, n, steps, tails, seed):
    rng = np.random.default_rng(seed)

    def adversary(probabilities, _):
        return (probabilities == probabilities.max()) * np.exp(tails * rng.normal(size=n))

    report = ex.play_against(make(n), adversary, steps)
    assert report.regret <= report.bound * (1 + 1e-9)


@pytest.mark.parametrize("make", [ex.MLPoly, ex.Boa, ex.FixedShare])
def test_regret_grows_no_faster_than_a_root(make):
    noisy = np.random.default_rng(0).random((4000, 4)) + np.array([0, 0.1, 0.1, 0.3])
    for game in (ex.alternating_game(4000), noisy):
        assert ex.play(make(game.shape[1]), game).regret < 1.5 * np.sqrt(4000)


def test_fixed_share_follows_a_best_expert_that_changes():
    game = 1 - np.eye(3)[np.repeat([0, 1, 2, 0], 200)]
    assert ex.play(ex.FixedShare(3), game).expected_loss < 30
    assert ex.play(ex.AdaHedge(3), game).expected_loss > 400
