"""Online segmentation: the perturbed leader whose decision is a mask and whose oracle is a cut."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.types import Seed
from pam_seg.cut import Offset, edge_ends
from pam_seg.experts import Guarantee, Gumbel, NoiseLaw, Oracle, OracleLeader, Sampler, Uniform
from pam_seg.mrf.energy import GridEnergy
from pam_seg.mrf.inference import minimize
from pam_seg.mrf.neighbourhoods import neighbour_offsets


class CutOracle(Oracle):
    """The labellings of a grid, as decisions whose loss is a `GridEnergy`.

    Costs and decisions have shape ``(1 + len(offsets), *shape)``. Plane 0 holds the unaries, and
    the mask. Each further plane holds one offset's coupling, and where the mask changes along it.

    Parameters
    ----------
    shape : tuple of int
    offsets : iterable of offsets, optional
        By default, those of `neighbour_offsets`.
    """

    def __init__(self, shape: tuple[int, ...], offsets: Iterable[Offset] | None = None) -> None:
        offsets = neighbour_offsets(len(shape)) if offsets is None else offsets
        self.offsets = list(GridEnergy(np.zeros(shape), dict.fromkeys(offsets, 0.0)).edges)
        self.shape = (1 + len(self.offsets), *shape)
        self.max_size = math.prod(self.shape)

    def __call__(self, costs: np.ndarray) -> np.ndarray:
        """Return a decision of least cost; its plane 0 is the mask."""
        decision = np.zeros(self.shape, dtype=bool)
        mask = decision[0] = minimize(self.energy(costs))
        for offset, plane in zip(self.offsets, decision[1:], strict=True):
            here, there = edge_ends(mask.shape, offset)
            plane[here] = mask[here] != mask[there]
        return decision

    def energy(self, costs: np.ndarray) -> GridEnergy:
        """Return the energy that `costs` stand for."""
        return GridEnergy(costs[0], dict(zip(self.offsets, costs[1:], strict=True)))

    def costs(self, energy: GridEnergy) -> np.ndarray:
        """Return the costs that stand for `energy`."""
        if energy.shape != self.shape[1:]:
            raise ValueError(f"the energy has shape {energy.shape}, not {self.shape[1:]}")
        if energy.foreground.any() or energy.background.any():
            raise ValueError("a loss must be finite, so it cannot hold hard constraints")
        costs = np.zeros(self.shape)
        costs[0] = energy.unary
        for offset, weights in energy.edges.items():
            if offset not in self.offsets:
                raise ValueError(f"the energy has offset {offset}; expected only {self.offsets}")
            here, _ = edge_ends(energy.shape, offset)
            costs[1 + self.offsets.index(offset)][here] = weights[here]
        return costs

    def sampler(self, noise: NoiseLaw) -> Sampler:
        """Perturb both labels of each pixel, as sampling does; only `Uniform` adds to edges too."""
        return partial(_perturbation, noise)

    def check(self, losses: ArrayLike, step: int = 1) -> np.ndarray:
        losses = super().check(losses, step)
        self.energy(losses)  # refuses negative coupling
        return losses


def _perturbation(law: NoiseLaw, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    noise = np.zeros(shape)
    noise[0] = law.difference(rng, shape[1:])
    if isinstance(law, Uniform):  # any other law could make the coupling negative
        noise[1:] = law.draw(rng, noise[1:].shape)
    return noise


class OnlineSegmenter:
    """Commit to a mask, then learn the energy that scores it, frame after frame.

    With the default noise, each mask is a Perturb-and-MAP sample of the sum of the past energies.
    With `Uniform` noise it is Kalai and Vempala's FPL, whose regret against the best fixed mask
    is bounded.

    Parameters
    ----------
    shape : tuple of int
    offsets : iterable of offsets, optional
        Those that the energies may use; by default, those of `neighbour_offsets`.
    noise : NoiseLaw, optional
        By default ``Gumbel()``. Its scale is the inverse of the learning rate.
    rng : int, Generator or None

    Attributes
    ----------
    loss : float
        The total energy of the masks that were chosen.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        offsets: Iterable[Offset] | None = None,
        *,
        noise: NoiseLaw | None = None,
        rng: Seed = None,
    ) -> None:
        self._oracle = CutOracle(shape, offsets)
        self._leader = OracleLeader(self._oracle, noise or Gumbel(), rng=rng)
        self._decision: np.ndarray | None = None
        self.loss = 0.0

    def choose(self) -> np.ndarray:
        """Return this frame's mask, which stays the same until `update`."""
        return self._decide()[0].copy()

    def update(self, energy: GridEnergy) -> float:
        """Learn this frame's energy, and return the loss of its mask."""
        costs, decision = self._oracle.costs(energy), self._decide()
        self._leader.update(costs)
        loss, self._decision = float(costs[decision].sum()), None
        self.loss += loss
        return loss

    def best_mask(self) -> np.ndarray:
        """Return the best fixed mask in hindsight."""
        return minimize(self._oracle.energy(self._leader.cumulative_losses))

    def realised_regret(self) -> float:
        """Return `loss` minus the total energy of `best_mask`."""
        return self.loss - self._leader.best_loss()

    def guarantee(self) -> Guarantee:
        """Return the bound on the mean of `realised_regret`, if the noise has one."""
        return self._leader.guarantee()

    def _decide(self) -> np.ndarray:
        if self._decision is None:
            self._decision = self._leader.choose()
        return self._decision
