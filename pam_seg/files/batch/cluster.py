"""Reach a Dask cluster as a standard executor."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

_CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    """Yield an executor on the Dask scheduler at `address`; for None, None: local threads."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("a cluster needs Dask: install pam_seg with its [dask] extra") from None
    with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        # Tasks read and write files, so Dask must not answer one from an equal earlier one.
        yield client.get_executor(pure=False)
