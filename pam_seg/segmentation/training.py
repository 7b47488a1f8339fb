"""Train a model's networks, one stage after another, on a collection of examples."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .._parallel import ordered_map
from .._progress import Progress, track
from .blas import single_threaded
from .cascade import Cascade
from .classifier import PixelClassifier
from .example import ExampleSource, load_example
from .hints import Kind
from .network import Committee, Network, train_network
from .practice import Practice, Rows, classifier_rows

T = TypeVar("T")
R = TypeVar("R")

_VIEWS_PER_EXAMPLE = 3
_MAX_VIEWS = 450  # bounds time and memory: with more examples, each stage sees other ones
_CLASSIFIER_ROWS = 600_000
_HIDDEN = (32, 16)
_EPOCHS = 4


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
    n_views: int
    seed: int


@single_threaded()
def _rows_of(view: _View) -> Rows:
    example, rng = load_example(view.source), np.random.default_rng(view.seed)
    if isinstance(view.networks, PixelClassifier):
        return classifier_rows(
            example, view.networks, view.altered, _CLASSIFIER_ROWS // view.n_views, rng
        )
    return _joined(Practice.of(example, view.kind, view.altered, rng).rows(view.networks))


def _joined(parts: Iterable[Rows]) -> Rows:
    features, targets = zip(*parts, strict=True)
    return np.concatenate(features), np.concatenate(targets)


@single_threaded()
def _train_member(job: tuple[list[Rows], int]) -> Network:
    rows, targets = _joined(job[0])
    if not len(rows):
        raise ValueError(
            "the examples leave nothing to learn from: too few pixels are unmarked and scored"
        )
    steps = int(np.clip(_EPOCHS * len(rows) / 512, 200, 8000))
    return train_network(rows, targets, hidden=_HIDDEN, steps=steps, seed=job[1])


def train_networks(
    examples: Sequence[ExampleSource],
    folds: Sequence[int],
    kind: Kind,
    rng: np.random.Generator,
    pool: Pool,
) -> Cascade | PixelClassifier:
    """Train each stage on the verdicts of earlier networks that never saw the example."""
    networks = PixelClassifier() if kind == "automatic" else Cascade()
    n_folds = max(folds) + 1

    def seed() -> int:
        return int(rng.integers(2**63))

    for stage in range(networks.COUNT):
        rounds = [rng.permutation(len(examples)) for _ in range(_VIEWS_PER_EXAMPLE)]
        order = np.concatenate(rounds)[:_MAX_VIEWS]
        views = [
            _View(
                examples[i],
                networks.held_out(folds[i]),
                kind,
                place >= len(examples),
                len(order),
                seed(),
            )
            for place, i in enumerate(order)
        ]
        label = f"stage {stage + 1} of {networks.COUNT}"
        rows = pool.map(_rows_of, views, f"Practising for {label}")
        left_out = range(n_folds) if n_folds > 1 and stage in networks.CROSS_FITTED else [-1]
        jobs = [
            ([part for part, i in zip(rows, order, strict=True) if folds[i] != fold], seed())
            for fold in left_out
        ]
        members = pool.map(_train_member, jobs, f"Training {label}")
        networks = type(networks)((*networks.stages, Committee(tuple(members))))
    return networks
