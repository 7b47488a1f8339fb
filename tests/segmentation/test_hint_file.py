from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from pam_seg.files import Inputs
from pam_seg.segmentation import Hints, hint_file, is_hints_file, load_hints, save_hints

FIXTURES = Path(__file__).parent / "fixtures"


def random_hints(shape, probability=False):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.prod(shape)).reshape(shape) % 3
    box = tuple(slice(length // 3, length) for length in shape)
    prior = rng.random(shape, np.float32) if probability else None
    return labels, Hints(labels == 1, labels == 2, box, prior)


@pytest.mark.parametrize(
    ("name", "shape", "probability"),
    [
        ("a.png", (5, 7), False),
        ("a.PNG", (1, 3), False),
        ("a.tif", (5, 3), True),
        ("a.tif", (3, 1), False),
        ("a.tiff", (4, 5, 3), False),
        ("a.tif", (3, 4, 1), False),
        ("a.tif", (1, 5, 4), True),
    ],
)
def test_hints_come_back_the_same_and_open_as_labels(tmp_path, name, shape, probability):
    labels, hints = random_hints(shape, probability)
    path = tmp_path / name
    save_hints(path, hints)
    assert is_hints_file(path)
    np.testing.assert_equal(load_hints(path).keywords(), hints.keywords())
    seen = tifffile.imread(path) if "tif" in name else np.asarray(Image.open(path))
    np.testing.assert_array_equal(seen, labels)
    assert list(tmp_path.iterdir()) == [path]


def test_version_1_files_keep_their_meaning():
    photo, volume = (load_hints(FIXTURES / f"hints_v1.{ending}") for ending in ("png", "tif"))
    assert photo.box == np.s_[1:4, 0:5]
    assert np.argwhere(photo.foreground).tolist() == [[2, 3]]
    assert np.argwhere(photo.background).tolist() == [[0, 5]]
    assert volume.box == np.s_[0:2, 1:4, 0:5]
    assert np.argwhere(volume.foreground).tolist() == [[1, 2, 3]]
    assert volume.background is None
    np.testing.assert_array_equal(volume.probability, np.arange(48).reshape(2, 4, 6) / 64)


@pytest.mark.parametrize(
    ("name", "shape", "box"),
    [
        ("photo.png", (5, 8), np.s_[1:4, 2:8]),
        ("map.tif", (5, 8), np.s_[0:3, 1:6]),
        ("scan.tif", (6, 5, 6), np.s_[1:3, 0:4, 2:6]),  # says ZYX, and holds a NIfTI's X, Y, Z
    ],
)
def test_files_of_release_0_1_open_whole_beside_their_image(tmp_path, name, shape, box):
    if len(shape) == 3:
        image = tmp_path / "scan.nii"
        nibabel.save(nibabel.Nifti1Image(np.ones(shape, "i2"), np.diag([-2, 1, 3, 1])), image)
    else:
        Image.new("L", shape[::-1]).save(image := tmp_path / "photo.png")
    number = np.arange(np.prod(shape)).reshape(shape)
    expected = {"foreground": number % 7 == 1, "background": number % 7 == 4, "box": box}
    if name == "map.tif":
        expected["probability"] = np.float32(number / number.size)
    path = FIXTURES / f"hints_v1_{name}"
    np.testing.assert_equal(load_hints(path).keywords(), expected)
    np.testing.assert_equal(Inputs(scribbles=path).read(image)[1].keywords(), expected)


def test_a_box_alone_needs_a_shape_and_keeps_it(tmp_path):
    path, hints = tmp_path / "a.png", Hints(box=np.s_[-2:3, 1:])
    with pytest.raises(ValueError, match="shape="):
        save_hints(path, hints)
    save_hints(path, hints, shape=(4, 6))
    assert load_hints(path).keywords() == {"box": np.s_[0:3, 1:6]}
    with pytest.raises(ValueError, match=r"\(4, 6\), but the image has \(6, 4\)"):
        load_hints(path, shape=(6, 4))


@pytest.mark.parametrize(
    ("name", "shape", "probability"),
    [("a.jpg", (4, 4), False), ("a.png", (4, 4, 4), False), ("a.png", (4, 4), True)],
)
def test_a_format_that_would_lose_something_is_refused(tmp_path, name, shape, probability):
    with pytest.raises(ValueError, match=r"use .*\.tif"):
        save_hints(tmp_path / name, random_hints(shape, probability)[1])


@pytest.mark.parametrize("name", ["plain.png", "plain.tif", "plain.jpg"])
def test_other_images_are_not_hints_files(tmp_path, name):
    Image.new("L", (4, 4), 1).save(tmp_path / name)
    assert not is_hints_file(tmp_path / name)
    with pytest.raises(ValueError, match=name):
        load_hints(tmp_path / name)


@pytest.mark.parametrize(("name", "shape"), [("a.png", (60, 60)), ("a.tif", (6, 30, 30))])
def test_a_truncated_file_is_named(tmp_path, name, shape):
    path = tmp_path / name
    save_hints(path, random_hints(shape)[1])
    path.write_bytes(path.read_bytes()[:-700])
    with pytest.raises(ValueError, match=f"cannot load hints from .*{name}"):
        load_hints(path)


def test_a_newer_version_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(hint_file, "_described", lambda *_: {"version": 3})
        save_hints(tmp_path / "a.png", random_hints((4, 4))[1])
    with pytest.raises(ValueError, match="version 3; update"):
        load_hints(tmp_path / "a.png")
