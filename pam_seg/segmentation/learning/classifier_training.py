"""Train a pixel classifier, on a tile of each example at a time."""

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg.segmentation.example import load_example
from pam_seg.segmentation.images.colours import normalised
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
from pam_seg.segmentation.predictors.pixel_classifier import (
    PixelClassifier,
    pixel_features,
    with_halo,
)

_ROWS = 600_000


@single_threaded()
def _rows_of(task: RowsTask[PixelClassifier]) -> Rows:
    example, rng = load_example(task.source), np.random.default_rng(task.seed)
    wide, core = with_halo(random_tile(example.truth.shape, rng), example.truth.shape)
    planes = normalised(example.image[wide], like=example.image)
    if task.altered:  # an image's range, which `normalised` goes by, varies with what it shows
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


def train_classifier(
    examples: TrainingSet, rng: np.random.Generator, pool: Pool
) -> PixelClassifier:
    """Train a classifier on examples without hints."""
    recipes = [Recipe(3, True, 4, 0.1)] * PixelClassifier.N_STAGES
    return train_chain(PixelClassifier(), recipes, _rows_of, examples, rng, pool)
