"""Reach a Dask cluster as a standard executor, which fails where Dask's own would wait for ever."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.5
# A worker that restarts is back sooner than this, and needs no mention.
_QUIET_SECONDS = 3

_log = logging.getLogger(__name__)


@contextmanager
def dask_executor(address: str | None, *, patience: float = 60) -> Iterator[Executor | None]:
    """Yield an executor on the Dask scheduler at `address`; for None, None: local threads.

    Its tasks raise `concurrent.futures.BrokenExecutor` once the scheduler has died, or has for
    `patience` seconds had no worker or given no answer.
    """
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("a cluster needs Dask: install pam_seg with its [dask] extra") from None
    client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    executor = _WatchedExecutor(client, address, patience)
    try:
        yield executor
    finally:
        executor.shutdown()
        with suppress(TimeoutError, OSError):  # A scheduler that is gone takes no leave.
            client.close(timeout=_CONNECT_SECONDS)


class _WatchedExecutor(Executor):
    def __init__(self, client: Any, address: str, patience: float) -> None:
        self._client, self._name = client, f"the Dask scheduler at {address}"
        # Tasks read and write files, so Dask must not answer one from an equal earlier one.
        self._dask = client.get_executor(pure=False)
        self._pending: set[Future[Any]] = set()
        self._lock = threading.Lock()
        self._fault = ""
        self._watch = asyncio.run_coroutine_threadsafe(
            self._keep_watch(patience), client.loop.asyncio_loop
        )

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        ours: Future[Any] = Future()
        with self._lock:
            if self._fault:
                raise BrokenExecutor(self._fault)
            self._pending.add(ours)
        try:
            theirs = self._dask.submit(function, *args, **kwargs)
        except Exception:
            if self._client.status == "running":
                raise
            self._give_up(f"{self._name} was lost")
            return ours
        theirs.add_done_callback(lambda _: self._pass_on(theirs, ours))
        ours.add_done_callback(lambda _: self._forget(theirs, ours))
        return ours

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._watch.cancel()
        self._give_up(f"the connection to {self._name} is closed")

    def _pass_on(self, theirs: Future[Any], ours: Future[Any]) -> None:
        from distributed import KilledWorker

        with suppress(InvalidStateError):  # The caller has cancelled it.
            if theirs.cancelled():
                if not ours.done():
                    self._give_up(f"{self._name} was lost")
            elif isinstance(error := theirs.exception(), KilledWorker):
                cause = "every worker that took the task died, perhaps for lack of memory"
                ours.set_exception(ChildProcessError(f"{cause}; see the workers' logs"))
            elif error is not None:
                ours.set_exception(error)
            else:
                ours.set_result(theirs.result())

    def _forget(self, theirs: Future[Any], ours: Future[Any]) -> None:
        with self._lock:
            self._pending.discard(ours)
        if ours.cancelled() and not self._fault:
            theirs.cancel()

    def _give_up(self, fault: str) -> None:
        with self._lock:
            self._fault = self._fault or fault
            pending = list(self._pending)
        for future in pending:
            with suppress(InvalidStateError):
                future.set_exception(BrokenExecutor(self._fault))

    async def _keep_watch(self, patience: float) -> None:
        staffed, has_told = time.monotonic(), False
        while self._client.status == "running":
            try:
                workers = await asyncio.wait_for(self._client.scheduler.ncores(), patience)
            except TimeoutError:
                return self._give_up(f"{self._name} has not answered for {patience:g} seconds")
            except OSError:
                break
            if workers or not self._pending:
                staffed, has_told = time.monotonic(), False
            elif (waited := time.monotonic() - staffed) > patience:
                return self._give_up(f"{self._name} has had no workers for {patience:g} seconds")
            elif waited > _QUIET_SECONDS and not has_told:
                has_told = True
                _log.warning("%s has no workers; waiting up to %g seconds", self._name, patience)
            await asyncio.sleep(_POLL_SECONDS)
        self._give_up(f"{self._name} was lost")
