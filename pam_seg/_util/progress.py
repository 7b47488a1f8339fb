"""The `progress=` keyword: a bar on stderr, a callback, or silence."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Progress: TypeAlias = bool | Callable[[int, int], object] | None


def track(items: Iterable[T], total: int, label: str, progress: Progress) -> Iterator[T]:
    """Yield `items`, showing a bar if `progress` is True or calling `progress(done, total)`."""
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
