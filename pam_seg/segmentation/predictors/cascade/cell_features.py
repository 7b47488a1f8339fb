"""Features that place the outline among the cells where the regions' prediction is in doubt."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.jit import kernel
from pam_seg._util.types import Floats
from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.images.grids import directions
from pam_seg.segmentation.images.working import WorkingImage
from pam_seg.segmentation.predictors.cascade.region_features import palette_log_ratio
from pam_seg.segmentation.predictors.cascade.region_hints import RegionHints
from pam_seg.segmentation.predictors.features import named, stacked
from pam_seg.segmentation.predictors.odds import log_odds, sigmoid

_RINGS = (1.3, 3.0, 6.0, 12.0)
_RING_FEATURES = (
    "odds of foreground",
    "likeness to foreground",
    "likeness to background",
    "distance from foreground's colours",
    "distance from background's colours",
)
_RING_SIZE = 8
_MARGIN = 12
_BLOCK = 256
_REACH = 40.0  # distances are measured up to this many cells


@cache
def _ring_offsets(cell: tuple[float, ...]) -> NDArray[np.intp]:
    """Return index offsets (rings, _RING_SIZE, ndim), with every other ring turned."""
    both = directions(len(cell), 2 * _RING_SIZE)
    rings = [radius * both[ring % 2 :: 2] / cell for ring, radius in enumerate(_RINGS)]
    return np.round(rings).astype(np.intp)


@kernel
def _compare_with_rings(
    colours: Floats,
    belief: Floats,
    cells: NDArray[np.uint32],
    rings: NDArray[np.int32],
    out: Floats,
) -> None:
    """Sum the belief of the neighbours on each ring, by how alike their colours are.

    Arrays are flat and padded. Fills the `_RING_FEATURES` of `out` for each ring.
    """
    channels = len(colours)
    own = np.empty((channels, _BLOCK), np.float32)
    sums = np.empty((6, _BLOCK), np.float32)
    apart = np.empty(_BLOCK, np.float32)
    weight = np.empty(_BLOCK, np.float32)
    one, tiny = np.float32(1), np.float32(1e-4)
    for start in range(0, len(cells), _BLOCK):
        block = cells[start : start + _BLOCK]
        for channel in range(channels):
            for k in range(len(block)):
                own[channel, k] = colours[channel, block[k]]
        for row in range(6):
            for k in range(_BLOCK):
                sums[row, k] = 0
        for ring in range(len(rings)):
            for offset in rings[ring]:
                for k in range(len(block)):
                    apart[k] = 0
                    weight[k] = belief[np.uint32(block[k] + offset)]
                for channel in range(channels):
                    for k in range(len(block)):
                        step = colours[channel, np.uint32(block[k] + offset)] - own[channel, k]
                        apart[k] += step * step
                for k in range(len(block)):
                    alike = one / (one + np.float32(400) * apart[k])
                    alike *= alike
                    inner, outer = weight[k] * weight[k], (one - weight[k]) * (one - weight[k])
                    sums[0, k] += inner
                    sums[1, k] += outer
                    sums[2, k] += inner * alike
                    sums[3, k] += outer * alike
                    sums[4, k] += inner * apart[k]
                    sums[5, k] += outer * apart[k]
            for k in range(len(block)):
                inner, outer = sums[0, k] + tiny, sums[1, k] + tiny
                out[5 * ring, start + k] = inner / outer
                out[5 * ring + 1, start + k] = sums[2, k] / inner + tiny
                out[5 * ring + 2, start + k] = sums[3, k] / outer + tiny
                out[5 * ring + 3, start + k] = sums[4, k] / inner + tiny
                out[5 * ring + 4, start + k] = sums[5, k] / outer + tiny


class CellFeatures:
    """The features of the doubtful cells of `image`, given each region's log-odds."""

    def __init__(
        self, image: WorkingImage, region_hints: RegionHints, region_logit: Floats
    ) -> None:
        regions = region_hints.regions
        marked = region_hints.marks
        painted = region_logit.clip(-9, 9)[regions.labels]
        belief = sigmoid(painted)
        belief = np.where(marked == 0, belief, marked > 0).astype(np.float32)
        given = region_hints.hints.probability
        reach = (2 * np.round(5 / image.cell) + 1).astype(int)
        around = ndimage.uniform_filter(belief, reach)
        doubt = (np.abs(painted) < 2.5) | (np.abs(around - belief) > 0.02)
        contested = marked * painted < 0  # marks that the regions' prediction goes against
        if contested.any():
            doubt |= ndimage.maximum_filter(contested, reach)
        if given is not None:
            doubt |= np.abs(given - belief) > 0.3
        #: The flat indices of the cells that get features.
        self.cells = np.flatnonzero(doubt & (marked == 0))
        #: The log-odds of every cell before refinement.
        self.start = np.where(marked == 0, painted, 9 * marked)

        self._colours = np.stack([self._padded(plane) for plane in image.colours])
        shape = np.add(marked.shape, 2 * _MARGIN)
        self._strides = np.append(np.cumprod(shape[:0:-1])[::-1], 1)
        position = np.add(np.unravel_index(self.cells, marked.shape), _MARGIN)
        self._padded_cells = (self._strides @ position).astype(np.uint32)
        self._rings = (_ring_offsets(tuple(image.cell)) @ self._strides).astype(np.int32)

        owner = regions.labels.take(self.cells)
        codes = regions.codes.take(self.cells)
        believed = sigmoid(region_logit)
        colour = image.colours.reshape(len(image.colours), -1).take(self.cells, axis=1)
        distances = [
            np.minimum(distance_to(marked == sign, image.cell).take(self.cells), _REACH)
            for sign in (1, -1)
        ]
        #: How far each of `cells` lies from the nearest marked one.
        self.to_marks = np.minimum(*distances)
        ratios = (palette_log_ratio(regions, believed, 1 - believed, width) for width in (0, 1))
        fixed = {
            "region's log-odds": painted.take(self.cells),
            "belief around": around.take(self.cells),
            **dict(named("colour odds,", ("narrow", "wide"), (ratio[codes] for ratio in ratios))),
            "region's texture": np.log(regions.texture + 0.004)[owner],
            "unlikeness to region": np.log(
                ((colour - regions.colour.T[:, owner]) ** 2).sum(axis=0) + 1e-4
            ),
            "grain": image.grain,
            "in colour": len(colour) > 1,
            "in a volume": marked.ndim == 3,
            "extent": np.log(image.extent),
            **dict(named("distance to", ("foreground", "background"), map(np.log1p, distances))),
        }
        if given is not None:
            logit = log_odds(given)
            fixed["given probability"] = given.take(self.cells)
            fixed["given log-odds"] = logit.take(self.cells)
            fixed["given log-odds around"] = image.blur(logit, 2).take(self.cells)
        self._fixed = stacked(fixed.items(), len(self.cells))
        on_rings = (f"ring {radius}: {name}" for radius in _RINGS for name in _RING_FEATURES)
        #: The names of the features, in order.
        self.names = [*fixed, "last log-odds", *on_rings]

    @staticmethod
    def _padded(values: Floats) -> Floats:
        return np.pad(values, _MARGIN, "edge").ravel()

    def __call__(self, logit: Floats) -> Floats:
        """Return the features (features, cells), given the log-odds of every cell so far."""
        n_fixed = len(self._fixed)
        features = np.empty((len(self.names), len(self.cells)), np.float32)
        features[:n_fixed] = self._fixed
        features[n_fixed] = logit.take(self.cells)
        rings = features[n_fixed + 1 :]
        belief = self._padded(sigmoid(logit))
        _compare_with_rings(self._colours, belief, self._padded_cells, self._rings, rings)
        np.log(rings, out=rings)
        return features
