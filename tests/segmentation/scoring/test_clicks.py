from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy import ndimage

import pam_seg as ps
from pam_seg.segmentation import count_clicks, next_click


@given(arrays(bool, (3, 6, 7)))
def test_the_click_is_at_a_deepest_wrong_pixel(layers):
    mask, truth, ignore = layers

    def depth(position):
        alike = np.pad((mask != truth) & ~ignore & (truth == truth[position]), 1)
        return np.hypot(*(np.argwhere(~alike) - 1 - position).T).min()

    deepest = max(map(depth, np.ndindex(mask.shape)))
    click = next_click(mask, truth, ignore)
    if deepest == 0:
        assert click is None
    else:
        assert depth(click[0]) == deepest
        assert click[1] == truth[click[0]]


def test_of_equal_errors_the_missed_comes_first_and_then_the_first_in_the_array():
    mask, truth = np.zeros((2, 5, 16), bool)
    mask[1:4, 1:4] = truth[1:4, 6:9] = truth[1:4, 11:14] = True
    assert next_click(mask, truth) == ((2, 7), True)
    assert next_click(mask | truth, truth & False) == ((2, 2), False)


def two_squares():
    truth = np.zeros((40, 60), bool)
    truth[10:29, 5:24] = truth[12:27, 40:55] = True
    return ps.Example(truth + np.random.default_rng(0).normal(0, 0.02, truth.shape), truth)


def test_clicks_stop_at_the_target(monkeypatch):
    example = two_squares()

    def flood(hints, **_):
        return SimpleNamespace(
            mask=ndimage.binary_propagation(hints.foreground, mask=example.truth)
        )

    monkeypatch.setattr("pam_seg.segmentation.scoring.clicks.Segmenter", lambda *_, **__: flood)
    counts = count_clicks([example, ps.Example(example.image, example.truth & False, name="none")])
    first = 19**2 / (19**2 + 15**2)
    assert counts.ious == [[first, 1]]
    assert counts.overall == {"clicks": 2, "reached": 1, "first_click_iou": first}
    assert counts.failures == [("none", "its truth has no foreground to click on")]
    assert count_clicks([example], target=0.6).clicks == [1]


def test_a_hopeless_image_counts_as_the_cap():
    truth = np.random.default_rng(0).random((20, 20)) < 0.3
    counts = count_clicks([ps.Example(np.zeros((20, 20)), truth)], max_clicks=3)
    assert counts.clicks == [3]
    assert counts.overall["reached"] == 0


def test_folds_train_on_a_first_click_where_there_are_no_scribbles(monkeypatch):
    clicks = []

    def fit(examples, **_):
        clicks.extend(np.argwhere(example().hints.foreground).tolist() for example in examples)

    monkeypatch.setattr("pam_seg.segmentation.scoring.trials.fit", fit)
    count_clicks([two_squares(), two_squares()], folds=2, max_clicks=1)
    assert clicks == [[[19, 14]]] * 2
