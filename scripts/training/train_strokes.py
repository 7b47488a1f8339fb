"""Train what all models from strokes share.

DATA holds the sets named in training/stroke_tasks.py. Each task teaches a classifier with simulated
strokes, and shows it images whose whole truth is known. The `refiner` learns what its scores mean
there. The `prior` is the weights and the noise, fitted on further tasks. Stored models rest on
the refiner, so a new one needs a new version of the classifier.
"""

import argparse
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import pam_seg as ps
from pam_seg._util.blas import single_threaded
from pam_seg.segmentation.images.windows import whole
from pam_seg.segmentation.learning.calibration import calibrated
from pam_seg.segmentation.learning.cases import cases_of
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.stages import joined, sample_rows
from pam_seg.segmentation.learning.stroke_training import PRIOR, train_stroke_classifier
from pam_seg.segmentation.noise.models import NoiseModel
from pam_seg.segmentation.predictors.classifier.exposure import Survey
from pam_seg.segmentation.predictors.classifier.strokes import refiner
from pam_seg.segmentation.predictors.classifier.strokes.sections import (
    Description,
    Planes,
    sections,
)
from pam_seg.segmentation.predictors.perceptrons import Ensemble, train_perceptron
from scripts.training.stroke_tasks import empty_task, task

REFINER_TASKS, EMPTY_TASKS, PRIOR_TASKS = range(340), range(300, 340), range(1000, 1050)
ROWS = 1500  # of each image
LEAN = 0.25  # log-odds; the mask of the best IoU takes in pixels a little short of even odds
EDGES = {"length": 0.1, "contrast": 0.3}
NOISE = NoiseModel({"image": 0.8, "parts": 1.0, "local": 1.2, "trust": 0.5})


def taught(data, seed):
    """Return a task's classifier, and its examples with the whole truth."""
    _, painted, known = (empty_task if seed in EMPTY_TASKS else task)(data, seed)
    rng = np.random.default_rng(0)
    return train_stroke_classifier(painted, rng, Pool(1, None, None)), known


@single_threaded()
def rows_of(data, seed):
    classifier, examples = taught(data, seed)
    rng, found = np.random.default_rng(seed), []
    for example in examples:
        image = example.checked
        (section,) = sections(image, whole(image.shape))
        planes = Planes.of(image, section, classifier.exposure.scale_for(Survey.of(image)))
        scores = classifier.regression.scores(Description.of(planes))
        features = refiner.refiner_features(scores, planes.channels)
        # Plain background is most of an image, and teaches little.
        interest = (scores[1:3].clip(0, 0.5).sum(axis=0) ** 2 + 0.04) * ~example.ignore
        truth = example.truth.ravel().astype(np.float32)
        found.append(sample_rows(features, truth, interest.ravel().astype(float), ROWS, rng))
    return joined(found)


def write_refiner(data, pool):
    save_refiner(*joined(pool.map(partial(rows_of, data), REFINER_TASKS, "Making rows")))


def save_refiner(rows, truth):
    train = partial(train_perceptron, rows, truth, epochs=2, decay=0.3, width=48)
    members = tuple(train(seed=seed) for seed in range(3))
    for member in members:
        member.layers[-1][1][:] += LEAN
    refiner.WEIGHTS.write_text(json.dumps(Ensemble(members).state(), separators=(",", ":")) + "\n")


def cases_in(data, start, seed):
    classifier, examples = taught(data, seed)
    model = replace(start, predictors=(classifier,))
    return [case for example in examples for case in cases_of((example, model, 1, seed))]


def write_prior(data, pool):
    classifier, _ = taught(data, 0)
    start = ps.Model("automatic", (classifier,), classifier.cues | EDGES, NOISE)
    found = pool.map(partial(cases_in, data, start), PRIOR_TASKS, "Predicting")
    cases = [case for own in found for case in own]
    for case in cases:  # in so few tasks, what sets one case apart would be learned by heart
        case.situation.of_case[:] = 0
    model = calibrated(start, cases, np.random.default_rng(0), pool)
    slopes = {name: slope for name, slope in model.noise.slopes.items() if slope}
    prior = {"weights": model.weights, "noise": {"scales": model.noise.scales, "slopes": slopes}}
    PRIOR.write_text(json.dumps(prior, indent=2) + "\n")


def main():
    steps = {"refiner": write_refiner, "prior": write_prior}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", nargs="+", choices=steps)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    for step in args.steps:
        steps[step](args.data, Pool(args.workers, None, progress=True))


if __name__ == "__main__":
    main()
