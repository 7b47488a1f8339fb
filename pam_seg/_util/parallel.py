"""The `workers=` and `executor=` keywords: an ordered map with bounded look-ahead."""

import math
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

import proclimits

T = TypeVar("T")
R = TypeVar("R")

# An executor does not tell its size; this many tasks in flight keep a small cluster busy.
_EXECUTOR_TASKS = 64

_thread = threading.local()


def raise_if_cancelled() -> None:
    """End a long task on a worker thread once nobody waits for it, as after Ctrl-C."""
    if any(stop.is_set() for stop in getattr(_thread, "stops", ())):
        raise CancelledError


class computed_once(Generic[R]):
    """A cached property without a lock.

    In Python 3.11, `functools.cached_property` holds one lock for all instances, so threads
    would work on their images in turn, and a forked child could wait for ever.
    """

    def __init__(self, compute: Callable[[Any], R]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> R:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self.compute.__name__, self.compute(instance))


def worker_count(workers: int | None) -> int:
    """Return `workers`, or the number of cores this process may use if it is None."""
    if workers is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return math.ceil(min(cores or 1, proclimits.get_cpu_limit() or math.inf))
    if operator.index(workers) < 1:
        raise ValueError(f"workers must be at least 1, or None for all cores; got {workers}")
    return workers


def ordered_map(
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Generator[R, None, None]:
    """Yield `function(item)` in order, computed on threads or on `executor`.

    Only a few results are held at once, and closing the generator cancels the rest.
    """
    count = worker_count(workers)
    if executor is not None:
        yield from _windowed(executor, function, items, max(_EXECUTOR_TASKS, count))
    elif count == 1:
        yield from map(function, items)
    else:
        # A pool per call: threads that outlive a call would be lost in a forked child.
        stop = threading.Event()
        stops = (*getattr(_thread, "stops", ()), stop)
        with ThreadPoolExecutor(count, "pam_seg", setattr, (_thread, "stops", stops)) as pool:
            try:
                yield from _windowed(pool, function, items, 2 * count)
            finally:
                stop.set()


def _windowed(
    executor: Executor, function: Callable[[T], R], items: Iterable[T], window: int
) -> Generator[R, None, None]:
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) >= window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
