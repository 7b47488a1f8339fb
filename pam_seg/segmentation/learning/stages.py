"""Train a chain of perceptrons, one stage after another, on a collection of examples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.blas import single_threaded
from pam_seg._util.types import Floats
from pam_seg.segmentation.example import ExampleSource
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.predictors.odds import sigmoid
from pam_seg.segmentation.predictors.perceptrons import (
    Chain,
    Ensemble,
    Perceptron,
    train_perceptron,
)

C = TypeVar("C", bound=Chain)
#: Features (n, features) and their targets (n,).
Rows = tuple[NDArray[np.float16], Floats]

FOLDS = 4


class TrainingSet(NamedTuple):
    """Examples, and the number of each one's image from 0. Image n is in fold ``n % FOLDS``."""

    sources: Sequence[ExampleSource]
    images: Sequence[int]


class Recipe(NamedTuple):
    """How one stage is trained."""

    views: int  # of each example: the first as it is, the second varied, the others often collages
    cross_fitted: bool  # one member for each fold, as it could learn an image by heart
    epochs: float
    decay: float
    width: int = 32  # of the first hidden layer
    max_views: int = 1100  # bounds time and memory: with more examples, each stage sees other ones


@dataclass(frozen=True)
class RowsTask(Generic[C]):
    """Make rows from one view of an example, for the stage that `chain` lacks first."""

    source: ExampleSource
    chain: C
    altered: bool
    backdrop: ExampleSource | None
    n_tasks: int
    seed: int


def sample_rows(
    features: Floats, targets: Floats, weights: Floats, count: int, rng: np.random.Generator
) -> Rows:
    """Draw columns of `features` by weight. Weights must not peek at the targets."""
    total = weights.sum(dtype=float)
    count = min(count, int(np.count_nonzero(weights)))
    chosen = rng.choice(len(weights), count, p=weights / total) if count else np.zeros(0, int)
    return features[:, chosen].T.astype(np.float16), targets[chosen]


def doubt(logit: Floats) -> Floats:
    """Return sampling weights that favour what the previous stage was unsure of."""
    return np.sqrt(sigmoid(logit) * sigmoid(-logit)) + 0.02


def joined(parts: Iterable[Rows]) -> Rows:
    """Return several sets of rows as one."""
    features, targets = zip(*parts, strict=True)
    return np.concatenate(features), np.concatenate(targets)


@single_threaded()
def _train_member(recipe: Recipe, job: tuple[list[Rows], int]) -> Perceptron:
    rows, targets = joined(job[0])
    if not len(rows):
        raise ValueError(
            "the examples leave nothing to learn from: too few pixels are unmarked and scored"
        )
    return train_perceptron(
        rows, targets, epochs=recipe.epochs, decay=recipe.decay, seed=job[1], width=recipe.width
    )


def train_chain(
    chain: C,
    recipes: Sequence[Recipe],
    rows_of: Callable[[RowsTask[C]], Rows],
    examples: TrainingSet,
    rng: np.random.Generator,
    pool: Pool,
) -> C:
    """Add a stage for each recipe, trained on what earlier ones say of examples they never saw."""
    sources, folds = examples.sources, np.remainder(examples.images, FOLDS)
    n_folds = int(folds.max()) + 1

    def seed() -> int:
        return int(rng.integers(2**63))

    for number, recipe in enumerate(recipes, 1):
        rounds = [rng.permutation(len(sources)) for _ in range(recipe.views)]
        order = np.concatenate(rounds)[: recipe.max_views]
        tasks = []
        for place, index in enumerate(order):
            turn, fold = place // len(sources), folds[index]
            collage = turn > 1 and rng.random() < 0.7
            backdrop = sources[rng.choice(np.flatnonzero(folds == fold))] if collage else None
            held_out = chain.held_out(fold)
            tasks.append(RowsTask(sources[index], held_out, turn > 0, backdrop, len(order), seed()))
        stage = f"stage {number} of {len(recipes)}"
        rows = pool.map(rows_of, tasks, f"Making rows for {stage}")
        jobs = [
            ([part for part, own in zip(rows, folds[order], strict=True) if own != fold], seed())
            for fold in (range(n_folds) if n_folds > 1 and recipe.cross_fitted else [None])
        ]
        members = pool.map(partial(_train_member, recipe), jobs, f"Training {stage}")
        chain = replace(chain, stages=(*chain.stages, Ensemble(tuple(members))))
    return chain
