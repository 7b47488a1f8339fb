"""Choose where to ask the user, from how the samples differ from the mask together."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.images.grids import coarse_shape

_SKETCH_CELLS = {2: 20_000, 3: 60_000}
_MAX_KEPT = 64


class SampleSketch:
    """Each sample's size and IoU with `mask`, and where the first ones differ on a lattice."""

    def __init__(
        self, mask: NDArray[np.bool_], spacing: tuple[float, ...], stratified: bool
    ) -> None:
        #: Whether the samples are spread evenly over their sizes.
        self.stratified = stratified
        cells = coarse_shape(mask.shape, spacing, _SKETCH_CELLS[mask.ndim])
        strides = np.divide(mask.shape, cells).round()
        self.lattice = tuple(slice(int(stride) // 2, None, int(stride)) for stride in strides)
        self.cell = strides * spacing / np.min(strides * spacing)
        self.mask = mask[self.lattice].copy()
        self._whole, self._size = mask, int(np.count_nonzero(mask))
        self.sizes: list[int] = []
        self.overlaps: list[float] = []
        self.differences: list[NDArray[np.bool_]] = []

    def add(self, labels: NDArray[np.bool_]) -> None:
        """Record one sample."""
        self.sizes.append(int(np.count_nonzero(labels)))
        both = int(np.count_nonzero(labels & self._whole))
        either = self.sizes[-1] + self._size - both
        self.overlaps.append(both / either if either else 1.0)
        if len(self.differences) < _MAX_KEPT:
            self.differences.append(labels[self.lattice] != self.mask)

    def best_questions(self, count: int, free: NDArray[np.bool_]) -> NDArray[np.intp]:
        """Return up to `count` positions (count, ndim) among the `free` pixels, the best first.

        If a sample were the truth, a click deep in one of its differences would mend that whole
        patch. A place's worth is that gain, averaged over the samples.
        """
        patches, gains = zip(*map(self._patches, self.differences), strict=True)
        gain = np.array(gains)
        open_cells = free[self.lattice].copy()
        position = np.ix_(*map(np.arange, self.mask.shape))
        clearance = np.full(self.mask.shape, np.inf)
        separation = 0.06 * np.linalg.norm(self.cell * self.mask.shape)
        chosen: list[tuple[int, ...]] = []
        while len(chosen) < count and open_cells.any():
            worth = ndimage.gaussian_filter(gain.mean(axis=0), 1 / self.cell) + 1e-6
            worth *= np.minimum(clearance / separation, 1) ** 8 * open_cells
            best = np.unravel_index(np.argmax(np.where(open_cells, worth, -1)), worth.shape)
            chosen.append(
                tuple(s.start + s.step * int(i) for s, i in zip(self.lattice, best, strict=True))
            )
            open_cells[best] = False
            steps = zip(position, best, self.cell, strict=True)
            clearance = np.minimum(clearance, np.sqrt(sum(((p - b) * c) ** 2 for p, b, c in steps)))
            for patch, own in zip(patches, gain, strict=True):
                own[patch == patch[best]] *= 0.1  # that answer would settle most of the patch
        if len(chosen) < count:  # the lattice can miss a thin band of free pixels
            rest = free.copy()
            rest[self.lattice] = False
            others = np.argwhere(rest)
            picks = np.linspace(0, len(others) - 1, min(count - len(chosen), len(others)))
            chosen += map(tuple, others[picks.astype(int)])
        return np.array(chosen, np.intp).reshape(-1, free.ndim)

    def _patches(
        self, difference: NDArray[np.bool_]
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """Label the connected patches of a difference, and give each cell's gain if clicked."""
        added, n_added = ndimage.label(difference & ~self.mask)
        removed, _ = ndimage.label(difference & self.mask)
        patches = np.where(removed > 0, removed + n_added, added)
        inner = (slice(1, -1),) * difference.ndim
        depth = distance_to(~np.pad(difference, 1), self.cell)[inner]
        size = np.bincount(patches.ravel())[patches] ** (1 / difference.ndim)
        return patches, (depth * size).astype(np.float32)
