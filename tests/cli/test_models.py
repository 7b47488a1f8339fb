"""Models by name, and those that cannot run on this machine."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pam_seg as ps


@pytest.mark.parametrize("error", [ImportError, FileNotFoundError])
@pytest.mark.parametrize(
    "command",
    [
        "segment images -o out --boxes boxes.csv",
        "segment images -o out --box 5,5,30,34 --box 30,5,50,34",
        "evaluate . --boxes boxes.csv",
        "evaluate . --clicks",
        "learn . --boxes boxes.csv --base box -o m.json",
    ],
)
def test_what_a_model_lacks_ends_the_command_at_once(run, discs, monkeypatch, command, error):
    def predict(*_, **__):
        calls.append(1)
        raise error("install the extra")

    calls = []
    monkeypatch.setattr(ps.Model, "predict", predict)
    lines = run(f"{command} --workers 1", status=1).stderr.splitlines()
    assert [line for line in lines if "Error" in line] == ["Error: install the extra"]
    assert len(calls) == 1
    assert not list(Path().glob("out/*.*"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--model sam", "give a hint"),
        ("--boxes boxes.csv --model boxx", "no model file, nor one of scribbles,"),
        ("--boxes boxes.csv --model cued.json", "the cue 'depth'; give it as --cue"),
        ("--boxes boxes.csv --cue depth=truth", "no weight for the cue 'depth'"),
    ],
)
def test_what_every_image_lacks_is_said_once(refuse, discs, options, words):
    box = ps.Model.default("box")
    replace(box, weights=box.weights | {"depth[0]": 1, "depth[1]": 1}).save("cued.json")
    assert refuse(f"segment images -o out {options}").count(words) == 1


@pytest.mark.parametrize("command", ["segment images -o out --click 24,19", "evaluate . --clicks"])
def test_sam_without_its_extra_says_what_to_install(refuse, discs, without_torch, command):
    assert refuse(f"{command} --model sam").endswith("its [sam] extra")


def test_each_kind_of_hint_gets_its_variant(run, discs):
    box = ps.Model.default("box")
    blind = replace(box, weights=box.weights | {"bias": 1e3})
    replace(ps.Model.default("scribbles"), variants=(blind,)).save("m.json")
    command = "segment images/a.png -o out --model m.json --samples 0 --no-overview --resume"
    for hints, finds in ("--click 20,19", True), ("--boxes boxes.csv", False):
        run(f"{command} {hints}")
        assert (np.asarray(Image.open("out/a_mask.png"))[discs["a"]].mean() > 200) == finds
        assert "up to date" in run(f"{command} {hints}").stdout
