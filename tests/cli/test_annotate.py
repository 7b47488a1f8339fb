import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent
from matplotlib.figure import Figure
from PIL import Image
from typer.testing import CliRunner

from pam_seg import gui
from pam_seg.cli import app
from pam_seg.segmentation import load_hints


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
