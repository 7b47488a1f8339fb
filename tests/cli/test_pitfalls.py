"""Inputs on which other segmentation tools have failed, through the command line."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import pam_seg as ps


def png(path):
    return np.asarray(Image.open(path))


@pytest.fixture
def segment(run):
    """Segment an array from arrays of hints; return the mask and the probability."""

    def invoke(image, options="", **hints):
        np.save("x.npy", image)
        for kind, values in hints.items():
            np.save(f"{kind}.npy", values)
            options += f" --{kind} {kind}.npy"
        run(f"segment x.npy -o out --samples 4 --overwrite {options}")
        if Path("out/x_mask.npy").exists():
            return np.load("out/x_mask.npy"), np.load("out/x_probability.npy")
        return png("out/x_mask.png") > 0, tifffile.imread("out/x_probability.tif")

    return invoke


@pytest.fixture
def disc(discs, tmp_path):
    return png(tmp_path / "images/a.png"), png(tmp_path / "scribbles/a.png"), discs["a"]


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def test_missing_hints_are_named(refuse, disc):
    assert "--scribbles" in refuse("segment images/a.png -o out")
    np.save("b.npy", disc[1] == 2)
    assert "foreground" in refuse("segment images/a.png -o out --background b.npy")


@pytest.mark.parametrize("box", ["0,0,56,40", "-20,-9,900,900"])
def test_box_around_the_whole_image(segment, disc, box):
    assert iou(segment(disc[0], f"--box {box}")[0], disc[2]) > 0.8


def test_box_that_sticks_out_is_intersected(segment, disc):
    outside, clipped = (segment(disc[0], f"--box {box}")[1] for box in ("-9,5,34,99", "0,5,34,40"))
    assert np.array_equal(outside, clipped)


@pytest.mark.parametrize("count", [1, 4])
def test_very_few_marks(segment, disc, count):
    marks = np.zeros_like(disc[1])
    marks[19, 20 : 20 + count] = 1
    assert iou(segment(disc[0], scribbles=marks)[0], disc[2]) > 0.7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["constant", "flat colours", "grey as RGB"])
def test_images_without_texture(segment, disc, kind):
    image = {
        "constant": np.zeros_like(disc[0]),
        "flat colours": disc[2][..., None] * np.uint8([200, 0, 30]),
        "grey as RGB": disc[0][..., [0, 0, 0]],
    }[kind]
    mask, probability = segment(image, scribbles=disc[1])
    assert np.isfinite(probability).all()
    assert mask[disc[1] == 1].all()
    assert not mask[disc[1] == 2].any()
    assert kind == "constant" or iou(mask, disc[2]) > 0.9


def test_box_with_nothing_in_it_finishes(segment, disc):
    mask, probability = segment(disc[0], "--box 44,4,52,12")
    assert np.isfinite(probability).all()
    assert not mask[:, :44].any()


def test_the_same_command_gives_the_same_bytes(run, discs):
    for folder, workers in ("one", 1), ("two", 2):
        run(f"segment images/a.png -o {folder} --boxes boxes.csv --workers {workers}")
    for name in "a_mask.png", "a_probability.tif", "a_overview.png":
        assert Path("one", name).read_bytes() == Path("two", name).read_bytes()


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey * np.uint16(257),
        lambda grey: grey * np.uint16(16),
        lambda grey: grey * 1e-6 + 5,
        lambda grey: grey.astype(np.float16),
        lambda grey: (grey * np.int32(257) - 32768).astype(np.int16),
        lambda grey: np.asfortranarray(grey).astype(">i4"),
    ],
    ids=["16 bits", "12 in 16", "float", "float16", "wide int16", "big-endian by columns"],
)
def test_the_scale_of_the_values_does_not_matter(segment, disc, convert):
    grey, marks = disc[0][..., 0], disc[1]
    masks = [segment(image, scribbles=marks)[0] for image in (grey, convert(grey))]
    assert iou(*masks) > 0.98
    assert iou(masks[1], disc[2]) > 0.9


def test_rgba(run, disc):
    alpha = np.full(disc[2].shape, 255, np.uint8)
    alpha[:, -4:] = 0
    Image.fromarray(np.dstack([disc[0], alpha])).save("a.png")
    run("segment a.png -o out --scribbles scribbles --samples 0")
    assert iou(png("out/a_mask.png") > 0, disc[2]) > 0.9


@pytest.mark.parametrize("marks", [[[1]], [[1, 1, 2, 2, 1]], [[1, 2], [2, 1]]])
def test_every_pixel_may_be_marked(segment, marks):
    marks = np.uint8(marks)
    mask, probability = segment(np.zeros(marks.shape), scribbles=marks)
    assert np.array_equal(mask, marks == 1)
    assert np.array_equal(probability, marks == 1)


def test_white_is_the_marked_side_whether_it_is_the_object_or_not(segment, disc):
    image, marks, inside = disc
    swapped = np.choose(marks, np.uint8([0, 2, 1]))
    assert iou(segment(image, scribbles=marks)[0], inside) > 0.9
    assert iou(segment(image, scribbles=swapped)[0], ~inside) > 0.9


def test_a_lone_free_pixel(segment, disc):
    marks = np.where(disc[2], 1, 2)
    marks[19, 20] = 0
    assert np.array_equal(segment(disc[0], scribbles=marks)[0], disc[2])


def test_a_pixel_marked_as_both_gets_a_position(refuse, disc):
    both = np.zeros_like(disc[2])
    both[19, 21] = True
    np.save("b.npy", both)
    assert "(19, 21)" in refuse(
        "segment images/a.png -o o --scribbles scribbles --background b.npy"
    )


def test_a_ball_keeps_its_shape_at_coarse_spacing(segment):
    inside = np.linalg.norm(np.indices((32, 32, 32)) - 16, axis=0) < 10
    volume = inside + np.random.default_rng(0).normal(0, 0.2, inside.shape)
    marks = np.zeros(inside.shape, np.uint8)
    marks[16, 14:19, 14:19], marks[16, :2], marks[16, -2:] = 1, 2, 2
    fine = segment(volume, scribbles=marks)[0]
    coarse = segment(volume[::4], "--spacing 4,1,1", scribbles=marks[::4])[0]
    assert iou(fine[::4], coarse) > 0.85


def test_probability_maps(segment, refuse, disc):
    assert iou(segment(disc[0], probability=disc[2] * 1.0)[0], disc[2]) > 0.9
    for values, word in (np.where(disc[2], np.nan, 0), "NaN"), (disc[2] * 9.0 - 4, "logits"):
        np.save("p.npy", values)
        assert word in refuse("segment images/a.png -o out --probability p.npy")


def test_swapped_width_and_height_show_both_shapes(refuse, disc):
    np.save("s.npy", disc[1].T)
    line = refuse("segment images/a.png -o out --scribbles s.npy")
    assert "(56, 40)" in line
    assert "(40, 56)" in line


def test_more_than_2_to_the_31_cells_are_refused_from_the_header(refuse):
    tifffile.imwrite("huge.tif", np.zeros((8, 8), np.uint8), metadata=None)
    with tifffile.TiffFile("huge.tif", mode="r+") as tiff:
        for tag in "ImageWidth", "ImageLength", "RowsPerStrip":
            tiff.pages.first.tags[tag].overwrite(50_000)
    assert "2,500,000,000 pixels" in refuse("segment huge.tif -o out --box 1,1,9,9")


def test_saved_hints_give_the_same_mask(run, disc):
    hints = ps.Hints(disc[1] == 1, disc[1] == 2, np.s_[3:30, 5:27])
    ps.segmentation.save_hints("a_hints.png", hints)
    run("segment images/a.png -o out --scribbles a_hints.png --samples 0")
    expected = ps.segment(disc[0], **hints.keywords(), n_samples=0).mask
    assert np.array_equal(png("out/a_mask.png") > 0, expected)
