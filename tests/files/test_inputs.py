import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from pam_seg import segmentation
from pam_seg.files import Inputs, read_image, read_truth

SHAPE = (60, 80)
LABELS = np.zeros(SHAPE, np.uint8)
LABELS[10:16, 10:70] = 1
LABELS[41:47, 10:70] = 2
FOREGROUND, BACKGROUND = LABELS == 1, LABELS == 2


def meadow():
    """Grass on the left and poppies on the right: the strokes' own colours."""
    colours = np.where(np.arange(80)[:, None] < 40, (70, 150, 40), (190, 50, 40))
    return (colours + np.random.default_rng(0).normal(0, 6, (*SHAPE, 3))).astype(np.uint8)


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(meadow()).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def save(path, content, **options):
    if path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".tif":
        tifffile.imwrite(path, content)
    else:
        picture = Image.fromarray(content) if isinstance(content, np.ndarray) else content
        picture.save(path, **options)
    return path


def read(photo, kind, content, name="hint.png", save_options=None, **options):
    path = save(photo.with_name(name), content, **(save_options or {}))
    return Inputs(**{kind: path}, **options).read(photo)[1]


def indexed(indices, *colours):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette([value for colour in colours for value in colour])
    return picture


def assert_marks(hints):
    assert np.array_equal(hints.foreground, FOREGROUND)
    assert np.array_equal(hints.background, BACKGROUND)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u8", "f4"])
@pytest.mark.parametrize("name", ["hint.tif", "hint.npy"])
def test_labels_of_any_type(photo, dtype, name):
    assert_marks(read(photo, "scribbles", LABELS.astype(dtype), name))


@pytest.mark.parametrize(
    "content",
    [
        LABELS,
        LABELS.astype(np.uint16),
        np.dstack([LABELS] * 3),
        Image.fromarray(LABELS).convert("RGBA"),
        indexed(LABELS, (0, 0, 0), (255, 255, 207), (219, 0, 0)),
        indexed(LABELS, (255, 255, 255), (0, 200, 0), (200, 0, 0)),
        indexed((LABELS + 1) % 3, (200, 0, 0), (0, 0, 0), (0, 200, 0)),
        indexed((LABELS + 2) % 3, (0, 200, 0), (200, 0, 0), (255, 255, 255)),
        indexed(LABELS * 2, (0, 0, 0), (9, 9, 9), (0, 200, 0), (9, 9, 9), (200, 0, 0)),
    ],
)
def test_labels_and_palettes_in_png(photo, content):
    assert_marks(read(photo, "scribbles", content))


def test_palette_that_contradicts_its_labels_needs_a_word(photo):
    content = indexed(LABELS, (0, 0, 0), (128, 0, 0), (0, 128, 0))
    with pytest.raises(ValueError, match=r"scribble_values=\(1, 2\).*\(2, 1\)"):
        read(photo, "scribbles", content)
    assert_marks(read(photo, "scribbles", content, scribble_values=(1, 2)))


def test_other_labels_need_a_word(photo):
    content = np.array([0, 255, 128], np.uint8)[LABELS]
    with pytest.raises(ValueError, match=r"hint.png.*values 0, 128, 255.*scribble_values="):
        read(photo, "scribbles", content)
    assert_marks(read(photo, "scribbles", content, scribble_values=(255, 128)))


def painted(under, green, red, opacity=1.0):
    picture = np.broadcast_to(under, (*SHAPE, len(green))).astype(float)
    for marks, colour in (FOREGROUND, green), (BACKGROUND, red):
        cover = opacity * ndimage.gaussian_filter(marks.astype(float), 0.7)[..., None]
        picture = picture * (1 - cover) + cover * colour
    return picture.round().astype(np.uint8)


def assert_strokes(hints, found=0.8):
    for marks, stroke in (hints.foreground, FOREGROUND), (hints.background, BACKGROUND):
        assert not (marks & ~ndimage.binary_dilation(stroke, np.ones((3, 3)))).any()
        assert marks[stroke].mean() > found


SHADES = [
    ((0, 255, 0), (255, 0, 0)),
    ((0, 128, 0), (139, 0, 0)),
    ((34, 177, 76), (237, 28, 36)),
    ((181, 230, 29), (255, 99, 71)),
    ((144, 238, 144), (220, 20, 60)),
]


@pytest.mark.parametrize(("green", "red"), SHADES)
@pytest.mark.parametrize("under", ["black", "white", "nothing", "photo", "grey photo"])
def test_soft_strokes_in_ordinary_shades(photo, under, green, red):
    if under == "nothing":
        colours = np.where(np.arange(60)[:, None, None] < 30, green, red) * np.ones((80, 1))
        content = np.dstack([colours.astype(np.uint8), painted(0, [255], [255])])
    else:
        unders = {"black": 0, "white": 255, "photo": meadow(), "grey photo": meadow()[..., :1]}
        content = painted(unders[under], green, red)
    # Green paint on grass of nearly its shade cannot be seen.
    assert_strokes(read(photo, "scribbles", content), found=0.4 if under == "photo" else 0.8)


@pytest.mark.parametrize("under", [0, 255, meadow()])
@pytest.mark.parametrize("quality", [75, 95])
def test_strokes_saved_as_jpeg(photo, under, quality):
    content = painted(under, (0, 255, 0), (255, 0, 0))
    assert_strokes(read(photo, "scribbles", content, "hint.jpg", {"quality": quality}), found=0.7)


def test_half_transparent_brush(photo):
    content = painted(255, (0, 160, 0), (255, 0, 0), opacity=0.5)
    assert_strokes(read(photo, "scribbles", content))


def test_blue_strokes_are_not_passed_over(photo):
    with pytest.raises(ValueError, match="neither green"):
        read(photo, "scribbles", painted(0, (0, 0, 255), (255, 0, 0)))


def test_strokes_on_a_retouched_copy_are_refused(photo):
    with pytest.raises(ValueError, match="neither green"):
        read(photo, "scribbles", painted(meadow()[..., ::-1], (0, 255, 0), (255, 0, 0)))


def test_strokes_on_a_copy_of_a_16_bit_photo(photo):
    photo = save(photo.with_name("deep.tif"), meadow() * np.uint16(257))
    assert_strokes(read(photo, "scribbles", painted(meadow(), (0, 255, 0), (255, 0, 0))))


TRIMAP = np.array([128, 255, 0], np.uint8)[LABELS]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (TRIMAP, "hint.png"),
        (np.where(TRIMAP == 128, 102, TRIMAP), "hint.png"),
        (np.where(BACKGROUND & (np.arange(80) < 40), 64, TRIMAP), "hint.png"),
        (np.dstack([TRIMAP] * 3), "hint.bmp"),
        (TRIMAP * np.uint16(257), "hint.png"),
        (TRIMAP.astype(np.int64), "hint.npy"),
        (TRIMAP / 255, "hint.tif"),
        (indexed(LABELS, (128,) * 3, (255,) * 3, (0,) * 3), "hint.png"),
        (np.dstack([TRIMAP, (LABELS > 0) * np.uint8(255)]), "hint.png"),
    ],
)
def test_trimaps(photo, content, name):
    assert_marks(read(photo, "trimap", content, name))


@pytest.mark.parametrize("content", [LABELS, np.tile(np.linspace(0, 255, 80, dtype="u1"), (60, 1))])
def test_what_is_no_trimap(photo, content):
    with pytest.raises(ValueError, match="but a trimap is white"):
        read(photo, "trimap", content)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (FOREGROUND, "hint.png"),
        (FOREGROUND, "hint.tif"),
        (FOREGROUND, "hint.npy"),
        (FOREGROUND * np.uint8(1), "hint.png"),
        (FOREGROUND * np.uint8(255), "hint.png"),
        (FOREGROUND * np.uint8(255), "hint.jpg"),
        (FOREGROUND[..., None] * np.uint8([0, 90, 200]), "hint.png"),
        (FOREGROUND[..., None] * np.uint8([0, 0, 0, 255]), "hint.png"),
        (indexed(~FOREGROUND, (255,) * 3, (0,) * 3), "hint.png"),
        (indexed(FOREGROUND, (0,) * 3, (0,) * 3), "hint.png"),
    ],
)
def test_masks_as_marks_and_as_truth(photo, content, name):
    assert np.array_equal(read(photo, "foreground", content, name).foreground, FOREGROUND)
    truth, ignore = read_truth(photo.with_name(name), read_image(photo))
    assert np.array_equal(truth, FOREGROUND)
    assert ignore is None


def test_what_is_no_mask(photo):
    with pytest.raises(ValueError, match=r"values 0, 1, 2, 3.*OpenCV's are 1,0"):
        read(photo, "foreground", LABELS + np.eye(*SHAPE, dtype=np.uint8))
    with pytest.raises(ValueError, match=r"several colours.*scribbles="):
        read(photo, "foreground", painted(0, (0, 255, 0), (255, 0, 0)))


@pytest.mark.parametrize(("dtype", "top"), [("u1", 255), ("u2", 65535), ("f4", 1), ("i8", 255)])
def test_probability_maps(photo, dtype, top):
    expected = np.tile(np.linspace(0, 0.9, 80), (60, 1))
    hints = read(photo, "probability", (expected * top).astype(dtype), "hint.tif")
    assert np.allclose(hints.probability, expected, atol=1 / 255)


@pytest.mark.parametrize("peak", [np.uint8(100), np.uint16(255)])
def test_probability_on_a_doubtful_scale(photo, peak):
    with pytest.raises(ValueError, match=f"end at {peak}.*floats from 0 to 1"):
        read(photo, "probability", FOREGROUND * peak)


@pytest.mark.parametrize(("peak", "seen"), [(np.uint8(97), 0.38), (np.uint16(9000), 0.14)])
def test_integers_that_never_reach_a_half_get_a_warning(photo, peak, seen):
    with pytest.warns(UserWarning, match=f"ends at {peak}.* of {seen}"):
        read(photo, "probability", FOREGROUND * peak)


@pytest.mark.parametrize(
    ("values", "options", "truth", "ignored"),
    [
        ((0, 255, 128), {}, [1], [2]),
        ((0, 7, 128), {}, [1, 2], []),
        ((0, 128, 128), {}, [1, 2], []),
        ((0, 255, 128), {"foreground_value": 128}, [2], []),
        ((0, 255, 128), {"foreground_value": 0}, [0], [2]),
        ((0, 1, 255), {"ignore_value": 255}, [1], [2]),
    ],
)
def test_truth_values(photo, values, options, truth, ignored):
    path = save(photo.with_name("truth.png"), np.uint8(values)[LABELS])
    found, ignore = read_truth(path, read_image(photo), **options)
    assert np.array_equal(found, np.isin(LABELS, truth))
    assert np.array_equal(ignore, np.isin(LABELS, ignored) if ignored else None)


def test_marks_of_several_files_are_joined(photo):
    extra = save(photo.with_name("extra.png"), np.eye(*SHAPE, 75, dtype=bool))
    hints = read(photo, "scribbles", LABELS, foreground=extra)
    assert hints.foreground.sum() == FOREGROUND.sum() + 5


def test_saved_hints_with_a_box_pair_by_stem(photo):
    hints = segmentation.Hints(FOREGROUND, BACKGROUND, np.s_[2:30, 4:75])
    segmentation.save_hints(photo.with_name("photo_hints.png"), hints)
    save(photo.with_name("photo_mask.png"), FOREGROUND)
    found = Inputs(scribbles=photo.parent).read(photo)[1]
    assert_marks(found)
    assert found.box == hints.box


def test_pairing_names_what_is_missing_or_doubtful(photo):
    with pytest.raises(ValueError, match=r"has no photo\.\* or photo_scribbles\.\*"):
        Inputs(scribbles=photo.parent).read(photo)
    save(photo.with_name("Photo_scribbles.PNG"), LABELS)
    assert_marks(Inputs(scribbles=photo.parent).read(photo)[1])
    save(photo.with_name("photo-labels.tif"), LABELS)
    with pytest.raises(ValueError, match=r"both fit photo\.png"):
        Inputs(scribbles=photo.parent).read(photo)


def test_volume_box_follows_the_files_axes(tmp_path):
    volume = np.zeros((9, 9, 9), np.uint8)
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), tmp_path / "a.nii")
    inputs = Inputs(box=(1, 2, 4, 5, 3, 6))
    assert inputs.read(tmp_path / "a.nii")[1].box == np.s_[1:4, 2:5, 3:6]
    assert inputs.read(save(tmp_path / "a.tif", volume))[1].box == np.s_[3:6, 2:5, 1:4]
    with pytest.raises(ValueError, match="needs X0,Y0,X1,Y1,Z0,Z1"):
        Inputs(box=(1, 2, 4, 5)).read(tmp_path / "a.tif")


@pytest.mark.parametrize(
    "text",
    [
        "name,x0,y0,x1,y1\n007,4,2,75,30\n",
        "name,x0,y0,x1,y1\n7,4,2,75,30\n",
        "\ufeffBoxes\r\n\r\nFile;Y0;Y1;X0;X1;note\r\n007.png;2,0;29,5;4,5;75;fine\r\n;;;;;\r\n",
        "filename,xmin,ymin,xmax,ymax\nC:\\photos\\007.JPG,4,2,75,30\n008.jpg,1,1,2,2\n",
    ],
)
def test_box_tables(photo, text):
    table = photo.with_name("boxes.csv")
    table.write_bytes(text.encode())
    image = photo.rename(photo.with_name("007.png"))
    assert Inputs(boxes=table).read(image)[1].box == np.s_[2:30, 4:75]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x0,y0,x1,y1\nother,4,2,75,30\n", "no row named 'photo'"),
        ("name,x0,y0,x1,y1\nphoto,4,2,75,30\nphoto,5,2,75,30\n", "exactly one object"),
        ("name,x0,y0,x1,y1\nphoto,40,2,20,30\n", "not a width and a height"),
        ("name,x0,y0,x1,y1\nphoto,4,2,,30\n", "line 2, column 'x1'"),
        ("name,x,y,size\nphoto,4,2,75\n", "needs the columns x0, y0"),
    ],
)
def test_faulty_box_tables(photo, text, message):
    photo.with_name("boxes.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        Inputs(boxes=photo.with_name("boxes.csv")).read(photo)
