import csv
import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pam_seg as ps
from pam_seg.segmentation.scoring import evaluation


def test_an_automatic_model_from_the_good_examples(run, discs):
    Path("truth/d.png").write_bytes(b"")
    Path("truth/c.png").rename("truth/c_mask.png")
    result = run("learn . -o models/discs.json --json", status=1)
    summary = json.loads(result.stdout)
    assert (summary["kind"], summary["examples"]) == ("automatic", 3)
    assert "d.png" in result.stderr.splitlines()[0]
    assert ("not converged" in result.stderr) == (not summary["converged"])
    assert summary["weights"] == ps.Model.load("models/discs.json").weights
    assert Image.open("models/discs_gaps.png").width > 300

    run("segment images/d.png -o out --model models/discs.json --samples 0")
    assert np.mean((np.asarray(Image.open("out/d_mask.png")) > 0) != discs["d"]) < 0.02


def test_learning_that_has_not_converged_says_so(run, discs, monkeypatch):
    fit, asked = ps.segmentation.fit, {}

    def unconverged(examples, **options):
        asked.update(options)
        return dataclasses.replace(fit(examples[:1], **options), converged=False)

    monkeypatch.setattr(ps.segmentation, "fit", unconverged)
    result = run("learn . -o m.json --boxes boxes.csv --base box")
    assert "Learning has not converged" in result.stderr
    assert "Matching moments: 0 of" in result.stderr
    assert asked["base"].to_json() == ps.Model.default("box").to_json()
    assert ps.Model.load("m.json").kind == "box"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("learn images -o m.json", "must hold images/ and truth/"),
        ("learn . -o boxes.csv --boxes boxes.csv", "is an input"),
        ("learn . -o images", "is a folder"),
        ("learn . -o m.json --scribbles truth", "no usable example"),
        ("evaluate . --scribbles scribbles --folds 5", "5 folds need 5"),
    ],
)
def test_mistakes_are_refused_before_the_work(refuse, discs, command, message):
    assert message in refuse(command)


def test_scores_match_the_masks_of_segment(run, discs):
    summary = json.loads(run("evaluate . --boxes boxes.csv --samples 4 --json -o report").stdout)
    run("segment images -o out --boxes boxes.csv --samples 0 --no-overview")
    for image, (name, truth) in zip(summary["images"], discs.items(), strict=True):
        mask = np.asarray(Image.open(f"out/{name}_mask.png")) > 0
        assert image["name"] == name
        assert image["iou"] == pytest.approx((mask & truth).sum() / (mask | truth).sum())
    assert sum(row["pixels"] for row in summary["reliability"]) == 4 * 40 * 56
    rows = list(csv.DictReader(Path("report/scores.csv").read_text("utf-8-sig").splitlines()))
    assert np.mean([float(row["brier"]) for row in rows]) == pytest.approx(
        summary["overall"]["brier"]
    )
    assert Image.open("report/reliability.png").width > 300


def test_earlier_outputs_among_the_images_are_no_examples(run, discs):
    run("segment images/a.png -o images --boxes boxes.csv --samples 0")
    summary = json.loads(run("evaluate . --boxes boxes.csv --samples 0 --json").stdout)
    assert [image["name"] for image in summary["images"]] == list("abcd")


def test_table_leaves_out_a_bad_image(run, discs):
    Path("truth/b.png").unlink()
    result = run("evaluate . --scribbles scribbles --samples 0 --foreground-value 0", status=1)
    header, *rows = (line.split() for line in result.stdout.splitlines()[:5])
    assert header == ["image", "iou", "dice", "error", "boundary_f"]
    assert [row[0] for row in rows] == ["a", "c", "d", "overall"]
    assert float(rows[-1][3]) > 0.9  # The truth was turned inside out.
    assert "b.png" in result.stderr


def test_a_bug_is_not_taken_for_a_bad_image(run, discs, monkeypatch):
    score = evaluation.score

    def buggy(result, example):
        return None + 1 if example.name == "d" else score(result, example)

    monkeypatch.setattr(evaluation, "score", buggy)
    with pytest.raises(TypeError, match="NoneType"):
        run("evaluate . --boxes boxes.csv --samples 0")


def test_click_protocol(run, discs):
    summary = json.loads(run("evaluate . --clicks --json").stdout)
    assert summary["overall"]["clicks"] == np.mean([image["clicks"] for image in summary["images"]])
    assert summary["overall"]["reached"] == 1
