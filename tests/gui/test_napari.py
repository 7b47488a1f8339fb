"""The plugin in the real napari. One viewer serves all tests, as each takes seconds to open."""

import os
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest

import pam_seg as ps
from pam_seg.gui import Session
from pam_seg.segmentation import load_markup

napari = pytest.importorskip("napari", reason="the napari extra is not installed")
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    pytest.skip("there is no display", allow_module_level=True)

from napari.settings import get_settings  # noqa: E402
from qtpy import QtCore, QtWidgets  # noqa: E402
from qtpy.QtTest import QTest  # noqa: E402


@pytest.fixture(scope="module")
def docked():
    get_settings(None)  # The user's own are neither read nor changed.
    viewer = napari.Viewer()
    yield viewer.window.add_plugin_dock_widget("pam_seg", "Annotate")[1]
    viewer.close()


@pytest.fixture
def panel(docked, write_discs, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    yield docked
    docked.bench.viewer.layers.clear()
    assert (docked.bench.session, docked.bench.loss) == (None, "")


def start(panel, path):
    panel.bench.start(Session.of_path(Path(path), n_samples=2))
    return settle(panel)


def settle(panel):
    panel.bench.poll(wait=True)
    panel.refresh()
    assert not panel.bench.fault
    return panel.bench.viewer.layers


def press(panel, *names):
    for name in names:
        QTest.mouseClick(panel.buttons[name], QtCore.Qt.MouseButton.LeftButton)


def corners(top, left, bottom, right):
    return np.array([[top, left], [top, right], [bottom, right], [bottom, left]])


def test_layers_follow_each_edit_and_come_back_with_their_image(panel, write_discs):
    write_discs("a.png"), write_discs("<b>b.png")
    layers = start(panel, "images")
    path = panel.bench.session.store.hints_path
    layers["boxes"].add_rectangles(corners(4.6, 4.6, 27.2, 27.2))
    layers["boxes"].add_rectangles(corners(4.6, 34.6, 27.2, 57.2))
    press(panel, "Background", "Click")
    layers.selection.active.add([[6, 6], [90, 90]])
    press(panel, "Object", "Paint")
    layers.selection.active.paint((16, 46), panel.bench.hints.label)
    settle(panel)
    saved = load_markup(path)
    assert saved.boxes == {1: np.s_[5:28, 5:28], 3: np.s_[5:28, 35:58]}
    assert (saved.clicks, saved.strokes[16, 46]) == ({(6, 6): 2}, 3)
    assert layers["mask"].data[16, [16, 31, 46]].tolist() == [1, 0, 3]
    assert layers["probability"].data[16, 46] == 1
    found = panel.bench.session.controller.objects
    np.testing.assert_array_equal(layers["uncertainty"].data, found.uncertainty)
    assert [panel.table.item(row, 0).text() for row in range(2)] == ["1", "3"]
    assert f"2 objects. Expected IoU {found.expected_iou:.2f}." in panel.measures.text()
    assert f"Area {found.area().estimate:.0f} pixels (95%" in panel.measures.text()

    layers["strokes"].undo()
    layers["boxes"].selected_data = {0}
    layers["boxes"].remove_selected()
    press(panel, "Next image")
    settle(panel)
    assert panel.images.currentText() == "a.png"
    assert not layers["mask"].data.any()
    assert len(layers) == 8
    panel.images.activated.emit(0)
    settle(panel)
    again = panel.bench.hints.read()
    assert again.same_as(load_markup(path))
    assert (again.boxes, again.clicks) == ({3: saved.boxes[3]}, saved.clicks)
    assert not again.strokes.any()
    assert layers["mask"].data[16, 46] == 3
    assert len(layers["suggested click"].data) == 1


def test_a_layer_of_the_user_is_measured_by_its_scale(panel, write_discs, tmp_path):
    viewer = panel.bench.viewer
    press(panel, "Use layer")
    assert "Select one image layer" in panel.status.text()
    image = viewer.add_image(write_discs.truth * 1.0, name="a/b", scale=(2, 2), translate=(9, 0))
    press(panel, "Use layer")
    viewer.layers["boxes"].add_rectangles(corners(4, 4, 28, 28))
    press(panel, "Save")
    layers = settle(panel)
    pixels = np.count_nonzero(layers["mask"].data)
    assert panel.bench.session.controller.objects.table["area"] == 4 * pixels > 0
    assert len(list(tmp_path.glob("pam_seg/annotations/a_b_*_mask.png"))) == 1

    image.scale = 3, 3
    settle(panel)
    assert panel.bench.session.controller.objects.spacing == (3, 3)
    np.testing.assert_array_equal(layers["strokes"].extent.world, image.extent.world)
    layers["strokes"].paint((1, 1), 2)
    path = panel.bench.session.store.hints_path
    layers.remove(image)
    assert load_markup(path).strokes[1, 1] == 2


def test_a_scan_is_upright_and_two_rectangles_give_a_box_its_depth(panel):
    ball = np.linalg.norm(np.indices((12, 14, 8)).T - (6, 7, 4), axis=-1).T < 3
    scan = nibabel.Nifti1Image(ball.astype("i2"), np.diag([1, 1, 2, 1]))
    scan.header.set_xyzt_units("mm")
    nibabel.save(scan, "s.nii")
    layers = start(panel, "s.nii")
    assert panel.bench.viewer.dims.order == (2, 1, 0)
    # The front and the patient's right, where the indices are highest, are at the top left.
    assert layers["mask"].data_to_world((11, 13, 7)) == (0, 0, 0)
    for index, depth in (2, slice(0, 8)), (6, slice(2, 7)):
        layers["boxes"].add_rectangles(np.insert(corners(1.5, 2.5, 10, 11), 2, index, axis=1))
        settle(panel)
        assert load_markup("annotations/s_hints.nii.gz").boxes == {1: np.s_[2:11, 3:12, depth]}
    assert "mm\N{SUPERSCRIPT THREE}" in panel.measures.text()
    press(panel, "Go to suggestion")
    shown = layers["mask"].world_to_data(panel.bench.viewer.dims.point)
    np.testing.assert_allclose(shown, layers["suggested click"].data[0])
    drawn = panel.bench.hints.read()
    start(panel, "s.nii")
    assert panel.bench.hints.read().same_as(drawn)


def test_each_image_of_a_folder_keeps_its_own_spacing(panel):
    for name, step in ("a", 1), ("b", 3):
        scan = nibabel.Nifti1Image(np.eye(8, dtype="i2"), np.diag([step, step, 1, 1]))
        nibabel.save(scan, f"images/{name}.nii")
    start(panel, "images")
    panel.images.activated.emit(1)
    assert settle(panel)["strokes"].scale.tolist() == [3, 3]
    assert panel.bench.session.image.spacing == (3, 3)


def test_missing_pixels_are_covered_and_do_not_set_the_contrast(panel, write_discs):
    image = 100.0 + write_discs.truth
    image[:4] = np.nan
    np.save("a.npy", image)
    layers = start(panel, "a.npy")
    np.testing.assert_array_equal(layers["missing"].data, np.isnan(image))
    assert list(layers["a.npy"].contrast_limits) == [100, 101]
    assert "missing" not in start(panel, write_discs("a.png"))


def test_sam_is_offered_and_a_lack_of_torch_is_shown(panel, write_discs, without_torch):
    layers = start(panel, write_discs("a.png"))
    layers["boxes"].add_rectangles(corners(4, 4, 28, 28))
    for index, works in (1, False), (0, True):
        panel.models.setCurrentIndex(index)
        panel.models.activated.emit(index)
        assert settle(panel)["mask"].data.any() == works
        assert ("sam" in panel.status.text()) != works


def test_the_mode_and_the_model_are_chosen_in_the_panel(panel, write_discs, monkeypatch):
    start(panel, write_discs("a.png"))
    ps.Model.default("box").save("box.json")
    for name in "images/a.png", "box.json":
        monkeypatch.setattr(QtWidgets.QFileDialog, "getOpenFileName", lambda *_, n=name, **__: [n])
        press(panel, "Model file")
        assert ("a.png" in panel.status.text()) == (name != "box.json")
    assert panel.bench.session.model.kind == "box"
    panel.mode.setCurrentText("Everything like this")
    panel.mode.activated.emit(1)
    settle(panel)
    assert "some background" in panel.status.text()
