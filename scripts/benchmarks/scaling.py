"""Memory, and how cost grows with size. Each figure comes from a process of its own."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import pam_seg as ps
from benchmarks.measuring import Rows, duration, footprint, in_fresh_process, pymaxflow_cut
from benchmarks.photos import Photo, terms, volume

MEGAPIXELS = 0.1, 0.3, 1, 3, 10


def marginals_memory(photos: list[Photo]) -> Rows:
    unary, edges = terms(photos[0].resized(2e6), "strong")
    for name, work in {"pam_seg, one worker": _marginals, "PyMaxflow": pymaxflow_cut}.items():
        added = in_fresh_process(_added_bytes, work, unary, edges)
        yield {"8 neighbours": name, "Peak bytes a pixel": f"{added / unary.size:.0f}"}


def _marginals(unary: np.ndarray, edges: dict) -> None:
    ps.marginals(ps.GridEnergy(unary, edges), 8, workers=1)


def _added_bytes(work, unary: np.ndarray, edges: dict) -> int:
    work(unary[:50], {offset: weights[:50] for offset, weights in edges.items()})  # loads the code
    return footprint(lambda: work(unary, edges))[1]


def growth(photos: list[Photo], plot: Path | None) -> Rows:
    costs, tiny = {}, photos[0].resized(5000)
    for size in MEGAPIXELS:
        costs[size] = in_fresh_process(_segment, photos[0].resized(size * 1e6), tiny, 1)[:2]
        tenth = costs.get(round(size / 10, 1))
        yield {
            "Megapixels": str(size),
            "Time": duration(costs[size][0]),
            "Added memory": f"{costs[size][1] / 1e6:.0f} MB",
            "Both, over a tenth the size": (
                "{:.1f}, {:.1f}".format(*np.divide(costs[size], tenth)) if tenth else ""
            ),
        }
    if plot:
        _draw(np.array(list(costs.values())) / (1, 1e6), plot)


def large_inputs(photos: list[Photo]) -> Rows:
    for name, large, small in [
        ("A photo of 24 megapixels", photos[0].resized(24e6), photos[0]),
        ("A volume of 256^3", volume(256), volume(32)),
    ]:
        elapsed, _, peak = in_fresh_process(_segment, large, small, None)
        yield {"Input": name, "Time": duration(elapsed), "Peak memory": f"{peak / 1e9:.1f} GB"}


def _segment(photo: Photo, warm_up: Photo, workers: int | None) -> tuple[float, int, int]:
    ps.segment(warm_up.image, **warm_up.hints, channel_axis=-1, n_samples=2)
    hints = photo.hints
    return footprint(lambda: ps.segment(photo.image, **hints, channel_axis=-1, workers=workers))


def _draw(costs: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(7.5, 3), layout="constrained")
    labels = "Seconds, one core", "Added memory, MB"
    for axes, values, label in zip(figure.subplots(1, 2), costs.T, labels, strict=True):
        proportional = np.multiply(MEGAPIXELS, values[-1] / MEGAPIXELS[-1])
        axes.loglog(MEGAPIXELS, values, "o-", label="segment, with marginals")
        axes.loglog(MEGAPIXELS, proportional, ":", color="grey", label="proportional to size")
        axes.set(xlabel="Megapixels", ylabel=label)
        axes.legend(frameon=False)
    figure.savefig(path, dpi=100)
