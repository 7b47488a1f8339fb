"""Let code far below a call use that call's `workers`, without handing them through each layer."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from pam_seg._util.parallel import ordered_map, worker_count

T = TypeVar("T")
R = TypeVar("R")

# A new thread starts from the default, so work that is already side by side is not split again.
_workers = ContextVar("workers", default=1)


@contextmanager
def lent(workers: int | None) -> Iterator[None]:
    """Let `side_by_side` use so many threads, on this thread and until the block ends."""
    token = _workers.set(worker_count(workers))
    try:
        yield
    finally:
        _workers.reset(token)


def side_by_side(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Return `function(item)` for each item, on the threads that have been `lent`."""
    jobs = list(items)
    return list(ordered_map(function, jobs, workers=max(min(_workers.get(), len(jobs)), 1)))
