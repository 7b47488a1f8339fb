import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pam_seg as ps
from pam_seg.segmentation import foreground_colours
from pam_seg.segmentation.matting import opacity

ROOT = Path(__file__).parents[2]
composite = runpy.run_path(ROOT / "scripts/accuracy/cutouts.py")["composite"]
RADIUS = np.hypot(*(np.indices((40, 40)) - 20))
RAMP = (12 - RADIUS).clip(0, 4) / 4


def soft(image, mask, probability=None):
    return opacity.opacity(np.atleast_3d(image), mask, probability, np.zeros_like(mask))


@pytest.mark.parametrize(
    ("scene", "edge", "most_samples"),
    [
        ("textured", "fur", 10**6),
        ("textured", "hair", 10**6),
        ("grey", "hair", 10**6),
        ("photo", "plain", 10**6),
        ("flat", "blurred", 10**6),
        ("textured", "plain", 10**6),
        ("flat", "plain", 3000),  # as for a large photo
        ("flat", "fur", 3000),
    ],
)
def test_the_error_is_halved_and_no_fringe_shows(scene, edge, most_samples, monkeypatch):
    monkeypatch.setattr(opacity, "_MOST_SAMPLES", most_samples)
    image, truth, front = composite(scene, edge, 256)
    mask = truth > 0.5
    alpha = soft(image, mask)
    assert alpha.dtype == np.float32
    assert abs(alpha - truth).sum() < 0.5 * abs(mask - truth).sum()

    mixed = (alpha > 0.2) & (alpha < 0.8)
    tint, left = (abs(c - front)[mixed].mean() for c in (image, foreground_colours(image, alpha)))
    assert left < 0.4 * tint


def test_bright_specks_do_not_shift_the_colours_that_were_learned(monkeypatch):
    monkeypatch.setattr(opacity, "_MOST_SAMPLES", 9000)
    image, truth, _ = composite("flat", "hair", 256)
    image = image.astype(float)
    image[3::12, 3] = 400  # on the lattice, but missed by any coarser one
    assert abs(soft(image, truth > 0.5) - truth).sum() < 0.5 * abs((truth > 0.5) - truth).sum()


def test_a_sharp_edge_stays_sharp():
    image = (RADIUS < 10) + np.random.default_rng(0).normal(0, 0.03, RADIUS.shape)
    np.testing.assert_array_equal(soft(image, RADIUS < 10), RADIUS < 10)


@pytest.mark.parametrize("is_hard", [False, True])
def test_an_exact_mask_between_two_photos_is_not_made_worse(is_hard):
    photo = ps.files.read_image(ROOT / "data/astronaut.jpg").pixels[::2, ::2].astype(float)
    truth = composite("flat", "plain")[1]
    mask = truth > 0.5
    truth = mask * 1.0 if is_hard else truth
    image = photo + truth[..., None] * (photo[::-1] - photo)
    assert abs(soft(image, mask) - truth).sum() <= 0.5 * abs(mask - truth).sum()


@pytest.mark.parametrize("most_samples", [10**6, 9000])
def test_a_doubtful_part_goes_if_it_is_background_and_else_stays(most_samples, monkeypatch):
    monkeypatch.setattr(opacity, "_MOST_SAMPLES", most_samples)
    image, truth, _ = composite("textured", "plain")
    mask, wrong, right = truth > 0.5, np.s_[50:62, 118:138], np.s_[185:200, 118:138]
    mask[wrong] = True
    probability = mask * 1.0
    probability[wrong] = probability[right] = 0.7
    errors = abs(soft(image, mask, probability * mask) - truth)
    assert errors[wrong].sum() < 0.5 * abs(mask - truth)[wrong].sum()
    assert errors[right].sum() < abs(mask - truth)[right].sum()


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_the_library_loads_on_demand_and_survives_threads_and_a_fork():
    program = """
import os, sys, numpy as np, pam_seg.segmentation.result
from concurrent.futures import ThreadPoolExecutor
from pam_seg.segmentation import foreground_colours
assert "pymatting" not in sys.modules
ramp = np.tile(np.linspace(0, 1, 200), (200, 1))
list(ThreadPoolExecutor(4).map(foreground_colours, [ramp] * 8, [ramp] * 8))
if not os.fork():
    os._exit(int(foreground_colours(ramp, ramp)[5, 100] < 0.9))
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_hints_and_missing_pixels_hold():
    image, marks = RAMP.copy(), np.zeros((2, 40, 40), bool)
    image[10, 20], marks[0, 20, 10:21], marks[1, 30, 20] = np.nan, True, True
    hints = {"foreground": marks[0], "background": marks[1], "box": np.s_[4:36, 4:30]}
    alpha = ps.segment(image, **hints, n_samples=2).alpha()
    assert (alpha[10, 20], alpha[20, 10], alpha[30, 20]) == (0, 1, 0)
    assert not alpha[:, 30:].any()
    assert 0.2 < alpha[13, 13] < 0.8


@pytest.mark.parametrize("channels", [1, 2, 4, 9])
def test_gain_offset_and_channels_do_not_matter(channels):
    alpha = soft(np.dstack([RAMP * 1e9 - 1e12] * channels), RAMP > 0.5)
    assert abs(alpha - RAMP).sum() < 0.3 * abs((RAMP > 0.5) - RAMP).sum()


@pytest.mark.parametrize("mask", [RADIUS < 0, RADIUS >= 0, RADIUS == 0, RADIUS[20:21] < 9])
def test_masks_without_a_real_edge_keep_their_shape(mask):
    for image in np.zeros(mask.shape), mask:
        alpha = soft(image, mask)
        assert not alpha[:, :5].any() or mask.all()
        assert (alpha[mask] > 0.2).all()
        assert foreground_colours(image, alpha).shape == image.shape


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="needs a 2-D image"):
        soft(np.zeros((4, 4, 4, 1)), np.ones((4, 4, 4), bool))
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        foreground_colours(RAMP, 255 * RAMP)
    with pytest.raises(ValueError, match="height and width"):
        foreground_colours(RAMP, RAMP[1:])
