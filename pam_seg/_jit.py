"""Compile kernels with Numba: serial, lazily, without the GIL, cached on disk."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function as a compiled kernel."""
    return numba.njit(nogil=True, cache=True, error_model="numpy")(function)
