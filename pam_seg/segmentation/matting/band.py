"""Find the unknown band along a mask's edge, from the samples' doubt and the image's colours."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.morphology import dilated, joined_to
from pam_seg.segmentation.matting.edges import edge_of
from pam_seg.segmentation.matting.local_colours import LocalColours
from pam_seg.segmentation.matting.mixing import Evidence, evidence

#: How far hair may reach out of a mask, as a share of the radius of the largest disc within it.
REACH = 0.7
LEAST_REACH = 6

_REACH_INWARDS = 0.25  # as a share of the reach outwards
_BEYOND = 0.1  # the nearness below which hair is rare
_DOUBTFUL = 0.25  # a share of the samples
_FURTHER = 0.05  # how far doubt spreads, as a share of the reach outwards
_ROUNDS = 3
_PURE_DEPTH = 4  # pixels nearer to the edge hardly count towards their side's colours
_LEAST_WEIGHT = 0.002
_STRAND_WIDTH, _STRAND_ALPHA = 5, 0.07  # the widest and the faintest that stands out at first
_MIXED_EDGE = 0.6  # the prior chance that a pixel on the mask's edge is a mix
_HAIRS_AT_FIRST, _STRAY_HAIRS, _WRONG_SIDE = 0.1, 0.01, 0.02  # chances beside the edge
# The precision of alpha from which colours tell the two sides apart, and may overturn the object.
_TELLING, _TELLING_INSIDE = 35.0, 150.0
_CROWD = 61  # so many stray pixels, in a square of this side, are hair rather than chance
_LEAST_SPREAD = 0.1  # along less of the edge, they are a detail of the background that touches it
_GAP = 3  # the band bridges twice as many steps between stray pixels
_BATCH = 2**15  # pixels whose arrays stay in the cache

Places = tuple[np.ndarray, np.ndarray]  # rows and columns


class Seen(NamedTuple):
    """What is known of each pixel before matting. All have the shape (height, width)."""

    astray: Mask  # its colour is not what the mask says
    doubtful: Mask  # it is in the mask, but not in all samples
    alpha: Floats  # by its colour alone
    precision: Floats  # of that; 0 away from the band


class Band:
    """Expectation-maximisation of the two sides' colours, and of where they mix.

    Parameters
    ----------
    planes : ndarray of float32, shape (channels, height, width)
        A lattice of the image's pixels.
    mask : ndarray of bool, shape (height, width)
    doubt : ndarray of float, shape (height, width)
        The share of samples that disagree with the mask.
    fixed : ndarray of bool, shape (height, width)
        The pixels that are known to be as the mask says.

    Attributes
    ----------
    searched : ndarray of bool, shape (height, width)
        Where alpha may differ from the mask.
    doubtful : ndarray of bool, shape (height, width)
        Where the samples' doubt makes the mask's pixels unknown, whatever their colour.
    """

    def __init__(self, planes: Floats, mask: Mask, doubt: Floats, fixed: Mask) -> None:
        self._edge = edge = edge_of(mask)
        depth = 1 + ndimage.distance_transform_edt(~edge)
        reach = max(LEAST_REACH, REACH * depth.max(where=mask, initial=0))
        nearness = 1 - depth / np.where(mask, max(3, _REACH_INWARDS * reach), reach)
        self._nearness = nearness.clip(0).astype(np.float32)
        self._doubt = np.minimum(doubt, 0.5) / 2 * self._nearness
        self._mixing = _HAIRS_AT_FIRST * self._nearness**2
        near = (nearness > 0) & ~fixed
        doubtful = mask & (doubt > _DOUBTFUL)
        # A wrong part goes on beyond where samples doubt it. The edge itself is always in doubt.
        doubtful |= dilated(doubtful & (depth > _PURE_DEPTH), int(_FURTHER * reach))
        doubtful &= near & mask
        trust = np.minimum(depth / _PURE_DEPTH, 1) ** 4 * (depth > 1.5) * ~doubtful
        trust, sides = trust.clip(_LEAST_WEIGHT), np.stack([~mask, mask])
        # Foliage that lies beyond any hair goes on up to the edge, and must not pass for hair.
        detail = planes - ndimage.uniform_filter(planes, (1, 7, 7))
        self._clutter = LocalColours(detail, ~mask & (nearness < _BEYOND))

        self._learn_colours(planes, sides * trust)
        weights = sides * trust * np.where(self._without_strands(planes, near), 1, _LEAST_WEIGHT)
        chances = np.stack([~mask, np.zeros_like(mask), mask]).astype(np.float32)
        for _ in range(_ROUNDS):
            self._learn_colours(planes, weights)
            for at in _batches(near):
                chances[:, *at] = self._explain(planes[:, *at], at, mask[at], edge[at])[0]
            weights = chances[::2] ** 4 * np.where(sides, trust, _LEAST_WEIGHT)
            self._learn_mixing(chances[1])
        self._learn_colours(planes, weights)

        self.searched, self.doubtful = near, doubtful
        astray = self.look(planes, np.indices(mask.shape), mask, edge).astray & ~edge
        astray &= ndimage.uniform_filter(astray.astype(np.float32), _CROWD) * _CROWD > 1
        crowded = dilated(astray, _GAP)
        crowded &= np.count_nonzero(crowded & edge) > _LEAST_SPREAD * np.count_nonzero(edge)
        # Between lattice points, the mask reaches into cells that lie outside it.
        doubtful |= dilated(doubtful, 1) & ~mask
        self.searched = joined_to(edge, crowded | doubtful | edge)
        self.doubtful = doubtful & self.searched

    def look(self, planes: Floats, places: np.ndarray, mask: Mask, edge: Mask) -> Seen:
        """Judge pixels (channels, *shape) that lie at these `places` (2, *shape) of the lattice."""
        searched = self.searched[*places]
        astray = np.zeros_like(mask)
        alpha, precision = np.zeros((2, *mask.shape), np.float32)
        for at in _batches(searched | edge):
            inside, place = mask[at], (places[0][at], places[1][at])
            (outer, mixed, inner), found = self._explain(planes[:, *at], place, inside, edge[at])
            telling = found.precision > np.where(inside, _TELLING_INSIDE, _TELLING)
            astray[at] = telling & (np.where(inside, inner, outer) < 0.5)
            alpha[at], precision[at] = mixed * found.alpha + inner, found.precision
        return Seen(astray, self.doubtful[*places] & mask, alpha, precision)

    def _explain(
        self, colours: Floats, at: Places, inside: Mask, on_edge: Mask
    ) -> tuple[Floats, Evidence]:
        """Return the chances (3, n) of background, mix and object, and the evidence for them."""
        found = self._evidence(colours, at)
        # Where the two sides look alike, any pixel passes for a mix, so only the edge may be one.
        allowed = np.minimum(found.precision / _TELLING, 1) ** 3
        mixed = np.where(on_edge, np.float32(_MIXED_EDGE), self._mixing[at] * allowed)
        wrong = np.maximum(_WRONG_SIDE * self._nearness[at] ** 2, self._doubt[at])
        wrong = np.maximum(wrong, np.minimum(mixed, 0.3))
        pure = np.where(inside, 1 - wrong, wrong)
        chances = found.densities * [(1 - mixed) * (1 - pure), mixed, (1 - mixed) * pure]
        return chances / chances.sum(0), found

    def _evidence(self, colours: Floats, at: Places) -> Evidence:
        return evidence(colours, self._inner.at(*at), self._outer.at(*at))

    def _without_strands(self, planes: Floats, near: Mask) -> Mask:
        """Return for each side (2, height, width) the pixels that do not lean to the other.

        Hairs would pass for the background's texture, if its colours were first learned with them.
        """
        leaning, alpha = np.zeros((2, *near.shape), np.float32)
        for at in _batches(self._nearness > 0):
            outer = self._outer.at(*at).mean
            contrast, offset = self._inner.at(*at).mean - outer, planes[:, *at] - outer
            leaning[at] = (offset * contrast).sum(0) / ((contrast**2).sum(0) + 1e-4)
            alpha[at] = self._evidence(planes[:, *at], at).alpha
        ridges = ndimage.white_tophat(leaning, _STRAND_WIDTH)
        gaps = ndimage.black_tophat(leaning, _STRAND_WIDTH)
        pure = np.stack([alpha < 0.03, alpha > 0.97])
        return ~near | pure & (np.stack([ridges, gaps]) < _STRAND_ALPHA)

    def _learn_colours(self, planes: Floats, weights: np.ndarray) -> None:
        self._outer, self._inner = (LocalColours(planes, side) for side in weights)
        self._outer.widen(self._clutter)

    def _learn_mixing(self, mixed: Floats) -> None:
        """Expect a mix beside a mix, and among hairs."""
        nearness = self._nearness
        beside = 0.8 * ndimage.gaussian_filter(mixed, 1.5) * np.minimum(3 * nearness, 1)
        among = 2.5 * ndimage.uniform_filter(mixed * ~self._edge, 21) * nearness
        self._mixing = np.max([beside, among, _STRAY_HAIRS * nearness**2], axis=0).clip(0, 0.8)


def _batches(chosen: Mask) -> Iterator[Places]:
    """Yield the rows and columns of the True pixels, a few thousand at a time."""
    flat = np.flatnonzero(chosen)
    for start in range(0, len(flat), _BATCH):
        yield np.divmod(flat[start : start + _BATCH], chosen.shape[1])
