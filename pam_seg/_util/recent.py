"""Keep large results that were used lately, up to a number of bytes."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


def digest_of(*arrays: NDArray[Any]) -> bytes:
    """Return a key that differs whenever the arrays do."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr((array.shape, array.dtype.str)).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


class Recent:
    """Values that have `nbytes`, by key. What was used longest ago is dropped first."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes, self._lock = most_bytes, threading.Lock()
        self._kept: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, or what it gave before."""
        with self._lock:
            value = self._kept.get(key)
        value = compute() if value is None else value
        with self._lock:
            self._kept[key] = value
            self._kept.move_to_end(key)
            while sum(own.nbytes for own in self._kept.values()) > self.most_bytes:
                self._kept.popitem(last=False)
        return value
