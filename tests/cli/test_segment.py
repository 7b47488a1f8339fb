import json
import logging
import subprocess
import sys
import warnings
from importlib.metadata import version
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from typer.testing import CliRunner

import pam_seg as ps
from pam_seg._util.keywords import for_caller
from pam_seg.cli import app
from pam_seg.files import read_image

ONE = "segment images/a.png -o out --scribbles scribbles"


def png(path):
    return np.asarray(Image.open(path))


def ball(shape=(12, 20, 24)):
    inside = np.linalg.norm(np.indices(shape).T / shape - 0.5, axis=-1).T < 0.3
    volume = 300 * inside + np.random.default_rng(0).normal(1000, 20, shape)
    marks = np.zeros(shape, np.uint8)
    marks[6, 9:12, 10:14], marks[6, 0], marks[0] = 1, 2, 2
    return volume.astype(np.uint16), marks, inside


def test_outputs_equal_those_of_python(run, discs):
    printed = run(f"{ONE} --samples 8 --seed 3 --cutout --hard-edge").stdout
    image, marks = png("images/a.png"), png("scribbles/a.png")
    result = ps.segment(image, foreground=marks == 1, background=marks == 2, n_samples=8, rng=3)
    assert np.array_equal(png("out/a_mask.png"), result.mask * 255)
    probability = tifffile.imread("out/a_probability.tif")
    assert probability.dtype == np.float32
    assert np.array_equal(probability, result.probability)
    cutout = np.dstack([image * result.mask[..., None], result.mask * 255])
    assert np.array_equal(png("out/a_cutout.png"), cutout)
    assert Image.open("out/a_overview.png").width > image.shape[1]
    assert "10 foreground, 100 background" in printed


def test_json_summary_in_units_of_the_spacing(run, discs):
    (report,) = json.loads(run(f"{ONE} --json --spacing 2,2 --no-overview").stdout)["reports"]
    assert report["mask_area"] == 4 * np.count_nonzero(png(report["outputs"]["mask"]))
    assert report["area_low"] <= report["area"] <= report["area_high"]
    assert list(report["outputs"]) == ["mask", "probability"]


def test_a_cutout_is_soft_unless_a_hard_edge_is_asked_for(run, discs):
    Image.open("images/a.png").resize((112, 80)).save("a.png")
    command = "segment a.png -o out --box 8,6,72,72 --samples 0 --no-overview --cutout --resume"
    run(command)
    alpha = ps.segment(png("a.png"), box=np.s_[6:72, 8:72], n_samples=0).alpha()
    assert np.array_equal(png("out/a_cutout.png")[..., 3], np.rint(255 * alpha))
    assert len(np.unique(alpha)) > 20
    run(command, "--hard-edge")
    assert np.array_equal(png("out/a_cutout.png")[..., 3], png("out/a_mask.png"))


def test_cutout_keeps_16_bits(run, discs):
    deep = png("images/a.png") * np.uint16(251)
    tifffile.imwrite("a.tif", deep, resolution=(300, 300))
    run("segment a.tif -o out --boxes boxes.csv --hard-edge")
    mask = png("out/a_mask.png")[..., None] > 0
    assert mask.any()
    assert np.array_equal(imagecodecs.imread("out/a_cutout.png")[..., :3], deep * mask)
    with tifffile.TiffFile("out/a_probability.tif") as tiff:
        assert tiff.pages.first.resolution == (300, 300)


def test_hints_line_up_with_a_photo_that_is_stored_on_its_side(run, discs):
    exif = Image.Exif()
    exif[274] = 6
    Image.open("images/a.png").rotate(90, expand=True).save("a.jpg", exif=exif, quality=95)
    run("segment a.jpg -o out --scribbles scribbles --samples 0")
    assert np.mean((png("out/a_mask.png") > 0) != discs["a"]) < 0.02


def test_nifti_keeps_its_geometry(run):
    volume, marks, inside = ball()
    affine = np.array([[0, -1.2, 0, 9], [2, 0, 0, -7], [0, 0, 1, 5], [0, 0, 0, 1]])
    source = nibabel.Nifti1Image(volume, affine)
    source.set_qform(affine, code=1)
    source.header.set_xyzt_units("mm")
    source.header.set_slope_inter(2, -1024)
    nibabel.save(source, "v.nii.gz")
    np.save("marks.npy", marks)
    printed = run("segment v.nii.gz -o out --scribbles marks.npy --samples 4").stdout
    mask, probability = (nibabel.load(f"out/v_{kind}.nii.gz") for kind in ("mask", "probability"))
    for written in mask, probability:
        assert np.allclose(written.affine, affine)
        assert (written.header["qform_code"], written.header["sform_code"]) == (1, 2)
        assert np.mean((written.get_fdata() > 0.5) != inside) < 0.05
    assert (mask.get_data_dtype(), probability.get_data_dtype()) == (np.uint8, np.float32)
    assert f"mask volume      {mask.get_fdata().sum() * 2.4:,.0f} mm^3" in printed
    assert "estimated volume" in printed


@pytest.mark.parametrize(
    ("options", "metadata"),
    [
        ({"imagej": True, "resolution": (2, 4)}, {"spacing": 0.75, "unit": "micron"}),
        ({"ome": True}, {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 0.75}),
    ],
)
def test_tiff_stack_keeps_its_calibration(run, options, metadata):
    volume, _, inside = ball()
    tifffile.imwrite("v.tif", volume, metadata={"axes": "ZYX"} | metadata, **options)
    run("segment v.tif -o out --box 2,2,22,18,1,11 --samples 4")
    for kind, top in ("mask", 255), ("probability", 1):
        written = read_image(f"out/v_{kind}.tif")
        assert (written.spacing, written.unit) == ((0.75, 0.25, 0.5), "um")
        assert np.mean(abs(written.pixels[..., 0] / top - inside)) < 0.1


def test_no_data_is_background_and_is_not_scored(run, discs):
    heights = png("images/a.png")[..., 0].astype(np.float32)
    heights[:, :14] = -9999
    for name in "abcd":
        Path(f"images/{name}.png").unlink()
    tags = [(42113, "s", 0, "-9999"), (33550, "d", 3, (2, 2, 0)), (33922, "d", 6, (0,) * 6)]
    tifffile.imwrite("images/a.tif", heights, extratags=tags)
    run("segment images -o out --boxes boxes.csv --samples 4 --cutout")
    mask = tifffile.imread("out/a_mask.tif") > 0
    assert not mask[:, :14].any()
    assert np.mean(mask[:, 14:] != discs["a"][:, 14:]) < 0.02
    scores = json.loads(run("evaluate . --boxes boxes.csv --samples 0 --json").stdout)
    assert scores["overall"]["error"] == pytest.approx(np.mean(mask[:, 14:] != discs["a"][:, 14:]))


def test_npy_volume_and_its_refusals(run, refuse):
    np.save("v.npy", ball()[0])
    assert "X0,Y0,X1,Y1,Z0,Z1" in refuse("segment v.npy -o out --box 2,2,22,18")
    assert "cut-out needs a 2-D" in refuse("segment v.npy -o out --box 2,2,22,18,1,11 --cutout")
    run("segment v.npy -o out --box 2,2,22,18,1,11 --samples 0")
    assert np.load("out/v_mask.npy").shape == (12, 20, 24)
    run("segment v.npy -o out --box 2,2,22,18 --channel-axis 0 --samples 0")
    assert png("out/v_mask.png").shape == (20, 24)
    assert not Path("out/v_mask.npy").exists()


def test_one_bad_file_is_named_and_the_rest_finish(run, discs):
    Path("images/b.png").write_bytes(b"not a picture")
    Path("scribbles/c.png").unlink()
    result = run("segment images -o out --scribbles scribbles --samples 4", status=1)
    assert sorted(path.name for path in Path("out").glob("*_mask*")) == ["a_mask.png", "d_mask.png"]
    first, second = sorted(result.stderr.splitlines())
    assert "b.png: it is damaged" in first
    assert "c.png" in second
    assert "2 segmented, 0 up to date, 2 failed" in result.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names")
def test_names_stay_text_on_the_terminal(run, discs):
    Path("images/a.png").rename("images/[red]$_$\x1b[2J.png")
    printed = run("segment images -o out --box 5,5,45,34 --samples 0").stdout
    assert "[red]$_$\\x1b[2J" in printed


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("nothing.png --box 1,1,9,9", 1, "nothing.png does not exist"),
        ("images --scribbles nowhere", 1, "nowhere (--scribbles) does not exist"),
        ("images --boxes boxes.csv --box 1,1,9,9", 1, "not both"),
        (". --box 1,1,9,9", 1, "did you mean"),
        ("images/a.png --box 1,1,9,9 --model boxes.csv", 1, "boxes.csv"),
        ("images/a.png --box 1,1,9,9 --spacing 0,1", 1, "positive"),
        ("images/a.png --box 1,1,nan,9", 1, "X1 = nan"),
        ("images --boxes a.csv --boxes b.csv", 2, "--boxes: it is given 2 times"),
        ("images --scribbles scribbles --scribbles truth", 2, "--scribbles: it is given 2 times"),
        ("images --box 1,1,9,9 -o boxes.csv/out", 1, "cannot write in"),
        ("images/a.png --scribbles truth", 1, "with --scribble-values FG,BG, or give"),
        ("images --box 1,2,3", 2, "expected X0,Y0,X1,Y1"),
        ("images --box 1,1,9,9 --channel-axis last", 2, "--channel-axis"),
        ("images --box 1,1,9,9 --samples -1", 2, "--samples"),
    ],
)
def test_mistakes_get_one_line(refuse, discs, arguments, status, message):
    assert message in refuse(f"segment -o out {arguments}", status)


def test_a_name_that_the_pipe_cannot_encode_is_spelled_out(discs, tmp_path):
    image = (tmp_path / "images/a.png").rename(tmp_path / "\u732b.png")
    words = ["segment", str(image), "--box", "5,5,45,34", "--samples", "0", "-o", str(tmp_path)]
    outcome = CliRunner(charset="cp1252").invoke(app, words)
    assert outcome.exit_code == 0
    assert "\\u732b_mask.png" in outcome.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege on Windows")
def test_a_loop_of_links_fails_alone(run, discs):
    for folder in "images", "scribbles", "truth":
        Path(folder, "loop.png").symlink_to("loop.png")
    result = run("segment images -o out --scribbles scribbles --samples 0", status=1)
    assert "loop.png" in result.stderr
    assert "4 segmented, 0 up to date, 1 failed" in result.stdout
    assert "overall" in run("evaluate . --scribbles scribbles --samples 0", status=1).stdout


def test_version(run):
    assert run("--version").stdout == f"pam-seg {version('pam_seg')}\n"


def test_the_log_is_shown_and_no_setting_is_left_changed(run, discs, monkeypatch):
    def settings():
        loggers = map(logging.getLogger, ("pam_seg", "tifffile"))
        state = [(logger.level, logger.handlers[:], logger.filters[:]) for logger in loggers]
        return state, warnings.showwarning, for_caller("`series=`")

    def segment_files(*_, **__):
        logging.getLogger("pam_seg.anything").info("a notice")
        return ps.files.Batch([], [], None)

    before = settings()
    monkeypatch.setattr(ps.files, "segment_files", segment_files)
    assert run(ONE).stderr == "a notice\n"
    assert settings() == before


def test_every_package_is_there_after_a_plain_import():
    code = "import pam_seg as ps; ps.mrf, ps.segmentation, ps.cut, ps.gui, ps.experts"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_help_loads_nothing_heavy():
    code = (
        "import sys, pam_seg.cli\n"
        "pam_seg.cli.app(['segment', '--help'], standalone_mode=False)\n"
        "assert not {'numpy', 'numba', 'matplotlib', 'scipy', 'PIL'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--scribbles" in done.stdout
