"""Cuts and marginals beside PyMaxflow."""

from functools import partial

import numpy as np

import pam_seg as ps
from pam_seg.experts import Gumbel
from pam_seg.segmentation import DEFAULT_SAMPLES
from scripts.benchmarks.inputs import REGIMES, Photo, mesh_terms, scan, terms
from scripts.benchmarks.measuring import Rows, footprint, geometric_mean, seconds, wall_seconds
from scripts.benchmarks.races import (
    our_marginals,
    pymaxflow_marginals,
    race_cut,
    race_marginals,
    row,
)

N_SAMPLES = 32


def samples_of_segment(photos: list[Photo]) -> Rows:
    """The peer is spared all outside the window that `segment` cuts."""
    times = {"From strokes": [], "From a box": []}
    for photo in photos:
        for found, hints in zip(times.values(), (photo.hints, {"box": photo.box}), strict=True):
            result = ps.segment(photo.image, **hints, n_samples=2, workers=1)
            if result.staged:
                raise SystemExit("a photo is so large that its samples are not exact cuts")
            found.append((seconds(result.sampled, workers=1), _peer_on_window(result)))
    for name, found in times.items():
        yield row(name, found)
    yield row("Both", np.concatenate(list(times.values())))


def _peer_on_window(result: ps.Segmentation) -> float:
    energy, window = result.energy, result.window
    unary = np.select([energy.foreground, energy.background], [-1e6, 1e6], energy.unary)[window]
    edges = {offset: weights[window] for offset, weights in energy.edges.items()}
    return seconds(pymaxflow_marginals, (unary, edges), DEFAULT_SAMPLES, result.noise.noise)


def photo_grids(photos: list[Photo]) -> Rows:
    one_core, all_cores, one_cut = {}, [], []
    for regime in REGIMES:
        for grid in (terms(photo, regime) for photo in photos):
            ours, peer = race_marginals(grid, N_SAMPLES)
            one_core.setdefault(regime, []).append((ours, peer))
            all_cores.append((wall_seconds(our_marginals, grid, N_SAMPLES, None), peer))
            one_cut.append(race_cut(grid))
    yield row("Marginals, one core", np.concatenate(list(one_core.values())))
    for regime, times in one_core.items():
        yield row(f"... {regime} coupling", times)
    yield row("Marginals, all cores", all_cores)
    yield row("One cut", one_cut)


def other_shapes(photos: list[Photo]) -> Rows:
    def in_each_regime(make, images: list[Photo]) -> list[tuple]:
        return [make(image, regime) for image in images for regime in REGIMES]

    meshes = in_each_regime(mesh_terms, photos[:1])
    cases = {
        "4 neighbours": (in_each_regime(partial(terms, neighbours=4), photos), N_SAMPLES),
        "48 x 48": (in_each_regime(terms, [photo.square(48) for photo in photos]), N_SAMPLES),
        "8 x 256 x 256, 6 neighbours": (in_each_regime(terms, [scan((8, 256, 256))]), 8),
        "A `GraphEnergy`": (meshes, N_SAMPLES),
    }
    for name, (energies, count) in cases.items():
        times = [race_marginals(energy, count) for energy in energies]
        yield row(f"{name}: {count} samples", times)
    threaded = [wall_seconds(our_marginals, mesh, N_SAMPLES, None) for mesh in meshes]
    yield row("... on all cores", zip(threaded, np.transpose(times)[1], strict=True))
    yield row("... one cut", map(race_cut, meshes))


def memory(photos: list[Photo]) -> Rows:
    small, large = (terms(photos[0].resized(pixels), "strong") for pixels in (4e4, 1e6))
    for name, work in {
        "pam_seg, one worker": our_marginals,
        "PyMaxflow": pymaxflow_marginals,
    }.items():
        _, added = footprint(work, (small, 4), (large, 4))
        yield {"8 neighbours": name, "Peak bytes a pixel": f"{added / large[0].size:.0f}"}


def antithetic_pairs(photos: list[Photo]) -> Rows:
    """Compare variance times time: its ratio is that of the squared errors at equal time."""
    energies = [ps.GridEnergy(*terms(photo.resized(30_000), "weak")) for photo in photos]
    ratio = geometric_mean(
        [
            _variance_by_time(energy, Gumbel()) / _variance_by_time(energy, Gumbel().difference)
            for energy in energies
        ]
    )
    yield {
        "Noise": "Logistic, weak coupling",
        "Squared error with pairs, over that without": f"{ratio:.2f}",
    }


def _variance_by_time(energy: ps.GridEnergy, noise) -> float:
    runs = []
    draw = partial(ps.marginals, energy, N_SAMPLES, noise=noise, workers=1)
    elapsed = seconds(runs.extend, (draw(rng=seed) for seed in range(20)))
    return elapsed * np.var(runs, axis=0).mean()
