"""Segment on a background thread, always for the newest hints."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from pam_seg.segmentation import Hints, Segmentation


@dataclass(frozen=True, eq=False)
class Update:
    """What is known so far. A mask without probability comes first; the `final` one has both."""

    result: "Segmentation | None" = None
    suggestion: np.ndarray | None = None
    error: str = ""
    final: bool = True


class Refresher:
    """Cuts and samples for each request, and abandons it as soon as there is a newer one."""

    def __init__(self, cut: Callable[["Hints"], "Segmentation"], n_samples: int) -> None:
        self._cut, self._n_samples = cut, n_samples
        self._thread = ThreadPoolExecutor(1)
        self._future: Future[None] | None = None
        self._updates = [Update()]  # a new list for each request, so stale work writes nowhere

    @property
    def latest(self) -> Update:
        return self._updates[-1]

    def request(self, hints: "Hints | None") -> None:
        """Start on `hints`; None just stops the work in hand."""
        self._updates = [Update(final=hints is None)]
        if hints is not None:
            self._future = self._thread.submit(self._work, hints, self._updates)

    def wait(self) -> None:
        """Block until `latest` is final."""
        if self._future is not None:
            self._future.result()

    def close(self) -> None:
        self.request(None)
        self._thread.shutdown()

    def _work(self, hints: "Hints", updates: list[Update]) -> None:
        def stop_if_stale(*_: int) -> None:
            if updates is not self._updates:
                raise CancelledError

        try:
            stop_if_stale()
            result = self._cut(hints)
            updates.append(Update(result, final=not self._n_samples))
            if self._n_samples:
                stop_if_stale()
                result = result.sampled(self._n_samples, progress=stop_if_stale)
                updates.append(Update(result, final=False))
                stop_if_stale()
                updates.append(Update(result, next(iter(result.suggest(1)), None)))
        except CancelledError:
            pass
        except Exception as error:  # The window shows it, and stays open with the user's strokes.
            updates.append(Update(error=str(error) or type(error).__name__))
