"""Every bound on generated games, consistency on long ones, and the adversaries."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pam_seg import experts as ex

SHAPES = st.tuples(st.integers(1, 40), st.integers(1, 6))
UNIT_GAMES = arrays(float, SHAPES, elements=st.sampled_from([0, 1]) | st.floats(0, 1, width=16))
WILD_GAMES = arrays(float, SHAPES, elements=st.sampled_from([0, 1e-9, 1, 1e9]) | st.floats(0, 99))
GAMMAS = st.sampled_from([0, 0.3, 1, 2])
CONSTANTS = st.sampled_from([2, math.e**2 - 1])


def bounded_learners(n, steps, scale):
    yield from (ex.Hedge(n, 1 / scale), ex.Hedge.tuned(n, steps), ex.WeightedMajority(n, 0.8))
    yield from (ex.AdaHedge(n), ex.Prot(n), ex.Prot(n, max_loss=1))
    yield ex.PerturbedLeader.additive(n, steps)
    yield ex.PerturbedLeader.multiplicative(n, 1 / scale)
    for law in (ex.Gumbel, ex.Exponential, ex.Uniform):
        yield from (ex.PerturbedLeader(n, law(scale), decreasing=d) for d in (False, True))


@given(UNIT_GAMES, st.sampled_from([1, 3, 20]))
def test_every_bound_holds_on_unit_games(game, scale):
    for learner in bounded_learners(game.shape[1], len(game), scale):
        report = ex.play(learner, game)
        assert report.regret <= report.bound + 1e-9


@pytest.mark.parametrize("adversary", [ex.punish_likeliest, ex.MemoryAdversary()])
def test_every_bound_holds_against_adaptive_adversaries(adversary):
    for learner in bounded_learners(3, 200, 10):
        report = ex.play_against(learner, adversary, 200)
        assert report.regret <= report.bound


def test_tuned_bounds_take_their_closed_forms():
    game = ex.alternating_game(400)
    assert ex.play(ex.Hedge.tuned(2, 400), game).bound == pytest.approx((200 * math.log(2)) ** 0.5)
    assert ex.play(ex.PerturbedLeader.additive(2, 400), game).bound == pytest.approx(80)
    assert ex.play(ex.PerturbedLeader.multiplicative(2, 0.5), game).bound == pytest.approx(
        0.5 * 199.5 + 16 * (1 + math.log(2))
    )
    k = 2 * math.sqrt((math.e**2 - 1) * (1 + math.log(2)))
    assert 0.95 < ex.play(ex.Prot(2, max_loss=1), game).bound / (2 * k * 20) <= 1


def test_max_loss_only_changes_the_unit():
    game = ex.alternating_game(60)
    unit, large = ex.standard_learners(2, 60), ex.standard_learners(2, 60, max_loss=500)
    for name in unit:
        first, second = ex.play(unit[name], game), ex.play(large[name], 500 * game)
        assert second.regret == pytest.approx(500 * first.regret)
        assert second.bound == (first.bound and pytest.approx(500 * first.bound))


@pytest.mark.parametrize(
    ("learner", "factor", "reason"),
    [
        (ex.Hedge(2, 0.1), 3, "loss of 3 exceeds"),
        (ex.WeightedMajority(2), 3, "loss of 3 exceeds"),
        (ex.PerturbedLeader(2), 3, "loss of 3 exceeds"),
        (ex.PerturbedLeader(2, ex.Uniform(0.5)), 1, "epsilon exceeds 1"),
        (ex.PerturbedLeader(2, ex.Laplace(1.5)), 1, "epsilon exceeds 1"),
        (ex.PerturbedLeader(2, ex.Laplace(5), decreasing=True), 1, "constant scale"),
        (ex.PerturbedLeader(2, ex.Gumbel(0)), 1, "linear"),
        (ex.FollowTheLeader(2), 1, "linear"),
    ],
)
def test_a_bound_whose_conditions_broke_is_not_quoted(learner, factor, reason):
    report = ex.play(learner, factor * ex.alternating_game(9))
    assert report.bound is None
    assert reason in report.bound_note


@given(WILD_GAMES, st.floats(0, 50))
def test_adahedge_on_any_reals(game, shift):
    game = game - shift
    report = ex.play(ex.AdaHedge(game.shape[1]), game)
    assert report.regret <= report.bound + 1e-12 * np.abs(game).sum()
    assert report.bound <= ex.adahedge_bound(game) * (1 + 1e-9) + 1e-300


@given(WILD_GAMES, GAMMAS, CONSTANTS)
def test_both_lemmas_hold_on_every_game(game, gamma, constant):
    prot, ifpl = (
        ex.play(kind(game.shape[1], gamma, constant=constant), game) for kind in (ex.Prot, ex.Ifpl)
    )
    bounds, slack = ex.prot_bounds(game, gamma, constant), 1e-12 * game.sum()
    assert prot.expected_loss - ifpl.expected_loss <= bounds.lemma1 + slack
    assert ifpl.regret <= bounds.lemma2 + slack
    assert prot.regret <= bounds.general + slack
    assert prot.bound == pytest.approx(bounds.general if bounds.n_violations else bounds.main)


@given(UNIT_GAMES, st.sampled_from([0.5, 1]), CONSTANTS)
def test_the_main_bound_holds_under_polynomial_growth(shares, delta, constant):
    steps, n = shares.shape
    t = np.arange(1, steps + 1)
    game = shares.copy()
    game[t - 1, shares.argmax(axis=1)] = 1
    report = ex.play(ex.Prot(n, delta, constant=constant), game)
    assert report.bound_note == "the main bound"
    assert report.regret <= ex.prot_bounds(game, delta, constant).general <= report.bound
    assert report.bound <= ex.polynomial_growth_bound(n, steps, 0, delta, constant) * (1 + 1e-9)


def test_volume_fluctuation_and_the_first_violation():
    game = [[0, 0], [1, 2], [0, 0], [6, 1]]
    assert ex.volume(game).tolist() == [0, 2, 2, 8]
    assert ex.scaled_fluctuation(game).tolist() == [0, 1, 0, 0.75]
    assert ex.prot_bounds(game).first_violation == (4, 0.75, 0.5)
    bounds = ex.prot_bounds(ex.alternating_game(100))
    assert bounds.first_violation == pytest.approx((2, 2 / 3, 0.5))
    assert bounds.main is None


def test_steps_without_loss_change_nothing_for_prot():
    game = np.random.default_rng(0).exponential(size=(20, 3))
    padded = np.insert(game, [0, 0, 5, 20], 0, axis=0)
    for kind in (ex.Prot, ex.Ifpl):
        plain, gappy = ex.play(kind(3), game), ex.play(kind(3), padded)
        assert (gappy.regret, gappy.bound) == pytest.approx((plain.regret, plain.bound))


def test_by_hand_ifpl_chooses_after_the_update():
    game, learner, total = ex.alternating_game(100, first=(0, 1)), ex.Ifpl(2), 0
    for losses in game:
        learner.update(losses)
        total += learner.probabilities() @ losses
    assert total == pytest.approx(47.714356, abs=1e-6)
    with pytest.raises(TypeError, match="looks ahead"):
        ex.play_against(learner, ex.punish_likeliest, 3)


T = np.arange(1, 50_001)
GROWTH = {
    "volume far below T": (T**-0.5, 1.0),
    "bounded": (T**0.0, 1.0),
    "polynomial": (T**2.0, lambda t: min(1, 3 / t)),
    "faster than polynomial": (np.diff(np.exp(T**0.4), prepend=0), 0.6),
}


@pytest.mark.parametrize("name", GROWTH)
def test_prot_is_consistent_where_following_the_leader_is_not(name):
    sizes, gamma = GROWTH[name]  # each gamma is square-summable, as Hannan consistency asks
    game = ex.chasing_game(sizes)
    volume = ex.volume(game)
    reports = [ex.play(ex.Prot(2, gamma, rng=seed), game) for seed in range(3)]
    assert reports[0].bound_note == "the main bound"
    share = (reports[0].regret_curve / volume)[[49, 499, 4999, 49_999]]
    assert (np.diff(share) < 0).all()
    assert share[-1] < 0.01
    for report in reports:
        realised = (np.cumsum(report.realised_losses) - report.best_losses) / volume
        assert realised[25_000:].max() < 0.06
    assert ex.play(ex.FollowTheLeader(2), game).regret >= 0.25 * volume[-1]


def test_prot_plays_ten_thousand_experts():
    game = np.random.default_rng(0).random((20, 10_000))
    report = ex.play(ex.Prot(10_000, rng=0), game, record=True)
    assert report.probabilities[-1].argmax() == game[:-1].sum(axis=0).argmin()
    assert 0 < report.regret < report.bound


def test_the_lower_bound_reference():
    report = ex.play_against(ex.Hedge(2, rate=0), ex.LowerBoundAdversary(0.5), 4)
    assert report.losses.max(axis=1).tolist() == [1, 3, 12, 48]
    assert (report.regret_curve / ex.volume(report.losses)).tolist() == [0.5] * 4


@pytest.mark.parametrize("epsilon", [0.1, 0.5, 0.9])
def test_no_learner_escapes_the_lower_bound(epsilon):
    for learner in ex.standard_learners(2, 30).values():
        report = ex.play_against(learner, ex.LowerBoundAdversary(epsilon), 30)
        assert (report.regret_curve / ex.volume(report.losses) >= (1 - epsilon) / 2).all()
        assert (ex.scaled_fluctuation(report.losses) >= 1 - epsilon / 2 - 1e-12).all()
        assert report.bound is None or report.regret <= report.bound


def test_the_lower_bound_game_stops_before_it_overflows():
    with pytest.raises(ValueError, match="at most 48 steps"):
        ex.play_against(ex.FollowTheLeader(2), ex.LowerBoundAdversary(1e-6), 100)


def test_an_adversary_learns_fixed_noise_from_the_choices_alone():
    fixed, fresh = (
        ex.play_against(
            ex.PerturbedLeader(2, ex.Gumbel(12), fresh=fresh, rng=0), ex.MemoryAdversary(), 1000
        )
        for fresh in (False, True)
    )
    assert fixed.regret == fixed.realised_regret > 450
    assert fixed.bound is None
    assert fresh.regret <= fresh.bound < 20
