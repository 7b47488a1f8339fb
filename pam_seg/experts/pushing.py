"""Weight pushing: exact Hedge over all paths of an acyclic graph."""

from typing import Self

import numpy as np

from pam_seg._util.types import Seed
from pam_seg.experts.base import positive
from pam_seg.experts.bounds import Guarantee, hedge_bound, hedge_rate
from pam_seg.experts.dag import Dag
from pam_seg.experts.paths import PathOracle
from pam_seg.experts.structured import StructuredLearner


class PathHedge(StructuredLearner):
    """Draw a path with probability proportional to exp(-rate * its cumulative loss).

    A step takes time linear in the number of edges (Takimoto and Warmuth 2003).

    Parameters
    ----------
    graph : PathOracle
        Without cycles; `PathOracle.toward_target` removes them.
    rate : float
        The learning rate.
    max_loss : float
        The largest loss of a path in one step that the bound allows for.
    rng : int, Generator or None

    Attributes
    ----------
    n_paths : int
    expected_loss : float
        The total loss so far, averaged over the learner's choices.
    """

    def __init__(
        self, graph: PathOracle, rate: float, *, max_loss: float = 1.0, rng: Seed = None
    ) -> None:
        super().__init__(graph, rng)
        self._dag = _acyclic(graph)
        self.n_paths = self._dag.n_paths
        self.rate = positive("rate", rate)
        self.max_loss = positive("max_loss", max_loss)
        self.expected_loss = 0.0
        self._in_range = True

    @classmethod
    def tuned(
        cls, graph: PathOracle, steps: int, *, max_loss: float = 1.0, rng: Seed = None
    ) -> Self:
        """Return the learner with the least bound after `steps` path losses in [0, max_loss]."""
        rate = hedge_rate(max(2, _acyclic(graph).n_paths), steps) / positive("max_loss", max_loss)
        return cls(graph, rate, max_loss=max_loss, rng=rng)

    def marginals(self) -> np.ndarray:
        """Return the probability that the next path takes each edge, shape (n_edges,)."""
        return self._dag.marginals(self._turns())

    def choose(self) -> np.ndarray:
        """Draw a path, as a boolean array of shape (n_edges,)."""
        return self._dag.walk(self._turns(), self._rng.random(self.oracle.max_size))

    def guarantee(self) -> Guarantee:
        if not self._in_range:
            return Guarantee(None, f"a path's loss lay outside [0, max_loss={self.max_loss:g}]")
        bound = hedge_bound(self.n_paths, self.steps, self.rate * self.max_loss)
        return Guarantee(self.max_loss * bound, "Hedge's bound")

    def _turns(self) -> np.ndarray:
        return self._dag.push(self.cumulative_losses, 1 / self.rate)

    def _observe(self, losses: np.ndarray) -> None:
        self.expected_loss += float(self.marginals() @ losses)
        least, most = (losses[self._dag.shortest_path(sign * losses)].sum() for sign in (1, -1))
        self._in_range &= bool(least >= 0 and most <= self.max_loss * (1 + 1e-12))


def _acyclic(graph: PathOracle) -> Dag:
    if graph.dag is None:
        raise ValueError("weight pushing needs a graph without cycles; see toward_target")
    return graph.dag
