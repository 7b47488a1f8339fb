"""The `progress=` keyword: a bar on stderr, a callback, lines in a log, or silence."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias, TypeVar

T = TypeVar("T")

_LOG_SECONDS = 5
_log = logging.getLogger(__name__)


@dataclass
class ProgressLog:
    """Progress as a line in the log now and then; with `every_stage`, also as each one starts."""

    every_stage: bool = False
    _stage: str = ""
    _last: float | None = None

    def note(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        self._last = now if self._last is None else self._last
        if now - self._last >= _LOG_SECONDS or (self.every_stage and stage != self._stage):
            self._last = now
            _log.info("%s: %d of %d", stage, done, total)
        self._stage = stage


Progress: TypeAlias = bool | Callable[[int, int], object] | ProgressLog | None


def track(items: Iterable[T], total: int, label: str, progress: Progress) -> Iterator[T]:
    """Yield `items`, showing a bar if `progress` is True or calling `progress(done, total)`."""
    if isinstance(progress, ProgressLog):
        progress.note(label, 0, total)
        progress = partial(progress.note, label)
    if callable(progress):
        for done, item in enumerate(items, 1):
            progress(done, total)
            yield item
    elif progress:
        import rich.console
        import rich.progress

        stderr = rich.console.Console(stderr=True)
        yield from rich.progress.track(items, label, total, console=stderr)
    else:
        yield from items
