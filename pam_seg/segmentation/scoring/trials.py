"""Run one measurement on every example, with one model or with one for each fold."""

import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from pam_seg._util.attempts import Failed, attempt, attempt_each, installation_only
from pam_seg._util.parallel import worker_count
from pam_seg._util.progress import Progress, track
from pam_seg._util.seeds import fixed_seed
from pam_seg.segmentation.example import Example, ExampleSource, load_example
from pam_seg.segmentation.learning.fitting import fit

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
    seed = fixed_seed(rng)
    # Cores that the examples leave idle go to each one's samples.
    spare = 1 if executor is not None else max(1, worker_count(workers) // len(sources))

    def attempt_all(
        function: Callable[[Example], object], indices: Iterable[int]
    ) -> Iterator[tuple[int, str, object]]:
        items = [(index, sources[index]) for index in indices]
        task = partial(_trial, function)
        with closing(attempt_each(task, items, workers=workers, executor=executor)) as attempts:
            for item, tried in attempts:
                name, outcome = (_name(*item), tried) if isinstance(tried, Failed) else tried
                if isinstance(outcome, Failed):
                    outcome = _failure(name, outcome)
                yield item[0], name, outcome

    def measure_with(chosen: "Model | None", indices: Iterable[int]) -> Iterator[tuple]:
        return attempt_all(partial(measure, Setting(chosen, seed, spare)), indices)

    def cross_validated(count: int) -> Iterator[tuple]:
        images: dict[object, list[int]] = {}
        checks = attempt_all(partial(_check, for_training), range(len(sources)))
        for index, name, outcome in sorted(checks, key=operator.itemgetter(0)):
            if isinstance(outcome, Failure):
                yield index, name, outcome
            else:
                images.setdefault(name, []).append(index)
        if 0 < len(images) < count:
            raise ValueError(f"{count} folds need {count} usable images; there are {len(images)}")
        fold_of = {i: n % count for n, indices in enumerate(images.values()) for i in indices}
        for fold in sorted(set(fold_of.values())):
            training = [partial(for_training, sources[i]) for i, f in fold_of.items() if f != fold]
            fitted = fit(training, base=model, rng=seed, workers=workers, executor=executor)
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


def _failure(name: str, failed: Failed) -> Failure:
    """Raise what is not the example's fault: to leave out those that hit a bug would flatter."""
    if error := failed.bug or failed.lack:
        raise error
    return Failure(name, failed.message)


def _name(index: int, source: ExampleSource) -> str:
    return getattr(source, "name", "") or f"example {index}"


def _trial(
    function: Callable[[Example], T], item: tuple[int, ExampleSource]
) -> tuple[str, T | Failed]:
    """Load an example, whose name is known only then, and try `function` on it."""
    example = load_example(item[1])
    name = example.name or _name(*item)
    if example.ignore.all():
        return name, Failed("every pixel of its truth is ignored")
    return name, attempt(installation_only()(function), example)


def _check(for_training: Callable[[ExampleSource], Example], example: Example) -> None:
    """Raise for an example that would stop `fit`, and with it every other fold."""
    hints = for_training(example).hints
    if hints.kind == "automatic" and hints.keywords():
        raise ValueError("its hints mark no foreground")
