import csv
import dataclasses
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import pam_seg as ps

Y, X = np.indices((36, 64))
TRUTH = (np.hypot(Y - 16, X - 16) < 10) + 2 * (np.hypot(Y - 19, X - 46) < 10)
QUICK = "-o out --no-overview --samples 2"
BOXES = "--box 4,4,29,29 --box 34,7,59,32"


@pytest.fixture(autouse=True)
def pairs(run):
    """Two images of two discs, with numbered truth and a map of their probability."""
    rng = np.random.default_rng(0)
    for name in "ab":
        image = rng.normal(60 + 120 * (TRUTH > 0), 4)
        for folder, values in ("images", image), ("truth", TRUTH), ("maps", 255 * (TRUTH > 0)):
            Path(folder).mkdir(exist_ok=True)
            Image.fromarray(values.astype(np.uint8)).save(f"{folder}/{name}.png")


def rows(name="objects.csv"):
    with Path("out", name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_repeated_boxes_give_labels_and_a_table_that_serves_as_boxes(run):
    printed = run(f"segment images/a.png {BOXES} -o out --samples 2 --spacing 2,3 --cutout").stdout
    assert "count            2," in printed
    labels, (first, second) = tifffile.imread("out/a_labels.tif"), rows()
    assert np.mean(labels != TRUTH) < 0.05
    assert np.mean((np.asarray(Image.open("out/a_cutout.png"))[..., 1] > 127) != (TRUTH > 0)) < 0.05
    assert float(first["area"]) == 6 * np.count_nonzero(labels == 1)
    assert float(second["centroid_x"]) == pytest.approx(3 * 46, abs=3)
    assert float(second["intensity_mean"]) == pytest.approx(180, abs=15)
    boxes = ps.files.Inputs(boxes="out/objects.csv").read_objects("images/a.png")[1]["boxes"]
    assert np.count_nonzero(labels[boxes[1]] == 2) == np.count_nonzero(labels == 2)

    run(f"segment images/a.png --click 16,16 --not 46,19 {QUICK}")
    assert np.asarray(Image.open("out/a_mask.png"))[[16, 19], [16, 46]].tolist() == [255, 0]
    assert {path.name for path in Path("out").glob("[!.]*")} == {"a_mask.png", "a_probability.tif"}


def test_pieces_of_a_batch_are_collected_also_when_it_resumes(run):
    command = f"segment images --probability maps --objects --min-area 20 {QUICK} --resume"
    run(command)
    table = rows()
    assert [row["name"] + row["label"] for row in table] == ["a1", "a2", "b1", "b2"]
    assert [row["count"] for row in rows("summary.csv")] == ["2", "2"]
    Path("out/objects.csv").unlink()
    assert "2 up to date" in run(command).stdout
    assert rows() == table
    assert "0 up to date" in run(command.replace("20", "900")).stdout
    assert rows() == []
    Path("out/objects.csv").write_text("my notes")
    assert "objects.csv was not written by pam_seg" in run(command, status=1).stderr
    assert Path("out/objects.csv").read_text() == "my notes"


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_coco_boxes_become_masks_that_pycocotools_scores(run):
    Image.open("images/a.png").save("images/empty.png")
    boxes = {11: (1, 7, [4, 4, 25, 25]), 12: (1, 3, [34, 7, 25, 25]), 13: (2, 3, [34, 7, 25, 25])}
    content = {
        "info": {},
        "images": [
            {"id": k, "file_name": f"{name}.png", "width": 64, "height": 36}
            for k, name in enumerate(["a", "b", "empty"], 1)
        ],
        "annotations": [
            {"id": k, "image_id": image, "category_id": kind, "bbox": box, "area": 1, "iscrowd": 0}
            for k, (image, kind, box) in boxes.items()
        ],
        "categories": [{"id": 3, "name": "=coin"}, {"id": 7, "name": "cell"}],
    }
    Path("boxes.json").write_text(json.dumps(content))
    run(f"segment images --boxes boxes.json --export coco,yolo --export geojson {QUICK}")
    found = COCO("out/objects.json")
    assert {k: (a["image_id"], a["category_id"]) for k, a in found.anns.items()} == {
        k: entry[:2] for k, entry in boxes.items()
    }
    labels = tifffile.imread("out/a_labels.tif")
    np.testing.assert_array_equal(found.annToMask(found.anns[12]), labels == 2)
    assert found.anns[11]["score"] == pytest.approx(float(rows()[0]["expected_iou"]), abs=1e-4)
    scoring = COCOeval(COCO("boxes.json"), found, "bbox")
    scoring.params.iouThrs = np.array([0.4])
    scoring.evaluate(), scoring.accumulate()
    assert scoring.eval["recall"][0, :, 0, -1].tolist() == [1, 1]
    assert [row["class"] for row in rows()] == ["cell", "'=coin", "'=coin"]
    assert Path("out/classes.txt").read_text() == "=coin\ncell\n"
    assert [line[0] for line in Path("out/a.txt").read_text().splitlines()] == ["1", "0"]
    assert json.loads(Path("out/empty_objects.geojson").read_bytes())["features"] == []


def test_a_scans_labels_keep_its_geometry_and_their_numbers(run, refuse):
    scan = np.repeat(TRUTH.T[::2, ::2, None], 5, axis=2)
    affine = np.diag([2.0, 2, 3, 1])
    marks = np.zeros(scan.shape, np.int32)
    marks[8, 6:11, 2], marks[23, 7:12, 2], marks[:, 0] = 5, 70_000, 9
    for name, values in ("v", 100.0 * (scan > 0)), ("marks", marks):
        nibabel.save(nibabel.Nifti1Image(values, affine), f"{name}.nii")
    command = f"segment v.nii --labels marks.nii --background-label 9 {QUICK}"
    assert "needs a 2-D image" in refuse(f"{command} --export coco")
    run(command)
    saved = nibabel.load("out/v_labels.nii")
    np.testing.assert_array_equal(saved.affine, affine)
    assert np.unique(saved.dataobj).tolist() == [0, 5, 70_000]
    assert float(rows()[1]["area"]) == 12 * np.count_nonzero(saved.get_fdata() == 70_000)
    assert float(rows()[1]["centroid_x"]) == pytest.approx(2 * 23, abs=4)


def test_evaluate_scores_instances(run):
    Image.fromarray(np.uint8(TRUTH + 2 * (TRUTH > 0) * (X > 43))).save("truth/b.png")
    command = "evaluate . --probability maps --objects --min-area 20 --samples 0 --json"
    images = json.loads(run(command).stdout)["images"]
    assert [(image["true_objects"], image["object_f"]) for image in images] == [(2, 1), (3, 0.8)]


def test_learning_from_strokes_passes_over_unpainted_images(run, refuse, monkeypatch):
    def fit(examples, **_):
        seen[:] = [example() for example in examples]
        raise ValueError("far enough")

    seen, marks = [], np.zeros(TRUTH.shape, np.uint8)
    monkeypatch.setattr(ps.segmentation, "fit", fit)
    marks[16, 12:20], marks[2] = 1, 2
    Path("strokes").mkdir()
    Image.fromarray(marks).save("strokes/b_strokes.png")
    for given in (
        "images --strokes strokes",
        "images --strokes strokes/b_strokes.png",
        "images/a.png images/b.png --strokes strokes --cue map=maps",
    ):
        assert "far enough" in run(f"learn {given} -o m.json", status=1).stderr
        (example,) = seen
        assert (example.name, example.hints.keywords()) == ("b", {})
        np.testing.assert_array_equal(example.truth, marks == 1)
        np.testing.assert_array_equal(example.ignore, marks == 0)
    assert list(example.cues) == ["map"]

    Image.fromarray(marks % 2).save("mine.png")
    assert "on which image" in refuse("learn images --strokes mine.png -o m.json")
    assert (
        "paint both classes" in run("learn images/a.png --strokes mine.png -o m", status=1).stderr
    )
    assert "as --strokes" in refuse("learn images --scribbles strokes -o m.json")
    shared = run(
        "segment images --scribbles strokes/b_strokes.png -o out --samples 0 --no-overview"
    )
    assert "pam-seg learn IMAGE --strokes" in shared.stderr


def test_a_model_with_a_cue_runs_from_files(run, refuse):
    box = ps.Model.default("box")
    dataclasses.replace(box, weights=box.weights | {"left": -1e3}).save("m.json")
    np.save("left.npy", np.where(X < 12, 1.0, -1.0))
    command = "segment images/a.png --box 4,4,29,29 --model m.json -o out --samples 0 --resume"
    assert "left" in refuse(command)
    run(f"{command} --cue left=left.npy")
    np.testing.assert_array_equal(
        np.asarray(Image.open("out/a_mask.png"))[4:29, 4:29] > 0, (X < 12)[4:29, 4:29]
    )
    np.save("left.npy", -np.ones(X.shape))
    assert "mask area        0 " in run(f"{command} --cue left=left.npy").stdout


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (f"{BOXES} --click 16,16", 1, "give that as --labels"),
        (f"{BOXES} --min-area 5", 1, "the hints say what the objects are"),
        (f"{BOXES} --export voc", 1, "takes coco, yolo, geojson"),
        ("--click 16", 2, "expected X,Y"),
        ("--click 16,16 --cue maps", 2, "expected NAME=PATH"),
        ("--labels truth --background-label 0", 1, "--unmarked-label"),
    ],
)
def test_mistakes_get_one_line(refuse, options, status, words):
    assert words in refuse(f"segment images/a.png -o out {options}", status)
