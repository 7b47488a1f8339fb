"""What the shipped models must get right, on scenes whose truth is plain."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, draw

import pam_seg as ps
from pam_seg.segmentation.scoring.metrics import iou

SHAPE = 160, 180


def ball(centre, radius, shape=SHAPE, spacing=1):
    return (
        np.linalg.norm((np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing, axis=-1) < radius
    )


def click(*place, shape=SHAPE):
    marks = np.zeros(shape, bool)
    marks[place] = True
    return marks


def grainy(values, grain=0.08):
    return values + np.random.default_rng(0).normal(0, grain, np.shape(values))


def mask_of(image, **hints):
    return ps.segment(image, n_samples=0, **hints).mask


DISC, BOX = ball((80, 90), 32), np.s_[42:118, 52:128]


@pytest.mark.parametrize("radius", [5, 14, 50])
def test_a_click_finds_one_of_many_at_any_size(radius):
    shape, step = (400, 400), int(2.7 * radius)
    rows, columns = (np.indices(shape) - 200 + step // 2) % step - step // 2
    image = grainy(ndimage.gaussian_filter(1.0 * (np.hypot(rows, columns) < radius), 0.7))
    assert (
        iou(mask_of(image, foreground=click(200, 200, shape=shape)), ball(200, radius, shape))
        > 0.85
    )


@pytest.mark.parametrize(
    "hints", [{"box": BOX}, {"foreground": click(80, 90)}], ids=["box", "click"]
)
def test_hot_pixels_air_bone_and_padding_change_nothing(hints):
    tissue = grainy(40 + 30 * DISC, 8)
    hot = np.where(np.random.default_rng(1).random(SHAPE) < 0.006, 60_000, tissue)
    scan = np.select([ball((130, 140), 12), ball((80, 90), 55)], [1200, tissue], -1000)
    padded = np.where(ball((80, 90), 62), scan, -30_000)
    for image in (tissue, hot, scan, padded):
        assert iou(mask_of(image, **hints), DISC) > 0.9


@pytest.mark.parametrize("channels", [2, 3, 5, 12])
def test_the_object_may_show_in_any_one_channel(channels):
    image = grainy(DISC[..., None] * (np.arange(channels) == channels - 1), 0.1)
    assert iou(mask_of(image, foreground=click(80, 90), channel_axis=-1), DISC) > 0.9


def test_a_ring_keeps_its_hole():
    ring = ball((80, 90), 60) & ~ball((80, 90), 38)
    assert iou(mask_of(grainy(1.0 * ring), box=np.s_[15:145, 25:155]), ring) > 0.9


def test_a_box_may_cut_the_object():
    assert iou(mask_of(grainy(1.0 * DISC), box=np.s_[42:95, 52:128])[:95], DISC[:95]) > 0.9


def test_the_object_may_surround_the_background():
    found = mask_of(grainy(1.0 * DISC), foreground=click(20, 150), background=click(80, 90))
    assert iou(found, ~DISC) > 0.9


def test_a_thin_part_survives_in_a_large_image():
    body, rod = ball((900, 600), 220, (1300, 1200)), np.zeros((1300, 1200), bool)
    rod[draw.line(900, 600, 130, 400)] = True
    rod = ndimage.binary_dilation(rod) & ~body
    assert mask_of(grainy(1.0 * (body | rod)), box=np.s_[100:1150, 350:850])[rod].mean() > 0.8


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 1, 1), (0.5, 0.5, 2)])
@pytest.mark.parametrize("hint", ["box", "click"])
def test_a_volume_is_found_at_any_spacing(spacing, hint):
    shape = tuple(int(48 * min(spacing) / side) for side in spacing)
    middle = tuple(length // 2 for length in shape)
    truth = ball(middle, 13 * min(spacing), shape, spacing)
    box = tuple(slice(int(0.19 * length), int(0.85 * length)) for length in shape)
    hints = {"box": box} if hint == "box" else {"foreground": click(*middle, shape=shape)}
    assert iou(mask_of(grainy(1.0 * truth, 0.2), spacing=spacing, **hints), truth) > 0.85


@pytest.mark.parametrize("sureness", [1, 0.9, 0.6])
def test_a_good_map_of_thin_lines_is_kept(sureness):
    lines = np.abs(ndimage.gaussian_filter(grainy(np.zeros(SHAPE), 1), 6)) < 0.005
    given = 0.5 + sureness * (lines - 0.5)
    assert iou(mask_of(grainy(1.0 * lines, 0.5), probability=given), lines) > 0.97


def test_a_poor_map_is_mended():
    given = np.clip(grainy(ndimage.gaussian_filter(1.0 * ball((83, 87), 32), 4), 0.2), 0.02, 0.98)
    assert iou(mask_of(grainy(1.0 * DISC), probability=given), DISC) > iou(given > 0.5, DISC) + 0.05


def test_a_box_on_a_faint_lump_is_not_empty():
    shape = 10, 40, 40
    truth = ball((4.5, 20, 20), 9, shape, (5, 1, 1))
    image = ndimage.gaussian_filter(grainy(0.35 * truth, 1), (0, 1, 1))
    assert iou(mask_of(image, box=np.s_[3:7, 10:31, 10:31], spacing=(5, 1, 1)), truth) > 0.4


def test_a_loose_box_round_a_plain_ball_adds_nothing_to_it():
    truth = ball((20, 20, 20), 8, (40, 40, 40))
    assert iou(mask_of(grainy(1.0 * truth), box=np.s_[3:37, 3:37, 3:37]), truth) > 0.85


def test_a_plain_dot_has_a_sure_area():
    dot = ball((150, 200), 6, (400, 400))
    area = ps.segment(grainy(1.0 * dot), foreground=click(150, 200, shape=dot.shape)).area()
    assert 0.6 * dot.sum() < area.low <= dot.sum() <= area.high < 1.6 * dot.sum()


@pytest.mark.parametrize("place", [(3, 3), (40, 500), (300, 20), (480, 480)])
def test_one_grey_level_far_away_changes_nothing(place):
    image, foreground, background = data.astronaut(), *np.zeros((2, 512, 512), bool)
    foreground[120:420, 220] = background[20:300, 8] = background[30:480, 470] = True
    before = mask_of(image, foreground=foreground, background=background)
    image[place] ^= 1
    assert iou(mask_of(image, foreground=foreground, background=background), before) > 0.995


def test_a_click_on_what_is_plainly_background_changes_little():
    image, foreground, background = data.astronaut(), *np.zeros((2, 512, 512), bool)
    foreground[100:140, 225] = background[30:150, 120] = background[30:150, 330] = True
    before = mask_of(image, foreground=foreground, background=background)
    assert not before[505, 505]
    background[505, 505] = True
    assert iou(mask_of(image, foreground=foreground, background=background), before) > 0.97
