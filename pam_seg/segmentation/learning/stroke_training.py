"""Train a classifier on strokes, in closed form."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy import linalg

from pam_seg._util.blas import single_threaded
from pam_seg._util.parallel import worker_count
from pam_seg._util.spare_cores import lent
from pam_seg._util.types import Floats
from pam_seg.segmentation.example import ExampleSource, load_example
from pam_seg.segmentation.learning.classifier_training import surveyed_exposure
from pam_seg.segmentation.learning.painted_rows import (
    BACKGROUND,
    FOREGROUND,
    UNPAINTED,
    PaintedRows,
    painted_rows,
)
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.stages import FOLDS
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.noise.models import NoiseModel
from pam_seg.segmentation.predictors.classifier.exposure import Exposure, Survey
from pam_seg.segmentation.predictors.classifier.strokes.predictor import StrokeClassifier
from pam_seg.segmentation.predictors.classifier.strokes.regression import Basis, Regression

#: Weights and noise that were fitted to the errors of many such classifiers on whole images.
PRIOR = Path(__file__).with_name("stroke_prior.json")

_ROWS = 1200  # of each class
_FINE_LANDMARKS, _DEEP_LANDMARKS = 64, 160  # of each class
_RIDGE = 1e-4
_JITTER = 0.01  # landmarks may coincide
_PLAIN = (0.42, 0.65)  # beyond these scores an unpainted pixel's class is guessed
_GUESSES = 1.5  # the weight of all unpainted pixels, where the painted ones have 1


def stroke_model(
    sources: Sequence[ExampleSource], ndim: int, channels: int, rng: np.random.Generator, pool: Pool
) -> Model:
    """Return a model with a classifier of its own, and the shipped weights and noise."""
    prior, classifier = json.loads(PRIOR.read_text()), train_stroke_classifier(sources, rng, pool)
    noise = NoiseModel(**prior["noise"])
    return Model("automatic", (classifier,), prior["weights"], noise, ndim, channels)


def train_stroke_classifier(
    sources: Sequence[ExampleSource], rng: np.random.Generator, pool: Pool
) -> StrokeClassifier:
    """Train a classifier on examples of which only strokes are known."""
    exposure = surveyed_exposure(sources, pool)
    spare = 1 if pool.executor else max(worker_count(pool.workers) // len(sources), 1)
    rows_of = partial(_rows_of, exposure, 3 * _ROWS / len(sources), spare)
    parts = [rows for own in pool.map(rows_of, sources, "Describing the strokes") for rows in own]
    rows = PaintedRows.joined(parts).thinned(_ROWS, rng)
    return StrokeClassifier(exposure, _regression(rows, rng))


@single_threaded()
def _rows_of(
    exposure: Exposure, most: float, workers: int, source: ExampleSource
) -> list[PaintedRows]:
    example = load_example(source)
    with lent(workers):
        return painted_rows(example, exposure.scale_for(Survey.of(example.checked)), most)


@single_threaded()
def _regression(rows: PaintedRows, rng: np.random.Generator) -> Regression:
    """Return the ridge regressions behind the `SCORES`."""
    classes = [rng.permutation(np.flatnonzero(rows.kinds == k)) for k in (BACKGROUND, FOREGROUND)]
    fine, deep = (
        Basis.of(groups, np.concatenate([own[:count] for own in classes]))
        for groups, count in ((rows.fine, _FINE_LANDMARKS), (rows.deep, _DEEP_LANDMARKS))
    )
    likeness = np.hstack([fine(rows.fine), deep(rows.deep)], dtype=float)
    prior = linalg.block_diag(fine.among_landmarks(), deep.among_landmarks()).astype(float)
    prior = _RIDGE * (prior + _JITTER * np.eye(len(prior)))
    targets = np.column_stack([rows.kinds == FOREGROUND, np.ones(len(likeness))])

    # The classes count alike. Each one's strokes are dealt into folds.
    weight, folds = np.zeros(len(likeness)), np.full(len(likeness), -1)
    for own in classes:
        strokes = np.unique(rows.strokes[own], return_inverse=True)[1]
        weight[own] = 0.5 / len(own)
        folds[own] = rng.permutation(strokes.max() + 1)[strokes] % FOLDS
    parts = [
        _sums(likeness[own], targets[own], weight[own])
        for own in np.equal.outer(range(FOLDS), folds)
    ]
    total, split = np.sum(parts, axis=0), len(fine.landmarks)
    of_fine, fine_known = _ridge(total, prior, slice(split))
    of_deep, deep_known = _ridge(total, prior, slice(split, None))
    joint = _ridge(total, prior)[0]
    changes = [_ridge(total - part, prior)[0] - joint for part in parts]

    # Unpainted pixels that are plainly of one class teach the rest of that class's variety.
    unpainted, scores = rows.kinds == UNPAINTED, likeness @ joint
    plain = unpainted & ((scores < _PLAIN[0]) | (scores > _PLAIN[1]))
    targets[plain, 0], weight[plain] = scores[plain] > 0.5, _GUESSES / max(unpainted.sum(), 1)
    guessed = _sums(likeness[plain], targets[plain], weight[plain])
    spread = _ridge(total + guessed, prior)[0]

    weights = [of_fine, of_deep, joint, spread, fine_known, deep_known, *changes]
    return Regression(fine, deep, np.stack(weights, axis=1, dtype=np.float32))


def _sums(likeness: Floats, targets: Floats, weight: Floats) -> Floats:
    """Return the weighted products of all columns: the landmarks', and then the targets'."""
    columns = np.hstack([likeness, targets]) * np.sqrt(weight)[:, None]
    return columns.T @ columns


def _ridge(sums: Floats, prior: Floats, used: slice = slice(None)) -> Floats:
    """Return the weights (targets, landmarks) of least squares; 0 for landmarks not `used`."""
    count = len(prior)
    gram, moments = (sums[:count, :count] + prior)[used, used], sums[:count, count:]
    weights = np.zeros_like(moments)
    weights[used] = linalg.cho_solve(linalg.cho_factor(gram), moments[used])
    return weights.T
