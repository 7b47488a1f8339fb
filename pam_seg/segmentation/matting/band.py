"""Learn the band along a mask's edge: its colours on both sides, and where they mix."""

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.matting.local_colours import LocalColours, batches
from pam_seg.segmentation.matting.mixing import Evidence, evidence

#: How far hair may reach out of a mask, as a share of the radius of the largest disc within it.
REACH = 0.7
LEAST_REACH = 6
#: The prior chance that a pixel on the mask's edge is a mix, until the image has said more.
MIXED_EDGE = 0.6
#: The precision of alpha from which colours tell the two sides apart.
TELLING = 35.0

_REACH_INWARDS = 0.2  # as a share of the reach outwards
_BEYOND = 0.1  # the nearness below which hair is rare
_ROUNDS = 5
_PURE_DEPTH = 4  # pixels nearer to the edge hardly count towards their side's colours
_LEAST_WEIGHT = 0.002
_HAIRS_AT_FIRST, _STRAY_HAIRS, _WRONG_SIDE = 0.1, 0.01, 0.02  # chances beside the edge


class Band:
    """Expectation-maximisation of the two sides' colours and of each pixel's prior.

    Parameters
    ----------
    planes : ndarray of float32, shape (channels, height, width)
    mask : ndarray of bool, shape (height, width)
        It holds both classes.
    doubt : ndarray of float, shape (height, width)
        The share of samples that disagree with the mask.
    fixed : ndarray of bool, shape (height, width)
        The pixels that are known to be as the mask says.

    Attributes
    ----------
    suspect : ndarray of bool, shape (height, width)
        The pixels that are probably not what the mask says, and those on its edge.
    """

    def __init__(self, planes: Floats, mask: Mask, doubt: Floats, fixed: Mask) -> None:
        depth = ndimage.distance_transform_edt(mask)
        reach = max(LEAST_REACH, REACH * depth.max())
        depth += ndimage.distance_transform_edt(~mask)
        nearness = 1 - depth / np.where(mask, max(3, _REACH_INWARDS * reach), reach)
        self._nearness, self._edge = nearness.clip(0).astype(np.float32), depth == 1
        self._doubt = np.minimum(doubt, 0.5) / 2 * self._nearness
        self._mixing = np.where(self._edge, MIXED_EDGE, _HAIRS_AT_FIRST * self._nearness**2)
        unknown = (nearness > 0) & ~fixed
        trust = (np.minimum(depth / _PURE_DEPTH, 1) ** 4 * (depth > 1.5)).clip(_LEAST_WEIGHT)
        sides = np.stack([~mask, mask])
        # Foliage that lies beyond any hair goes on up to the edge, and must not pass for hair.
        detail = planes - ndimage.uniform_filter(planes, (1, 7, 7))
        self._clutter = LocalColours(detail, ~mask & (nearness < _BEYOND))

        # Hairs would pass for a part of the background's texture. So each side starts from those
        # of its pixels that lean away from the other side, and then takes in what fits them.
        weights = sides * trust
        self._learn_colours(planes, weights)
        for at in batches(unknown):
            alpha = self._evidence(planes[:, *at], at).alpha
            weights[:, *at] *= np.where([alpha < 0.03, alpha > 0.97], 1, _LEAST_WEIGHT)

        chances = np.stack([~mask, np.zeros_like(mask), mask]).astype(np.float32)
        for _ in range(_ROUNDS):
            self._learn_colours(planes, weights)
            for at in batches(unknown):
                chances[:, *at] = self.explain(planes[:, *at], at, mask[at])[0]
            weights = chances[::2] ** 4 * np.where(sides, trust, _LEAST_WEIGHT)
            self._learn_mixing(chances[1])
        self._learn_colours(planes, weights)
        self.suspect: Mask = self._edge | (np.where(mask, chances[2], chances[0]) < 0.5)

    def explain(
        self,
        colours: Floats,
        at: tuple[np.ndarray, np.ndarray],
        inside: Mask,
        least_mixing: Floats | float = 0.0,
    ) -> tuple[Floats, Evidence]:
        """Return the chances (3, n) of background, mix and object, and the evidence for them.

        `colours` (channels, n) lie at the rows and columns `at`, and the mask there is `inside`.
        """
        found = self._evidence(colours, at)
        # Where the two sides look alike, any pixel passes for a mix, so only the edge may be one.
        allowed = np.maximum(self._edge[at], np.minimum(found.precision / TELLING, 1) ** 3)
        mixed = np.maximum(self._mixing[at] * allowed, least_mixing)
        wrong = np.maximum(_WRONG_SIDE * self._nearness[at] ** 2, self._doubt[at])
        wrong = np.maximum(wrong, np.minimum(mixed, 0.3))
        pure = np.where(inside, 1 - wrong, wrong)
        chances = found.densities * [(1 - mixed) * (1 - pure), mixed, (1 - mixed) * pure]
        return chances / chances.sum(0), found

    def _evidence(self, colours: Floats, at: tuple[np.ndarray, np.ndarray]) -> Evidence:
        return evidence(colours, self._inner.at(*at), self._outer.at(*at))

    def _learn_colours(self, planes: Floats, weights: np.ndarray) -> None:
        self._outer, self._inner = (LocalColours(planes, side) for side in weights)
        self._outer.widen(self._clutter)

    def _learn_mixing(self, mixed: Floats) -> None:
        """Expect a mix beside a mix, among hairs, and on an edge that is soft elsewhere."""
        edge, nearness = self._edge, self._nearness
        beside = 0.8 * ndimage.gaussian_filter(mixed, 1.5) * np.minimum(3 * nearness, 1)
        among = 2.5 * ndimage.uniform_filter(mixed * ~edge, 21) * nearness
        self._mixing = np.max([beside, among, _STRAY_HAIRS * nearness**2], axis=0).clip(0, 0.8)
        soft, whole = (ndimage.uniform_filter(a * edge, 25)[edge] for a in (mixed, np.float32(1)))
        self._mixing[edge] = (soft / whole).clip(0, 0.9)
