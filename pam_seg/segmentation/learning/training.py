"""Train a model's networks, one stage after another, on a collection of examples."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg._util.parallel import ordered_map
from pam_seg._util.progress import Progress, track
from pam_seg.segmentation.cues.cascade import Cascade
from pam_seg.segmentation.cues.classifier import PixelClassifier
from pam_seg.segmentation.cues.network import Committee, Network, train_network
from pam_seg.segmentation.example import ExampleSource, load_example
from pam_seg.segmentation.hints import Kind
from pam_seg.segmentation.learning.augmentation import varied
from pam_seg.segmentation.learning.practice import Practice, Rows, classifier_rows
from pam_seg.segmentation.learning.reduction import reduced

T = TypeVar("T")
R = TypeVar("R")

FOLDS = 4
_MAX_VIEWS = 1100  # bounds time and memory: with more examples, each stage sees other ones
_CLASSIFIER_ROWS = 600_000


class _Recipe(NamedTuple):
    """How one stage is trained."""

    views: int  # of each example: the first as it is, the second varied, the others often collages
    cross_fitted: bool  # one member for each fold, as it could learn an image by heart
    epochs: float
    decay: float


def _recipes(kind: Kind, n_images: int) -> list[_Recipe]:
    if kind == "automatic":
        return [_Recipe(3, True, 4, 0.1)] * PixelClassifier.COUNT
    # With few images, a network would learn each one's quirks: it needs a stronger decay.
    decay = min(3 * (40 / n_images) ** 0.75, 3)
    regions, cells = _Recipe(5, True, 4, decay), _Recipe(2, True, 8, 0.6 * decay)
    return [_Recipe(2, False, 4, 0.5), regions, regions, cells, cells]


@dataclass(frozen=True)
class Pool:
    """Where the tasks of a fit run, and how they report."""

    workers: int | None
    executor: Executor | None
    progress: Progress

    def map(self, function: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
        """Return `function` of each item, in order."""
        results = ordered_map(function, items, workers=self.workers, executor=self.executor)
        return list(track(results, len(items), label, self.progress))


@dataclass(frozen=True)
class _View:
    source: ExampleSource
    networks: Cascade | PixelClassifier
    kind: Kind
    altered: bool
    backdrop: ExampleSource | None
    n_views: int
    seed: int


@single_threaded()
def _rows_of(view: _View) -> Rows:
    example, rng = load_example(view.source), np.random.default_rng(view.seed)
    if isinstance(view.networks, PixelClassifier):
        return classifier_rows(
            example, view.networks, view.altered, _CLASSIFIER_ROWS // view.n_views, rng
        )
    example, resolution = reduced(example), 1.0
    if view.altered:
        backdrop = None if view.backdrop is None else reduced(load_example(view.backdrop))
        example = varied(example, backdrop, rng)
        if rng.random() < 0.5:
            resolution = float(np.exp(rng.uniform(np.log(0.03), 0)))
    return _joined(Practice.of(example, view.kind, resolution, rng).rows(view.networks))


def _joined(parts: Iterable[Rows]) -> Rows:
    features, targets = zip(*parts, strict=True)
    return np.concatenate(features), np.concatenate(targets)


@single_threaded()
def _train_member(recipe: _Recipe, job: tuple[list[Rows], int]) -> Network:
    rows, targets = _joined(job[0])
    if not len(rows):
        raise ValueError(
            "the examples leave nothing to learn from: too few pixels are unmarked and scored"
        )
    return train_network(rows, targets, epochs=recipe.epochs, decay=recipe.decay, seed=job[1])


def train_networks(
    examples: Sequence[ExampleSource],
    images: Sequence[int],
    kind: Kind,
    rng: np.random.Generator,
    pool: Pool,
) -> Cascade | PixelClassifier:
    """Train each stage on the verdicts of earlier networks that never saw the example.

    `images` numbers each example's image from 0; image n is in fold ``n % FOLDS``.
    """
    networks = PixelClassifier() if kind == "automatic" else Cascade()
    folds = np.remainder(images, FOLDS)
    n_folds = int(folds.max()) + 1

    def seed() -> int:
        return int(rng.integers(2**63))

    for number, recipe in enumerate(_recipes(kind, max(images) + 1), 1):
        rounds = [rng.permutation(len(examples)) for _ in range(recipe.views)]
        order = np.concatenate(rounds)[:_MAX_VIEWS]
        views = []
        for place, index in enumerate(order):
            turn, fold = place // len(examples), folds[index]
            collage = turn > 1 and rng.random() < 0.7
            backdrop = examples[rng.choice(np.flatnonzero(folds == fold))] if collage else None
            judge = networks.held_out(fold)
            views.append(
                _View(examples[index], judge, kind, turn > 0, backdrop, len(order), seed())
            )
        stage = f"stage {number} of {networks.COUNT}"
        rows = pool.map(_rows_of, views, f"Practising for {stage}")
        jobs = [
            ([part for part, own in zip(rows, folds[order], strict=True) if own != fold], seed())
            for fold in (range(n_folds) if n_folds > 1 and recipe.cross_fitted else [None])
        ]
        members = pool.map(partial(_train_member, recipe), jobs, f"Training {stage}")
        networks = type(networks)((*networks.stages, Committee(tuple(members))))
    return networks
