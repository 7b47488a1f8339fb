"""Files are read as a viewer shows them, and what they declare missing is no data."""

import io
from pathlib import Path
from types import SimpleNamespace

import imagecodecs
import nibabel
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms

from pam_seg import Hints
from pam_seg.files import Inputs, read_examples, read_image, read_truth, write_result
from pam_seg.files.batch.reports import measure

MASK = np.zeros((32, 48), bool)
MASK[8:20, 4:30] = True
GAP = np.broadcast_to(np.arange(48) >= 40, MASK.shape)
GREY = np.random.default_rng(0).integers(1, 255, MASK.shape, dtype=np.uint8)
RGB = np.where(MASK[..., None], (200, 60, 30), (20, 90, 160)).astype(np.uint8)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture(autouse=True)
def _beside_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(RGB).save("photo.png")


def hints(**options):
    return Inputs(**options).read("photo.png")[1]


def truth(name, **options):
    return read_truth(name, read_image("photo.png"), **options)


def no_data(value):
    return [(42113, "s", 0, value)]


def cutout(name):
    result = SimpleNamespace(mask=MASK, probability=None)
    return write_result(result, read_image(name), "out", overview=False, cutout="hard")["cutout"]


@pytest.mark.parametrize(
    ("stored", "photometric", "colours"),
    [
        (np.uint8(~MASK), "palette", [65535, 0]),
        (np.uint8(MASK), "palette", [0, 65535]),
        (np.uint8(MASK), "palette", [0, 0]),
        (~MASK * np.uint8(255), "miniswhite", None),
        (np.uint8(MASK), "miniswhite", None),
        (np.float32(~MASK), "miniswhite", None),
        (~MASK, "miniswhite", None),
    ],
)
def test_white_is_the_foreground_of_a_tiff_mask(stored, photometric, colours):
    colormap = colours and np.tile(np.pad(np.uint16(colours), (0, 254)), (3, 1))
    tifffile.imwrite("m.tif", stored, photometric=photometric, colormap=colormap, metadata=None)
    assert np.array_equal(hints(foreground="m.tif").foreground, MASK)
    assert np.array_equal(truth("m.tif")[0], MASK)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_grey_pngs_transparent_value(dtype):
    Image.fromarray(np.where(MASK, 9, 200).astype(dtype)).save("a.png", transparency=200)
    image = read_image("a.png")
    assert image.has_alpha
    assert np.array_equal(image.pixels[..., 1] > 0, MASK)
    assert np.array_equal(truth("a.png")[0], MASK)
    assert np.array_equal(hints(foreground="a.png").foreground, MASK)


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.float32, 1)])
def test_associated_alpha_is_divided_out(dtype, white):
    straight = np.dstack([RGB / 255, np.where(MASK, 0.6, 1)]) * white
    stored = np.dstack([straight[..., :3] * straight[..., 3:] / white, straight[..., 3]])
    tifffile.imwrite("a.tif", stored.astype(dtype), photometric="rgb", extrasamples=["assocalpha"])
    assert np.allclose(read_image("a.tif").pixels, straight, atol=white / 100)


@pytest.mark.parametrize(
    "options", [{"bitspersample": 12}, {"ome": True, "metadata": {"SignificantBits": 12}}]
)
def test_twelve_bits_are_scaled_as_twelve(options):
    tifffile.imwrite("p.tif", np.where(MASK, 4095, 819).astype(np.uint16), **options)
    assert np.allclose(hints(probability="p.tif").probability, np.where(MASK, 1, 0.2))
    assert imagecodecs.imread(cutout("p.tif"))[MASK].min() == 65535


def test_twelve_bits_that_pass_for_sixteen_are_refused():
    tifffile.imwrite("p.tif", MASK * np.uint16(4000))
    with pytest.raises(ValueError, match="end at 4000"):
        hints(probability="p.tif")


@pytest.mark.parametrize("axis", [0, -1])
def test_scores_of_two_classes_are_named(axis):
    np.save("p.npy", np.stack([~MASK, MASK], axis) * 1.0)
    with pytest.raises(ValueError, match="two classes; save only the foreground's"):
        hints(probability="p.npy")
    with pytest.raises(ValueError, match="2 channels"):
        truth("p.npy")


def test_surplus_axes_of_length_one_are_dropped_but_a_stack_is_no_colour_image():
    np.save("batch.npy", MASK[None, None])
    nibabel.save(nibabel.Nifti1Image(np.uint8(MASK.T[..., None]), np.eye(4)), "slice.nii")
    for name in "batch.npy", "slice.nii":
        assert np.array_equal(truth(name)[0], MASK)
    np.save("stack.npy", [MASK, GAP, MASK])
    with pytest.raises(ValueError, match=r"its shape is \(3, 32, 48\)"):
        truth("stack.npy")


@pytest.mark.parametrize("stored", [np.int16, np.uint8])
def test_labels_that_a_nifti_header_scaled(stored):
    labels = np.arange(210.0).reshape(5, 6, 7) % 3
    nibabel.save(nibabel.Nifti1Image(labels, np.eye(4), dtype=stored), "a.nii")
    image, marks = Inputs(scribbles="a.nii").read("a.nii")
    assert 1 not in image.pixels
    assert np.array_equal(marks.foreground, labels == 1)
    assert np.array_equal(read_truth("a.nii", image)[0], labels > 0)
    assert np.array_equal(read_truth("a.nii", image, foreground_value=1)[0], labels == 1)


def test_a_named_value_must_occur(caplog):
    np.save("labels.npy", MASK + 2 * GAP)
    with pytest.raises(ValueError, match="names 7, but the file holds the values 0, 1, 2"):
        hints(scribbles="labels.npy", scribble_values=(1, 7))
    with pytest.raises(ValueError, match="no pixel holds 7"):
        truth("labels.npy", foreground_value=7)
    np.save("one_class.npy", 5 * MASK)
    assert hints(scribbles="one_class.npy", scribble_values=(5, 6)).foreground.any()

    for folder in "images", "truth":
        Path(folder).mkdir()
        for name, values in ("a", 3 * MASK), ("empty", 0 * MASK):
            np.save(f"{folder}/{name}.npy", values)
    assert len(read_examples(".", foreground_value=3).examples) == 2
    with pytest.raises(ValueError, match=r"no file in .* holds 7"):
        read_examples(".", foreground_value=7)
    for value in 3, 7:
        read_examples(".", ignore_value=value)
    (warning,) = caplog.messages
    assert "holds 7, the `ignore_value=`" in warning


@pytest.mark.parametrize(
    ("dtype", "value", "declared"),
    [
        ("f4", -9999, "-9999"),
        ("f4", -9999.9, "-9999.9"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.finfo("f4").min, "-3.4028234663852886e+38"),
        ("f4", np.nan, "nan"),
        ("i2", -32768, "-32768"),
        ("u1", 0, "0.0"),
    ],
)
def test_declared_no_data_is_masked(dtype, value, declared):
    stored = GREY.astype(dtype)
    stored[GAP] = value
    tifffile.imwrite("a.tif", stored, extratags=no_data(declared))
    image = read_image("a.tif")
    assert np.array_equal(image.pixels.mask[..., 0], GAP)
    assert np.array_equal(image.missing, GAP)
    assert np.ptp(imagecodecs.imread(cutout("a.tif"))[MASK][:, 0]) > 200


def test_pure_red_is_a_colour_where_black_is_no_data():
    stored = np.where(MASK[..., None], (255, 0, 0), RGB) * ~GAP[..., None]
    tifffile.imwrite("a.tif", np.uint8(stored), extratags=no_data("0"))
    assert np.array_equal(read_image("a.tif").missing, GAP)


def test_an_internal_mask_beside_overviews():
    with tifffile.TiffWriter("a.tif") as tiff:
        for step, reduced in (1, 0), (2, 1):
            tiff.write(RGB[::step, ::step], subfiletype=reduced, metadata=None)
            valid = ~GAP[::step, ::step]
            tiff.write(valid, subfiletype=4 + reduced, photometric="mask", metadata=None)
    image = read_image("a.tif")
    assert np.array_equal(image.colours, RGB)
    assert np.array_equal(image.missing, GAP)


def test_a_maps_transparent_pixels_are_missing():
    tags = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
    tifffile.imwrite("a.tif", np.dstack([RGB, ~GAP * np.uint8(255)]), extratags=tags)
    assert np.array_equal(read_image("a.tif").missing, GAP)


def test_missing_pixels_do_not_dilute_the_uncertainty():
    tifffile.imwrite("a.tif", GREY * ~GAP, extratags=no_data("0"))
    doubt = np.where(GAP, 0, 0.5)
    result = SimpleNamespace(
        mask=MASK, spacing=(1, 1), hints=Hints(), uncertainty=doubt, area=lambda _: (1, 2, 3)
    )
    result.expected_iou = 0.9
    assert measure(result, read_image("a.tif"))["mean_uncertainty"] == 0.5


def test_no_data_in_truth_and_hints():
    tifffile.imwrite("255.tif", np.uint8(MASK + 255 * GAP), extratags=no_data("255"))
    np.save("nan.npy", np.where(GAP, np.nan, MASK))
    for name in "255.tif", "nan.npy":
        np.testing.assert_equal(truth(name), (MASK, GAP))
        assert np.array_equal(hints(scribbles=name).foreground, MASK)
        assert np.array_equal(hints(trimap=name).background, ~MASK & ~GAP)
    tifffile.imwrite("0.tif", np.uint8(MASK), extratags=no_data("0"))
    np.testing.assert_equal(truth("0.tif"), (MASK, None))
    assert np.array_equal(Inputs(probability="nan.npy").read("255.tif")[1].probability, MASK)
    with pytest.raises(ValueError, match=r"NaN or no-data where photo\.png has data"):
        hints(probability="nan.npy")


@pytest.mark.parametrize("depth", [8, 16])
def test_a_cutout_keeps_the_profile_and_nothing_of_the_background(depth):
    pixels = RGB if depth == 8 else RGB * np.uint16(257)
    tifffile.imwrite("a.tif", pixels, iccprofile=PROFILE)
    Image.fromarray(RGB).save("b.jpg", icc_profile=PROFILE)
    for path in map(cutout, ["b.jpg", "a.tif"]):
        with Image.open(path) as picture:
            assert picture.info["icc_profile"] == PROFILE
        assert not imagecodecs.imread(path)[~MASK].any()
    assert np.array_equal(imagecodecs.imread(path)[MASK][:, :3], pixels[MASK])


def test_a_cutout_drops_a_profile_of_other_channels():
    Image.fromarray(GREY).save("a.png", icc_profile=PROFILE)
    with Image.open(cutout("a.png")) as picture:
        assert "icc_profile" not in picture.info


@pytest.mark.parametrize("name", ["a.HEIC", "a.avif"])
def test_phone_photos_open_upright(name):
    exif = Image.Exif()
    exif[274] = 6
    stored = Image.fromarray(np.rot90(RGB))
    options = {"exif": exif.tobytes(), "quality": 95, "icc_profile": PROFILE}
    (stored if name == "a.avif" else pillow_heif.from_pillow(stored)).save(name, **options)
    image = read_image(name)
    assert (image.stem, image.header.icc_profile) == ("a", PROFILE)
    assert np.abs(image.pixels.astype(int) - RGB).mean() < 5


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "exif", [b"nonsense", b"II*\0\xff\xff\xff\x7f", b"MM\0*\0\0\0\x08\0\x09\1"]
)
@pytest.mark.parametrize("name", ["a.jpg", "a.webp"])
def test_damaged_exif_is_passed_over(name, exif):
    Image.fromarray(RGB).save(name, exif=b"Exif\0\0" + exif, dpi=(72, 72))
    assert read_image(name).shape == MASK.shape


def test_pillows_limit_is_left_alone_and_a_stricter_one_holds(monkeypatch):
    read_image("photo.png")
    assert Image.MAX_IMAGE_PIXELS == 89_478_485
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(ValueError, match="MAX_IMAGE_PIXELS, 1,000"):
        read_image("photo.png")


@pytest.mark.parametrize("axis", ["auto", 4, -1])
def test_nifti_channels_as_the_standard_has_them(axis):
    voxels = GREY.reshape(8, 8, 4, 1, 6)
    nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), "a.nii.gz")
    image = read_image(Path("a.nii.gz").rename("scan.Nii.GZ"), channel_axis=axis)
    assert np.array_equal(image.pixels, voxels[:, :, :, 0])
    assert image.stem == "scan"


@pytest.mark.parametrize("ome", [False, True])
def test_a_pyramid_with_a_thumbnail(ome):
    with tifffile.TiffWriter("a.tif", ome=ome) as tiff:
        tiff.write(RGB, subifds=1, tile=(16, 16))
        tiff.write(RGB[::2, ::2], subfiletype=1, tile=(16, 16))
        tiff.write(RGB[::5, ::5], metadata={"Name": "thumbnail"})
    assert np.array_equal(read_image("a.tif").pixels, RGB)


def test_an_ome_stack_that_lacks_planes_is_refused():
    whole = io.BytesIO()
    tifffile.imwrite(whole, np.stack([GREY] * 12), ome=True, metadata={"axes": "ZYX"})
    whole.seek(0)
    description = tifffile.TiffFile(whole).ome_metadata
    options = {"description": description, "metadata": None, "photometric": "minisblack"}
    tifffile.imwrite("a.ome.tif", np.stack([GREY] * 7), **options)
    with pytest.raises(ValueError, match="only 7 of its 12 planes"):
        read_image("a.ome.tif")


@pytest.mark.parametrize("box", [(0.3, 0.3, 0.7, 0.7), (0, 0, 1, 1), (0.5, 0.5, 0.2, 1.02)])
def test_fractions_of_the_image_are_not_taken_for_pixels(box):
    with pytest.raises(ValueError, match="fractions of the image"):
        hints(box=box)
