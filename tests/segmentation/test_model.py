import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import pam_seg as ps
from pam_seg.segmentation import model_file

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("kind", ["scribbles", "box", "trimap", "probability"])
def test_a_saved_model_gives_the_same_bits(tmp_path, make_scene, kind):
    scene = make_scene(grain=0.3)
    hints = {"box": {"box": scene.box}, "probability": {"probability": scene.truth * 0.8}}
    hints = hints.get(kind, scene.marks)
    model = ps.Model.default(kind)
    model.save(tmp_path / "model.json")
    loaded = ps.Model.load(tmp_path / "model.json")
    assert (loaded.kind, loaded.weights) == (kind, model.weights)
    first, second = (ps.segment(scene.image, **hints, model=m) for m in (model, loaded))
    np.testing.assert_array_equal(first.energy.unary, second.energy.unary)
    np.testing.assert_array_equal(first.probability, second.probability)
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


@pytest.mark.parametrize("kind", ["automatic", "box", "probability"])
def test_version_1_files_predict_what_they_did(kind):
    """These fixtures stand for users' files: never make them anew."""
    stored = np.load(FIXTURES / "model_v1_predictions.npz")
    hints = {
        "box": {"box": np.s_[8:70, 10:90], "background": stored["background"]},
        "probability": {"probability": stored["given"]},
    }.get(kind, {})
    model = ps.Model.load(FIXTURES / f"model_v1_{kind}.json")
    result = ps.segment(stored["image"], model=model, **hints)
    # Superpixels are not part of a model, and may be drawn otherwise than when it was stored.
    assert np.abs(result.energy.unary - stored[f"{kind}_unary"]).mean() < 0.4
    assert (result.mask != stored[f"{kind}_mask"]).mean() < 0.005
    assert np.abs(result.probability - stored[f"{kind}_probability"]).mean() < 0.02


def test_editing_a_default_model_leaves_the_next_alone():
    ps.Model.default("box").weights["object"] = -5
    assert ps.Model.default("box").weights["object"] > 0


def test_weights_bind_by_name(scene):
    model = ps.Model.default("box")
    shuffled = replace(model, weights=dict(sorted(model.weights.items())))
    model.weights["object"] = model.weights.pop("object")
    expected = ps.segment(scene.image, box=scene.box, n_samples=0).energy.unary
    for other in (model, shuffled):
        found = ps.segment(scene.image, box=scene.box, model=other, n_samples=0).energy.unary
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_file_may_be_laid_out_anew(tmp_path):
    model = ps.Model.load(FIXTURES / "model_v1_cued.json")
    text = json.dumps(json.loads(model.to_json()), indent=1, sort_keys=True)
    assert "0.0," in text  # JavaScript's tools write it as 0
    (tmp_path / "model.json").write_text(text.replace(" 0.0,", " 0,"), "utf-8-sig", newline="\r\n")
    assert ps.Model.load(tmp_path / "model.json").to_json() == model.to_json()


def changed(change, version=2, summed=False):
    path = FIXTURES / "model_v1_box.json"
    stored = json.loads(path.read_text() if version == 1 else ps.Model.load(path).to_json())
    change(stored)
    if summed:
        stored["checksum"] = model_file._checksum(stored)
    return json.dumps(stored).encode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "damaged"),
        (lambda: b"\x80\x04\x95 pickle", "damaged"),
        (lambda: b"[1, 2]", "not a model"),
        (lambda: b"[" * 100_000, "damaged"),
        (lambda: changed(len)[:5000], "damaged"),
        (lambda: changed(lambda m: m.update(version=3)), "newer"),
        (lambda: changed(lambda m: m["noise"].update(version=99), summed=True), "newer.*noise"),
        (
            lambda: changed(lambda m: m["predictors"][0].update(version=99), summed=True),
            "99.*'cascade'",
        ),
        (lambda: changed(lambda m: m["weights"].pop("object"), summed=True), "lacks 'object'"),
        (lambda: changed(lambda m: m["weights"].update(length=5)), "checksum"),
        (lambda: changed(lambda m: m["noise"]["scales"].update(parts=5)), "checksum"),
        (lambda: changed(lambda m: m.update(kind="probability")), "checksum"),
        (lambda: changed(lambda m: m["predictors"][0]["state"][0][0][0][1].reverse()), "checksum"),
        (lambda: changed(lambda m: m["cues"]["object"].update(version=2), 1), "'object'.*2"),
        (lambda: changed(lambda m: m["cues"].pop("length"), 1), "lacks 'length'"),
        (lambda: changed(lambda m: m["cues"]["length"].update(weight=-1), 1), "length is -1"),
        (lambda: changed(lambda m: m["cues"]["object"].update(weight=np.nan), 1), "object is nan"),
        (lambda: changed(lambda m: m["noise"].update(parts="wide"), 1), "damaged"),
        (lambda: changed(lambda m: m.update(kind="automatic"), 1), "damaged"),
        (lambda: changed(lambda m: m["networks"][0][0][0][1].reverse(), 1), "checksum"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content())
    with pytest.raises(ValueError, match=rf"bad\.json.*{message}"):
        ps.Model.load(tmp_path / "bad.json")
