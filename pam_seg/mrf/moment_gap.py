"""What one perturbed cut tells about the weights: a gradient, and a curvature for free.

The truth and a sample differ on a few connected regions. Their features' differences add up to
the gradient. A region whose features differ by d, and which the perturbed energy got wrong by a
margin l, contributes d d' / l to the curvature, as in iteratively reweighted least squares.
"""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.types import Floats, Mask
from pam_seg.mrf.linear import LinearFamily


@dataclass(frozen=True)
class MomentGap:
    """Sums over the pixels and edges on which a truth and a sample differ."""

    gradient: np.ndarray  # (n,): features of the truth minus those of the sample
    curvature: np.ndarray  # (n, n)
    squares: np.ndarray  # (n, n): second moments of the features, unary and edge blocks apart
    counts: np.ndarray  # (n,): the number of terms behind each row of `squares`
    noise_size: float

    def times(self, count: float) -> "MomentGap":
        """Return the gap of an example that counts so many times."""
        sums = self.gradient, self.curvature, self.squares, self.counts
        gradient, curvature, squares, counts = (count * values for values in sums)
        return MomentGap(gradient, curvature, squares, counts, self.noise_size)


def moment_gap(
    family: LinearFamily,
    weights: Floats,
    noise: Floats,
    truth: Mask,
    sample: Mask,
) -> MomentGap:
    """Compare `truth` with `sample`, the minimum of `family.at(weights)` under `noise`."""
    differs = truth != sample
    regions, n_regions = family.regions(differs)
    pixels = np.nonzero(differs)
    sign = np.where(truth[pixels], 1.0, -1.0)
    blocks = [
        (_gather(family.unary_features, pixels) * sign, regions[pixels]),
        _edge_changes(family, regions, truth, sample),
    ]

    def by_region(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return np.bincount(owners, values, n_regions + 1)[1:]

    changes = np.array([by_region(row, owners) for rows, owners in blocks for row in rows], float)
    margin = np.einsum("k,kr->r", weights, changes) - by_region(noise[pixels] * sign, blocks[0][1])
    noise_size = float(np.abs(noise).mean()) or 1.0
    # Not a matrix product: its bits could depend on how many threads BLAS has.
    curvature = np.einsum("ir,jr->ij", changes / (np.abs(margin) + noise_size), changes)
    squares = np.zeros_like(curvature)
    counts = np.zeros(family.n_weights)
    for (rows, owners), part in zip(
        blocks, (slice(family.n_unary), slice(family.n_unary, None)), strict=True
    ):
        squares[part, part] = np.einsum("in,jn->ij", rows, rows)
        counts[part] = len(owners)
    return MomentGap(changes.sum(axis=1), curvature, squares, counts, noise_size)


def _gather(features: np.ndarray, positions: tuple) -> np.ndarray:
    return features[:, *positions]


def _edge_changes(
    family: LinearFamily, regions: np.ndarray, truth: Mask, sample: Mask
) -> tuple[np.ndarray, np.ndarray]:
    """Return the signed features (m, n) of the edges that only one of the two cuts, and regions."""
    rows, owners = [np.empty((family.n_edge, 0))], [np.empty(0, regions.dtype)]
    differs = truth != sample
    for features, here, there in family.edge_ends():
        changed = differs[here] != differs[there]
        edges = np.unravel_index(np.flatnonzero(changed), changed.shape)
        sign = np.where(truth[here][edges] != truth[there][edges], 1.0, -1.0)
        rows.append(_gather(features, edges) * sign)
        owners.append(regions[here][edges] + regions[there][edges])  # one of the two is 0
    return np.concatenate(rows, axis=1), np.concatenate(owners)
