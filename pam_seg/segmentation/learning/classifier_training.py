"""Train a pixel classifier, on a tile of each example at a time."""

import math
from collections.abc import Sequence

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg.segmentation.example import ExampleSource, load_example
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.reduction import random_tile
from pam_seg.segmentation.learning.stages import (
    Recipe,
    Rows,
    RowsTask,
    TrainingSet,
    doubt,
    sample_rows,
    train_chain,
)
from pam_seg.segmentation.predictors.classifier.exposure import Exposure, Survey
from pam_seg.segmentation.predictors.classifier.features import pixel_features, with_halo
from pam_seg.segmentation.predictors.classifier.predictor import PixelClassifier

_ROWS = 320_000
_LEAST_VIEWS = 20  # of all examples together
_SURVEYS = 30


@single_threaded()
def _rows_of(task: RowsTask[PixelClassifier]) -> Rows:
    example, rng = load_example(task.source), np.random.default_rng(task.seed)
    wide, core = with_halo(
        random_tile(example.truth.shape, rng), example.spacing, example.truth.shape
    )
    planes = task.chain.planes(example.checked, wide)
    # A small change of exposure goes unnoticed, and must do no harm. Many examples get one view.
    if task.altered or rng.random() < 0.5:
        planes = planes * float(np.exp(rng.normal(0, 0.08))) + float(rng.normal(0, 0.03))
    logit = task.chain.logit(planes, example.spacing)
    truth = example.truth[wide][core].ravel()
    if logit is None:
        # Favouring the rarer class skews this stage's odds; the next one sets them right.
        interest = (np.bincount(truth, minlength=2) + 1.0)[truth.view(np.uint8)] ** -0.5
    else:
        interest = doubt(logit[core].ravel())
    features = pixel_features(planes, logit, example.spacing, core)
    weights = interest * ~example.ignore[wide][core].ravel()
    return sample_rows(features, truth.astype(np.float32), weights, _ROWS // task.n_tasks, rng)


def _survey(source: ExampleSource) -> Survey:
    return Survey.of(load_example(source).checked)


def surveyed_exposure(sources: Sequence[ExampleSource], pool: Pool) -> Exposure:
    """Return the scale of values of some examples."""
    surveyed = sources[:: len(sources) // _SURVEYS + 1]
    return Exposure.of(pool.map(_survey, surveyed, "Surveying the exposure"))


def train_classifier(
    examples: TrainingSet, rng: np.random.Generator, pool: Pool
) -> PixelClassifier:
    """Train a classifier on examples without hints."""
    views = min(math.ceil(_LEAST_VIEWS / len(examples.sources)), 3)
    recipes = [Recipe(views, True, epochs, 0.1) for epochs in (2, 4)]
    exposure = surveyed_exposure(examples.sources, pool)
    return train_chain(PixelClassifier(exposure=exposure), recipes, _rows_of, examples, rng, pool)
