"""Learn the weights of a linear energy by stochastic moment matching."""

import itertools
import math
import operator
import warnings
from collections.abc import Iterator, Sequence, Sized
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.parallel import ordered_map
from pam_seg._util.progress import Progress, track
from pam_seg._util.types import Mask, Seed
from pam_seg.experts import perturb_and_minimize
from pam_seg.mrf.energy import as_floats
from pam_seg.mrf.inference import Noise, minimize, signed_sampler
from pam_seg.mrf.linear import LinearFamily
from pam_seg.mrf.moment_gap import MomentGap, moment_gap
from pam_seg.mrf.newton import StochasticNewton

# The largest remaining step, as a share of the energy's size, that counts as converged.
_TOLERANCE = 0.1


class NotConvergedWarning(UserWarning):
    """Moment matching ran out of steps while the weights were still moving."""


@dataclass(frozen=True)
class History:
    """The course of a fit.

    Attributes
    ----------
    weights : (steps, n_weights) array
        The weights at which each mini-batch was sampled.
    gaps : (steps, n_weights) array
        The features of the truth minus those of the samples, as a mean over the mini-batch.
    """

    weights: np.ndarray
    gaps: np.ndarray


@dataclass(frozen=True)
class MomentFit:
    """Learned `weights`, their `history`, and whether they `converged`, also as a `message`."""

    weights: np.ndarray
    history: History
    converged: bool
    message: str


def match_moments(
    families: Sequence[LinearFamily],
    labelings: Sequence[ArrayLike] | np.ndarray,
    *,
    noise: Noise | Sequence[Noise] = None,
    ignore: Sequence[ArrayLike | None] | np.ndarray | None = None,
    importance: Sequence[float] | None = None,
    initial: ArrayLike | None = None,
    steps: int = 200,
    batch_size: int = 4,
    regularization: float = 0.01,
    stiffness: ArrayLike = 0.0,
    rng: Seed = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> MomentFit:
    """Find the weights under which samples have the same mean features as `labelings`.

    Sequences are indexed only when a mini-batch needs them, and nothing is kept per example.

    Parameters
    ----------
    families : sequence of LinearEnergy or LinearGraphEnergy
        One per example, with the same numbers of unary and edge features.
    labelings : sequence of boolean arrays
        The truth. Labels that contradict a hard constraint are ignored.
    noise : law or callable, or a sequence with one per example
        As in `sample`; standard logistic by default. Antithetic pairs span two visits.
    ignore : sequence of boolean arrays or None
        Pixels or nodes of unknown label. They are filled in by a second cut under the same noise.
    importance : sequence of float, optional
        How many times each example counts; once by default. One over its size makes small ones
        count like large ones.
    initial : (n_weights,) array
        Where to start, and what `regularization` pulls towards; zero by default.
    steps, batch_size : int
        Each step cuts `batch_size` examples once.
    regularization : float
        The precision of a Gaussian prior on how far a typical pixel's or edge's energy moves.
    stiffness : float or (n_weights,) array
        The precision of a further prior on each weight itself, which holds those of rare features.
    rng : seed, Generator or None
    workers, executor
        Threads, or an executor, for the cuts of a step. The result depends on neither. An
        executor's workers receive single items of lists, and other sequences whole.
    progress : bool or callable

    Returns
    -------
    MomentFit
        Edge weights are non-negative. A `NotConvergedWarning` accompanies an unfinished fit.
    """
    count = len(families)
    if count == 0:
        raise ValueError("match_moments needs at least one example")
    columns: dict[str, Any] = {
        "families": families,
        "labelings": labelings,
        "ignore": ignore,
        "noise": noise,
        "importance": 1.0 if importance is None else importance,
    }
    for name, column in columns.items():
        if not _is_shared(column) and len(column) != count:
            raise ValueError(f"{name} must have one entry for each of the {count} families")
    if min(operator.index(steps), operator.index(batch_size)) < 1:
        raise ValueError(f"steps and batch_size must be at least 1; got {steps} and {batch_size}")
    if not 0 <= regularization < math.inf:
        raise ValueError(f"regularization must be finite and non-negative; got {regularization}")
    if importance is not None and not all(0 <= times < math.inf for times in importance):
        raise ValueError("importance must be finite and non-negative")

    first = families[0]
    sizes = first.n_unary, first.n_edge
    start = first.checked_weights(np.zeros(first.n_weights) if initial is None else initial)
    del first
    held = np.broadcast_to(np.asarray(stiffness, float), start.shape)
    if not (np.isfinite(held) & (held >= 0)).all():
        raise ValueError(f"stiffness must be finite and non-negative; got {held}")
    newton = StochasticNewton(start, sizes[0], regularization / count, held / count)
    visits = _visits(columns, count, np.random.default_rng(rng))
    history = History(np.empty((steps, len(start))), np.empty((steps, len(start))))
    for step in track(range(steps), steps, "Matching moments", progress):
        batch = ordered_map(
            partial(_compare, newton.weights, sizes),
            itertools.islice(visits, batch_size),
            workers=workers,
            executor=executor,
        )
        history.weights[step] = newton.weights
        history.gaps[step] = newton.step(list(batch))
    return _conclude(newton, history)


def _conclude(newton: StochasticNewton, history: History) -> MomentFit:
    """Average the second half of the run, and judge its drift and its mean gap."""
    steps = len(history.weights)
    tail = np.vstack([history.weights, newton.weights])[steps // 2 :]
    weights = tail.mean(axis=0)
    earlier, later = (part.mean(axis=0) for part in np.array_split(tail, 2))
    to_go = newton.move(weights, history.gaps[steps // 2 :].mean(axis=0))
    remaining = max(newton.relative_change(weights, move) for move in (to_go, later - earlier))
    converged = remaining <= _TOLERANCE
    if converged:
        message = f"Moment matching converged in {steps} steps."
    else:
        message = (
            f"Moment matching has not converged after {steps} steps: the energy is still "
            f"changing by about {remaining:.0%}. Allow more steps."
        )
        warnings.warn(message, NotConvergedWarning, stacklevel=3)
    return MomentFit(weights, history, converged, message)


@dataclass(frozen=True)
class _Visit:
    """One cut of one example."""

    index: int
    columns: list[Any]  # family, labeling, ignore, noise and importance, each at [index]
    seed: int
    epoch: int


def _is_shared(column: Any) -> bool:
    return not isinstance(column, Sized)


def _visits(columns: dict[str, Any], count: int, rng: np.random.Generator) -> Iterator[_Visit]:
    """Yield every example once an epoch, in a new order each time."""

    def narrowed(column: Any, index: int) -> Any:
        if _is_shared(column):
            return {index: column}
        return {index: column[index]} if isinstance(column, list | tuple | np.ndarray) else column

    seed = int(rng.integers(2**63))
    for epoch in itertools.count():
        for index in map(int, rng.permutation(count)):
            parts = [narrowed(column, index) for column in columns.values()]
            yield _Visit(index, parts, seed, epoch)


def _compare(weights: np.ndarray, sizes: tuple[int, int], visit: _Visit) -> MomentGap:
    """Draw one sample of an example and compare it with the truth."""
    family, labeling, ignore, noise, importance = (column[visit.index] for column in visit.columns)
    where = f"example {visit.index}"
    if (family.n_unary, family.n_edge) != sizes:
        raise ValueError(
            f"{where} has {family.n_unary} unary and {family.n_edge} edge features, "
            f"but example 0 has {sizes[0]} and {sizes[1]}"
        )
    truth = family.checked_mask(labeling, f"the labeling of {where}")
    latent = None if ignore is None else family.checked_mask(ignore, f"ignore of {where}")
    energy = family.at(weights)
    truth = (truth | energy.foreground) & ~energy.background

    sampler, signs = signed_sampler(noise)
    draw_number, turn = divmod(visit.epoch, len(signs))
    rng = np.random.default_rng((visit.seed, visit.index, draw_number))

    def compare(draw: np.ndarray) -> MomentGap:
        draw = signs[turn] * as_floats(draw, "the noise")
        if not np.isfinite(draw).all():
            raise ValueError(f"the noise of {where} holds NaN or infinity")
        unary = energy.unary - draw

        def cut(foreground: Mask, background: Mask) -> Mask:
            return minimize(energy.with_unary(unary, foreground, background))

        sample = cut(energy.foreground, energy.background)
        completed = truth
        if latent is not None and latent.any():
            completed = cut(
                energy.foreground | (truth & ~latent), energy.background | (~truth & ~latent)
            )
        return moment_gap(family, weights, draw, completed, sample).times(importance)

    return perturb_and_minimize(compare, sampler, rng, family.shape)
