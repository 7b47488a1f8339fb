"""Where an image lies: as read, as matched against hints, and as written again."""

import itertools
from pathlib import Path
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from pam_seg.files import Inputs, read_image, read_truth, write_result

TILTED = np.array([[0.8, 0, 0, -90], [0, 0.96, -0.56, 40], [0, 0.28, 1.92, 7], [0, 0, 0, 1]])
LABELS = np.random.default_rng(0).integers(3, size=(6, 5, 6), dtype=np.uint8)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scan(name, voxels=LABELS, affine=TILTED, unit="mm"):
    volume = nibabel.Nifti1Image(voxels, affine)
    volume.header.set_xyzt_units(unit)
    nibabel.save(volume, name)
    return name


def labels_read(hint, image):
    hints = Inputs(scribbles=hint).read(image)[1]
    assert np.array_equal(
        read_truth(hint, read_image(image))[0], hints.foreground | hints.background
    )
    return hints.foreground + 2 * hints.background


def written(name):
    """Write a result for an image; return the paths of its mask and its probability."""
    image = read_image(name)
    mask = np.indices(image.shape).sum(axis=0) < 3
    result = SimpleNamespace(mask=mask, probability=np.float32(mask))
    return write_result(result, image, "out", overview=False).values()


def test_a_hint_stored_in_any_orientation_lines_up():
    hint = nibabel.load(scan("a.nii"))
    for order, signs in itertools.product(
        itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)
    ):
        nibabel.save(hint.as_reoriented(np.c_[order, signs]), "turned.nii")
        assert np.array_equal(labels_read("turned.nii", "a.nii"), LABELS)


@pytest.mark.parametrize(
    "change",
    [
        nibabel.affines.from_matvec(np.eye(3), (0.5, 0, 0)),
        np.diag([1, 1, 1.1, 1]),
        np.diag([-1, 1, 1, 1]),
        nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.1)),
    ],
    ids=["origin", "spacing", "mirror", "rotation"],
)
def test_hints_and_truth_of_another_scan_are_refused(change):
    scan("a.nii"), scan("marks.nii", affine=TILTED @ change)
    with pytest.raises(ValueError, match=r"marks\.nii: it lies on another grid than a\.nii"):
        Inputs(scribbles="marks.nii").read("a.nii")
    with pytest.raises(ValueError, match="another grid"):
        read_truth("marks.nii", read_image("a.nii"))


def test_only_the_hint_is_excused_for_having_no_geometry():
    scan("a.nii")
    for affine in np.eye(4), None:
        assert np.array_equal(labels_read(scan("bare.nii", affine=affine), "a.nii"), LABELS)
        with pytest.raises(ValueError, match="another grid"):
            labels_read("a.nii", "bare.nii")


def test_the_same_grid_in_other_units_or_as_a_quaternion():
    scan("a.nii")
    scan("microns.nii", affine=np.diag([1e3, 1e3, 1e3, 1]) @ TILTED, unit="micron")
    rounded = nibabel.Nifti1Image(LABELS, None)
    rounded.set_qform(TILTED, code=1)
    nibabel.save(rounded, "quaternion.nii")
    for name in "microns.nii", "quaternion.nii":
        assert np.array_equal(labels_read(name, "a.nii"), LABELS)


@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_named_axes_line_a_tiff_up_with_a_scan(flavour):
    scan("a.nii")
    tifffile.imwrite("a.tif", LABELS.T, metadata={"axes": "ZYX"}, **{flavour: True})
    assert np.array_equal(labels_read("a.tif", "a.nii"), LABELS)
    assert np.array_equal(labels_read("a.nii", "a.tif"), LABELS.T)


def test_unnamed_axes_go_by_the_shape_or_are_refused():
    scan("a.nii", LABELS[:5])
    for stored in LABELS[:5], LABELS[:5].T:
        tifffile.imwrite("marks.tif", stored)
        assert np.array_equal(labels_read("marks.tif", "a.nii"), LABELS[:5])
    tifffile.imwrite("marks.tif", LABELS)
    with pytest.raises(ValueError, match="first axis or as its last"):
        labels_read("marks.tif", scan("a.nii"))


def test_a_scans_size_follows_its_affine_and_has_no_unit_unless_given():
    sheared = np.array([[2, 0, 0, 0], [0, 1, 1.5, 0], [0, 0, 3, 0], [0, 0, 0, 1]])
    volume = nibabel.Nifti1Image(LABELS, None)
    volume.header.set_sform(sheared, code=1)
    nibabel.save(volume, "a.nii")
    assert nibabel.load("a.nii").header.get_zooms() == (1, 1, 1)
    image = read_image("a.nii")
    assert (image.spacing, image.unit) == ((2, 1, 3), None)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_a_scans_outputs_keep_its_geometry_and_nothing_else(kind):
    source = kind(LABELS, TILTED)
    source.set_qform(np.diag([-0.8, 1, 2, 1]), code=1)
    header = source.header
    header["descrip"] = header["aux_file"] = b"Jane Doe"
    header.set_intent("t test", (3,), "Jane Doe")
    header.set_xyzt_units("micron", "sec")
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"Jane Doe"))
    nibabel.save(source, "a.nii")
    for path in written("a.nii"):
        assert b"Jane" not in path.read_bytes()
        kept = nibabel.load(path).header
        assert (kept.get_intent()[0], kept.get_xyzt_units()[0]) == ("none", "micron")
        np.testing.assert_equal(kept.get_qform(coded=True), header.get_qform(coded=True))
        np.testing.assert_equal(kept.get_sform(coded=True), header.get_sform(coded=True))


XY = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25}
NANO = XY | {"PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 300}


@pytest.mark.parametrize(
    ("flavour", "axes", "metadata", "spacing", "unit"),
    [
        ("ome", "ZYX", XY, None, None),
        ("ome", "TYX", XY | {"PhysicalSizeZ": 2, "TimeIncrement": 3}, None, None),
        ("ome", "ZYX", NANO | {"PhysicalSizeZUnit": "pm"}, (0.3, 0.25, 0.5), "nm"),
        ("ome", "ZYX", NANO | {"PhysicalSizeZUnit": "\u212b"}, (30, 0.25, 0.5), "nm"),
        ("ome", "ZYX", NANO | {"PhysicalSizeZUnit": "pixel"}, None, None),
        ("imagej", "TYX", {"unit": "um", "spacing": 2, "finterval": 3}, None, None),
        ("imagej", "ZYX", {"unit": "um"}, (1, 0.25, 0.5), None),
        ("imagej", "ZYX", {"unit": "nm", "zunit": "\\u00C5", "spacing": 5}, (0.5, 0.25, 0.5), "nm"),
    ],
)
def test_no_size_is_invented_in_reading_or_in_writing(flavour, axes, metadata, spacing, unit):
    options = {flavour: True, "resolution": (2, 4), "metadata": metadata | {"axes": axes}}
    tifffile.imwrite("a.tif", LABELS, **options)
    for image in map(read_image, ["a.tif", *written("a.tif")]):
        assert (image.axes, image.spacing, image.unit) == (axes, spacing, unit)
        assert image.header.geometry.steps["X"] == 0.5


def test_a_tiff_hint_of_another_pixel_size_is_refused():
    for name, size in ("a.tif", 0.5), ("marks.tif", 0.7):
        metadata = XY | {"axes": "YX", "PhysicalSizeX": size}
        tifffile.imwrite(name, LABELS[0], ome=True, metadata=metadata)
    with pytest.raises(ValueError, match=r"measure 0\.7 um along X"):
        labels_read("marks.tif", "a.tif")


def raster(name, values=LABELS[0], east=5e5, epsg=32633, matrix=None):
    kind = (1024, 0, 1, 2, 2048, 0, 1, epsg) if epsg == 4326 else (1024, 0, 1, 1, 3072, 0, 1, epsg)
    tags = [(34735, "H", 20, (1, 1, 0, 4, *kind, 1026, 34737, 5, 0, 3076, 0, 1, 9001))]
    tags += [(34737, "s", 0, "Here|")]
    if matrix is None:
        tags += [(33550, "d", 3, (10, 20, 0)), (33922, "d", 6, (0, 0, 0, east, 4e6, 0))]
    else:
        tags += [(34264, "d", 16, (*matrix, 0, 0, 0, 0, 0, 0, 0, 1))]
    tifffile.imwrite(name, values, extratags=tags, byteorder=">")
    return name


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        ({}, (20, 10), "m"),
        ({"matrix": (6, 16, 0, 5e5, 8, -12, 0, 4e6)}, (20, 10), "m"),
        ({"epsg": 4326}, None, None),
        ({"epsg": 3857}, (20, 10), None),
    ],
)
def test_a_maps_outputs_keep_its_place(options, spacing, unit):
    image = read_image(raster("a.tif", **options))
    assert (image.spacing, image.unit) == (spacing, unit)
    for path in written("a.tif"):
        with tifffile.TiffFile(path) as output, tifffile.TiffFile("a.tif") as source:
            assert output.geotiff_metadata == source.geotiff_metadata
    assert Path("out/a_mask.tif").exists()


def test_hints_on_a_map():
    raster("a.tif")
    raster("south_up.tif", LABELS[0, ::-1], matrix=(10, 0, 0, 5e5, 0, 20, 0, 4e6 - 100))
    Image.fromarray(LABELS[0]).save("plain.png")
    for name in "south_up.tif", "plain.png":
        assert np.array_equal(labels_read(name, "a.tif"), LABELS[0])
    for options, message in ({"east": 5e5 + 60}, "another grid"), ({"epsg": 32634}, "EPSG:32634"):
        with pytest.raises(ValueError, match=message):
            labels_read(raster("next_tile.tif", **options), "a.tif")
