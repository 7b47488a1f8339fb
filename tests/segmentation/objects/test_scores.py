import numpy as np
import pytest

import pam_seg as ps
from pam_seg.plots import object_panels
from pam_seg.segmentation import score_objects
from pam_seg.segmentation.objects.pieces import objects_of, splitter_for


def squares(*corners, side=8):
    labels = np.zeros((24, 60), int)
    for number, (row, column) in enumerate(corners, 1):
        labels[row : row + side, column : column + side] = number
    return labels


@pytest.fixture(scope="module")
def found():
    """Three squares, which are a pixel larger in half of the samples."""
    corners = (2, 2), (2, 20), (2, 40)
    mask = squares(*corners) > 0
    result = ps.segment(mask * 1.0, foreground=mask, background=~mask, n_samples=2)
    draws = 20 * [mask[result.window], (squares(*corners, side=9) > 0)[result.window]]
    return objects_of(result, draws, splitter_for(result, True, 0), 1)


def test_objects_are_matched_above_half_and_their_intervals_checked(found):
    truth = 1000 * squares((2, 2), (2, 25), (14, 50))  # the same, too far off, and missed
    truth[2:9, 40:48] = 7  # smaller than any sample
    assert score_objects(found, truth) == {
        "found_objects": 3,
        "true_objects": 4,
        "matched_objects": 2,
        "object_f": 4 / 7,
        "object_iou": (1 + 7 / 8) / 2,
        "objects_covered": 0.5,
        "count_covered": 0,
    }


def test_what_is_ignored_counts_in_nothing(found):
    ignore = np.zeros((24, 60), bool)
    ignore[:, 26:] = True  # a quarter of the second square, and all of the third
    scores = score_objects(found, squares((2, 2), (2, 20)), ignore=ignore)
    assert scores.pop("found_objects") == scores.pop("true_objects") == 2
    assert scores.pop("matched_objects") == 2
    assert set(scores.values()) == {1}


def test_evaluate_scores_numbered_truth_or_else_its_pieces():
    labels = squares((2, 2), (2, 20))
    mask = labels > 0
    hints = {"foreground": mask, "background": ~mask}
    halved = np.where(mask & (np.arange(60) < 5), 9, labels)
    examples = [ps.Example(mask * 1.0, mask, labels=own, **hints) for own in (None, halved)]
    report = ps.evaluate(examples, objects=True, n_samples=0)
    assert [scores["object_f"] for scores in report.scores] == [1, 0.8]
    assert report.overall["true_objects"] == 5
    assert report.overall["object_iou"] == (3 + 5 / 8) / 4


def test_the_overview_shows_each_object_in_its_own_colour(found):
    picture = np.asarray(ps.plots.overview(found))
    for colour in object_panels._COLOURS[:3]:
        assert (picture == colour).all(axis=-1).sum() > 100
