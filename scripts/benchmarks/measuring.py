"""Clocks, a memory gauge, and the PyMaxflow code that a user would write."""

import multiprocessing
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import maxflow
import numpy as np

import pam_seg as ps

Rows = Iterator[dict[str, str]]


def seconds(work: Callable[..., object], *arguments: object, repeats: int = 2, **options) -> float:
    """Return the least wall time of some runs, the first of which may have to load kernels."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def versus(name: str, times: Iterable[tuple[float, float]], peer: str) -> dict[str, str]:
    """Return a row from pairs of our time and the peer's, as geometric means."""
    ours, theirs = np.exp(np.log(list(times)).mean(axis=0))
    return {
        "Measure": name,
        "pam_seg": duration(ours),
        peer: duration(theirs),
        "Ratio": f"{theirs / ours:,.1f}x",
    }


def duration(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.9995 else f"{1000 * value:.3g} ms"


def in_fresh_process(work: Callable[..., object], *arguments: object):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def footprint(work: Callable[[], object]) -> tuple[float, int, int]:
    """Return the time of `work`, the memory it added at its peak, and the process's peak."""
    Path("/proc/self/clear_refs").write_text("5")  # restarts the record of the peak
    before = _peak_bytes()
    elapsed = seconds(work, repeats=1)
    return elapsed, _peak_bytes() - before, _peak_bytes()


def _peak_bytes() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def pymaxflow_cut(unary: np.ndarray, edges: dict) -> np.ndarray:
    graph = maxflow.GraphFloat(unary.size, unary.size * len(edges))
    nodes = graph.add_grid_nodes(unary.shape)
    graph.add_grid_tedges(nodes, unary.clip(min=0), -unary.clip(max=0))
    for offset, weights in edges.items():
        stencil = np.zeros([3] * len(offset))
        stencil[tuple(step + 1 for step in offset)] = 1
        graph.add_grid_edges(nodes, weights, stencil, symmetric=True)
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def race_cut(unary: np.ndarray, edges: dict) -> tuple[float, float]:
    """Return both times for one cut, building included, after checking that the cuts agree."""
    energy = ps.GridEnergy(unary, edges)
    theirs = []
    peer = seconds(lambda: theirs.append(pymaxflow_cut(unary, edges)))
    if energy(ps.minimize(energy)) > energy(theirs[0]) + 0.05:
        raise SystemExit("a cut is worse than PyMaxflow's")
    return seconds(lambda: ps.minimize(ps.GridEnergy(unary, edges))), peer


def print_table(rows: Iterable[dict[str, str]]) -> None:
    """Print rows as Markdown, each as soon as it is there."""
    for index, row in enumerate(rows):
        if index == 0:
            print(f"\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
