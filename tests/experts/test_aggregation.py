import itertools
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pam_seg import experts as ex

RNG = np.random.default_rng(0)
OUTCOMES = 100 + 10 * np.sin(np.arange(400) / 9)
# One expert is too high, one too low and one wild: a quarter and three quarters is right.
FORECASTS = OUTCOMES[:, None] + [6, -2, 0] + RNG.normal(size=(400, 3)) * [0.5, 0.5, 9]
MEASURES = {
    "square": lambda f, y: np.sqrt(np.mean((f - y) ** 2, axis=0)),
    "absolute": lambda f, y: np.mean(np.abs(f - y), axis=0),
    "percentage": lambda f, y: 100 * np.mean(np.abs(f / y - 1), axis=0),
    "pinball": lambda f, y: np.mean(np.maximum(0.8 * (y - f), 0.2 * (f - y)), axis=0),
}


def options(loss):
    return {"loss": loss, "quantile": 0.8 if loss == "pinball" else None}


@pytest.fixture(params=ex.SELF_TUNING)
def learner(request):
    return request.param


@pytest.mark.parametrize("loss", MEASURES)
def test_the_gradient_lets_a_mixture_beat_every_expert(learner, loss):
    report = ex.aggregate(FORECASTS, OUTCOMES, learner=learner, **options(loss))
    assert report.error < 0.8 * report.best_expert_error
    assert report.error == pytest.approx(MEASURES[loss](report.forecast, OUTCOMES))
    assert report.forecast == pytest.approx((report.weights * FORECASTS).sum(axis=1))


def test_without_the_gradient_it_plays_the_experts_losses(learner):
    report = ex.aggregate(FORECASTS, OUTCOMES, learner=learner, gradient=False)
    losses = (FORECASTS - OUTCOMES[:, None]) ** 2
    played = ex.play(ex.SELF_TUNING[learner](3), losses, record=True)
    assert report.weights == pytest.approx(played.probabilities, abs=1e-9)


def test_no_forecast_uses_its_own_outcome_or_a_later_one(learner):
    whole = ex.aggregate(FORECASTS[:60], OUTCOMES[:60], learner=learner)
    early = ex.aggregate(FORECASTS[:33], np.r_[OUTCOMES[:30], [np.nan] * 3], learner=learner)
    assert np.array_equal(early.forecast[:31], whole.forecast[:31])
    assert (early.weights[30:] == whole.weights[30]).all()
    assert early.error == pytest.approx(MEASURES["square"](whole.forecast[:30], OUTCOMES[:30]))


@pytest.mark.parametrize("unit", [2.0**-300, 2.0**300])
def test_the_unit_does_not_matter(learner, unit):
    plain = ex.aggregate(FORECASTS[:50], OUTCOMES[:50], learner=learner)
    scaled = ex.aggregate(FORECASTS[:50] * unit, OUTCOMES[:50] * unit, learner=learner)
    assert scaled.weights == pytest.approx(plain.weights, abs=1e-6)
    assert scaled.best_mixture == pytest.approx(plain.best_mixture)


def test_an_expert_who_joins_late_or_is_often_absent_is_used_when_present(learner):
    oracle = np.where((np.arange(400) > 100) & (np.arange(400) % 3 > 0), OUTCOMES, np.nan)
    table = np.ma.masked_invalid(np.c_[FORECASTS[:, [0, 2]], oracle])
    report = ex.aggregate(table, OUTCOMES, learner=learner)
    assert not report.weights[np.isnan(oracle), 2].any()
    assert report.weights.sum(axis=1) == pytest.approx(1)
    assert report.weights[300:, 2][~np.isnan(oracle[300:])].mean() > 0.8


def test_in_the_baselines_an_absent_expert_forecasts_the_mean():
    report = ex.aggregate([[1, 3, np.nan], [2, 8, 5]], [0, 5], loss="absolute")
    assert (report.uniform_error, report.expert_errors.tolist()) == (1, [2, 3, 1])
    assert (report.best_expert, report.best_expert_error) == (2, 1)


def test_the_pinball_loss_aims_at_its_quantile():
    outcomes = np.random.default_rng(0).random(1500)
    report = ex.aggregate(np.tile([0, 1], (1500, 1)), outcomes, **options("pinball"))
    assert report.forecast[500:].mean() == pytest.approx(0.8, abs=0.03)
    assert report.best_mixture[1] == pytest.approx(np.quantile(outcomes, 0.8), abs=0.002)


@given(st.sampled_from(list(MEASURES)), st.integers(1, 12), st.integers(0, 999))
def test_no_mixture_on_a_fine_grid_beats_the_best(loss, steps, seed):
    rng = np.random.default_rng(seed)
    outcomes = rng.choice([-7.0, 2, 30], steps)
    sizes = rng.choice([0, 1, 1, 1, 5, 1e9], 3)
    forecasts = outcomes[:, None] + rng.normal(size=(steps, 3)) * sizes
    report = ex.aggregate(forecasts, outcomes, **options(loss))
    grid = np.array([(a, b, 40 - a - b) for a, b in itertools.product(range(41), repeat=2)]) / 40
    candidates = np.vstack([report.best_mixture, grid[grid[:, 2] >= 0]])
    best, *others = MEASURES[loss](forecasts @ candidates.T, outcomes[:, None])
    assert (report.best_mixture.min() >= 0, report.best_mixture.sum()) == (True, pytest.approx(1))
    assert report.best_mixture_error == pytest.approx(best, abs=1e-5)
    assert best <= min(others) * (1 + 1e-6) + 1e-5


@pytest.mark.parametrize("make", [ex.Boa, ex.Prot])
def test_a_learner_that_is_passed_carries_on(make):
    whole, learner = ex.aggregate(FORECASTS[:40], OUTCOMES[:40], learner=make(3)), make(3)
    ex.aggregate(FORECASTS[:25], OUTCOMES[:25], learner=learner)
    later = ex.aggregate(FORECASTS[25:40], OUTCOMES[25:40], learner=learner)
    assert np.array_equal(later.forecast, whole.forecast[25:])


def test_a_learner_that_has_learned_forecasts_a_day_whose_outcome_is_to_come(learner):
    whole, daily = (
        ex.aggregate(FORECASTS[:31], OUTCOMES[:31], learner=learner),
        ex.SELF_TUNING[learner](3),
    )
    ex.aggregate(FORECASTS[:30], OUTCOMES[:30], learner=daily)
    today = ex.aggregate(FORECASTS[30:31], [np.nan], learner=daily)
    assert (today.forecast[0], daily.steps) == (whole.forecast[30], 30)
    assert np.isnan([today.error, today.best_expert_error, *today.best_mixture]).all()
    with pytest.raises(ValueError, match="no expert is the best"):
        _ = today.best_expert


def test_a_refused_table_teaches_nothing():
    learner = ex.MLPoly(2)
    with pytest.raises(ValueError, match="step 2"):
        ex.aggregate([[1, 2], [1e200, 3e200]], [1, 1], learner=learner)
    assert (learner.steps, learner.probabilities().tolist()) == (0, [0.5, 0.5])


@pytest.mark.parametrize(
    ("forecasts", "outcomes", "keywords", "message"),
    [
        ([1, 2], [1, 2], {}, r"shape \(steps, experts\)"),
        ([[date(2024, 1, 1), 2]], [1], {}, "forecasts must all be numbers.*date"),
        ([[1, 2]], ["soon"], {}, "outcomes must all be numbers.*soon"),
        ([[1, 2]], [np.nan], {}, "no outcome is known"),
        ([[1, 2], [np.nan] * 2], [1, 1], {}, "step 2 has no forecast from any expert"),
        ([[1, np.inf]], [1], {}, "step 1 has an infinite forecast"),
        ([[1, 2]], [np.inf], {}, "step 1 has an infinite outcome"),
        ([[1e200, 3e200]], [1], {}, "must be finite; step 1"),
        ([[1, 2]] * 2, [np.nan, 0], {"loss": "percentage"}, "step 2 has the outcome 0"),
        ([[1, 2]], [1], {"quantile": 0.9}, "belongs to the pinball loss"),
        ([[1, 2]], [1], {"loss": "pinball", "quantile": 90}, "between 0 and 1"),
        ([[1, 2]], [1], {"learner": "hedge"}, "choose from ml-poly"),
        ([[1, 2]], [1], {"learner": ex.Boa(3)}, "for 3 experts"),
    ],
)
def test_bad_input_is_named(forecasts, outcomes, keywords, message):
    with pytest.raises(ValueError, match=message):
        ex.aggregate(forecasts, outcomes, **keywords)
