"""Work on a background thread, always on the newest request."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from pam_seg.segmentation import Model, Objects, Segmentation


@dataclass(frozen=True, eq=False)
class Update:
    """What is known so far. A mask without probability comes first; the `final` one has both."""

    result: "Segmentation | Objects | None" = None
    objects: "Objects | None" = None
    suggestion: np.ndarray | None = None
    model: "Model | None" = None  # if one was learned
    note: str = ""  # what is being done, or what the user should do
    error: str = ""
    final: bool = False


#: Serves as `progress=`, and raises once nobody wants the work any more.
Checkpoint: TypeAlias = Callable[..., None]
Job: TypeAlias = Callable[[Checkpoint], Iterator[Update]]


class Refresher:
    """Runs one job at a time, and abandons it as soon as there is a newer one."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "pam_seg-refresher")
        self._future: Future[None] | None = None
        self._slot = [Update(final=True)]  # a new list for each job, so stale work writes nowhere

    @property
    def latest(self) -> Update:
        """The newest job's last word."""
        return self._slot[0]

    def request(self, job: Job | None) -> None:
        """Start on `job`, whose last update must be final; None just stops the work in hand."""
        self._slot = [Update(final=job is None)]
        if job is not None:
            self._future = self._thread.submit(self._work, job, self._slot)

    def wait(self) -> None:
        """Block until `latest` is final."""
        if self._future is not None:
            self._future.result()

    def close(self) -> None:
        """Let the thread end at its next checkpoint."""
        self.request(None)
        self._thread.shutdown(wait=False)

    def _work(self, job: Job, slot: list[Update]) -> None:
        def stop_if_stale(*_: int) -> None:
            if slot is not self._slot:
                raise CancelledError

        try:
            stop_if_stale()
            for update in job(stop_if_stale):
                slot[0] = update
                stop_if_stale()
        except CancelledError:
            pass
        except Exception as error:  # The window shows it, and stays open with the user's strokes.
            slot[0] = Update(error=str(error) or type(error).__name__, final=True)
