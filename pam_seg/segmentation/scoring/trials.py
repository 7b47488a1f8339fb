"""Run one measurement on every example, with one model or with one for each fold."""

import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from pam_seg import segmentation
from pam_seg._util.parallel import ordered_map, worker_count
from pam_seg._util.progress import Progress, track
from pam_seg.segmentation.example import Example, ExampleSource, load_example

if TYPE_CHECKING:
    from pam_seg.mrf import Seed
    from pam_seg.segmentation.model import Model

T = TypeVar("T")


class Failure(NamedTuple):
    """An example that could not be measured, and why."""

    name: str
    message: str


@dataclass(frozen=True)
class Setting:
    """What a measurement needs besides its example."""

    model: "Model | None"
    seed: int
    workers: int


def run_trials(
    measure: Callable[[Setting, Example], T],
    examples: Iterable[ExampleSource],
    *,
    model: "Model | None",
    folds: int | None,
    rng: "Seed",
    workers: int | None,
    executor: Executor | None,
    progress: Progress,
    for_training: Callable[[ExampleSource], Example] = load_example,
) -> tuple[list[tuple[str, T]], list[Failure]]:
    """Return (name, measurement) for each good example, in order, and the failures."""
    sources = list(examples)
    if not sources:
        raise ValueError("there are no examples to evaluate")
    if folds is not None and operator.index(folds) < 2:
        raise ValueError(f"cross-validation needs at least 2 folds; got {folds}")
    seed = rng if isinstance(rng, int) else int(np.random.default_rng(rng).integers(2**63))
    # Cores that the examples leave idle go to each one's samples.
    spare = 1 if executor is not None else max(1, worker_count(workers) // len(sources))

    def attempt_all(
        function: Callable[[Example], object], indices: Iterable[int]
    ) -> Iterator[tuple[int, str, object]]:
        items = ((index, sources[index]) for index in indices)
        return ordered_map(partial(_attempt, function), items, workers=workers, executor=executor)

    def measure_with(chosen: "Model | None", indices: Iterable[int]) -> Iterator[tuple]:
        return attempt_all(partial(measure, Setting(chosen, seed, spare)), indices)

    def cross_validated(count: int) -> Iterator[tuple]:
        images: dict[object, list[int]] = {}
        for index, name, outcome in attempt_all(partial(_check, for_training), range(len(sources))):
            if isinstance(outcome, Failure):
                yield index, name, outcome
            else:
                images.setdefault(name, []).append(index)
        if 0 < len(images) < count:
            raise ValueError(f"{count} folds need {count} usable images; there are {len(images)}")
        fold_of = {i: n % count for n, indices in enumerate(images.values()) for i in indices}
        for fold in sorted(set(fold_of.values())):
            training = [partial(for_training, sources[i]) for i, f in fold_of.items() if f != fold]
            fitted = segmentation.fit(
                training, base=model, rng=seed, workers=workers, executor=executor
            )
            yield from measure_with(fitted, (i for i, f in fold_of.items() if f == fold))

    stream = measure_with(model, range(len(sources))) if folds is None else cross_validated(folds)
    outcomes = sorted(track(stream, len(sources), "Evaluating", progress), key=lambda o: o[0])
    failures = [outcome for _, _, outcome in outcomes if isinstance(outcome, Failure)]
    if len(failures) == len(sources):
        raise ValueError(
            f"no example could be evaluated; {failures[0].name}: {failures[0].message}"
        )
    return [
        (name, value) for _, name, value in outcomes if not isinstance(value, Failure)
    ], failures


def _attempt(
    function: Callable[[Example], T], item: tuple[int, ExampleSource]
) -> tuple[int, str, T | Failure]:
    index, source = item
    name = getattr(source, "name", "") or f"example {index}"
    try:
        example = load_example(source)
        name = example.name or name
        if example.ignore.all():
            raise ValueError("every pixel of its truth is ignored")
        return index, name, function(example)
    except (ValueError, TypeError, OSError, MemoryError) as error:
        return index, name, Failure(name, str(error) or type(error).__name__)


def _check(for_training: Callable[[ExampleSource], Example], example: Example) -> None:
    """Raise for an example that would stop `fit`, and with it every other fold."""
    hints = for_training(example).hints
    if hints.kind == "automatic" and hints.keywords():
        raise ValueError("its hints mark no foreground")
