import math
from types import SimpleNamespace

import numpy as np
import pytest

import pam_seg as ps
from pam_seg import segmentation
from pam_seg.segmentation.scoring.evaluation import overall_scores, score


def disc_example(seed, name=None, **changes):
    rows, columns = np.indices((32, 40))
    truth = np.hypot(rows - 16, columns - 20) < 8 + seed % 3
    image = truth + np.random.default_rng(seed).normal(0, 0.15, truth.shape)
    hints = {"foreground": (rows == 16) & (abs(columns - 20) < 4), "background": rows == 2}
    return ps.Example(image, truth, name=name or f"disc {seed}", **hints | changes)


def test_scores_of_a_row_worked_out_by_hand():
    truth = [[1, 1, 1, 1, 0, 0, 0, 0, 1]]
    probability = np.array([[1, 1, 0.5, 0, 0.75, 0, 0, 0, 0.25]])
    marked, ignored = np.eye(9)[:1], np.eye(9)[8:]
    example = ps.Example(np.zeros((1, 9)), truth, ignore=ignored, foreground=marked, spacing=(1, 2))
    result = SimpleNamespace(
        mask=probability > 0.5, probability=probability, area=lambda level: (6, 7, 8)
    )
    figures, bins = score(result, example)
    expected = {
        "iou": 2 / 5,
        "dice": 4 / 7,
        "error": 3 / 8,
        "unhinted_error": 3 / 7,
        "brier": (0.25 + 1 + 0.5625) / 8,
        "sure_errors": 1 / 3,
        "true_area": 8.5,
        "area_covered": 0,
        "interval_score": (2 + 40 * 0.5) / 8.5,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert bins.pixels.sum() == 7


def test_overall_weighs_sure_errors_and_skips_empty_truths():
    columns = "error", "sure_errors", "brier", "interval_score", "area", "true_area"
    rows = [(0.3, 1, 0.2, 0.5, 10, 12), (0.1, 0, 0.1, math.nan, 3, 0)]
    overall = overall_scores([dict(zip(columns, row, strict=True)) for row in rows])
    expected = {"error": 0.2, "sure_errors": 0.75, "brier": 0.15, "interval_score": 0.5}
    assert overall == pytest.approx(expected | {"fixed_margin": 0.2, "fixed_interval_score": 1 / 3})


def test_scores_are_those_of_segment_for_any_workers():
    examples = [disc_example(0), disc_example(1)]
    alone, threaded = (ps.evaluate(examples, n_samples=4, workers=n) for n in (1, 3))
    assert alone.scores == threaded.scores
    result = ps.segment(examples[1].image, **examples[1].hints.keywords(), n_samples=4)
    brier = np.mean((result.probability - examples[1].truth) ** 2)
    assert alone.scores[1]["brier"] == pytest.approx(brier)
    assert alone.reliability.pixels.sum() == 2 * (32 * 40 - 7 - 40)


def unreadable():
    raise OSError("the disk is gone")


def test_bad_examples_are_named_and_the_rest_finish():
    examples = [unreadable, disc_example(0, foreground=None), lambda: disc_example(1)]
    evaluation = ps.evaluate(examples, n_samples=0)
    assert evaluation.names == ["disc 1"]
    assert [name for name, _ in evaluation.failures] == ["example 0", "disc 0"]
    assert evaluation.failures[0].message == "the disk is gone"
    assert evaluation.reliability is None
    assert "brier" not in evaluation.overall


def test_folds_never_train_on_the_image_they_score(monkeypatch):
    used = {}

    def fit(examples, **_):
        return {segmentation.load_example(example).name for example in examples}

    examples = [disc_example(seed, name) for seed, name in enumerate("abac")]

    def segmenter(image, model):
        (name,) = (example.name for example in examples if example.checked is image)
        used[name] = model
        return segmentation.Segmenter(image)

    monkeypatch.setattr("pam_seg.segmentation.scoring.trials.fit", fit)
    monkeypatch.setattr("pam_seg.segmentation.scoring.evaluation.Segmenter", segmenter)
    bad = [unreadable, disc_example(0, foreground=None)]
    evaluation = ps.evaluate(examples + bad, folds=2, n_samples=0)
    assert used == {"a": {"b"}, "c": {"b"}, "b": {"a", "c"}}
    assert evaluation.names == list("abac")
    assert len(evaluation.failures) == 2


@pytest.mark.parametrize(
    ("examples", "options", "message"),
    [
        ([], {}, "no examples"),
        ([unreadable], {}, "example 0: the disk is gone"),
        ([disc_example(0)], {"folds": 1}, "at least 2 folds"),
        ([disc_example(0)] * 2, {"folds": 2}, "2 usable images; there are 1"),
        ([disc_example(0, ignore=np.ones((32, 40)))], {}, "every pixel"),
    ],
)
def test_what_cannot_be_evaluated_is_refused(examples, options, message):
    with pytest.raises(ValueError, match=message):
        ps.evaluate(examples, **options)
