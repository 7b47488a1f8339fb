"""Compile kernels with Numba: serial, lazily, without the GIL, cached on disk.

Numba's own cache fails where no folder is writable, and misses edits to a callee in another file.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, runtime

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_PACKAGE_IMPORT = re.compile(r"^from (\.+\w[\w.]*|pam_seg\.[\w.]+) import", re.MULTILINE)


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Decorate a function as a compiled kernel."""
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    try:
        dispatcher._cache = _Cache(function)
    except RuntimeError:  # no folder is writable
        dispatcher._cache = _NoCache()
    return dispatcher


def fused_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a kernel that may fuse a multiplication and an addition."""
    return kernel(function, fastmath={"contract"})


def lean_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a kernel that allocates nothing, and so need not count references to arrays."""
    return kernel(function, _nrt=False)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a helper that allocates nothing, to be compiled into the kernels that call it."""
    bare: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(**_OPTIONS, **bare, forceinline=True)(function)


@functools.cache
def _source_digest(module_name: str) -> bytes:
    """Hash a module's source and that of the package's modules that it imports names from."""
    module = sys.modules[module_name]
    source = Path(str(module.__file__)).read_text("utf-8")
    digest = hashlib.sha256(source.encode())
    for name in _PACKAGE_IMPORT.findall(source):
        digest.update(_source_digest(importlib.util.resolve_name(name, module.__package__)))
    return digest.digest()


class _TemporaryLocator(caching.UserWideCacheLocator):
    """The last resort, for a read-only installation and no writable home."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._subpath = self.get_suitable_cache_subpath(file)

    def get_cache_path(self) -> str:
        if sys.platform == "win32":
            raise PermissionError("a folder's owner cannot be checked")
        folder = Path(tempfile.gettempdir(), f"pam_seg-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{folder} is not private, and a cache holds code")
        return str(folder / self._subpath)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CacheImpl._locator_classes, _TemporaryLocator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _source_digest(function.__module__)
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, stamp
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which finished code does not need.
        runtime.rtsys.initialize(context)
        compiled = self._load_overload(signature, context)
        # Processes that compile at the same time can leave the index naming the wrong file.
        if compiled is not None and compiled.signature.args == tuple(signature):
            return compiled
        _announce("compiling for this machine; this takes a few seconds, the first time only")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the result
            super().save_overload(signature, compiled)


class _NoCache(caching.NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce("compiling; set NUMBA_CACHE_DIR to a writable folder to keep the result")


@functools.cache
def _announce(message: str) -> None:
    print(f"pam_seg: {message}", file=sys.stderr)
