"""Ways to spread evidence over superpixels, given where object boundaries are likely."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.sparse import csgraph

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.grids import directions
from pam_seg.segmentation.predictors.cascade.regions import Regions, squared_distances
from pam_seg.segmentation.predictors.odds import sigmoid

FAR = 3.0  # the distance to a set that is empty
_LEVELS = (350, 90, 24, 7)
_LEAKS = (0.03, 0.002)
_ANCHORS = 150
_RAY_STEPS = np.array([0.03, 0.07, 0.13, 0.22, 0.35], np.float32)


class RegionGraph:
    """Regions with the log-odds (pairs,) that an object boundary runs between each two."""

    def __init__(self, regions: Regions, boundary_logit: Floats) -> None:
        self.regions = regions
        self.boundary = sigmoid(boundary_logit)
        self.parts = regions.hierarchy(self.boundary, _LEVELS)
        self.colour_step = np.linalg.norm(np.subtract(*regions.colour[regions.pairs]), axis=1)
        self._paths = regions.matrix(np.arange(1.0, len(self.boundary) + 1))
        self._pair_of_entry = self._paths.data.astype(np.intp) - 1
        self.neighbours = regions.matrix(regions.contact)
        self.perimeter = np.maximum(self.neighbours.sum(axis=1), 1)

        # Numbered along a sweep, the graph's Laplacian is banded, and so cheap to factor.
        self._order = csgraph.reverse_cuthill_mckee(self._paths, symmetric_mode=True)
        self._rank = np.argsort(self._order)
        conductance = regions.contact / (np.exp(boundary_logit.clip(-7, 7)) + 0.004) ** 1.5
        conductance /= max(conductance.sum(), 1e-9) / regions.count
        self._conductance = conductance
        self._leaky = [
            self._factor(conductance, leak * regions.area * regions.count) for leak in _LEAKS
        ]

        anchors = regions.centre[:_ANCHORS]
        apart = squared_distances(regions.centre, anchors)
        #: Weights (count, anchors) of a near and of a wider neighbourhood.
        self.vicinity = [np.exp(-np.minimum(apart / (2 * w**2), 25)) for w in (0.05, 0.13)]
        offsets = directions(regions.labels.ndim, 12).T[:, None] * _RAY_STEPS[:, None]
        #: The regions met along rays from each region, shape (steps, directions, count).
        self.rays = regions.at(offsets[..., None] + regions.centre.T[:, None, None])

    def _factor(self, conductance: Floats, leak: NDArray[Any]) -> NDArray[np.float64]:
        upper, lower = np.sort(self._rank[self.regions.pairs], axis=0)
        count = self.regions.count
        bands = np.zeros((int((lower - upper).max(initial=0)) + 1, count), order="F")
        bands[lower - upper, upper] = -conductance
        bands[0] = leak[self._order] + np.bincount(upper, conductance, count)
        bands[0] += np.bincount(lower, conductance, count)
        return linalg.cholesky_banded(bands, overwrite_ab=True, lower=True, check_finite=False)

    def _solve(self, factor: NDArray[np.float64], sources: NDArray[Any]) -> Floats:
        solution = linalg.cho_solve_banded(
            (factor, True), sources[:, self._order].T, check_finite=False
        )
        return solution.T[:, self._rank].astype(np.float32)

    def diffuse(self, values: Floats, ranges: int = 2) -> list[Floats]:
        """Average `values` (k, count) within boundaries, over a short and then a long range."""
        mass = self.regions.area * self.regions.count
        pairs = zip(self._leaky[:ranges], _LEAKS, strict=False)
        return [self._solve(factor, values * mass * leak) for factor, leak in pairs]

    def absorb(self, sinks: Floats, *, blind: bool = False) -> Floats:
        """Return the chance (k, count) that a random walk ends in each of `sinks` (k, count).

        A `blind` walk takes no notice of boundaries, and so just interpolates between the sinks.
        """
        contact = self.regions.contact
        conductance = (
            contact * len(self.perimeter) / max(contact.sum(), 1) if blind else self._conductance
        )
        return self._solve(self._factor(conductance, sinks.sum(axis=0) + 1e-5), sinks)

    def distances(self, lengths: Floats, *sources: NDArray[np.bool_]) -> list[Floats]:
        """Return the shortest distance to each set of regions, along pairs of these lengths."""
        paths = self._paths.copy()
        paths.data = lengths[self._pair_of_entry].astype(float)
        return [
            csgraph.dijkstra(paths, indices=np.flatnonzero(source), min_only=True).astype("f4")
            if source.any()
            else np.full(self.regions.count, FAR, np.float32)
            for source in sources
        ]

    def count_groups(self, members: NDArray[np.bool_]) -> int:
        """Return the number of connected groups that the chosen regions form."""
        chosen = np.flatnonzero(members)
        return int(csgraph.connected_components(self._paths[chosen][:, chosen], directed=False)[0])

    def smooth(self, values: Floats) -> Floats:
        """Average `values` (count,) over each region's neighbours, heedless of boundaries."""
        return self.neighbours @ values / self.perimeter
