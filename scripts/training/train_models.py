"""Fit the shipped models' weights and noise.

DATA holds the sets named in training/datasets.py, and FILE comes from train_cascade.py.
Only images that neither the network nor the cascade has seen are used, and fresh synthetic ones.
The model "sam" needs the extra of that name, and holds two of the others: fit it after them.
"""

import argparse
import json
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy import ndimage

import pam_seg as ps
from pam_seg.segmentation import next_click
from pam_seg.segmentation.images.windows import whole
from pam_seg.segmentation.learning.calibration import calibrated
from pam_seg.segmentation.learning.cases import cases_of
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.simulation import SimulatedUser
from pam_seg.segmentation.noise.models import NoiseModel
from pam_seg.segmentation.predictors import built_in
from pam_seg.segmentation.predictors.sam import sight
from scripts.training import merits
from scripts.training.examples import held_out_examples, held_out_objects, hinted, plain_examples

#: How many held-out objects and how many plain scenes each kind learns from.
COUNTS = {"scribbles": (700, 87), "box": (600, 75), "trimap": (150, 18), "probability": (300, 200)}
SAM_COUNTS = {"scribbles": (360, 36), "box": (300, 36)}
SAM_IMAGES, SAM_OBJECTS, SAM_SCENES = 170, 420, 12  # each image takes seconds to encode
SHIPPED = Path(ps.__file__).parent / "segmentation" / "models"
# The resizing does what the term `image` would, and with less luck in an area's interval.
NOISE = NoiseModel(
    {"image": 0.0, "parts": 1.1, "local": 1.5, "trust": 0.5, "shrink": 0.4, "grow": 0.4}
)
_OUTLINE_BIAS = 1.5  # pixels


def untrained(kind, cascade, *others):
    panel = (cascade, built_in.ConvNet(), built_in.ThinParts(), *others)
    if kind == "box" and not others:
        panel = (*panel, built_in.BoxPrior())
    if kind == "probability":
        panel = (built_in.GivenMap(), built_in.ConvNet())
    weights = {name: weight for predictor in panel for name, weight in predictor.cues.items()}
    return ps.Model(kind, panel, weights | {"length": 0.1, "contrast": 0.5}, NOISE)


def predicted(start, sources, counts, pool):
    """Return the cases of so many examples from each of the `sources`."""
    rng = np.random.default_rng(2)
    jobs = [
        (example, start, 1, 0)
        for source, count in zip(sources, counts, strict=True)
        for example in islice(hinted(source, start, rng), count)
    ]
    return [case for (case,) in pool.map(cases_of, jobs, "Predicting")]


def drawn_otherwise(case, rng):
    """Return a case whose true outline lies a pixel or two further in or out.

    People differ by as much in where they draw it. The network has learned the habits of its own
    sets, so their held-out images alone would make it too sure of any other.
    """
    truth, cell = case.truth, case.situation.cell
    if truth.all() or not truth.any():
        return case
    inner, outer = (ndimage.distance_transform_edt(own, cell) for own in (truth, ~truth))
    depth = np.where(truth, inner - cell.min() / 2, cell.min() / 2 - outer)
    moved = (depth > min(rng.normal(0, _OUTLINE_BIAS), depth.max() / 2)) | case.family.foreground
    return replace(case, truth=moved & ~case.family.background & ~case.ignore)


def fitted(start, cases, n_held_out, pool):
    rng = np.random.default_rng(0)
    # A given map was drawn by its user's own habit.
    if start.kind != "probability":
        cases[:n_held_out:2] = [drawn_otherwise(case, rng) for case in cases[:n_held_out:2]]
    # As in `fit`, but without its bias, which would follow the few largest errors.
    return calibrated(start, cases, rng, pool)


def own_model(data, kind, cascade, pool):
    held_out = held_out_examples(data, kind, np.random.default_rng(0))
    sources = held_out, plain_examples(np.random.default_rng(1))
    start, counts = untrained(kind, cascade), COUNTS[kind]
    return fitted(start, predicted(start, sources, counts, pool), counts[0], pool)


def sam_choice(job):
    """Return the merits and the IoU of each answer to a click, to three clicks or to strokes."""
    number, example = job
    truth, everything = example.truth, whole(example.truth.shape)
    user, sam = SimulatedUser(truth, np.random.default_rng(number)), built_in.SegmentAnything()
    hints = user.scribbles() if number % 6 == 5 else user.click()
    if number % 6 in (2, 4):  # further clicks mend its own favourite answer
        seen = sight.Sight(sam.digest, example.checked, everything, hints)
        marks = np.stack([hints.foreground, np.zeros_like(truth)])
        for several in (True, False):
            best = max(seen.answers(hints, everything, several), key=lambda view: view.quality)
            if click := next_click(best.on(everything, truth.shape) > 0, truth, example.ignore):
                marks[int(not click[1])][click[0]] = True
            hints = ps.Hints(*marks)
    earlier = built_in.ConvNet().search(example.checked, hints, [])
    if not earlier:
        return []
    found = sam.candidates(example.checked, hints, earlier)
    ious = (merits.scored(example, view) for view in found.views)
    return list(zip(found.merits(), ious, strict=True))


def sam_model(data, cascade, pool):
    sight.ENCODINGS.most_bytes = 2**32  # enough to encode each image only once
    objects = islice(held_out_objects(data, np.random.default_rng(0), SAM_IMAGES), SAM_OBJECTS)
    objects = [example for example in objects if not example.truth.all()]
    plain = list(islice(plain_examples(np.random.default_rng(1)), SAM_SCENES))
    choices = pool.map(sam_choice, list(enumerate(objects)), "Choosing")
    sam = built_in.SegmentAnything(merits.fitted(list(filter(None, choices)), 0.08))
    models = []
    for kind, counts in SAM_COUNTS.items():
        start = replace(untrained(kind, cascade, sam), ndim=2)
        cases = predicted(start, (cycle(objects), cycle(plain)), counts, pool)
        models.append(fitted(start, cases, counts[0], pool))
    # A trimap or a map leaves it nothing to add: fitted to those, its weight is near 0.
    models += [replace(ps.Model.default(kind), ndim=2) for kind in ("trimap", "probability")]
    return replace(models[0], variants=tuple(models[1:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    names = ps.Model.DEFAULTS
    parser.add_argument("names", nargs="*", default=COUNTS, metavar="NAME", help=", ".join(names))
    parser.add_argument("--cascade", type=Path, help="by default the shipped one")
    args = parser.parse_args()
    if unknown := set(args.names) - set(names):
        parser.error(f"unknown model {unknown.pop()!r}")
    cascade, pool = ps.Model.default("box").predictors[0], Pool(None, None, progress=True)
    if args.cascade:
        cascade = built_in.Cascade.from_state(json.loads(args.cascade.read_text()))
    for name in args.names:
        if name == "sam":
            model = sam_model(args.data, cascade, pool)
        else:
            model = own_model(args.data, name, cascade, pool)
        model.save(SHIPPED / f"{name}.json")
        print(model)


if __name__ == "__main__":
    main()
