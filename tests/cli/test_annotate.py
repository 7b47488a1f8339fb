import sys

import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent
from matplotlib.figure import Figure
from PIL import Image
from typer.testing import CliRunner

from pam_seg import gui
from pam_seg.cli import app
from pam_seg.segmentation import Markup, load_hints, save_hints


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture
def photo(tmp_path):
    pixels = np.random.default_rng(0).integers(60, size=(30, 40, 3), dtype=np.uint8)
    pixels[8:22, 10:30, 0] += 150
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.fixture
def keys(monkeypatch):
    """The keys that are pressed in each window, which opens on no screen."""
    pressed, figures = [], []

    def window_figure(title):
        figures.append(Figure())
        return figures[-1]

    def show(block):
        canvas = figures[-1].canvas
        for key in pressed:
            canvas.callbacks.process("key_press_event", KeyEvent("key_press_event", canvas, key))

    monkeypatch.setattr(gui, "window_figure", window_figure)
    monkeypatch.setattr("matplotlib.pyplot.show", show)
    return pressed


def test_without_a_display_it_says_so_in_one_line(photo):
    outcome = run("annotate", photo)
    assert outcome.exit_code == 1
    assert len(outcome.output.splitlines()) == 1
    assert "no display" in outcome.output
    assert list(photo.parent.iterdir()) == [photo]


def test_napari_is_refused_in_one_line_without_the_extra(photo, monkeypatch):
    monkeypatch.setitem(sys.modules, "napari", None)
    monkeypatch.delitem(sys.modules, "pam_seg.gui.napari_plugin", raising=False)
    outcome = run("annotate", photo, "--napari")
    assert outcome.exit_code == 1
    assert outcome.output == "Error: this needs napari: install pam_seg with its [napari] extra\n"


def test_the_small_window_leaves_the_hints_of_several_objects_alone(photo, keys, tmp_path):
    keys.append("s")
    save_hints(path := tmp_path / "photo_hints.png", Markup(np.uint8(np.indices((30, 40))[0] % 4)))
    before = path.read_bytes()
    assert "add --napari" in run("annotate", photo, "-o", tmp_path, "--overwrite").output
    assert path.read_bytes() == before


def test_segment_reproduces_what_was_saved_and_the_next_run_resumes(photo, keys, tmp_path):
    keys.append("s")
    assert run("annotate", photo, "--box", "5,4,35,26", "--samples", 2).exit_code == 0
    saved, again = tmp_path / "annotations", tmp_path / "again"
    assert run("segment", photo, "--scribbles", saved, "-o", again, "--samples", 2).exit_code == 0
    for name in ("photo_mask.png", "photo_probability.tif"):
        assert (saved / name).read_bytes() == (again / name).read_bytes()

    keys[:] = "us"
    assert "Going on" in run("annotate", photo, "--samples", 0).output
    assert load_hints(saved / "photo_hints.png").box == np.s_[4:26, 5:35]


@pytest.mark.parametrize("name", ["photo_hints.png", "photo_mask.png"])
def test_files_of_the_user_are_not_overwritten(photo, keys, tmp_path, name):
    keys.append("s")
    Image.fromarray(np.eye(30, 40, dtype=bool)).save(tmp_path / name)
    before = (tmp_path / name).read_bytes()
    outcome = run("annotate", photo, "-o", tmp_path, "--foreground", tmp_path / name)
    assert outcome.exit_code == 1
    assert name in outcome.output
    assert (tmp_path / name).read_bytes() == before


def test_a_corrected_mask_is_kept_and_its_hints_still_open(photo, keys):
    keys.append("s")
    run("annotate", photo, "--box", "5,4,35,26", "--samples", 0)
    mask = photo.parent / "annotations/photo_mask.png"
    mask.write_bytes(b"corrected")
    outcome = run("annotate", photo, "--samples", 0)
    assert (outcome.exit_code, mask.read_bytes()) == (1, b"corrected")
    assert "Going on" in outcome.output
    assert "photo_mask.png was not written by pam_seg, or has changed" in outcome.output
    assert run("annotate", photo, "--samples", 0, "--overwrite").exit_code == 0
    assert Image.open(mask).size == (40, 30)


def test_hints_stay_with_their_image(photo, keys, tmp_path):
    keys.append("s")
    (tmp_path / "day2").mkdir()
    other, saved = tmp_path / "day2/photo.png", tmp_path / "annotations"
    Image.open(photo).rotate(180).save(other)
    run("annotate", photo, "--box", "5,4,35,26", "--samples", 0, "--model", "box")
    before = (saved / "photo_hints.png").read_bytes()

    segment = "--scribbles", saved, "--samples", 0, "--no-overview", "-o"
    for words in ("annotate", other, "-o", saved), ("segment", other, *segment, tmp_path / "a"):
        outcome = run(*words)
        assert outcome.exit_code == 1
        assert "photo_hints.png was drawn on another image" in outcome.output
    assert (saved / "photo_hints.png").read_bytes() == before
    assert run("segment", other, *segment, tmp_path / "a", "--reuse-hints").exit_code == 0

    Image.open(photo).copy().save(photo, dpi=(300, 300))  # other bytes, and the same pixels
    assert run("segment", photo, *segment, tmp_path / "b").exit_code == 0
    run("annotate", other, "-o", saved, "--box", "2,2,30,20", "--samples", 0, "--overwrite")
    assert load_hints(saved / "photo_hints.png").box == np.s_[2:20, 2:30]


def test_segment_finds_the_hints_of_images_that_share_a_stem(photo, keys, tmp_path):
    keys.append("s")
    Image.open(photo).save(twin := photo.with_suffix(".jpg"))
    for image, box in (photo, "5,4,35,26"), (twin, "6,6,20,24"):
        run("annotate", image, "--box", box, "--samples", 0)
    saved, again = tmp_path / "annotations", tmp_path / "again"
    run("segment", photo, twin, "--scribbles", saved, "-o", again, "--samples", 0)
    for name in "photo_png_mask.png", "photo_jpg_mask.png":
        assert (saved / name).read_bytes() == (again / name).read_bytes()
