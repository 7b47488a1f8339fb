"""Refuse, before allocating, what cannot fit."""

import math
import sys
from pathlib import Path

import psutil

MAX_CELLS = 2**31
# Requests this small are granted unasked: asking would take longer than a small cut.
_TRIFLE = 2**25
# A container's limit and what its processes hold, under cgroup versions 2 and 1.
_CGROUPS = (
    ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory.stat", "anon"),
    ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory/memory.stat", "rss"),
)


def require_cells(shape: tuple[int, ...]) -> None:
    """Raise ValueError if a grid of this shape has 2**31 cells or more."""
    if math.prod(shape) >= MAX_CELLS:
        raise ValueError(
            f"a grid of shape {shape} is too large: it has {math.prod(shape):,} cells, and the"
            " limit is 2^31; crop it or reduce its resolution"
        )


def require_memory(n_bytes: int, what: str) -> None:
    """Raise MemoryError, naming `what`, unless `n_bytes` more can be allocated."""
    affordable_workers(1, 0, n_bytes, what)


def affordable_workers(workers: int, bytes_each: int, bytes_shared: int, what: str) -> int:
    """Return how many of `workers` fit in memory; raise MemoryError if not even one does."""
    if bytes_shared + workers * bytes_each <= _TRIFLE:
        return workers
    available = available_memory()
    if bytes_shared + bytes_each > available:
        raise MemoryError(
            f"{what} needs about {(bytes_shared + bytes_each) / 1e9:,.2f} GB of memory,"
            f" but only {available / 1e9:,.2f} GB is available"
        )
    return min(workers, (available - bytes_shared) // bytes_each) if bytes_each else workers


def available_memory() -> int:
    """Return the bytes left under the limits of the machine, the container and the process."""
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        address_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_limit != psutil.RLIM_INFINITY:
            room.append(address_limit - process.memory_info().vms)
        for limit_file, usage_file, key in _CGROUPS:
            try:
                usage = dict(line.split() for line in Path(usage_file).read_text().splitlines())
                room.append(int(Path(limit_file).read_text()) - int(usage[key]))
            except (OSError, KeyError, ValueError):
                continue  # no such controller, or its limit is "max"
    return max(0, min(room))
