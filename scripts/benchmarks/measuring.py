"""Clocks, a memory gauge and tables."""

import multiprocessing
import platform
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
from llvmlite import binding

from pam_seg._util.parallel import worker_count

Rows = Iterator[dict[str, str]]


def machine() -> str:
    """Name the processor and the versions that the timings depend on."""
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    features = binding.get_host_cpu_features()
    vectors = (
        "AVX-512" if features.get("avx512f") else "AVX2" if features.get("avx2") else "no AVX2"
    )
    return (
        f"{name[1] if name else platform.machine()} ({binding.get_host_cpu_name()}, {vectors}),"
        f" {worker_count(None)} cores; Python {platform.python_version()},"
        f" Numba {version('numba')}, PyMaxflow {version('PyMaxflow')}"
    )


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """Return the processor time of one run, which other programs hardly change."""
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def wall_seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    """Return the wall time of one run, for work on several cores or in another process."""
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def geometric_mean(values: Iterable) -> np.ndarray:
    return np.exp(np.log(list(values)).mean(axis=0))


def versus(name: str, times: Iterable[tuple[float, float]], peer: str) -> dict[str, str]:
    """Return a row from pairs of our time and the peer's."""
    ours, theirs = geometric_mean(times)
    return {
        "Measure": name,
        "pam_seg": duration(ours),
        peer: duration(theirs),
        "Ratio": f"{theirs / ours:,.1f}x",
    }


def duration(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.9995 else f"{1000 * value:.3g} ms"


def footprint(work: Callable[..., object], warm_up: tuple, arguments: tuple) -> tuple[float, int]:
    """Return the time of ``work(*arguments)`` in a fresh process, and the most bytes it added."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_gauged, work, warm_up).result()
        return pool.submit(_gauged, work, arguments).result()


def _gauged(work: Callable[..., object], arguments: tuple) -> tuple[float, int]:
    Path("/proc/self/clear_refs").write_text("5")  # restarts the record of the peak
    before = _peak_bytes()
    return seconds(work, *arguments), _peak_bytes() - before


def _peak_bytes() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def print_table(rows: Iterable[dict[str, str]]) -> None:
    """Print rows as Markdown, each as soon as it is there."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
