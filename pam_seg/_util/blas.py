"""Keep BLAS on one thread while we run.

Our matrices are too small to gain from more, its threads would fight ours for the cores, and the
last bits of a sum could depend on their number.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is process-wide: the first caller in sets it, and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.limit = ExitStack()


_shared = _SharedLimit()
_controller = cache(ThreadpoolController)
if hasattr(os, "register_at_fork"):  # another thread may hold the lock at the fork
    os.register_at_fork(after_in_child=lambda: setattr(_shared, "lock", threading.Lock()))


@contextmanager
def single_threaded() -> Iterator[None]:
    """Limit BLAS to one thread, as a context or a decorator. Safe from several threads."""
    with _shared.lock:
        if not _shared.callers:
            _shared.limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _shared.callers += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.callers -= 1
            if not _shared.callers:
                _shared.limit.close()
