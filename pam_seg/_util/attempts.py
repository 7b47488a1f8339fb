"""A map that outlasts the failure of some of its items."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    wait,
)
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from pam_seg._util.parallel import ordered_map

T = TypeVar("T")
R = TypeVar("R")

#: What bad input or the machine can cause. Any other exception is a bug of ours.
EXPECTED_ERRORS = (ValueError, OSError, MemoryError, ImportError)
_IN_FLIGHT = 64
_LOST = "the executor lost its tasks, as when a cluster's scheduler dies"


@dataclass(frozen=True)
class Failed:
    """Stands for the result of an item that failed.

    `bug` is what it raised, if unexpected; `lack` is what it raised within `installation_only`.
    """

    message: str
    bug: Exception | None = None
    lack: Exception | None = None


class _Lack(Exception):
    pass


@contextmanager
def installation_only() -> Iterator[None]:
    """Mark a part of an `attempt` that opens none of the item's files.

    A package or a file that is missing there, such as a model's weights, is missing for every item.
    """
    try:
        yield
    except (ImportError, OSError) as error:
        raise _Lack(error) from None


def attempt(function: Callable[[T], R], item: T) -> R | Failed:
    """Return `function(item)`, or why it failed."""
    try:
        return function(item)
    except _Lack as lack:
        return Failed(str(lack), lack=lack.args[0])
    except EXPECTED_ERRORS as error:
        return Failed(str(error) or type(error).__name__)
    except Exception as error:
        return Failed(f"unexpected {type(error).__name__}: {error}", error)


def attempt_each(
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Generator[tuple[T, R | Failed], None, None]:
    """Yield each item with its `attempt`, in any order, from threads or from `executor`.

    Raises BrokenExecutor if the executor can run nothing more.
    """
    items, task = list(items), partial(attempt, function)
    if executor is not None:
        yield from _on_executor(task, items, executor)
        return
    with closing(ordered_map(task, items, workers=workers)) as outcomes:
        yield from zip(items, outcomes, strict=True)


def _on_executor(
    task: Callable[[T], R | Failed], items: list[T], executor: Executor
) -> Generator[tuple[T, R | Failed], None, None]:
    suspects = []
    with closing(_finished(task, items, executor, _IN_FLIGHT)) as futures:
        for item, future in futures:
            if future.exception() is None:
                yield item, future.result()
            else:
                suspects.append(item)
    # A worker that dies takes all its tasks with it. Only the one to blame does so again alone.
    with closing(_finished(task, suspects, executor, 1)) as futures:
        for item, future in futures:
            error = future.exception()
            yield item, future.result() if error is None else Failed(str(error) or repr(error))


def _finished(
    task: Callable[[T], R], items: list[T], executor: Executor, at_once: int
) -> Generator[tuple[T, Future[R]], None, None]:
    waiting = iter(items)
    pending: dict[Future[R], T] = {}
    try:
        while True:
            for item in islice(waiting, at_once - len(pending)):
                pending[executor.submit(task, item)] = item
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                if isinstance(error := future.exception(), BrokenExecutor):
                    raise error
                yield pending.pop(future), future
    except CancelledError:
        raise BrokenExecutor(_LOST) from None
    finally:
        for future in pending:
            future.cancel()
