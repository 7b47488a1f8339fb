"""One contract for every learner, and the reference values."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax

from pam_seg import experts as ex
from pam_seg.experts import playing
from pam_seg.experts.mixtures import Mixture

LEARNERS = {
    "leader": ex.FollowTheLeader,
    "hedge": lambda n, rng: ex.Hedge(n, 0.7, rng=rng),
    "tuned": lambda n, rng: ex.Hedge.tuned(n, 50, rng=rng),
    "majority": ex.WeightedMajority,
    "adahedge": ex.AdaHedge,
    "gumbel": ex.PerturbedLeader,
    "fixed": lambda n, rng: ex.PerturbedLeader(n, ex.Exponential(), fresh=False, rng=rng),
    "decreasing": lambda n, rng: ex.PerturbedLeader(n, ex.Laplace(), decreasing=True, rng=rng),
    "additive": lambda n, rng: ex.PerturbedLeader.additive(n, 50, rng=rng),
    "multiplicative": lambda n, rng: ex.PerturbedLeader.multiplicative(n, 0.5, rng=rng),
    "prot": ex.Prot,
    "ml-poly": ex.MLPoly,
    "boa": ex.Boa,
    "fixed-share": ex.FixedShare,
    "constant share": lambda n, rng: ex.FixedShare(n, 0.05, rng=rng),
}
GAME = np.random.default_rng(0).random((30, 5)) * (np.arange(30) % 7 > 0)[:, None]
GAME.flags.writeable = False
ALT, ALT1 = ex.alternating_game(100), ex.alternating_game(100, first=(0, 1))


@pytest.fixture(params=LEARNERS)
def make(request):
    return lambda n=5, rng=0: LEARNERS[request.param](n, rng=rng)


def test_play_equals_the_online_methods_across_blocks(make, monkeypatch):
    monkeypatch.setattr(playing, "_BLOCK_SIZE", 35)
    report, learner = ex.play(make(), GAME, record=True), make()
    for t, losses in enumerate(GAME):
        assert learner.probabilities() == pytest.approx(report.probabilities[t], abs=1e-14)
        assert learner.choose() == report.choices[t]
        learner.update(losses)
    assert learner.guarantee().bound == pytest.approx(report.bound)
    assert learner.cumulative_losses == pytest.approx(GAME.sum(axis=0))
    assert report.best_losses == pytest.approx(GAME.cumsum(axis=0).min(axis=1))
    assert report.expected_loss == pytest.approx((report.probabilities * GAME).sum())
    assert report.loss == pytest.approx(GAME[np.arange(30), report.choices].sum())
    assert report.regret_curve[-1] == pytest.approx(report.regret)


def test_a_pickled_learner_carries_on_the_same(make):
    learner = make()
    ex.play(learner, GAME)
    copy = pickle.loads(pickle.dumps(learner))
    first, second = ex.play(learner, GAME[::-1]), ex.play(copy, GAME[::-1])
    assert (first.choices == second.choices).all()
    assert first.best_loss == pytest.approx(GAME.sum(axis=0).min())
    assert first.bound is None


def test_choices_follow_the_probabilities(make):
    still = np.r_[GAME[:4], np.zeros((4000, 5))]
    report = ex.play(learner := make(), still, record=True)
    counts = np.bincount(report.choices[4:], minlength=5)
    if learner.fresh:
        assert counts / 4000 == pytest.approx(report.probabilities[4:].mean(axis=0), abs=0.03)
    else:
        assert counts.max() == 4000


def test_fixed_noise_has_the_same_expected_loss():
    def report(**options):
        return ex.play(ex.PerturbedLeader(5, ex.Exponential(), **options), GAME)

    losses = [report(fresh=False, rng=seed).loss for seed in range(200)]
    assert np.mean(losses) == pytest.approx(report().expected_loss, abs=0.2)


def test_noise_is_unrelated_to_losses_simulated_from_the_same_seed():
    game = np.random.default_rng(0).random((2000, 2))
    report = ex.play(ex.PerturbedLeader(2, ex.Uniform(100), rng=0), game)
    assert report.loss == pytest.approx(report.expected_loss, abs=40)


def test_one_expert_and_no_steps(make):
    report = ex.play(make(1), GAME[:, :1], record=True)
    assert report.probabilities == pytest.approx(1)
    assert report.regret == pytest.approx(0, abs=1e-12)
    assert ex.play(make(), GAME[:0]).regret == 0


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_bad_losses_are_named_and_change_nothing(make, bad, monkeypatch):
    monkeypatch.setattr(playing, "_BLOCK_SIZE", 35)
    learner, game = make(), GAME.copy()
    game[20, 3] = bad
    with pytest.raises(ValueError, match=f"step 21 has {bad} at index 3"):
        ex.play(learner, game)
    with pytest.raises(ValueError, match="5 experts"):
        learner.update([1, 2])
    with pytest.raises(ValueError, match="overflow"):
        ex.play(learner, np.full((3, 5), 1e308))
    assert ex.play(learner, GAME).expected_loss == ex.play(make(), GAME).expected_loss


def test_only_the_self_tuning_learners_take_negative_losses(make):
    learner = make()
    if type(learner) in ex.SELF_TUNING.values():
        assert ex.play(learner, 1e3 * (GAME - 7)).regret == pytest.approx(
            1e3 * ex.play(make(), GAME).regret
        )
    else:
        with pytest.raises(ValueError, match="non-negative"):
            learner.update(GAME[0] - 1)


def test_an_expert_recovers_from_a_huge_loss(make):
    report = ex.play(learner := make(2), [[1e300, 0], [0, 1e300], [0, 0]], record=True)
    assert report.probabilities[1, 0] < 0.5
    if isinstance(learner, Mixture):  # these also heed the order of the losses
        assert report.probabilities[2, 0] > 0.15
    else:
        assert report.probabilities[2] == pytest.approx(0.5)


def test_a_choice_among_those_present_goes_by_their_own_losses(make):
    learner = make(3)
    ex.play(learner, [[0, 0.5, 1]] * 40)
    assert learner.probabilities([True] * 3) == pytest.approx(learner.probabilities())
    first, second, third = learner.probabilities([False, True, True])
    assert (first, second + third) == (0, pytest.approx(1))
    # ML-Poly gives no weight to either, and then shares it evenly.
    assert second == third if isinstance(learner, ex.MLPoly) else second > third
    with pytest.raises(ValueError, match="not all False"):
        learner.probabilities([False] * 3)


def test_huge_losses_do_not_swallow_small_ones():
    learner = ex.Hedge(2, 1.0)
    ex.play(learner, [[1e300, 0], [0, 1e300], [1, 0], [1e200, 1e200], [1, 0]])
    assert learner.probabilities() == pytest.approx(softmax([-2, 0]))


def test_the_forecast_is_the_weighted_average():
    learner = ex.Hedge(2, np.log(3))
    learner.update([0, 1])
    assert learner.forecast([4, 8]) == pytest.approx(5)
    assert learner.forecast([[4, 0, 1], [8, 4, 1]]) == pytest.approx([5, 1, 1])
    with pytest.raises(ValueError, match="finite forecast"):
        learner.forecast([1, np.nan])


def test_gumbel_noise_is_hedge():
    before = GAME.cumsum(axis=0) - GAME
    for learner in (ex.Hedge(5, 0.5), ex.PerturbedLeader(5, ex.Gumbel(2.0))):
        found = ex.play(learner, GAME, record=True).probabilities
        assert found == pytest.approx(softmax(-0.5 * before, axis=1), abs=1e-13)
    found = ex.play(ex.PerturbedLeader(5, decreasing=True), GAME, record=True).probabilities
    assert found == pytest.approx(softmax(-before / np.arange(1, 31)[:, None] ** 0.5, axis=1))


def test_a_learner_of_ones_own_can_play():
    class Stubborn:
        def probabilities(self):
            return np.eye(5)[2]

        def choose(self):
            return 2

        def update(self, losses):
            pass

    report = ex.play(Stubborn(), GAME)
    assert report.loss == report.expected_loss == pytest.approx(GAME[:, 2].sum())
    assert report.bound is None


@pytest.mark.parametrize(
    ("learner", "game", "expected_loss"),
    [
        (ex.FollowTheLeader(2), ALT, 99.25),
        (ex.Hedge.tuned(2, 100), ALT, 52.660728),
        (ex.WeightedMajority(2, beta=0.5), ALT, 58.242857),
        (ex.AdaHedge(2), ALT, 53.674109),
        (ex.Prot(2), ALT1, 52.402393),
        (ex.Ifpl(2), ALT1, 47.714356),
        (ex.Prot(2, gamma=lambda t: 1 / t), ALT, 52.368517),
    ],
)
def test_reference_losses(learner, game, expected_loss):
    assert ex.play(learner, game).expected_loss == pytest.approx(expected_loss, abs=1e-6)


def test_reference_bounds():
    majority = ex.play(ex.WeightedMajority(2), ALT)
    assert majority.best_loss == 49.5
    assert majority.best_loss + majority.bound == pytest.approx(70.007865, abs=1e-6)
    ex.play(adahedge := ex.AdaHedge(2), ALT)
    assert adahedge.mixability_gap == pytest.approx(4.174109, abs=1e-6)
    assert ex.play(ex.Prot(2), ALT1).bound == pytest.approx(122.282930, abs=1e-6)
    assert ex.prot_mu(2, 0.01) == pytest.approx(0.194254, abs=1e-6)
    assert ex.prot_alpha(2, 0.01) == pytest.approx(0.355815, abs=1e-6)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ex.Hedge(0, 1), "at least one expert"),
        (lambda: ex.Hedge(2, -1), "rate"),
        (lambda: ex.Hedge.tuned(2, 0), "steps"),
        (lambda: ex.WeightedMajority(2, 1), "beta"),
        (lambda: ex.PerturbedLeader.multiplicative(2, 1.5), "epsilon"),
        (lambda: ex.FixedShare(2, 0), "share"),
        (lambda: ex.Prot(2, gamma=-1), "gamma"),
        (lambda: ex.Prot(2, constant=1), "at least 2"),
        (lambda: ex.play(ex.Prot(2, gamma=lambda t: t / 200), ALT), r"never increase; gamma\(2\)"),
        (lambda: ex.play(ex.Prot(2), [1, 2]), "steps, experts"),
    ],
)
def test_bad_settings_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
