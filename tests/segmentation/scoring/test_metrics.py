import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pam_seg.segmentation.scoring import metrics


def half_plane(edge, shape=(300, 400)):
    return np.indices(shape)[1] < edge


def test_iou_leaves_out_ignored_pixels():
    mask, truth, ignore = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 0]], bool)
    assert metrics.iou(mask, truth) == pytest.approx(1 / 3)
    assert metrics.iou(mask, truth, ignore) == 0.5
    assert metrics.iou(mask & False, truth & False) == 1


@pytest.mark.parametrize(("edge", "expected"), [(200, 1), (203, 1), (204, 0), (0, 0), (400, 0)])
def test_boundary_tolerance_is_a_share_of_the_diagonal(edge, expected):
    assert metrics.boundary_f_score(half_plane(edge), half_plane(200)) == expected  # 3.75 pixels


def test_boundary_score_combines_precision_and_recall():
    stripe = half_plane(200) & ~half_plane(100)  # one right edge and one wrong one
    assert metrics.boundary_f_score(stripe, half_plane(200)) == pytest.approx(2 / 3)


def test_boundary_distances_are_physical():
    assert metrics.boundary_f_score(half_plane(208), half_plane(200), (4, 1)) == 1


def test_interval_score_is_width_plus_forty_times_the_miss():
    scores = metrics.interval_score(90, 110, np.array([100, 80, 120]), 0.95)
    np.testing.assert_allclose(scores, [20 / 100, 420 / 80, 420 / 120])


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(10, 50)), min_size=1, max_size=30))
def test_no_fixed_margin_beats_the_best_one(pairs):
    estimates, actuals = np.array(pairs, float).T

    def score(m):
        return metrics.interval_score(
            estimates * (1 - m), estimates * (1 + m), actuals, 0.95
        ).mean()

    margin, best = metrics.best_fixed_margin(estimates, actuals, 0.95)
    assert best == pytest.approx(score(margin))
    assert best <= min(map(score, np.linspace(0, 5, 51))) + 1e-9


def test_reliability_bins_add_up():
    first = metrics.Reliability.of(np.array([0.0, 0.05, 1.0]), np.array([False, True, True]))
    both = first + metrics.Reliability.of(np.array([0.9]), np.array([False]))
    assert both.pixels.tolist() == [2, 0, 0, 0, 0, 0, 0, 0, 0, 2]
    np.testing.assert_allclose(both.predicted[[0, 1, 9]], [0.025, np.nan, 0.95])
    np.testing.assert_allclose(both.observed[[0, 9]], [0.5, 0.5])
