"""Time the expert learners beside their plain counterparts, in CPU time on one thread."""

import itertools
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from pam_seg import experts

RNG = np.random.default_rng(0)
RATE = 0.1
MOST_LISTED_PATHS = 200_000


def seconds(*runs: Callable[[], object], repeats: int = 5) -> np.ndarray:
    """Return each function's least time over alternating runs, the first of which compiles."""
    times = np.empty((repeats, len(runs)))
    for repeat, (k, run) in itertools.product(range(repeats), enumerate(runs)):
        start = time.process_time()
        run()
        times[repeat, k] = time.process_time() - start
    return times.min(axis=0)


def step_loop(losses: np.ndarray, choose: bool) -> float:
    totals, expected_loss, realised_loss = np.zeros(losses.shape[1]), 0.0, 0.0
    for row in losses:
        weights = np.exp(-RATE * (totals - totals.min()))
        probabilities = weights / weights.sum()
        expected_loss += probabilities @ row
        if choose:
            realised_loss += row[probabilities[:-1].cumsum().searchsorted(RNG.random())]
        totals += row
    return expected_loss


def play_hedge(losses: np.ndarray) -> float:
    return experts.play(experts.Hedge(losses.shape[1], RATE), losses).expected_loss


def hedge() -> None:
    losses = RNG.random((100_000, 100))
    np.testing.assert_allclose(play_hedge(losses), step_loop(losses, False))
    ours, *loops = seconds(
        partial(play_hedge, losses), *(partial(step_loop, losses, c) for c in (True, False))
    )
    print(f"Hedge, 100,000 steps x 100 experts: play takes {ours * 1e3:.1f} ms")
    for name, loop in zip(["doing the same", "that draws no choices"], loops, strict=True):
        print(f"  a NumPy step loop {name}: {loop * 1e3:.0f} ms, {loop / ours:.1f}x")


def prot() -> None:
    print("PROT, 200 steps, with choices and exact probabilities")
    for n in (100, 1_000, 10_000, 100_000):
        losses = RNG.exponential(size=(200, n))
        (time_taken,) = seconds(lambda n=n, s=losses: experts.play(experts.Prot(n), s), repeats=3)
        print(f"  {n:>7,} experts: {time_taken / losses.size * 1e9:.0f} ns an expert a step")


def listed_paths(edges: list[tuple], side: int) -> np.ndarray:
    """Return the edge numbers of every path across the grid, shape (paths, 2 * side - 2)."""
    number = {edge: k for k, edge in enumerate(edges)}
    paths = []
    for downs in itertools.combinations(range(2 * side - 2), side - 1):
        rows = [0, *itertools.accumulate(k in downs for k in range(2 * side - 2))]
        nodes = [(row, k - row) for k, row in enumerate(rows)]
        paths.append([number[edge] for edge in itertools.pairwise(nodes)])
    return np.array(paths)


def paths(side: int, steps: int = 20) -> None:
    nodes = list(itertools.product(range(side), repeat=2))
    edges = [((y, x), b) for y, x in nodes for b in [(y + 1, x), (y, x + 1)] if max(b) < side]
    graph = experts.PathOracle(edges, nodes[0], nodes[-1])
    losses = RNG.random((steps, len(edges)))
    pushing = experts.PathHedge(graph, RATE)
    runs = [
        partial(experts.play_decisions, learner, losses)
        for learner in (experts.OracleLeader(graph, experts.Uniform(10)), pushing)
    ]
    if pushing.n_paths <= MOST_LISTED_PATHS:
        listed = listed_paths(edges, side)
        runs.append(lambda: play_hedge(np.array([row[listed].sum(axis=1) for row in losses])))
    cells = [f"{value / steps * 1e6:>12,.0f}" for value in seconds(*runs, repeats=3)]
    print(f"  {side:>4}{len(edges):>8,}{pushing.n_paths:>10.3g}", *cells)


if __name__ == "__main__":
    with threadpool_limits(1):
        hedge()
        prot()
        print("Paths across a square grid, microseconds a step")
        print("  side   edges     paths    perturbed      pushing       listed")
        for grid_side in (4, 7, 9, 11, 30, 100):
            paths(grid_side)
