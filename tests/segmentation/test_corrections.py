"""A correcting mark mends its own surroundings, and leaves the rest alone."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import pam_seg as ps
from pam_seg.segmentation import Segmenter
from pam_seg.segmentation.predictors.locality import uncorrected

ROWS, COLUMNS = np.indices((160, 200))


def ball(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) < radius


def marked(*windows, shape=ROWS.shape):
    marks = np.zeros(shape, bool)
    for window in windows:
        marks[window] = True
    return marks


DISC = ball(80, 90, 32)
HANDLE = ball(80, 132, 14) & ~DISC
#: A speck far off has the handle's grey.
IMAGE = (
    DISC + 0.45 * (HANDLE | ball(30, 40, 9)) + np.random.default_rng(0).normal(0, 0.08, DISC.shape)
)
STROKES = {
    "foreground": marked(np.s_[55:105, 89:91]),
    "background": marked(np.s_[12:14, 20:180], np.s_[140:142, 20:180]),
}


def corrected(editor, place, wanted):
    before = editor.mask
    editor.add(**{"foreground" if wanted else "background": place})
    return before, editor.mask


@pytest.mark.parametrize(
    "hints",
    [
        STROKES,
        {"box": np.s_[42:118, 52:150]},
        {"probability": ndimage.gaussian_filter(1.0 * DISC, 1)},
        {"probability": ndimage.gaussian_filter(1.0 * (DISC | HANDLE), 1)},
    ],
    ids=["strokes", "box", "map without", "map with"],
)
@pytest.mark.parametrize("mark", [(80, 135), np.s_[74:86, 134:137]], ids=["click", "stroke"])
def test_a_mark_turns_its_own_part_and_nothing_far_off(hints, mark):
    editor = ps.Editor(IMAGE, **hints)
    wanted = editor.mask[HANDLE].mean() < 0.5
    before, after = corrected(editor, mark, wanted)
    assert (after[HANDLE] == wanted).mean() > 0.7
    assert not (after != before)[:, :95].any()


def test_a_click_on_a_photo_changes_nothing_far_from_it():
    photo = data.astronaut()[::2, ::2]
    strokes = {
        "foreground": marked(np.s_[40:230, 105:108], shape=(256, 256)),
        "background": marked(np.s_[5:120, 8:11], np.s_[5:200, 225:228], shape=(256, 256)),
    }
    editor, place = ps.Editor(photo, **strokes), (225, 25)
    before, after = corrected(editor, place, not editor.mask[place])
    assert (after != before).sum() > 50
    assert not (after != before)[:100].any()


def test_a_click_beyond_the_frame_widens_it():
    far = ball(140, 180, 12)
    image = np.pad(IMAGE + far, ((0, 200), (0, 200)), "edge")
    strokes = {"foreground": STROKES["foreground"], "background": marked(np.s_[40:42, 60:120])}
    editor = ps.Editor(image, **{name: np.pad(own, (0, 200)) for name, own in strokes.items()})
    assert editor.result(n_samples=0).window[1].stop < 180
    before, after = (own[:160, :200] for own in corrected(editor, (140, 180), True))
    assert after[far].mean() > 0.8
    assert (after != before)[:, :110].sum() < 0.01 * DISC.sum()


def test_a_click_takes_a_blot_out_of_a_map_of_lines_and_keeps_the_lines():
    lines, blot = (ROWS % 16 < 2) & (COLUMNS < 120), ball(80, 150, 12)
    image = lines + 0.3 * blot + np.random.default_rng(0).normal(0, 0.05, lines.shape)
    before, after = corrected(ps.Editor(image, probability=1.0 * (lines | blot)), (80, 150), False)
    assert before[blot].all()
    assert after[blot].mean() < 0.3
    assert after[lines].mean() > 0.99


def test_a_click_takes_a_blot_out_of_a_volumes_map():
    places = np.moveaxis(np.indices((24, 40, 60)), 0, -1)
    lump, blot = (np.linalg.norm(places - (12, 20, x), axis=-1) < 8 for x in (15, 45))
    image = lump + 0.5 * blot + np.random.default_rng(0).normal(0, 0.05, lump.shape)
    _, after = corrected(ps.Editor(image, probability=1.0 * (lump | blot)), (12, 20, 45), False)
    assert after[blot].mean() < 0.2
    assert after[lump].mean() > 0.95


def test_only_marks_much_shorter_than_the_strokes_are_corrections():
    strokes = ps.Hints(**STROKES)
    assert uncorrected(strokes, "scribbles", (1, 1)) is strokes
    dab_in_loop = ps.Hints(ball(80, 90, 4), ball(80, 90, 60) & ~ball(80, 90, 58))
    assert uncorrected(dab_in_loop, "scribbles", (1, 1)) is dab_in_loop
    clicks = ps.Hints(marked((80, 90), (80, 135)), marked((20, 20)))
    assert uncorrected(clicks, "scribbles", (1, 1)) is clicks
    more = ps.Hints(strokes.foreground | ball(80, 135, 3), strokes.background | ball(30, 40, 9))
    plain = uncorrected(more, "scribbles", (1, 1))
    np.testing.assert_array_equal([plain.foreground, plain.background], list(STROKES.values()))


def test_what_is_kept_between_edits_is_never_stale():
    segmenter, marks = Segmenter(IMAGE), {name: own.copy() for name, own in STROKES.items()}
    for name, place in (("foreground", (80, 135)), ("background", np.s_[50:110, 125:127])):
        segmenter.cut(ps.Hints(**marks))
        marks[name][place] = True  # in place, as a loop of clicks may well do
        fresh = ps.segment(IMAGE, **marks, n_samples=0)
        np.testing.assert_array_equal(
            segmenter.cut(ps.Hints(**marks)).energy.unary, fresh.energy.unary
        )


def test_a_click_costs_no_distant_thin_part_its_place(make_scene):
    scene = make_scene((900, 1000), grain=0.05)
    scene.image[450:453, 130:400] = scene.image[450, 500]
    before, after = corrected(ps.Editor(scene.image, box=scene.box), (333, 555), False)
    assert before[451, 140:190].all()
    np.testing.assert_array_equal(after[:, :300], before[:, :300])


@pytest.mark.parametrize("seed", range(18))
def test_any_corrections_keep_their_labels_on_any_image(seed):
    rng = np.random.default_rng(seed)
    shape = [(1, 60), (70, 2), (45, 90), (3, 50, 40), (200, 33), (40, 40)][seed % 6]
    image = ndimage.gaussian_filter(rng.normal(size=shape), 2) * (seed % 5 > 0)
    image[rng.random(shape) < 0.05 * (seed % 2)] = np.nan
    hints = [
        {
            "foreground": marked(
                tuple(slice(n // 5, n // 5 + max(n // 2, 1)) for n in shape), shape=shape
            )
        },
        {"box": tuple(slice(n // 4, n) for n in shape)},
        {"probability": ndimage.gaussian_filter(rng.random(shape), 1)},
    ][seed // 6]
    spacing = rng.choice([1e-6, 1]) * rng.uniform(1, 4, len(shape))
    editor = ps.Editor(image, **hints, spacing=spacing, channel_axis=None)
    known = np.argwhere(~np.isnan(image))
    for wanted, place in zip((True, False, True), map(tuple, rng.choice(known, 3)), strict=True):
        assert corrected(editor, place, wanted)[1][place] == wanted
    assert editor.result(n_samples=2).probability[place] == 1
