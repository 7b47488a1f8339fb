"""Features that tell whether a region is foreground: from the hints, then from a first guess.

All are ratios, distances and likelihoods, so they mean the same for any colours, size and axes.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pam_seg.segmentation.cues.colours import Floats
from pam_seg.segmentation.cues.evidence import Evidence
from pam_seg.segmentation.cues.network import log_odds, sigmoid
from pam_seg.segmentation.cues.region_graph import FAR, RegionGraph
from pam_seg.segmentation.cues.regions import Regions, squared_distances

_MAX_SEEDS = 120
_STAR_STEPS = np.linspace(0.1, 0.9, 7, dtype=np.float32)


def _share(first: Floats, second: Floats) -> Floats:
    return (first - second) / (first + second + 1e-4)


def _log(values: Floats, floor: float = 0.01) -> Floats:
    return np.log(values + floor)


def _colour_density(regions: Regions, weights: Floats, likeness: Floats) -> Floats:
    """Return how common each palette colour is among the weighted regions."""
    counts = weights * regions.area @ regions.histogram
    return counts @ likeness / (counts.sum() + 1e-12)


def palette_log_ratio(regions: Regions, first: Floats, second: Floats, width: int = 0) -> Floats:
    """Return, for each palette colour, the log ratio of its density under two weightings."""
    densities = (_colour_density(regions, w, regions.likeness[width]) for w in (first, second))
    return np.subtract(*(_log(density, 5e-4) for density in densities))


def _nearest(points: Floats, seeds: NDArray[np.bool_]) -> tuple[Floats, NDArray[np.intp]]:
    """Return each point's distance to the nearest of (a sample of) the seeds, and its index."""
    chosen = np.flatnonzero(seeds)
    if not len(chosen):
        return np.full(len(points), FAR / 3, np.float32), np.arange(len(points))
    chosen = chosen[:: -(-len(chosen) // _MAX_SEEDS)]
    apart = squared_distances(points, points[chosen])
    nearest = apart.argmin(axis=1)
    return np.sqrt(apart[np.arange(len(points)), nearest]), chosen[nearest]


class RegionFeatures:
    """The features of every region of `graph` under one set of hints."""

    def __init__(self, graph: RegionGraph, evidence: Evidence) -> None:
        self.graph, self.regions, self.evidence = graph, graph.regions, evidence
        regions = graph.regions
        self.frame = regions.border.sum(axis=0)
        self.given = None
        # Any stroke makes a region a seed, but a sliver beyond a box or a trimap's band does not.
        inner, outer = evidence.foreground, evidence.background
        filled = [
            (share * regions.area).sum() > 0.3 * regions.area[share > 0].sum()
            for share in (inner, outer)
        ]
        self.inner = (inner > min(0.4 * filled[0], inner.max() / 2)) & (inner >= outer)
        self.outer = (outer > min(0.4 * filled[1], outer.max() / 2)) & ~self.inner
        self.outer |= (evidence.struck > inner) & evidence.boxed
        if evidence.hints.probability is not None:
            self.given = regions.mean(evidence.hints.probability)
            free = ~(self.inner | self.outer)
            self.inner |= free & (self.given > max(0.9 * self.given.max(), 0.5))
            self.outer |= free & (self.given < 0.1)
        # Without foreground marks, the middle of the box stands in for them.
        middle, half = evidence.corners.mean(axis=0), np.ptp(evidence.corners, axis=0) / 2
        self.offset = (regions.centre - middle) / half
        self.radius = np.linalg.norm(self.offset, axis=1)
        self.core = self.inner if self.inner.any() else self.radius <= max(0.3, self.radius.min())

        self.to_core, anchor = _nearest(regions.centre, self.core)
        toward = (regions.centre[anchor] - regions.centre).T[:, None] * _STAR_STEPS[:, None]
        #: The regions on the straight line from each region to its nearest foreground seed.
        self.star = regions.at(regions.centre.T[:, None] + toward)
        self.anchor = anchor
        self.from_hints = np.array([*self._layout(), *self._paths(), *self._colours()], np.float32)

    def _constant(self, value: float) -> Floats:
        return np.full(self.regions.count, value, np.float32)

    def _layout(self) -> Iterator[Floats]:
        """Where the region lies among the marks, in the box and in the frame."""
        regions, evidence = self.regions, self.evidence
        yield from (np.sqrt(evidence.foreground), np.sqrt(evidence.background))
        yield from (self.inner, self.outer, self.frame > 0)
        yield _log(regions.area * regions.count)
        yield _log(regions.texture, 0.004)
        yield self._constant(regions.colour.shape[1] > 1)
        yield self._constant(regions.labels.ndim == 3)
        yield self._constant(np.log(regions.count))
        yield self._constant(np.log1p(self.graph.count_groups(self.inner)))
        for seeds in (self.inner, self.outer):
            yield self._constant(np.log(regions.area[seeds].sum() + 1e-3))
        yield self._constant(np.log(np.count_nonzero(evidence.marks > 0) + 1))
        yield _log(np.minimum(regions.centre, regions.sides - regions.centre).min(axis=1))
        yield from (self.radius.clip(0, 2), np.abs(self.offset).max(axis=1).clip(0, 1.5))
        inset = np.minimum(
            regions.centre - evidence.corners[0], evidence.corners[1] - regions.centre
        )
        yield _log(inset.min(axis=1).clip(0))

        (to_outer,) = self.graph.distances(regions.gap, self.outer)
        yield from (_log(self.to_core), _log(to_outer), _share(self.to_core, to_outer))
        yield _share(self.to_core, to_outer[self.anchor])
        middle = regions.centre[self.core].mean(axis=0)
        radius = np.linalg.norm(regions.centre - middle, axis=1)
        length = np.sqrt((radius[self.core] ** 2).mean())
        yield from (_log(radius), self._constant(np.log(length + 0.01)))
        yield np.append(self.outer, np.float32(0))[self.star].max(axis=0)
        if self.given is not None:
            yield from (self.given, log_odds(self.given))
            yield self._constant(float(np.minimum(self.given, 1 - self.given) @ regions.area))
            yield from self._context(self.given)

    def _paths(self) -> Iterator[Floats]:
        """How well the region connects to each kind of mark, and to the image's frame."""
        graph, regions = self.graph, self.regions
        framed = (self.frame > 0) & ~self.inner
        colour = graph.colour_step
        for lengths in (
            graph.boundary + 0.3 * regions.gap,
            10 * graph.boundary**2 + 0.02 * regions.gap,
            colour**2 / (colour + 0.05) + 0.1 * regions.gap,
        ):
            core, outer, frame = graph.distances(lengths, self.core, self.outer, framed)
            yield from (_log(core), _log(outer), _log(frame))
            yield from (_share(core, outer), _share(core, np.minimum(outer, frame)))
            yield _share(core, np.minimum(outer, frame)[self.anchor])

        seeds = np.array([self.core, self.outer, framed], np.float32)
        sinks = seeds * np.array([[3], [3], [0.03]], np.float32)
        ends = graph.absorb(sinks)
        yield from (log_odds(ends[0]), ends[0], ends[1])
        blind = graph.absorb(sinks, blind=True)[0]
        yield from (log_odds(blind), blind)
        for heat in graph.diffuse(seeds):
            yield from _log(heat / (heat.max(axis=1, keepdims=True) + 1e-12), 1e-3)
        for parts in graph.parts:
            for seed in seeds:
                yield np.sqrt(regions.part_means(parts, seed))

    def _colours(self) -> Iterator[Floats]:
        """How much the region looks like the marked ones."""
        regions = self.regions
        everywhere = np.ones(regions.count, np.float32)
        outer = self.outer if self.outer.any() else self.frame / regions.area
        outer_weights = outer.astype(np.float32)
        near = np.exp(-np.minimum(self.to_core / 0.08, 20)) * ~self.outer
        for first, second in (
            (self.core, outer),
            (self.core, everywhere),
            (outer, everywhere),
            (near, 1 - near),
            (self.frame / regions.area, everywhere),
        ):
            for width in (0, 1):
                yield regions.histogram @ palette_log_ratio(regions, first, second, width)
        ratio = regions.histogram @ palette_log_ratio(regions, self.core, outer + 0.1 * ~self.core)
        yield from (heat[0] for heat in self.graph.diffuse(ratio[None]))
        texture = 0.06 * _log(regions.texture, 0.004)[:, None]
        look = np.hstack([regions.colour, texture, 0.15 * regions.centre])
        core, outer, frame = (
            _nearest(look, seeds)[0] for seeds in (self.core, self.outer, self.frame > 0)
        )
        yield from (_log(core), _log(outer), _log(frame), _share(core, outer))
        yield from self._alternated(outer_weights)

    def _alternated(self, outer: Floats) -> Iterator[Floats]:
        """Estimate colour models and a smoothed labelling in turn, as GrabCut does."""
        regions = self.regions
        belief = np.where(self.core, 1, 0.5 * (outer == 0)).astype(np.float32)
        pull = np.float32(4) * self.inner - np.float32(4) * self.outer - (outer > 0)
        for turn in range(1, 7):
            ratio = regions.histogram @ palette_log_ratio(regions, belief, 1 - belief)
            smoothed = self.graph.diffuse((ratio.clip(-3, 3) + pull)[None], ranges=1)[0][0]
            belief = np.where(self.inner | self.outer, self.inner, sigmoid(4 * smoothed + ratio))
            if turn in (2, 6):
                yield from (ratio, smoothed, belief)

    def _context(self, belief: Floats) -> Iterator[Floats]:
        """What the rest of the image, believed foreground to this degree, says of the region."""
        graph, regions = self.graph, self.regions
        area = float(belief @ regions.area)
        yield self._constant(np.log(area + 1e-3))
        near = graph.smooth(belief)
        yield from (near, graph.smooth(graph.smooth(near)))
        yield from (log_odds(heat[0].clip(0, 1), 0.01) for heat in graph.diffuse(belief[None]))
        yield from (regions.part_means(parts, belief) for parts in graph.parts)

        # Colour models estimated again from the belief: over the image, then around the region.
        for width in (0, 1):
            yield regions.histogram @ palette_log_ratio(regions, belief, 1 - belief, width)
        mass = np.stack([belief**2, (1 - belief) ** 2]) * regions.area
        for vicinity in graph.vicinity:
            densities = []
            for weights in mass:
                counts = vicinity.T @ (regions.histogram * weights[:, None]) @ regions.likeness[0]
                densities.append(np.einsum("ij,ij->i", vicinity @ counts, regions.histogram))
            totals = mass @ vicinity @ vicinity.T + 1e-9
            yield np.log(
                (densities[0] + 1e-3 * totals[0]) / (densities[1] + 1e-3 * totals[1]) + 1e-9
            ).clip(-8, 8)
            yield np.subtract(*_log(densities / totals, 1e-3))

        # Connectivity: the cost of joining each class's seeds through the other class.
        between = belief[regions.pairs].mean(axis=0)
        best = self.inner if self.inner.any() else belief >= 0.95 * belief.max()
        (to_core,) = graph.distances((1.02 - between) ** 3 * regions.gap, best)
        (to_outer,) = graph.distances(
            (0.02 + between) ** 3 * regions.gap, self.outer | (self.frame > 0) & (belief < 0.5)
        )
        yield from (_log(to_core, 1e-3), _log(to_outer, 1e-3))
        inside, outside = graph.distances(
            graph.boundary + 0.3 * regions.gap, best | (belief > 0.85), self.outer | (belief < 0.05)
        )
        yield from (_log(inside), _log(outside))

        # Shape: star convexity, enclosure, and the place within the believed object.
        padded = np.append(belief, np.float32(0))
        line = padded[self.star]
        yield from (line.min(axis=0), line.mean(axis=0))
        met = padded[graph.rays]
        reach = met.max(axis=0)
        across = np.minimum(*np.split(reach, 2))
        yield from (met[:2].mean(axis=(0, 1)), reach.mean(axis=0), across.max(0), across.mean(0))
        weights = (belief**2 + 1e-6) * regions.area
        offset = regions.centre - weights @ regions.centre / weights.sum()
        scatter = (offset.T * weights) @ offset / weights.sum() + 1e-4 * np.eye(offset.shape[1])
        yield _log(((offset @ np.linalg.inv(scatter)) * offset).sum(axis=1), 0.3)
        if self.evidence.boxed:
            yield from self._tightness(belief)
        else:
            yield from np.zeros((2, regions.count), np.float32)

    def _tightness(self, belief: Floats) -> Iterator[Floats]:
        """An object nears every side of its box: how much the region is needed for that."""
        outward = np.vstack([self.offset.T, -self.offset.T])
        slices = ((outward + 1) * 10).clip(0, 19).astype(np.intp)
        best = np.zeros(outward.shape, np.float32)
        for row, index in zip(best, slices, strict=True):
            peak = np.zeros(20, np.float32)
            np.maximum.at(peak, index, belief * (np.abs(self.offset).max(axis=1) < 1))
            row[:] = np.maximum.accumulate(peak[::-1])[::-1][index]
        yield best.min(axis=0)
        yield ((1 - best) * (outward < 0.85) * belief / (best + 0.02)).max(axis=0).clip(0, 1)

    def rough_guess(self) -> NDArray[np.bool_]:
        """Return the regions that lie geodesically nearer to the foreground, with no network."""
        outer = self.outer | (self.frame > 0) & ~self.inner
        lengths = self.graph.boundary + 0.3 * self.regions.gap
        return np.less(*self.graph.distances(lengths, self.core, outer))

    def __call__(self, logit: Floats | None) -> Floats:
        """Return the features (features, count); `logit` is the previous stage's, if any."""
        if logit is None:
            return self.from_hints
        belief = sigmoid(logit)
        context = np.array([logit.clip(-8, 8), belief, *self._context(belief)], np.float32)
        return np.vstack([self.from_hints, context])
