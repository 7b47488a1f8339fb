import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import pam_seg as ps
from pam_seg.gui import Session
from pam_seg.segmentation import Markup, load_hints, load_markup

SAVED = Path("images/annotations")


def finished(session, markup):
    session.edit(markup)
    session.controller.save()
    session.poll(wait=True)
    assert not session.alarm
    return session.controller.update


def test_several_objects_are_saved_as_segment_would_find_them(write_discs, run):
    session = Session.of_path(write_discs("a.png"), n_samples=3)
    strokes = np.zeros((32, 64), np.uint8)
    strokes[16, 11:22], strokes[2], strokes[30] = 1, 2, 2
    markup = Markup(strokes, {(16, 46): 7, (16, 31): 2}, {7: np.s_[5:28, 35:58]})
    found = finished(session, markup).objects
    session.finish()
    assert found.table["label"].tolist() == [1, 7]
    assert (found.mask != write_discs.truth).mean() < 0.1
    assert load_markup(SAVED / "a_hints.png").same_as(markup)
    assert len((SAVED / "a_objects.csv").read_text().splitlines()) == 3

    run(f"segment images/a.png --labels {SAVED} -o out --samples 3 --no-overview")
    for name in "a_labels.tif", "a_probability.tif":
        np.testing.assert_array_equal(*(tifffile.imread(f / name) for f in (SAVED, Path("out"))))
    assert "marks 2 objects; give it to `pam-seg segment` as --labels" in run(
        f"segment images/a.png --scribbles {SAVED} -o out", status=1
    )


def test_a_learned_model_runs_on_the_folder_and_ranks_it(write_discs, run):
    for name, contrast in ("a.png", 140), ("b.png", 140), ("c.png", 70):
        write_discs(name, contrast)
    Path("images/broken.png").write_bytes(b"?")
    session = Session.of_path(Path("images"), n_samples=2)
    session.choose(learning=True, model=None)
    strokes = np.zeros((32, 64), np.uint8)
    strokes[14:18, 10:23] = 3
    assert "some background" in finished(session, Markup(strokes.copy())).note
    strokes[2:5], strokes[:, 29:32], strokes[16, 16] = 2, 2, 1
    update = finished(session, Markup(strokes))
    assert update.objects.mask[16, 46]

    run(f"segment images/b.png --model {SAVED}/strokes_model.json -o out --samples 0 --no-overview")
    assert (np.array(Image.open("out/b_mask.png"), bool) != write_discs.truth).mean() < 0.1
    (example,) = ps.files.read_strokes("images/a.png", SAVED).examples
    np.testing.assert_array_equal(example().truth, strokes % 2)

    def expected_iou(name):
        pixels = np.asarray(Image.open(f"images/{name}"))
        return ps.segment(pixels, model=update.model, n_samples=16).objects().expected_iou

    session.step()
    session.poll(wait=True)
    assert session.image.path.name == min("b.png", "c.png", key=expected_iou)
    assert "broken.png" in session.alarm
    assert session.controller.update.model is update.model  # No stroke has changed.
    session.finish()


def test_images_without_hints_come_first_and_none_comes_twice(write_discs):
    session = Session([write_discs(f"{name}.png") for name in "abc"], SAVED, n_samples=0)
    session.open(session.paths[1])
    session.edit(Markup(np.zeros((32, 64), np.uint8), {(16, 16): 1}))
    session.finish()
    session, order = Session.of_path(Path("images"), n_samples=0), []
    for _ in range(3):
        session.step()
        session.poll(wait=True)
        order.append((session.image.stem, session.controller.markup.objects))
    session.finish()
    assert order == [("c", []), ("b", [1]), ("a", [])]


def test_a_scans_hints_lie_over_it_and_those_of_release_0_1_move_there_whole(write_discs, run):
    affine = np.array([[0, -2, 0, 40], [1, 0, 0, -7], [0, 0, 3, 5], [0, 0, 0, 1]], float)
    nibabel.save(nibabel.Nifti1Image(np.arange(180, dtype="i2").reshape(6, 5, 6), affine), "s.nii")
    Path("annotations").mkdir()
    released = Path(__file__).parents[1] / "segmentation/fixtures/hints_v1_scan.tif"
    shutil.copy(released, "annotations/s_hints.tif")
    session = Session.of_path(Path("s.nii"), n_samples=2)
    finished(session, session.controller.markup)
    assert session.controller.size.startswith("Volume")
    session.finish()

    assert not Path("annotations/s_hints.tif").exists()
    hints = load_hints("annotations/s_hints.nii.gz")
    np.testing.assert_equal(hints.keywords(), load_hints(released).keywords())
    for name in "s_hints.nii.gz", "s_mask.nii", "s_probability.nii":
        np.testing.assert_array_equal(nibabel.load(f"annotations/{name}").affine, affine)
    run("segment s.nii --scribbles annotations -o out --samples 0 --no-overview")
    assert Path("out/s_mask.nii").read_bytes() == Path("annotations/s_mask.nii").read_bytes()

    turned = nibabel.load("annotations/s_hints.nii.gz").as_reoriented([[0, -1], [1, 1], [2, 1]])
    nibabel.save(turned, "turned.nii.gz")
    assert "has the axes" in run("segment s.nii --scribbles turned.nii.gz -o out", status=1)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.tif"])
def test_a_volumes_hints_keep_every_part(write_discs, name):
    pixels = np.random.default_rng(0).random((5, 6, 7), np.float32)
    if name == "a.tif":
        tifffile.imwrite(name, pixels, photometric="minisblack", resolution=(4, 5))
    else:
        nibabel.save(nibabel.Nifti1Image(pixels, np.eye(4)), name)
    store = ps.files.AnnotationFiles(ps.files.read_image(name), "saved")
    boxes = {1: np.s_[0:2, 1:3, 2:7], 255: np.s_[1:2, 0:6, 3:4]}
    store.save_hints(Markup(np.uint8(pixels > 0.5) * 200, {(1, 2, 3): 2}, boxes, pixels))
    saved = load_markup(store.hints_path)
    assert (saved.objects, saved.clicks, saved.boxes) == ([1, 200, 255], {(1, 2, 3): 2}, boxes)
    np.testing.assert_array_equal(saved.probability, pixels)
    if name == "a.tif":
        with tifffile.TiffFile(store.hints_path) as file:
            assert file.pages.first.resolution == (4, 5)
