import subprocess
import sys
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
from PIL import Image, ImageColor

import pam_seg as ps
from pam_seg.plots import look
from pam_seg.plots.overview_picture import _planes
from pam_seg.plots.panels import Plane


def made_up(shape, channels=1, dtype=np.uint8, samples=True, spacing=None, **hints):
    rng = np.random.default_rng(0)
    mask = np.zeros(shape, bool)
    mask[tuple(slice(n // 4, n // 4 + (n + 1) // 2) for n in shape)] = True
    return SimpleNamespace(
        expected_iou=0.9 if samples else None,
        image=rng.integers(100, size=(*shape, channels), dtype=np.uint8).astype(dtype),
        mask=mask,
        missing=None,
        probability=mask.astype(np.float32) if samples else None,
        uncertainty=np.full(shape, 0.5, np.float32) if samples else None,
        hints=ps.Hints(**hints),
        spacing=spacing or (1.0,) * len(shape),
    )


def where(picture, colour):
    rgb = ImageColor.getrgb(colour) if isinstance(colour, str) else colour
    return (np.asarray(picture) == rgb).all(axis=-1)


@pytest.mark.parametrize(
    ("shape", "channels", "dtype"),
    [
        ((1, 1), 1, bool),
        ((1, 5000), 3, np.uint8),
        ((900, 7), 2, np.int16),
        ((30, 40), 4, np.float16),
        ((30, 40), 7, np.uint16),
        ((1, 30, 40), 1, float),
        ((9, 8, 7), 3, np.uint8),
    ],
)
def test_any_image_gets_a_modest_page_with_the_right_colours(shape, channels, dtype):
    result = made_up(shape, channels, dtype, box=tuple(slice(0, n) for n in shape))
    picture = ps.plots.overview(result, "$a_$ ü \udc80\n" * 99)
    assert picture.mode == "RGB"
    assert max(picture.size) < 1300
    for colour in (look.PROBABILITY_RAMP[-1], look.UNCERTAINTY_RAMP[128], look.BOX):
        assert where(picture, colour).sum() > 1000


def test_without_samples_there_is_an_outline_and_no_heat_map():
    picture = ps.plots.overview(made_up((30, 40), samples=False))
    assert where(picture, look.OUTLINE).sum() > 1000
    assert not where(picture, look.PROBABILITY_RAMP[-1]).any()


def test_one_click_on_a_large_image_is_visible():
    click = np.zeros((2000, 3000), bool)
    unmarked = ps.plots.overview(made_up(click.shape, samples=False, foreground=click))
    click[1001, 1501] = True
    marked = ps.plots.overview(made_up(click.shape, samples=False, foreground=click))
    assert where(marked, look.FOREGROUND).sum() - where(unmarked, look.FOREGROUND).sum() > 25


def test_missing_pixels_are_not_shown_as_data():
    result = made_up((30, 40), samples=False)
    assert not where(ps.plots.overview(result), look.MISSING).any()
    result.missing = np.indices((30, 40))[1] < 8
    assert where(ps.plots.overview(result), look.MISSING).mean() > 0.05


def test_rescaled_values_look_the_same():
    result = made_up((30, 40), dtype=np.int16)
    first = np.asarray(ps.plots.overview(result), int)
    result.image = (result.image - 50) * 600
    assert np.abs(ps.plots.overview(result) - first).max() <= 1


def test_pixels_have_their_physical_proportions():
    picture = ps.plots.overview(made_up((10, 40), spacing=(4.0, 1.0)))
    rows, columns = np.nonzero(where(picture, look.UNCERTAINTY_RAMP[128])[:-38])
    assert np.ptp(rows) == np.ptp(columns)


def test_a_volume_is_cut_where_it_was_marked_and_where_the_object_is_largest():
    mask, marks = np.zeros((2, 10, 12, 14), bool)
    mask[2:5, 2:5, 3:9] = mask[2:8, 2:8, 6] = marks[2:8, 2:8, 4] = True
    plane, hint_plane = _planes(mask, ps.Hints(marks), (1, 1, 1))
    assert (plane.axis, plane.index, hint_plane.index) == (2, 6, 4)
    assert _planes(mask, ps.Hints(), (1, 3, 1))[0].axis == 1


@pytest.mark.parametrize("axis", range(3))
def test_a_scan_looks_the_same_however_it_is_stored(axis):
    # Stored as SPL, it is flipped and turned against RAS.
    ras = made_up((12, 14, 16), spacing=tuple(1.0 + (a == axis) for a in range(3)))
    ras.mask[:] = False
    ras.mask[8:11, 9:13, 11:15][(slice(None),) * axis + (1,)] = True
    spl = SimpleNamespace(**vars(ras) | {"spacing": ras.spacing[::-1]})
    for name in "image", "mask", "probability", "uncertainty":
        setattr(spl, name, getattr(ras, name)[::-1, ::-1].swapaxes(0, 2))
    first, second = (
        np.asarray(ps.plots.overview(result, directions=codes))[70:]
        for result, codes in ((ras, "RAS"), (spl, "SPL"))
    )
    np.testing.assert_array_equal(first, second)
    # Right, anterior and superior are all at the top or on the left.
    assert Plane(axis, 0, directions="RAS").of(np.indices((2, 2, 2)).sum(0))[0, 0] == 2


def test_the_outputs_of_a_nifti_are_upright(tmp_path):
    result = made_up((12, 14, 5), samples=False)
    scan = nibabel.Nifti1Image(result.image[..., 0], np.diag([-1, 1, 1, 1]))
    nibabel.save(scan, tmp_path / "a.nii")
    path = ps.files.write_result(result, ps.files.read_image(tmp_path / "a.nii"), tmp_path)
    expected = ps.plots.overview(result, "a.nii", directions="LAS")
    np.testing.assert_array_equal(Image.open(path["overview"]), expected)


def test_an_organ_stands_out_beside_air_and_bone():
    radius = np.hypot(*(np.indices((100, 100)) - 50))
    ct = np.select([radius < 15, radius < 40, radius < 44], [100, 40, 1200], -1000)
    ct = (ct + np.random.default_rng(0).normal(0, 8, ct.shape))[..., None]
    greys = look.to_rgb(ct, look.object_range(ct, radius < 15))[..., 0]
    assert greys[radius < 15].mean() - greys[(radius > 15) & (radius < 40)].mean() > 80
    assert look.object_range(ct, radius < 44) == look.value_range(ct)


def test_matplotlib_is_not_imported():
    code = "import sys, pam_seg; pam_seg.plots.overview; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
