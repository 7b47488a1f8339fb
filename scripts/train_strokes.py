"""Train what all models from strokes share: train_strokes.py DATA [refiner] [prior].

DATA holds the sets named in training/stroke_tasks.py. Each task teaches a classifier with simulated
strokes, and shows it images whose whole truth is known. The `refiner` learns what its scores mean
there. The `prior` is the weights and the noise, fitted on further tasks. Stored models rest on
the refiner, so a new one needs a new version of the classifier.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
from training.stroke_tasks import task

import pam_seg as ps
from pam_seg._util.blas import single_threaded
from pam_seg.segmentation.images.windows import whole
from pam_seg.segmentation.learning.calibration import calibrated
from pam_seg.segmentation.learning.cases import cases_of
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.stages import sample_rows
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

REFINER_TASKS, PRIOR_TASKS = range(360), range(1000, 1070)
ROWS = 1500  # of each image
NOISE = NoiseModel({"image": 0.8, "parts": 1.0, "local": 1.2, "trust": 0.5})


def taught(data, seed):
    """Return a task's classifier, and its examples with the whole truth."""
    _, painted, known = task(data, seed)
    rng = np.random.default_rng(seed)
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
        features = refiner.refiner_features(scores, planes.channels, classifier.record)
        # Plain background is most of an image, and teaches little.
        interest = (scores[1:3].clip(0, 0.5).sum(axis=0) ** 2 + 0.04) * ~example.ignore
        truth = example.truth.ravel().astype(np.float32)
        found.append(sample_rows(features, truth, interest.ravel().astype(float), ROWS, rng))
    return found, len(classifier.record)


def trained_refiner(data, pool):
    found = pool.map(partial(rows_of, data), REFINER_TASKS, "Making rows")
    return found


def main():
    pass
