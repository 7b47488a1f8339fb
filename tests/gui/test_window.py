import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.backend_bases import KeyEvent, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import ImageColor

import pam_seg as ps
from pam_seg.plots import look
from pam_seg.segmentation import load_hints, save_hints

DISC = np.hypot(*(np.indices((30, 40)) - np.reshape([15, 20], (2, 1, 1)))) < 9
IMAGE = DISC + np.random.default_rng(0).normal(0, 0.2, DISC.shape)


class User:
    """Works a window that is on no screen."""

    def __init__(self, folder, image=IMAGE, **options):
        self.canvas = FigureCanvasAgg(Figure(figsize=(12.8, 7.2), dpi=60))
        self.canvas.draw_idle = lambda: None
        self.editor, self.saved = ps.Editor(image, **options), []
        self.path = folder / "hints.tif"
        store = SimpleNamespace(
            hints_path=self.path,
            save_hints=lambda hints: save_hints(self.path, hints, shape=self.editor.shape),
            save_result=self.saved.append,
        )
        self.window = ps.gui.AnnotationWindow(self.canvas.figure, self.editor, store, n_samples=4)

    def mouse(self, name, point, axes=None, **details):
        x, y = (axes or self.window.screen.axes[0]).transData.transform(point[::-1])
        self.canvas.callbacks.process(name, MouseEvent(name, self.canvas, x, y, **details))

    def drag(self, *points, button=1, release=True, axes=None):
        self.mouse("button_press_event", points[0], axes, button=button)
        for point in points[1:]:
            self.mouse("motion_notify_event", point, axes)
        if release:
            self.mouse("button_release_event", points[-1], axes, button=button)

    def press(self, *keys):
        for key in keys:
            event = KeyEvent("key_press_event", self.canvas, key)
            self.canvas.callbacks.process(event.name, event)

    def saved_hints(self):
        self.window.controller.flush()
        return load_hints(self.path)

    def on_disk(self, kind):
        marks = getattr(self.saved_hints(), kind)
        return [] if marks is None else np.argwhere(marks).tolist()

    @property
    def status(self):
        return self.window.screen.status.get_text()


def test_tools_edit_the_hints_and_every_edit_reaches_the_disk(tmp_path):
    user = User(tmp_path)
    user.drag((15, 19), (15, 21))
    user.drag((2, 3), button=3)
    assert user.on_disk("foreground") == [[15, 19], [15, 20], [15, 21]]
    assert user.on_disk("background") == [[2, 3]]
    user.press("e")
    user.drag((15, 20))
    assert user.on_disk("foreground") == [[15, 19], [15, 21]]
    user.drag((0.5, 0.5), axes=user.window.screen.buttons["x"])
    user.drag((25, 8), (-9, 90))
    assert user.saved_hints().box == np.s_[0:26, 8:40]
    user.press("ctrl+z", "u")
    assert user.saved_hints().box is None
    assert len(user.on_disk("foreground")) == 3
    user.window.finish()


@pytest.mark.parametrize("key", ["ctrl+Z", "ctrl+shift+z", "ctrl+shift+Z", "cmd+Z", "ctrl+y"])
def test_redo_keys(tmp_path, key):
    user = User(tmp_path)
    user.drag((2, 3), button=3)
    user.press("ctrl+z")
    assert user.on_disk("background") == []
    user.press(key)
    assert user.on_disk("background") == [[2, 3]]
    user.window.finish()


def test_strokes_land_under_the_pointer_after_zooming_and_panning(tmp_path):
    user = User(tmp_path)
    user.mouse("scroll_event", (20, 30), step=3)
    zoomed = user.window.view.plane.window
    assert zoomed[1].stop - zoomed[1].start == 15
    user.drag((20, 30), (20, 33), button=2)
    assert user.window.view.plane.window[1].start == zoomed[1].start - 3
    user.drag((19, 28), button=3)
    assert user.on_disk("background") == [[19, 28]]


def test_saving_waits_for_the_result_of_the_last_stroke(tmp_path):
    user = User(tmp_path)
    user.window.poll(wait=True)
    assert "Paint on the object" in user.status
    user.drag((15, 20))
    user.drag((15, 24), (20, 24), button=3)
    user.press("s")
    user.window.poll(wait=True)
    user.canvas.draw()
    (result,) = user.saved
    fresh = ps.segment(IMAGE, **load_hints(user.path).keywords(), n_samples=4)
    np.testing.assert_array_equal(result.probability, fresh.probability)
    ring = user.window.screen.axes[1].lines[0].get_xydata()
    np.testing.assert_array_equal(ring[:, ::-1], fresh.suggest(1))
    assert user.window.result_saved
    assert "Area {1:.0f} pixels (95%: {0:.0f} to".format(*fresh.area()) in user.status
    user.press("u")
    assert not user.window.result_saved
    user.window.finish()


def test_closing_in_the_middle_of_a_stroke_keeps_it(tmp_path):
    user = User(tmp_path)
    user.drag((15, 20), (16, 20), release=False)
    user.window.finish()
    assert user.on_disk("foreground") == [[15, 20], [16, 20]]


def test_hints_that_cannot_be_saved_are_rescued(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    user = User(tmp_path / "$removed")
    user.drag((15, 20))
    user.window.poll(wait=True)
    assert "Could not save the hints" in user.status
    with pytest.raises(OSError, match="safe in") as caught:
        user.window.finish()
    assert load_hints(Path(str(caught.value).split("safe in ")[1])).foreground[15, 20]


def test_volumes_are_painted_slice_by_slice(tmp_path):
    user = User(tmp_path, np.stack([IMAGE] * 6, axis=1), channel_axis=None, spacing=(1, 3, 1))
    user.window.screen.slider.set_val(1)
    user.press("x")
    user.drag((4, 8), (26, 32))
    user.press("i", "up", "up", "up", "o", "f")
    user.drag((15, 20))
    assert user.saved_hints().box == np.s_[4:27, 1:5, 8:33]
    user.press("a")
    user.drag((2, 3), button=3)
    assert user.on_disk("foreground") == [[15, 4, 20]]
    assert user.on_disk("background") == [[2, 3, 20]]
    user.window.finish()


def test_missing_pixels_are_shown_as_missing(tmp_path):
    image = IMAGE.copy()
    image[:10] = np.nan
    picture = User(tmp_path, image).window.screen.axes[0].images[0].get_array()
    is_blank = (picture == ImageColor.getrgb(look.MISSING)).all(axis=-1)
    assert is_blank.mean() == pytest.approx(1 / 3, abs=0.02)
    assert is_blank[0].all()


def test_a_model_that_cannot_run_says_why_and_the_hints_are_kept(tmp_path, without_torch):
    user = User(tmp_path, model=ps.Model.default("sam"))
    user.drag((15, 20))
    user.window.poll(wait=True)
    assert user.status.endswith("its [sam] extra")
    assert user.on_disk("foreground") == [[15, 20]]
