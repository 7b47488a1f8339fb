"""Refuse, before allocating, what cannot fit."""

import math
import sys

import proclimits
import psutil

_MOST_PIXELS = 2**31
# Requests this small are granted unasked: asking would take longer than a small cut.
_TRIFLE = 2**25


def require_grid_size(shape: tuple[int, ...]) -> None:
    """Raise ValueError if a grid of this shape has 2**31 pixels or more."""
    if math.prod(shape) >= _MOST_PIXELS:
        raise ValueError(
            f"a grid of shape {shape} is too large: it has {math.prod(shape):,} pixels, and the"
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
    if budget := proclimits.get_memory_budget():
        # Other processes and the file cache count against a second worker, but refuse no job.
        available = max(min(available, budget.available), bytes_shared + bytes_each)
    return min(workers, (available - bytes_shared) // bytes_each) if bytes_each else workers


def available_memory() -> int:
    """Return the bytes left under the limits of the machine, the container and the process."""
    process = psutil.Process()
    held = process.memory_info()
    room = [psutil.virtual_memory().available]
    if budget := proclimits.get_memory_budget():
        # The budget counts files read lately as used, though the system would give them up.
        room.append(max(budget.available, budget.limit - held.rss))
    if sys.platform == "linux":
        address_limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_limit != psutil.RLIM_INFINITY:
            room.append(address_limit - held.vms)
    return max(0, min(room))
