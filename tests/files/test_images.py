import io
import struct
import zlib

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from pam_seg.files import read_image
from pam_seg.files.images import count_pixels


def noise(shape, dtype=np.uint8):
    rng = np.random.default_rng(0)
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 1e3, shape).astype(dtype)
    info = np.iinfo(dtype)
    return rng.integers(info.min, info.max, shape, dtype=dtype)


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.webp", "a.tif", "a.ppm"])
def test_lossless_colour_formats(tmp_path, name):
    pixels = noise((5, 7, 3))
    Image.fromarray(pixels).save(tmp_path / name, lossless=True)
    image = read_image(tmp_path / name)
    assert np.array_equal(image.pixels, pixels)
    assert (image.shape, image.stem, image.spacing) == ((5, 7), "a", None)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png_keeps_every_bit(tmp_path, channels):
    pixels = noise((5, 7, channels), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    image = read_image(tmp_path / "a.png")
    assert np.array_equal(image.pixels, pixels)
    assert image.has_alpha == (channels in (2, 4))


def test_16_bit_colour_pnm_is_refused_not_truncated(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 2 2 65535\n" + bytes(24))
    with pytest.raises(ValueError, match="16-bit colour PNM"):
        read_image(tmp_path / "a.ppm")


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("byteorder", "<>")
def test_tiff_dtypes(tmp_path, dtype, byteorder):
    pixels = noise((5, 7), dtype)
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=byteorder, compression="zlib")
    image = read_image(tmp_path / "a.tif")
    assert image.pixels.dtype == dtype
    assert np.array_equal(image.pixels[..., 0], pixels)


def test_format_goes_by_content(tmp_path):
    Image.fromarray(noise((5, 7))).save(tmp_path / "a.tif", format="PNG")
    Image.fromarray(noise((5, 7))).save(tmp_path / "b.png", format="TIFF")
    assert np.array_equal(*(read_image(tmp_path / name).pixels for name in ("a.tif", "b.png")))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.gif"])
def test_palette_gives_colours_and_indices(tmp_path, name):
    picture = Image.fromarray(noise((5, 7, 3))).quantize(8)
    picture.save(tmp_path / name)
    image = read_image(tmp_path / name)
    top_byte = image.pixels >> 8 if image.pixels.dtype == np.uint16 else image.pixels
    assert np.array_equal(top_byte, picture.convert("RGB"))
    assert np.array_equal(image.indices, Image.open(tmp_path / name))


def test_only_an_opaque_alpha_is_dropped(tmp_path):
    pixels = noise((5, 7, 4))
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, pixels)
    pixels[..., 3] = 255
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, pixels[..., :3])


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_cmyk_becomes_rgb(tmp_path, name):
    Image.new("CMYK", (8, 8), (255, 0, 102, 51)).save(tmp_path / name)
    assert np.allclose(read_image(tmp_path / name).pixels, (0, 204, 122), atol=1.5)


def test_white_is_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise((5, 7)), photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels[..., 0], 255 - noise((5, 7)))


def test_unknown_colour_space_is_refused(tmp_path):
    Image.new("LAB", (4, 4)).save(tmp_path / "a.tif")
    with pytest.raises(ValueError, match="CIELAB; save it as RGB"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_orientation_is_applied_as_pillow_does(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(noise((5, 7, 3))).save(tmp_path / name, exif=exif)
    with Image.open(io.BytesIO((tmp_path / name).read_bytes())) as stored:
        shown = ImageOps.exif_transpose(stored)
    assert shown.size == ((5, 7) if orientation > 4 else (7, 5))
    assert np.array_equal(read_image(tmp_path / name).pixels, shown)


def test_planar_tiff(tmp_path):
    planes = noise((3, 5, 7), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, planes.transpose(1, 2, 0))


def test_imagej_hyperstack(tmp_path):
    stack = noise((6, 2, 5, 7), np.uint16)
    metadata = {"axes": "ZCYX", "spacing": 3.0, "unit": "\\u00B5m"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 4), metadata=metadata)
    image = read_image(tmp_path / "a.tif")
    assert np.array_equal(image.pixels, stack.transpose(0, 2, 3, 1))
    assert (image.spacing, image.unit) == ((3, 0.25, 0.5), "um")
    assert read_image(tmp_path / "a.tif", spacing=(1, 2, 3)).spacing == (1, 2, 3)
    with pytest.raises(ValueError, match="3 axes, but the spacing has 2"):
        read_image(tmp_path / "a.tif", spacing=(1, 2))


def test_ome_spacing_in_mixed_units(tmp_path):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2000}
    metadata = {"axes": "ZYX", "PhysicalSizeZUnit": "nm", **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise((6, 5, 7)), metadata=metadata)
    image = read_image(tmp_path / "a.ome.tif")
    assert (image.spacing, image.unit, image.stem) == ((2, 0.25, 0.5), "um", "a")


def test_print_resolution_is_no_spacing(tmp_path):
    Image.fromarray(noise((5, 7))).save(tmp_path / "a.tif", dpi=(300, 300))
    assert read_image(tmp_path / "a.tif").spacing is None


def test_stack_written_page_by_page(tmp_path):
    for page in noise((6, 5, 7)):
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels[..., 0], noise((6, 5, 7)))


def test_pages_of_two_sizes_need_a_choice_but_a_thumbnail_does_not(tmp_path):
    for name, kind in ("two.tif", 0), ("thumbnail.tif", 1):
        with tifffile.TiffWriter(tmp_path / name) as tiff:
            tiff.write(noise((9, 9)), metadata=None)
            tiff.write(noise((2, 7)), metadata=None, subfiletype=kind)
    with pytest.raises(ValueError, match=r"0: \(9, 9\), 1: \(2, 7\).*`series=`"):
        read_image(tmp_path / "two.tif")
    assert read_image(tmp_path / "two.tif", series=1).shape == (2, 7)
    assert read_image(tmp_path / "thumbnail.tif").shape == (9, 9)


@pytest.mark.parametrize(
    ("stored", "axis", "expected"),
    [
        ((5, 7), "auto", (5, 7, 1)),
        ((5, 7, 3), "auto", (5, 7, 3)),
        ((5, 7, 3), None, (5, 7, 3, 1)),
        ((5, 7, 9), "auto", (5, 7, 9, 1)),
        ((5, 7, 9), 0, (7, 9, 5)),
        ((5, 7, 9, 2), "auto", (5, 7, 9, 2)),
    ],
)
def test_channel_axis_of_an_array(tmp_path, stored, axis, expected):
    np.save(tmp_path / "a.npy", noise(stored))
    assert read_image(tmp_path / "a.npy", channel_axis=axis).pixels.shape == expected


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((5, 6, 7, 8)), "channel_axis="),
        (np.zeros((3, 5, 7)), "channel_axis=0"),
        (np.zeros(5), "2 or 3 axes"),
        (np.zeros((5, 5), complex), "not real numbers"),
        (np.zeros((5, 5), object), "objects"),
    ],
)
def test_arrays_that_are_no_images(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=f"a.npy.*{message}"):
        read_image(tmp_path / "a.npy")


def test_nifti_is_scaled_and_spaced(tmp_path):
    volume = nibabel.Nifti1Image(noise((4, 5, 6), np.int16), np.diag([-0.5, 1, 3, 1]))
    volume.header.set_xyzt_units("mm")
    volume.header.set_slope_inter(2, -1024)
    nibabel.save(volume, tmp_path / "a.b.nii.gz")
    image = read_image(tmp_path / "a.b.nii.gz")
    assert np.array_equal(image.pixels[..., 0], noise((4, 5, 6), np.int16) * 2.0 - 1024)
    assert (image.spacing, image.unit, image.stem) == ((0.5, 1, 3), "mm", "a.b")


def test_animation_is_refused(tmp_path):
    first, second = map(Image.fromarray, noise((2, 5, 7)))
    first.save(tmp_path / "a.png", save_all=True, append_images=[second])
    with pytest.raises(ValueError, match="animation"):
        read_image(tmp_path / "a.png")


def png_header(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    size = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", size) + chunk(b"IDAT", b"") + chunk(b"IEND", b"")


def test_limit_is_enforced_from_the_header(tmp_path):
    (tmp_path / "a.png").write_bytes(png_header(20_000))
    (tmp_path / "b.png").write_bytes(png_header(100_000))
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "c.nii").write_bytes(header.binaryblock + bytes(4))
    tifffile.imwrite(tmp_path / "d.tif", np.zeros((8, 8), np.uint8), metadata=None)
    with tifffile.TiffFile(tmp_path / "d.tif", mode="r+") as tiff:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            tiff.pages.first.tags[tag].overwrite(60_000)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="over the limit of 300,000,000 pixels"):
            read_image(path)


@pytest.mark.filterwarnings("error")
def test_limit_admits_a_200_megapixel_photo(tmp_path):
    (tmp_path / "a.png").write_bytes(png_header(14_200))
    assert count_pixels(tmp_path / "a.png", "auto", None) == 14_200**2


@pytest.fixture(scope="module")
def whole_files(tmp_path_factory):
    folder, stack = tmp_path_factory.mktemp("whole"), noise((6, 15, 17))
    first, *others = map(Image.fromarray, stack)
    first.save(folder / "a.png")
    first.save(folder / "a.jpg")
    first.save(folder / "pages.tif", save_all=True, append_images=others)
    tifffile.imwrite(folder / "imagej.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(folder / "a.ome.tif", stack, metadata={"axes": "ZYX"})
    tifffile.imwrite(folder / "zlib.tif", stack, compression="zlib")
    np.save(folder / "a.npy", stack)
    nibabel.save(nibabel.Nifti1Image(stack, np.eye(4)), folder / "a.nii.gz")
    return sorted(folder.iterdir())


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(share=st.floats(0, 1))
def test_a_file_cut_short_is_refused_by_name_or_still_whole(whole_files, share):
    for whole in whole_files:
        short = whole.with_name(f"short-{whole.name}")
        short.write_bytes(whole.read_bytes()[: int(share * whole.stat().st_size)])
        try:
            pixels = read_image(short).pixels
        except ValueError as error:
            assert short.name in str(error)
        else:
            assert np.array_equal(pixels, read_image(whole).pixels)
