"""Minima, Perturb-and-MAP samples, marginals and the bound on log Z."""

import itertools
import math
import operator
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from pam_seg import cut
from pam_seg._util.memory import affordable_workers, require_memory
from pam_seg._util.parallel import ordered_map, worker_count
from pam_seg._util.progress import Progress, track
from pam_seg._util.types import Seed
from pam_seg.experts import Gumbel, NoiseLaw, Sampler, perturb_and_minimize
from pam_seg.mrf.energy import Energy, GraphEnergy, GridEnergy, as_floats

T = TypeVar("T")
Noise: TypeAlias = NoiseLaw | Sampler | None

# For each pixel and worker: the noise, what drawing it takes, and the samples that wait their turn.
_SAMPLING_BYTES = 24
# On smaller energies, more threads would mostly wait for the interpreter's lock.
_PIXELS_PER_WORKER = 5000
_STRATA = 64


class LogPartition(NamedTuple):
    """A Monte Carlo estimate of an upper bound on log Z."""

    value: float
    standard_error: float


def minimize(energy: Energy) -> np.ndarray:
    """Return the labelling of least energy, as a boolean array. A tie goes to background."""
    solver, _ = _prepare(energy, 1, 1)
    return solver.solve()


def iter_samples(
    energy: Energy,
    n_samples: int,
    *,
    noise: Noise = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: Progress = None,
) -> Generator[np.ndarray, None, None]:
    """Yield Perturb-and-MAP samples, ``argmin E(x) - noise . x``, in constant memory.

    The first k samples depend neither on `n_samples` nor on `workers`.

    Parameters
    ----------
    energy : GridEnergy or GraphEnergy
    n_samples : int
    noise : NoiseLaw or callable, optional
        A law perturbs both labels of each pixel; the default, ``Gumbel()``, thus gives standard
        logistic noise. A callable ``(rng, shape) -> array`` gives the noise itself, once a sample
        and perhaps on several threads. A law, or a callable with ``symmetric = True``, is drawn
        once for two samples: the second takes the noise negated, which lowers a mean's variance.
        A callable with ``stratified = True`` is also given ``place=``, a number from 0 to 1 that it
        may use in place of a uniform draw. The places of any first samples are evenly spread.
    rng : int, Generator or None
    workers : int, optional
        The number of threads: by default as many cores as help. Fewer run if memory is short.
    progress : bool or callable, optional
        True shows a bar; a callable is given ``(done, total)``.

    Yields
    ------
    bool array of shape ``energy.shape``
    """
    _require_count(n_samples, 0)
    return _draws(energy, n_samples, noise, rng, workers, progress, lambda labels, *_: labels)


def sample(
    energy: Energy,
    n_samples: int,
    *,
    noise: Noise = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: Progress = None,
) -> np.ndarray:
    """Return the draws of `iter_samples` as a boolean array of shape ``(n_samples, *shape)``."""
    draws = iter_samples(
        energy, n_samples, noise=noise, rng=rng, workers=workers, progress=progress
    )
    require_memory(int(n_samples) * energy.unary.size, f"keeping {n_samples} samples")
    samples = np.empty((n_samples, *energy.shape), bool)
    with closing(draws):
        for index, labels in enumerate(draws):
            samples[index] = labels
    return samples


def marginals(
    energy: Energy,
    n_samples: int,
    *,
    noise: Noise = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: Progress = None,
    on_sample: Callable[[np.ndarray], object] | None = None,
) -> np.ndarray:
    """Return P(foreground), the mean of the draws of `iter_samples`, as a float32 array.

    `on_sample` is given each draw in turn, on the calling thread, to gather other statistics.
    """
    _require_count(n_samples, 1)
    draws = iter_samples(
        energy, n_samples, noise=noise, rng=rng, workers=workers, progress=progress
    )
    return mean_of(draws, n_samples, energy.shape, on_sample)


def mean_of(
    draws: Generator[np.ndarray, None, None],
    n_samples: int,
    shape: tuple[int, ...],
    on_sample: Callable[[np.ndarray], object] | None,
) -> np.ndarray:
    """Return the float32 mean of so many boolean `draws`, showing each to `on_sample`."""
    counts = np.zeros(shape, np.min_scalar_type(n_samples))
    with closing(draws):
        for labels in draws:
            counts += labels.view(np.uint8)
            if on_sample is not None:
                on_sample(labels)
    return np.divide(counts, n_samples, dtype=np.float32)


def log_partition(
    energy: Energy,
    n_samples: int,
    *,
    rng: Seed = None,
    workers: int | None = None,
    progress: Progress = None,
) -> LogPartition:
    """Estimate the mean of ``-min(E(x) - noise . x)`` under logistic noise.

    That mean is an upper bound on log Z, and equals it without coupling (Hazan and Jaakkola,
    2012). The parameters are those of `iter_samples`.

    Returns
    -------
    LogPartition
        `value` and its `standard_error`, which is infinite for a single sample.
    """
    _require_count(n_samples, 1)
    mode = minimize(energy)

    def gain(labels: np.ndarray, noise: np.ndarray) -> float:
        # noise . mode has mean 0, so subtracting it removes only variance.
        changed = labels != mode
        gained = np.where(mode[changed], -1.0, 1.0) * noise[changed]
        return gained.sum() - energy(labels)

    # A plain callable is drawn afresh for each sample, so the gains are independent.
    draws = _draws(energy, n_samples, Gumbel().difference, rng, workers, progress, gain)
    gains = np.fromiter(draws, float)
    error = gains.std(ddof=1) / math.sqrt(n_samples) if n_samples > 1 else math.inf
    return LogPartition(float(gains.mean()), float(error))


def _draws(
    energy: Energy,
    n_samples: int,
    noise: Noise,
    rng: Seed,
    workers: int | None,
    progress: Progress,
    measure: Callable[[np.ndarray, np.ndarray], T],
) -> Generator[T, None, None]:
    """Check the arguments now; later, yield ``measure(labels, noise as drawn)`` for each sample."""
    sampler, signs = signed_sampler(noise)
    stratified = getattr(noise, "stratified", False)
    entropy = np.random.default_rng(rng).integers(2**32, size=4).tolist()
    firsts = range(0, n_samples, len(signs))
    if workers is None:
        workers = min(worker_count(None), 1 + energy.unary.size // _PIXELS_PER_WORKER)
    solver, workers = _prepare(energy, min(worker_count(workers), len(firsts) or 1), n_samples)

    def draw(first: int) -> list[T]:
        def oracle(drawn: np.ndarray) -> list[T]:
            drawn = as_floats(drawn, "the noise")
            return [measure(solver.solve(drawn, s), drawn) for s in signs[: n_samples - first]]

        stream = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(first,)))
        place = {"place": _place(first, entropy[0])} if stratified else {}
        return perturb_and_minimize(oracle, partial(sampler, **place), stream, energy.shape)

    def results() -> Generator[T, None, None]:
        with closing(ordered_map(draw, firsts, workers=workers)) as groups:
            yield from track(itertools.chain.from_iterable(groups), n_samples, "Sampling", progress)

    return results()


def _place(index: int, turn: int) -> float:
    """Return van der Corput's sequence, turned so that it starts in the middle of any stratum."""
    return (int(f"{index:052b}"[::-1], 2) / 2**52 + (turn % _STRATA + 0.5) / _STRATA) % 1


def signed_sampler(noise: Noise) -> tuple[Sampler, tuple[int, ...]]:
    """Return the function that draws the noise, and the signs with which each draw is used."""
    if noise is None:
        noise = Gumbel()
    if isinstance(noise, NoiseLaw):
        return noise.difference, (1, -1)
    if isinstance(noise, type) or not callable(noise):
        raise TypeError(
            f"noise must be a law, such as Gumbel(), or a callable (rng, shape); got {noise!r}"
        )
    return noise, (1, -1) if getattr(noise, "symmetric", False) else (1,)


def _prepare(
    energy: Energy, workers: int, n_cuts: int
) -> tuple["cut.GridSolver | cut.GraphSolver", int]:
    """Return a solver for the energy, and how many of `workers` the memory allows it."""
    if not isinstance(energy, GridEnergy | GraphEnergy):
        raise TypeError(f"expected a GridEnergy or a GraphEnergy; got {type(energy).__name__}")
    size, held = energy.unary.size, (energy.foreground, energy.background)

    def afford(each: int, shared: int) -> int:
        each += _SAMPLING_BYTES * size if n_cuts > 1 else size
        return affordable_workers(workers, each, shared, f"a cut of shape {energy.shape}")

    if isinstance(energy, GridEnergy):
        workers = afford(*cut.GridSolver.bytes_needed(size, len(energy.edges)))
        return cut.GridSolver(energy.unary, energy.edges, *held, n_cuts), workers
    workers = afford(*cut.GraphSolver.bytes_needed(size, len(energy.pairs)))
    return cut.GraphSolver(energy.unary, energy.pairs, energy.weights, *held, n_cuts), workers


def _require_count(n_samples: int, least: int) -> None:
    if operator.index(n_samples) < least:
        raise ValueError(f"n_samples must be at least {least}; got {n_samples}")
