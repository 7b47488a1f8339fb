"""Fit the shipped models' weights and noise: train_models.py DATA CASCADE.json [KIND...].

DATA holds the sets named in training/datasets.py, and CASCADE.json comes from train_cascade.py.
Only images that neither the network nor the cascade has seen are used, and fresh synthetic ones.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from training.examples import held_out_examples, plain_examples

import pam_seg as ps
from pam_seg.segmentation.learning.calibration import calibrated
from pam_seg.segmentation.learning.cases import cases_of
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.noise.models import NoiseModel
from pam_seg.segmentation.predictors.built_in import Cascade, ConvNet, GivenMap, ThinParts

COUNTS = {"scribbles": 700, "box": 600, "trimap": 150, "probability": 300}
PLAIN_COUNTS = {"scribbles": 87, "box": 75, "trimap": 18, "probability": 200}
SHIPPED = Path(ps.__file__).parent / "segmentation" / "models"
NOISE = NoiseModel({"image": 1.2, "parts": 1.0, "local": 1.4, "trust": 0.5})


def untrained(kind, cascade):
    panel = (GivenMap(), ConvNet()) if kind == "probability" else (cascade, ConvNet(), ThinParts())
    weights = {name: weight for predictor in panel for name, weight in predictor.cues.items()}
    return ps.Model(kind, panel, weights | {"length": 0.1, "contrast": 0.5}, NOISE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cascade", type=Path)
    parser.add_argument("kinds", nargs="*", default=COUNTS, metavar="KIND", help=", ".join(COUNTS))
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    args = parser.parse_args()
    if unknown := set(args.kinds) - set(COUNTS):
        parser.error(f"unknown kind {unknown.pop()!r}")
    cascade = Cascade.from_state(json.loads(args.cascade.read_text()))
    for kind in args.kinds:
        start = untrained(kind, cascade)
        examples = held_out_examples(args.data, start, COUNTS[kind], np.random.default_rng(0))
        examples = [*examples, *plain_examples(start, PLAIN_COUNTS[kind], np.random.default_rng(1))]
        # As in `fit`, but without its bias, which would follow the few largest errors.
        pool = Pool(None, None, progress=True)
        found = pool.map(cases_of, [(example, start, 1, 0) for example in examples], "Predicting")
        model = calibrated(start, [case for (case,) in found], np.random.default_rng(0), pool)
        model.save(args.output / f"{kind}.json")
        print(model)


if __name__ == "__main__":
    main()
