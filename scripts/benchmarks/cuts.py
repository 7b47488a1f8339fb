"""Cuts and marginals beside PyMaxflow."""

from functools import partial

import numpy as np

import pam_seg as ps
from benchmarks.measuring import Rows, pymaxflow_cut, race_cut, seconds, versus
from benchmarks.photos import REGIMES, Photo, terms, volume
from pam_seg.experts import Gumbel

N_SAMPLES = 64
# PyMaxflow's samples are independent runs, so a few give the time of all.
PEER_SAMPLES = 3
RNG = np.random.default_rng(0)
row = partial(versus, peer="PyMaxflow")


def logistic(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.logistic(size=shape)


def peer_time(unary: np.ndarray, edges: dict, noise=logistic) -> float:
    def loop() -> None:
        for _ in range(PEER_SAMPLES):
            pymaxflow_cut(unary - noise(RNG, unary.shape), edges)

    return seconds(loop, repeats=1) * N_SAMPLES / PEER_SAMPLES


def our_time(unary: np.ndarray, edges: dict, infer=ps.marginals, workers=1, **options) -> float:
    return seconds(
        lambda: infer(ps.GridEnergy(unary, edges), N_SAMPLES, workers=workers, rng=0, **options)
    )


def regimes(photos: list[Photo]) -> Rows:
    measures = {"Marginals, one core": [], "Marginals, all cores": [], "One cut": []}
    for regime in REGIMES:
        for photo in photos:
            energy = terms(photo, regime)
            peer = peer_time(*energy)
            measures["Marginals, one core"].append((our_time(*energy), peer))
            measures["Marginals, all cores"].append((our_time(*energy, workers=None), peer))
            measures["One cut"].append(race_cut(*energy))
    for name, times in measures.items():
        yield row(name, times)
        for regime, part in zip(REGIMES, np.split(np.array(times), len(REGIMES)), strict=True):
            yield row(f"... {regime} coupling", part)


def other_shapes(photos: list[Photo]) -> Rows:
    cases = {
        "Marginals, 4 neighbours": (photos, 4),
        "Marginals, 48 x 48": ([_square(photo) for photo in photos], 8),
        "Marginals, 64^3, 6 neighbours": ([volume(64)], 6),
        "Marginals, 32^3, 26 neighbours": ([volume(32)], 26),
    }
    for name, (images, neighbours) in cases.items():
        energies = (terms(image, regime, neighbours) for image in images for regime in REGIMES)
        yield row(name, [(our_time(*energy), peer_time(*energy)) for energy in energies])


def _square(photo: Photo) -> Photo:
    """Return 48 x 48 evenly spaced pixels, marked wherever a stroke is near."""
    starts = [np.linspace(0, side, 48, endpoint=False, dtype=int) for side in photo.scribbles.shape]
    marks = np.maximum.reduceat(np.maximum.reduceat(photo.scribbles, starts[0]), starts[1], axis=1)
    return Photo(photo.image[np.ix_(*starts)], marks)


def other_inference(photos: list[Photo]) -> Rows:
    own_noise, bounds, graphs = [], [], []
    for photo in photos:
        result = ps.segment(photo.image, **photo.hints, n_samples=0)
        energy, noise = result.energy, result.noise
        unary = np.select([energy.foreground, energy.background], [-1e6, 1e6], energy.unary)
        own_noise.append(
            (our_time(unary, energy.edges, noise=noise), peer_time(unary, energy.edges, noise))
        )
        medium = terms(photo, "medium")
        peer = peer_time(*medium)
        bounds.append((our_time(*medium, infer=ps.log_partition), peer))
        graph = ps.GridEnergy(*medium).to_graph()
        graphs.append((seconds(ps.marginals, graph, 8, workers=1, repeats=1), peer * 8 / N_SAMPLES))
    yield row("Marginals of the default model, under its own noise", own_noise)
    yield row("`log_partition`", bounds)
    yield row("8 samples of a `GraphEnergy`", graphs)


def antithetic_pairs(photos: list[Photo]) -> Rows:
    """Compare variance times time: its ratio is that of the squared errors at equal time."""
    gains = {"Logistic noise, weak coupling": [], "The default model's noise": []}
    for photo in photos:
        small = photo.resized(30_000)
        result = ps.segment(small.image, **small.hints, n_samples=0)
        cases = (ps.GridEnergy(*terms(small, "weak")), Gumbel()), (result.energy, result.noise)
        for found, (energy, noise) in zip(gains.values(), cases, strict=True):
            unpaired = partial(getattr(noise, "difference", noise))  # which hides `symmetric`
            found.append(_variance_by_time(energy, unpaired) / _variance_by_time(energy, noise))
    for name, found in gains.items():
        ratio = np.exp(-np.log(found).mean())
        yield {"Noise": name, "Squared error with pairs, over that without": f"{ratio:.2f}"}


def _variance_by_time(energy: ps.GridEnergy, noise) -> float:
    runs = []

    def run() -> None:
        runs.append(ps.marginals(energy, 32, noise=noise, rng=len(runs), workers=1))

    elapsed = seconds(lambda: [run() for _ in range(40)], repeats=1)
    return elapsed * np.var(runs, axis=0).mean()
