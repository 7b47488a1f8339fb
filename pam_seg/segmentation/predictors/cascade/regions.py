"""Superpixels with their appearance, and the graph of which ones touch."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.working import WorkingImage
from pam_seg.segmentation.predictors.cascade.grouping import (
    distinct_pairs,
    group_sums,
    nearest_centres,
)
from pam_seg.segmentation.predictors.cascade.superpixels import (
    Labels,
    cheapest_pairs,
    merged_with,
    superpixels,
)

_COUNTS = {2: 1400, 3: 2500}
_LIMIT_STEP = 4  # by which the cost of a merge may rise in a round: a factor of 1.2
_LEVEL_SHARE = 0.85  # a level has a few less parts than its count
_PALETTE_SIZE = 80
_PALETTE_SAMPLE = 2000
_GOLDEN = (5**0.5 - 1) / 2
_FRAGMENTS_PER_REGION = 12


def squared_distances(first: Floats, second: Floats) -> Floats:
    """Return the squared distances (n, m) between points (n, d) and (m, d)."""
    distances = (-2 * first) @ second.T
    distances += (first**2).sum(axis=1)[:, None]
    distances += (second**2).sum(axis=1)
    return distances.clip(0, None, distances)


def _palette(colours: Floats) -> Floats:
    """Cluster the colours of planes (channels, *shape) by k-means, started from far-apart ones."""
    # From fixed places, so that a changed pixel elsewhere does not move the palette at all.
    size = colours[0].size
    places = (np.arange(min(_PALETTE_SAMPLE, size)) * _GOLDEN % 1 * size).astype(np.intp)
    points = colours.reshape(len(colours), size).take(places, axis=1)
    count = min(_PALETTE_SIZE, len(places))
    # Half follow the colours' density; the other half make sure rare colours get a centre.
    chosen = list(range((count + 1) // 2))
    _, apart = nearest_centres(points, points.T[chosen])
    while len(chosen) < count:
        chosen.append(int(apart.argmax()))
        apart = np.minimum(apart, nearest_centres(points, points.T[chosen[-1:]])[1])
    centres = points.T[chosen]
    for _ in range(2):
        codes, _ = nearest_centres(points, centres)
        members = np.bincount(codes, minlength=count)[:, None].astype(np.float32)
        centres = (group_sums(codes, points.T, count) + centres) / (members + 1)
    return np.round(centres * 128) / 128  # so that a few changed points seldom move it


class Regions:
    """About `count` superpixels of colour planes (channels, *shape) with cells of sides `cell`.

    Lengths are in units of the image's typical side.
    """

    def __init__(self, colours: Floats, cell: NDArray[np.float64], count: int) -> None:
        (fragments, shades), (labels, self.colour) = superpixels(
            colours, [_FRAGMENTS_PER_REGION * count, count]
        )
        self.labels = labels.astype(np.intp)
        self.count = len(self.colour)
        self.size = np.bincount(self.labels.ravel()).astype(np.float32)
        self.area = self.size / labels.size
        self.sides = (cell * labels.shape).astype(np.float32)
        axes = np.ix_(*map(np.arange, labels.shape))
        self.centre = np.stack(
            [self.mean(np.broadcast_to(axis + 0.5, labels.shape)) for axis in axes], axis=1
        ) * cell.astype(np.float32)
        self.cell = cell
        squares = self.mean(np.einsum("c...,c...->...", colours, colours))
        self.spread = np.sqrt((squares - (self.colour**2).sum(axis=1)).clip(0))
        self._describe_colours(_palette(colours), fragments, shades)
        self._link(colours)

    @classmethod
    def of(cls, image: WorkingImage) -> "Regions":
        """Return the usual number of regions for an image."""
        count = min(_COUNTS[len(image.cell)], max(image.colours[0].size // 10, 1))
        return cls(image.colours, image.cell / image.extent, count)

    def mean(self, values: NDArray[np.generic]) -> Floats:
        """Average an array of the grid's shape over each region."""
        return np.bincount(self.labels.ravel(), values.ravel()).astype(np.float32) / self.size

    def share(self, mask: NDArray[np.bool_]) -> Floats:
        """Return the share of each region's cells that lie in `mask`."""
        return np.bincount(self.labels[mask], minlength=self.count).astype(np.float32) / self.size

    def at(self, points: Floats) -> NDArray[np.intp]:
        """Return the region under each point (ndim, ...), or `count` beyond the image."""
        cells = np.zeros(points.shape[1:], np.intp)
        outside = np.zeros(points.shape[1:], bool)
        for along, side, length in zip(points, self.cell, self.labels.shape, strict=True):
            index = (along / np.float32(side)).astype(np.intp)
            outside |= (along < 0) | (index >= length)
            cells = cells * length + index
        return np.where(outside, self.count, self.labels.take(cells, mode="clip"))

    def _describe_colours(self, palette: Floats, fragments: Labels, shades: Floats) -> None:
        codes, _ = nearest_centres(shades.T, palette)
        #: Each cell's nearest palette colour.
        self.codes = codes.take(fragments)
        cells = (self.labels * len(palette) + self.codes).ravel()
        counts = np.bincount(cells, minlength=self.count * len(palette)).astype(np.float32)
        #: The share of each palette colour in each region, shape (count, colours).
        self.histogram = counts.reshape(self.count, -1) / self.size[:, None]
        apart = squared_distances(palette, palette)
        #: How alike two palette colours are, at a narrow and at a wide tolerance.
        self.likeness = [np.exp(-np.minimum(apart / (2 * width**2), 20)) for width in (0.035, 0.1)]

    def _link(self, colours: Floats) -> None:
        """Find the touching pairs, the faces they share and the colour step across those."""
        ends, steps = [], []
        energy = np.zeros(self.labels.shape, np.float32)
        #: How much of each side of the image each region covers, shape (2 * ndim, count).
        self.border = np.zeros((2 * self.labels.ndim, self.count), np.float32)
        for axis in range(self.labels.ndim):
            labels = np.moveaxis(self.labels, axis, 0)
            rise = np.diff(colours, axis=axis + 1)
            step = np.moveaxis(np.sqrt(np.einsum("c...,c...->...", rise, rise)), axis, 0)
            np.moveaxis(energy, axis, 0)[1:] += step / self.labels.ndim
            apart = np.nonzero(labels[:-1] != labels[1:])
            ends.append([labels[:-1][apart], labels[1:][apart]])
            steps.append(step[apart])
            for end in (0, 1):
                side = labels[-end].ravel()
                self.border[2 * axis + end] = np.bincount(side, minlength=self.count) / side.size
        #: The mean colour step between neighbouring cells.
        self.texture = self.mean(energy)
        self.pairs, pair = distinct_pairs(np.hstack(ends), self.count)
        self.contact = np.bincount(pair).astype(np.float32)
        self.step = np.bincount(pair, np.concatenate(steps)).astype(np.float32) / self.contact
        self.gap = np.linalg.norm(np.subtract(*self.centre[self.pairs]), axis=1)

    def matrix(self, values: Floats) -> sparse.csr_array:
        """Return the symmetric (count, count) matrix with one value for each touching pair."""
        ends = np.hstack([self.pairs, self.pairs[::-1]]).astype(np.int32)
        return sparse.csr_array((np.tile(values, 2), tuple(ends)), shape=(self.count,) * 2)

    def hierarchy(self, strength: Floats, counts: tuple[int, ...]) -> list[NDArray[np.intp]]:
        """Merge regions across their weakest borders; return each one's part near each count."""
        parts = np.arange(self.count)
        count = self.count
        area: Floats = self.area
        pairs, sums = self.pairs, np.stack([strength * self.contact, self.contact], axis=1)
        goals, limit = [max(_LEVEL_SHARE * target, 1) for target in counts], 0
        levels: list[NDArray[np.intp]] = []
        while len(levels) < len(goals):
            if count <= goals[len(levels)]:
                levels.append(parts)
                continue
            costs = (sums[:, 0] / sums[:, 1] + 1e-3) * area.take(pairs).min(axis=0) ** 0.3
            neighbours, steps = cheapest_pairs(count, pairs.astype(np.uint32, "C"), costs)
            # The limit rises on a fixed ladder, so no merge depends on a distant one.
            limit = max(limit + _LIMIT_STEP, steps.min() - steps.min() % -_LIMIT_STEP)
            groups, fewer = merged_with(neighbours, steps <= limit)
            while len(levels) < len(goals) and fewer <= (goal := goals[len(levels)]):
                # Stop part of the way through the round, or one region more could move a level far.
                due = np.sort(steps[steps <= limit])
                last = due[int((len(due) - 1) * (count - goal) / (count - fewer))]
                levels.append(merged_with(neighbours, steps <= last)[0][parts].astype(np.intp))
            count, parts = fewer, groups[parts].astype(np.intp)
            area = group_sums(groups, area[:, None], count)[:, 0]
            pairs, pair = distinct_pairs(groups.take(pairs), count)
            apart = np.flatnonzero(pairs[0] != pairs[1])
            sums = group_sums(pair, sums, pairs.shape[1]).take(apart, axis=0)
            pairs = pairs.take(apart, axis=1)
        return levels

    def part_means(self, parts: NDArray[np.intp], values: Floats) -> Floats:
        """Give each region the area-weighted mean of `values` (count,) over its part."""
        means = np.bincount(parts, values * self.area) / np.bincount(parts, self.area)
        return means.astype(np.float32)[parts]
