"""Import pymatting when it is first needed, since that compiles all of it."""

import functools
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import event

_log = logging.getLogger(__name__)
_parallel = threading.Lock()


class _Notice(event.Listener):
    """Says once that Numba compiles. Loading from its cache is no such event."""

    told = False

    def on_start(self, _: object) -> None:
        if not self.told:
            _log.info("Compiling pymatting, for about 45 seconds; later runs reuse the result")
        self.told = True

    def on_end(self, _: object) -> None:
        pass


@functools.cache
def pymatting() -> Any:
    """Return the module."""
    # The import starts Numba's threads, and GNU OpenMP's would kill any child that is forked later.
    config: Any = numba.config
    if config.THREADING_LAYER == "default":
        config.THREADING_LAYER = "forksafe"
    try:
        with event.install_listener("numba:compile", _Notice()):
            import pymatting
    except RuntimeError as error:
        raise OSError(
            f"cannot compile pymatting; set NUMBA_CACHE_DIR to a writable folder ({error})"
        ) from None
    return pymatting


@contextmanager
def one_thread() -> Iterator[None]:
    """Run a parallel kernel alone and on one thread: Numba aborts if two overlap."""
    with _parallel:
        before = numba.get_num_threads()
        numba.set_num_threads(1)
        try:
            yield
        finally:
            numba.set_num_threads(before)
