import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pam_seg as ps

ROWS, COLUMNS = np.indices((30, 40))
DISC = np.hypot(ROWS - 15, COLUMNS - 20) < 9
IMAGE = DISC[..., None] * [0.8, 0.3, 0] + np.random.default_rng(0).normal(0, 0.2, (30, 40, 3))


def marked(editor):
    return [np.argwhere(m).tolist() for m in editor.hints.constraints(editor.shape)]


def test_every_mask_equals_a_fresh_call():
    editor = ps.Editor(IMAGE)
    assert not editor.mask.any()
    for edit in (
        lambda: editor.add(foreground=(15, 20)),
        lambda: editor.add(background=COLUMNS == 23),
        lambda: editor.set_box(np.s_[3:27, 8:32]),
        lambda: editor.erase(np.s_[:, 23:]),
        editor.undo,
        editor.undo,
    ):
        edit()
        fresh = ps.segment(IMAGE, **editor.hints.keywords(), n_samples=2)
        np.testing.assert_array_equal(editor.mask, fresh.mask)
    np.testing.assert_array_equal(editor.result(n_samples=2).probability, fresh.probability)


@pytest.mark.parametrize(
    "where",
    [
        [(1, 2), (1, 3)],
        ((1, 2), (1, 3)),
        np.array([[1, 2], [1, 3]]),
        np.s_[1, 2:4],
        (np.array([1, 1]), np.array([2, 3])),
        255 * ((ROWS == 1) & (COLUMNS // 2 == 1)),
    ],
)
def test_ways_to_say_where(where):
    editor = ps.Editor(IMAGE, background=ROWS == 1)
    editor.add(foreground=where)
    foreground, background = marked(editor)
    assert foreground == [[1, 2], [1, 3]]
    assert len(background) == 38


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"foreground": (30, 0)}, r"\(30, 0\) lies outside"),
        ({"foreground": (-1, 0)}, "outside"),
        ({"foreground": (1.5, 2)}, "whole numbers"),
        ({"foreground": DISC.T}, "swapped"),
        ({"foreground": (2, 2), "background": ROWS == 2}, "both"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(edit, message):
    editor = ps.Editor(IMAGE)
    with pytest.raises((ValueError, TypeError), match=message):
        editor.add(**edit)
    assert not editor.undo()
    assert editor.hints.keywords() == {}


@given(st.lists(st.tuples(st.sampled_from("fbex"), st.integers(1, 4)), max_size=6))
def test_undo_and_redo_retrace_every_state(edits):
    editor = ps.Editor(IMAGE[:6, :6])
    states = [editor.hints]
    for tool, size in edits:
        where = np.s_[size - 1 : size + 1, :size]
        if tool in "fb":
            editor.add(**{"foreground" if tool == "f" else "background": where})
        else:
            (editor.erase if tool == "e" else editor.set_box)(where)
        if repr(editor.hints) != repr(states[-1]):
            states.append(editor.hints)
    for step, expected in ((editor.undo, states[-2::-1]), (editor.redo, states[1:])):
        for state in expected:
            assert step()
            np.testing.assert_equal(editor.hints.keywords(), state.keywords())
        assert not step()


def test_saved_hints_give_the_same_mask(tmp_path):
    editor = ps.Editor(IMAGE, box=np.s_[3:27, 8:32], probability=DISC * 0.7)
    editor.add(foreground=(15, 20), background=(5, 9))
    editor.save_hints(tmp_path / "hints.tif")
    other = ps.Editor(IMAGE, foreground=ROWS == 0)
    other.load_hints(tmp_path / "hints.tif")
    np.testing.assert_equal(other.hints.keywords(), editor.hints.keywords())
    np.testing.assert_array_equal(other.mask, editor.mask)
    other.undo()
    assert list(other.hints.keywords()) == ["foreground"]
