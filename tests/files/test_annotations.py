"""Boxes, points and numbered strokes, as other programs save them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pam_seg.files import Inputs

BOXES = [np.s_[2:12, 4:24], np.s_[15:30, 30:37]]
COCO = {
    "images": [{"id": 9, "file_name": "val/a.png", "width": 60, "height": 30}],
    "annotations": [
        {"id": 5, "image_id": 9, "category_id": 18, "bbox": [4.2, 2, 19.5, 10]},
        {"id": 6, "image_id": 9, "category_id": 1, "bbox": [0, 0, 60, 30], "iscrowd": 1},
        {"id": 7, "image_id": 9, "category_id": 1, "bbox": [30, 15, 7, 15]},
    ],
    "categories": [{"id": 1, "name": "cat"}, {"id": 18, "name": "dog"}],
}
VOC_BOX = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
VOC = (
    "<annotation><size><width>60</width><height>30</height></size>"
    f"<object><name>dog</name><part>{VOC_BOX.format(6, 6, 9, 9)}</part>"
    f"{VOC_BOX.format(5, 3, 24, 12)}</object>"
    f"<object><name>cat</name>{VOC_BOX.format(31, 16, 37, 30)}</object></annotation>"
)
YOLO = "1 0.233333 0.233333 0.333333 0.333333 0.9\r\n\r\n0 0.5 0.5 0.616667 0.5 0.55 1\r\n"


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Image.new("L", (60, 30)).save(f"{name}.png")


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, "utf-8-sig")
    return Path(name).parts[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "name,x0,y0,x1,y1,class\na,4,2,24,12,dog\nb,1,1,5,5,\na,30,15,37,30,cat"),
        ("t.txt", "File\tx\ty\tWidth\tHeight\tClass\na\t4\t2\t20\t10\tdog\na\t30\t15\t7\t15\tcat"),
        ("t.csv", "x1;y1;x2;y2;category\n4;2;24;12;dog\n30;15;37;30;cat"),
        ("t.csv", "name,cx,cy,w,h,class\na,14,7,20,10,dog\na,33.5,22.5,7,15,cat"),
        (
            "t.csv",
            "filename,width,height,class,xmin,ymin,xmax,ymax\n"
            "a.png,60,30,dog,4,2,24,12\na.png,60,30,cat,30,15,37,30",
        ),
        ("coco.json", json.dumps(COCO)),
        ("coco.json", json.dumps(COCO).replace('"image_id": 9', '"image_id": 9.0')),
        ("voc/a.xml", VOC),
        ("a.xml", VOC),
        ("yolo/a.txt", YOLO),
        ("a.txt", YOLO),
    ],
)
def test_every_format_gives_the_same_boxes_and_classes(name, text):
    write("classes.txt", "cat\ndog\n")
    inputs = Inputs(boxes=write(name, text))
    assert inputs.names_objects
    assert inputs.read_objects("a.png")[1] == {"boxes": BOXES}
    listing = inputs.for_image(Path("a.png")).listings["boxes"]
    assert [listing.classes[each.class_id] for each in listing.annotations] == ["dog", "cat"]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("c.json", "{", "not valid JSON"),
        ("c.json", "[]", "a detector's list of results"),
        ("c.json", '{"images": []}', "lacks 'annotations'"),
        ("c.json", json.dumps(COCO).replace("a.png", "z.png"), "lists no images named 'a.png'"),
        ("c.json", json.dumps(COCO).replace("19.5", "null"), "bbox of annotation 5"),
        ("c.json", json.dumps(COCO).replace('"width": 60', '"width": 120'), "drawn on 120 x 30"),
        ("y/a.txt", "0 14 7 20 10", "line 1 is not in fractions"),
        ("y/a.txt", "\ndog 0.1 0.1 0.1 0.1", "line 2 is not YOLO's"),
        ("y/z.txt", YOLO, "named after one of the images"),
        ("y/a.md", "", "holds no boxes"),
        ("v/a.xml", VOC[:50], "a.xml cannot be read"),
        ("v/a.xml", VOC.replace("31", ""), "its object 'cat'"),
        ("t.csv", "frame,x0,y0,x1,y1\n1,4,2,24,12\n2,4,2,24,12", "no column 'name'"),
        ("t.csv", "name,x0,y0,x1,y1\nday1/a,4,2,24,12\nday2/a,1,1,5,5", "either may be a.png"),
        ("t.csv", "name,x0,y0,x1,y1\na,4,2,24,12\nA,1,1,5,5", "names both 'A' and 'a'"),
        ("t.csv", "name,x0,y0,x1,y1\na,4,2,24,12\na.png,1,1,5,5", "names both 'a' and 'a.png'"),
    ],
)
def test_faults_are_named(name, text, words):
    inputs = Inputs(boxes=write(name, text))
    with pytest.raises(ValueError, match=words):
        inputs.require_suited([Path("a.png")])
        inputs.read_objects("a.png")


def test_an_image_without_a_file_has_no_objects_and_a_bad_file_spoils_no_other():
    write("yolo/z.txt", "nonsense")
    assert Inputs(boxes=write("yolo/a.txt", YOLO)).read_objects("b.png")[1] == {"boxes": []}


@pytest.mark.parametrize("keywords", [{"boxes": "a.txt"}, {"points": "t.csv"}])
def test_what_names_no_image_is_not_used_for_many(keywords):
    write("a.txt", YOLO), write("t.csv", "x,y\n3,4")
    with pytest.raises(ValueError, match=r"one image|which image"):
        Inputs(**keywords).require_suited([Path("a.png"), Path("b.png")])


def test_namesakes_are_told_apart_by_their_folders():
    table = write("t.csv", "path,x0,y0,x1,y1\nC:\\day1\\a.png,4,2,24,12\nC:\\day2\\a.png,1,1,5,5")
    Path("day1").mkdir()
    assert Inputs(boxes=table).read(Path("a.png").rename("day1/a.png"))[1].box == BOXES[0]


def test_a_row_that_can_be_a_neighbours_is_left_to_it():
    Image.open("a.png").save("a.jpg")
    inputs = Inputs(boxes=write("t.csv", "name,x0,y0,x1,y1\na.png,4,2,24,12\na,30,15,37,30"))
    assert inputs.read("a.png")[1].box == BOXES[0]


def test_ids_are_whole_numbers_unless_their_spelling_matters():
    table = write("t.csv", "id,x,y\n3.0,1,1\n007,2,2\n1.10,3,3\n,4,4")
    listing = Inputs(points=table).for_image(Path("a.png")).listings["points"]
    assert [each.id for each in listing.annotations] == [3, "007", "1.10", None]


def test_points_and_clicks_are_x_then_y():
    inputs = Inputs(points=write("t.csv", "name,X,Y\na,50.9,3\na,7,20"), not_click=[(59, 29)])
    keywords = inputs.read_objects("a.png")[1]
    assert keywords["points"] == [(3, 50), (20, 7)]
    assert np.argwhere(keywords["background"]).tolist() == [[29, 59]]
    np.save("v.npy", np.zeros((6, 7, 8)))
    hints = Inputs(click=[(1, 2, 3), (7, 0, 0)]).read("v.npy")[1]
    assert np.argwhere(hints.foreground).tolist() == [[0, 0, 7], [3, 2, 1]]
    for click, words in [((3, 50), "outside"), ((0.5, 0.4), "fractions"), ((1, 2, 3), "is X,Y,")]:
        with pytest.raises(ValueError, match=words):
            Inputs(click=[click]).read("a.png")


def test_labels_may_name_their_background_and_their_unmarked_pixels():
    marks = np.full((30, 60), 4, np.uint8)
    marks[0], marks[5, 5], marks[9, 9] = 0, 1, 3
    Image.fromarray(marks).save("marks.png")
    with pytest.raises(ValueError, match="label 4 covers most of it"):
        Inputs(labels="marks.png").read_objects("a.png")
    with pytest.raises(ValueError, match="it holds 0"):
        Inputs(labels="marks.png", unmarked_label=4).read_objects("a.png")
    inputs = Inputs(labels="marks.png", unmarked_label=4, background_label=0)
    keywords = inputs.read_objects("a.png")[1]
    np.testing.assert_array_equal(keywords["labels"], marks % 4)
    np.testing.assert_array_equal(keywords["background"], marks == 0)


def test_cues_pair_by_stem_and_must_have_data():
    Path("depth").mkdir()
    depth = np.arange(1800.0).reshape(30, 60)
    np.save("depth/a_depth.npy", depth), np.save("depth/b.npy", np.where(depth > 9, depth, np.nan))
    inputs = Inputs(cues={"depth": "depth"})
    assert not inputs.has_hints
    np.testing.assert_array_equal(inputs.read("a.png")[0].cues["depth"], depth)
    with pytest.raises(ValueError, match="NaN or no-data where b"):
        inputs.read("b.png")


@pytest.mark.parametrize("count", [2, 3, 5])
def test_a_cues_channels_may_come_first_or_last(count):
    stack = np.random.default_rng(0).random((30, 60, count))
    for stored in stack, np.moveaxis(stack, -1, 0), np.moveaxis(stack, -1, 0)[None]:
        np.save("cue.npy", stored)
        image, _ = Inputs(cues={"depth": "cue.npy"}).read("a.png")
        np.testing.assert_array_equal(image.cues["depth"], stack)
