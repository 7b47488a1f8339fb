"""A model file of version 2 that uses the network keeps its meaning. Never make it anew."""

import json
from pathlib import Path

import numpy as np
import pytest
from skimage import data

import pam_seg as ps

FILE = Path(__file__).parent / "fixtures" / "model_v2_convnet.json"
CLICK = np.zeros((303, 384), bool)
CLICK[44, 335] = True


def test_it_opens_whole():
    assert json.loads(ps.Model.load(FILE).to_json()) == json.loads(FILE.read_text())


@pytest.mark.parametrize(
    ("hints", "size", "interval"),
    [
        ({"foreground": CLICK}, 2619, (2306, 2955)),
        ({"box": np.s_[10:80, 300:372]}, 2614, (2416, 2875)),
    ],
    ids=["click", "box"],
)
def test_it_does_what_it_did(hints, size, interval):
    result = ps.segment(data.coins(), **hints, model=ps.Model.load(FILE), n_samples=256)
    assert result.mask.sum() == pytest.approx(size, rel=0.02)
    assert result.area(0.8)[::2] == pytest.approx(interval, rel=0.05)
