"""Compile kernels with Numba: serial, lazily, without the GIL, cached on disk."""

import contextlib
import functools
import hashlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_log = logging.getLogger(__name__)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Decorate a function as a compiled kernel. It may call only kernels of its own folder."""
    # Numba names a cache after its function, and would miss a change to a callee in another file.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS, **options)(function)
        notice = "Compiling for this machine; later runs reuse the result"
    except RuntimeError:  # no folder is writable
        dispatcher = numba.njit(**_OPTIONS, **options)(function)
        notice = "Compiling; set NUMBA_CACHE_DIR to a writable folder to keep the result"
    dispatcher.compile = functools.partial(_compile, dispatcher, notice)
    return dispatcher


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a kernel that allocates nothing, and so need not count references to arrays.

    Counting them makes a cut seven times as slow.
    """
    return kernel(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a helper that allocates nothing, to be compiled into the kernels that call it."""
    bare: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**_OPTIONS, **bare, forceinline=True)(function)


def frozen(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """Return an input as a contiguous, read-only array, so that a kernel compiles for one kind."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _compile(dispatcher: Any, notice: str, signature: tuple[Any, ...]) -> Any:
    """Load or compile as Numba does, but check what the cache returns."""
    load_or_compile = functools.partial(type(dispatcher).compile, dispatcher, signature)
    with contextlib.suppress(OSError):  # a full disk costs the cache, not the result
        load_or_compile()
    # Processes that compile at the same time can leave the index naming another signature's code.
    if tuple(signature) not in dispatcher.signatures:
        dispatcher.recompile()
    if dispatcher.stats.cache_misses:
        _announce(notice)
    return load_or_compile()


@functools.cache
def _digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:8]


@functools.cache
def _announce(notice: str) -> None:
    _log.info(notice)
