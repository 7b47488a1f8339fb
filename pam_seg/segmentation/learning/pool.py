"""Where the tasks of a fit run."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

from pam_seg._util.parallel import ordered_map
from pam_seg._util.progress import Progress, track

T = TypeVar("T")
R = TypeVar("R")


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
