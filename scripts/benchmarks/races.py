"""The PyMaxflow code that a user would write, raced against pam_seg on the same terms.

Terms are (unary, edges) for a grid, and (unary, pairs, weights) for a graph. Both sides build their
graph within the time, draw as many samples, and run once.
"""

from functools import partial

import maxflow
import numpy as np

import pam_seg as ps
from scripts.benchmarks.measuring import seconds, versus

row = partial(versus, peer="PyMaxflow")


def energy_of(unary: np.ndarray, *coupling) -> ps.GridEnergy | ps.GraphEnergy:
    return (ps.GridEnergy if len(coupling) == 1 else ps.GraphEnergy)(unary, *coupling)


def pymaxflow_cut(unary: np.ndarray, edges, weights: np.ndarray | None = None) -> np.ndarray:
    graph = maxflow.GraphFloat(unary.size, len(edges) * (unary.size if weights is None else 1))
    nodes = graph.add_grid_nodes(unary.shape)
    graph.add_grid_tedges(nodes, unary.clip(min=0), -unary.clip(max=0))
    if weights is None:
        for offset, plane in edges.items():
            stencil = np.zeros([3] * len(offset))
            stencil[tuple(step + 1 for step in offset)] = 1
            graph.add_grid_edges(nodes, plane, stencil, symmetric=True)
    else:
        graph.add_edges(*edges.T, weights, weights)
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def pymaxflow_marginals(terms: tuple, n_samples: int, noise=None) -> np.ndarray:
    (unary, *coupling), rng = terms, np.random.default_rng(0)
    draw = partial(noise, rng, unary.shape) if noise else partial(rng.logistic, size=unary.shape)
    return sum(pymaxflow_cut(unary - draw(), *coupling) for _ in range(n_samples)) / n_samples


def our_marginals(terms: tuple, n_samples: int, workers: int | None = 1) -> np.ndarray:
    return ps.marginals(energy_of(*terms), n_samples, rng=0, workers=workers)


def race_marginals(terms: tuple, n_samples: int) -> tuple[float, float]:
    our_marginals(terms, 2)  # loads the kernels
    return seconds(our_marginals, terms, n_samples), seconds(pymaxflow_marginals, terms, n_samples)


def race_cut(terms: tuple) -> tuple[float, float]:
    """Return both times for one cut, after checking that ours is no worse."""
    energy = energy_of(*terms)
    if energy(ps.minimize(energy)) > energy(pymaxflow_cut(*terms)) + 0.05:
        raise SystemExit("a cut is worse than PyMaxflow's")
    return seconds(lambda: ps.minimize(energy_of(*terms))), seconds(pymaxflow_cut, *terms)
