"""Inputs that trip up other segmentation tools."""

import numpy as np
import pytest

import pam_seg as ps
from pam_seg.segmentation.scoring.metrics import iou


def mask_of(image, **keywords):
    return ps.segment(image, n_samples=0, **keywords).mask


def test_missing_hints_are_named(scene):
    with pytest.raises(ValueError, match="no hint"):
        ps.segment(scene.image)
    with pytest.raises(ValueError, match="only background is marked"):
        ps.segment(scene.image, background=scene.marks["background"])


def test_a_box_around_the_whole_image_takes_the_border_as_background(scene):
    assert iou(mask_of(scene.image, box=np.s_[:, :]), scene.truth) > 0.95


def test_a_box_that_sticks_out_is_intersected(scene):
    result = ps.segment(scene.image, box=np.s_[-20:58, 8:500], n_samples=0)
    assert result.hints.box == np.s_[0:58, 8:80]
    assert iou(result.mask, scene.truth) > 0.95


def test_marks_win_over_the_box(scene):
    foreground = np.zeros(scene.truth.shape, bool)
    foreground[0, 0] = True
    mask = mask_of(scene.image, box=scene.box, foreground=foreground)
    mask[scene.box] = False
    np.testing.assert_array_equal(mask, foreground)


@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_constant_image_gives_finite_results(scene, channels):
    result = ps.segment(np.full(scene.truth.shape + channels, 7), **scene.marks, n_samples=4)
    assert np.isfinite(result.energy.unary).all()
    assert np.isfinite(result.uncertainty).all()
    assert result.mask[scene.marks["foreground"]].all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: np.dstack([grey] * 3),
        lambda grey: np.dstack([grey] * 3 + [np.full_like(grey, 255)]),
        lambda grey: grey.astype(np.uint16) * 16,
        lambda grey: (grey.astype(int) * 257 - 32768).astype(np.int16),
        lambda grey: grey.astype(">f8") * 1e-30,
        lambda grey: grey * 1e300,
        lambda grey: grey + 1e12,
        lambda grey: grey.astype(np.float16),
        lambda grey: np.broadcast_to(np.repeat(grey, 2, axis=1)[:, ::2], grey.shape),
    ],
)
def test_type_range_and_layout_do_not_matter(make_scene, convert):
    scene = make_scene(colour=False, grain=0.08)
    grey = (scene.image.clip(0, 1) * 255).astype(np.uint8)
    image = convert(grey)
    before = image.copy()
    assert iou(mask_of(image, **scene.marks), mask_of(grey, **scene.marks)) > 0.99
    np.testing.assert_array_equal(image, before)


def test_a_hot_pixel_does_not_flatten_the_image(scene):
    scene.image[5, 5] = 1e9
    assert iou(mask_of(scene.image, box=scene.box), scene.truth) > 0.95


def test_the_object_may_show_in_one_channel_of_many(make_scene):
    scene = make_scene(colour=False)
    image = np.random.default_rng(1).normal(0, 0.04, (12, *scene.truth.shape))
    image[9] = scene.image
    assert iou(mask_of(image, box=scene.box, channel_axis=0), scene.truth) > 0.95


def test_an_image_may_be_one_marked_pixel():
    assert mask_of([[0.5]], foreground=[[True]]).tolist() == [[True]]


def test_a_single_row_is_cut_at_its_step():
    places = np.arange(40)[None]
    mask = mask_of(places < 15, foreground=places == 3, background=places == 30)
    np.testing.assert_array_equal(mask, places < 15)


def test_a_ball_keeps_its_shape_at_coarse_spacing(make_scene):
    volumes = []
    for shape, spacing in (((40, 40, 40), (1, 1, 1)), ((10, 40, 40), (4, 1, 1))):
        scene = make_scene(shape, spacing=spacing, colour=False, grain=0.15)
        result = ps.segment(scene.image, **scene.marks, spacing=spacing)
        assert iou(result.mask, scene.truth) > 0.88
        volumes.append(result.area().estimate)
    assert volumes == pytest.approx([4 / 3 * np.pi * 11.2**3] * 2, rel=0.1)


def test_a_probability_map_may_hold_exact_zeros_and_ones(scene):
    assert iou(mask_of(scene.image, probability=scene.truth * 1.0), scene.truth) > 0.98


def test_a_probability_map_keeps_its_small_objects_in_a_large_image():
    rows, columns = np.indices((900, 900))
    dots = np.hypot(rows % 60 - 30, columns % 60 - 30) < 5
    assert iou(mask_of(dots * 1.0, probability=0.02 + 0.96 * dots), dots) > 0.95


def test_an_empty_probability_map_gives_an_empty_mask(scene):
    assert not mask_of(scene.image, probability=np.zeros(scene.truth.shape)).any()


def test_pillows_booleans_count_as_any_others(scene):
    marks = {name: (255 * mask).astype(np.uint8).view(bool) for name, mask in scene.marks.items()}
    odd, plain = (ps.segment(scene.image, **hints, n_samples=2) for hints in (marks, scene.marks))
    np.testing.assert_array_equal(odd.energy.unary, plain.energy.unary)
    energy = ps.GridEnergy(np.zeros(scene.truth.shape), {(0, 1): 1.0}, **marks)
    assert (ps.marginals(energy, 2)[scene.marks["foreground"]] == 1).all()
    everything = np.full(scene.truth.shape, 255, np.uint8).view(bool)
    assert (ps.marginals(ps.GridEnergy(energy.unary, {}, foreground=everything), 2) == 1).all()


def test_hints_are_copied(scene):
    result = ps.segment(scene.image, **scene.marks, n_samples=2)
    scene.marks["background"][:] = True
    np.testing.assert_array_equal(result.samples(2).mean(axis=0), result.probability)


BLANK = np.zeros((6, 9))
MARKED = np.eye(6, 9, 2, dtype=bool)


@pytest.mark.parametrize(
    ("image", "keywords", "message"),
    [
        (BLANK, {"foreground": MARKED, "background": MARKED}, r"both .* \(0, 2\)"),
        (BLANK, {"foreground": MARKED.T}, r"\(9, 6\).*\(6, 9\).*swapped"),
        (np.zeros((6, 9, 3)), {"foreground": MARKED.T}, r"\(9, 6\).*\(6, 9\)"),
        (BLANK, {"foreground": np.arange(54).reshape(6, 9) % 4}, r"foreground=\(mask == 1\)"),
        (BLANK, {"probability": np.where(MARKED, np.nan, 0)}, r"NaN.*\(0, 2\)"),
        (BLANK, {"probability": np.where(MARKED, 4.0, -4)}, "logits"),
        (BLANK, {"box": (1, 1, 4, 4)}, r"np\.s_"),
        (BLANK, {"box": np.s_[4:2, 1:3]}, "empty"),
        (BLANK, {"box": np.s_[1:3, 20:30]}, "outside"),
        (BLANK, {"box": np.s_[1:3:2, 1:3]}, "step"),
        (BLANK, {"box": np.s_[1:2.5, 1:3]}, "whole numbers"),
        (BLANK, {"foreground": MARKED, "spacing": (1, 0)}, "spacing"),
        (BLANK, {"foreground": MARKED, "n_samples": -1}, "n_samples"),
        (BLANK, {"foreground": MARKED, "model": "box.json"}, r"Model\.load"),
        (BLANK, {"foreground": MARKED, "cues": {"depth": BLANK}}, "depth"),
        (BLANK, {"foreground": MARKED, "channel_axis": 2}, "channel_axis"),
        (np.where(MARKED, np.inf, 0), {"foreground": MARKED}, "image holds infinity"),
        (BLANK * np.nan, {"foreground": MARKED}, "every pixel of the image is missing"),
        (np.where(MARKED, np.nan, 0), {"foreground": MARKED}, "mark lies on a missing pixel"),
        (BLANK, {"probability": np.zeros((2, 6, 9))}, r"probability\[1\]"),
        (BLANK, {"probability": np.zeros((6, 9, 2))}, r"probability\[\.\.\., 1\]"),
        (BLANK + 0j, {"foreground": MARKED}, "real numbers"),
        (np.zeros((0, 4)), {"box": np.s_[:, :]}, "empty"),
        (np.zeros(5), {"box": (slice(0, 2),)}, "2 or 3 spatial axes"),
        (np.zeros((30, 512, 512), "u1"), {"box": np.s_[5:90, 5:90]}, "channel_axis"),
        (np.zeros((3, 6, 9)), {"foreground": MARKED}, "channel_axis"),
        (np.broadcast_to(0.0, (50_000, 50_000)), {"box": np.s_[:9, :9]}, r"2\^31"),
    ],
)
def test_bad_input_is_named(image, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ps.segment(image, **keywords)
