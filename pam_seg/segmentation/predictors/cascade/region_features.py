"""Features that tell whether a region is foreground: from the hints, then from a first guess.

All are ratios, distances and likelihoods, so they mean the same for any colours, size and axes.
"""

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.cascade.region_graph import FAR, RegionGraph
from pam_seg.segmentation.predictors.cascade.region_hints import RegionHints
from pam_seg.segmentation.predictors.cascade.regions import Regions, squared_distances
from pam_seg.segmentation.predictors.features import Named, named, stacked
from pam_seg.segmentation.predictors.odds import log_odds, sigmoid

_MAX_SEEDS = 120
_SEEDS = ("core", "background", "frame")
_WIDTHS = ("narrow", "wide")  # of the tolerance for colours
_RANGES = ("near", "far")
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
    chosen = chosen[:_MAX_SEEDS]
    apart = squared_distances(points, points[chosen])
    nearest = apart.argmin(axis=1)
    return np.sqrt(apart[np.arange(len(points)), nearest]), chosen[nearest]


class RegionFeatures:
    """The features of every region of `graph` under one set of hints."""

    def __init__(self, graph: RegionGraph, region_hints: RegionHints) -> None:
        self.graph, self.regions, self.region_hints = graph, graph.regions, region_hints
        regions = graph.regions
        self.frame = regions.border.sum(axis=0)
        self.given = None
        # Any stroke makes a region a seed, but a sliver beyond a box or a trimap's band does not.
        inner, outer = region_hints.foreground, region_hints.background
        filled = [
            (share * regions.area).sum() > 0.3 * regions.area[share > 0].sum()
            for share in (inner, outer)
        ]
        self.inner = (inner > min(0.4 * filled[0], inner.max() / 2)) & (inner >= outer)
        self.outer = (outer > min(0.4 * filled[1], outer.max() / 2)) & ~self.inner
        self.outer |= (region_hints.struck > inner) & region_hints.boxed
        if region_hints.hints.probability is not None:
            self.given = regions.mean(region_hints.hints.probability)
            free = ~(self.inner | self.outer)
            self.inner |= free & (self.given > max(0.9 * self.given.max(), 0.5))
            self.outer |= free & (self.given < 0.1)
        # Without foreground marks, the middle of the box stands in for them.
        middle, half = region_hints.corners.mean(axis=0), np.ptp(region_hints.corners, axis=0) / 2
        self.offset = (regions.centre - middle) / half
        self.radius = np.linalg.norm(self.offset, axis=1)
        self.core = self.inner if self.inner.any() else self.radius <= max(0.3, self.radius.min())

        self.to_core, anchor = _nearest(regions.centre, self.core)
        toward = (regions.centre[anchor] - regions.centre).T[:, None] * _STAR_STEPS[:, None]
        #: The regions on the straight line from each region to its nearest foreground seed.
        self.star = regions.at(regions.centre.T[:, None] + toward)
        self.anchor = anchor
        self.from_hints = stacked(self.of_hints(), regions.count)

    def of_hints(self) -> Named:
        """Yield the features that follow from the hints alone."""
        yield from self._layout()
        yield from self._paths()
        yield from self._colours()

    def _layout(self) -> Named:
        """Where the region lies among the marks, in the box and in the frame."""
        regions, region_hints = self.regions, self.region_hints
        yield "share marked foreground", np.sqrt(region_hints.foreground)
        yield "share marked background", np.sqrt(region_hints.background)
        yield from named("is seed of", _SEEDS, (self.inner, self.outer, self.frame > 0))
        yield "area", _log(regions.area * regions.count)
        yield "texture", _log(regions.texture, 0.004)
        yield "in colour", regions.colour.shape[1] > 1
        yield "in a volume", regions.labels.ndim == 3
        yield "regions", np.log(regions.count)
        yield "foreground strokes", np.log1p(self.graph.count_groups(self.inner))
        yield "foreground seeds' area", np.log(regions.area[self.inner].sum() + 1e-3)
        yield "background seeds' area", np.log(regions.area[self.outer].sum() + 1e-3)
        yield "foreground cells", np.log(np.count_nonzero(region_hints.marks > 0) + 1)
        to_frame = np.minimum(regions.centre, regions.sides - regions.centre).min(axis=1)
        yield "distance to frame", _log(to_frame)
        yield "radius in box", self.radius.clip(0, 2)
        yield "square radius in box", np.abs(self.offset).max(axis=1).clip(0, 1.5)
        low, high = region_hints.corners
        inset = np.minimum(regions.centre - low, high - regions.centre)
        yield "depth in box", _log(inset.min(axis=1).clip(0))

        (to_outer,) = self.graph.distances(regions.gap, self.outer)
        yield "distance to core", _log(self.to_core)
        yield "distance to background", _log(to_outer)
        yield "distance to core against background", _share(self.to_core, to_outer)
        yield "distance to core against its room", _share(self.to_core, to_outer[self.anchor])
        middle = regions.centre[self.core].mean(axis=0)
        radius = np.linalg.norm(regions.centre - middle, axis=1)
        yield "distance to core's middle", _log(radius)
        yield "core's radius", np.log(np.sqrt((radius[self.core] ** 2).mean()) + 0.01)
        yield "background between it and core", np.append(self.outer, 0)[self.star].max(axis=0)
        if self.given is not None:
            yield "given probability", self.given
            yield "given log-odds", log_odds(self.given)
            yield "given doubt", np.minimum(self.given, 1 - self.given) @ regions.area
            yield from ((f"given: {name}", values) for name, values in self._context(self.given))

    def _paths(self) -> Named:
        """How well the region connects to each kind of mark, and to the image's frame."""
        graph, regions = self.graph, self.regions
        framed = (self.frame > 0) & ~self.inner
        colour = graph.colour_step
        for path, lengths in {
            "boundary path": graph.boundary + 0.3 * regions.gap,
            "strong boundary path": 10 * graph.boundary**2 + 0.02 * regions.gap,
            "colour path": colour**2 / (colour + 0.05) + 0.1 * regions.gap,
        }.items():
            core, outer, frame = graph.distances(lengths, self.core, self.outer, framed)
            outside = np.minimum(outer, frame)
            yield from named(f"{path} to", _SEEDS, map(_log, (core, outer, frame)))
            yield f"{path} to core against background", _share(core, outer)
            yield f"{path} to core against outside", _share(core, outside)
            yield f"{path} to core against its room", _share(core, outside[self.anchor])

        seeds = np.array([self.core, self.outer, framed], np.float32)
        sinks = seeds * np.array([[3], [3], [0.03]], np.float32)
        ends = graph.absorb(sinks)
        yield "log-odds of a walk to core", log_odds(ends[0])
        yield from named("walk to", _SEEDS[:2], ends[:2])
        blind = graph.absorb(sinks, blind=True)[0]
        yield "log-odds of a blind walk to core", log_odds(blind)
        yield "blind walk to core", blind
        for reach, heat in zip(_RANGES, graph.diffuse(seeds), strict=True):
            relative = _log(heat / (heat.max(axis=1, keepdims=True) + 1e-12), 1e-3)
            yield from named(f"{reach} heat from", _SEEDS, relative)
        for level, parts in enumerate(graph.parts):
            shares = (np.sqrt(regions.part_means(parts, seed)) for seed in seeds)
            yield from named(f"part {level}'s share of", _SEEDS, shares)

    def _colour_odds(self, name: str, first: Floats, second: Floats) -> Named:
        """How much likelier the region's colours are in one weighting of regions than another."""
        ratios = (palette_log_ratio(self.regions, first, second, width) for width in (0, 1))
        return named(f"colours of {name},", _WIDTHS, (self.regions.histogram @ r for r in ratios))

    def _colours(self) -> Named:
        """How much the region looks like the marked ones."""
        regions = self.regions
        everywhere = np.ones(regions.count, np.float32)
        outer = self.outer if self.outer.any() else self.frame / regions.area
        outer_weights = outer.astype(np.float32)
        near = np.exp(-np.minimum(self.to_core / 0.08, 20)) * ~self.outer
        yield from self._colour_odds("core against background", self.core, outer)
        yield from self._colour_odds("core against all", self.core, everywhere)
        yield from self._colour_odds("background against all", outer, everywhere)
        yield from self._colour_odds("near against far", near, 1 - near)
        yield from self._colour_odds("frame against all", self.frame / regions.area, everywhere)
        ratio = regions.histogram @ palette_log_ratio(regions, self.core, outer + 0.1 * ~self.core)
        diffused = (heat[0] for heat in self.graph.diffuse(ratio[None]))
        yield from named("core's colours diffused", _RANGES, diffused)
        texture = 0.06 * _log(regions.texture, 0.004)[:, None]
        look = np.hstack([regions.colour, texture, 0.15 * regions.centre])
        core, outer, frame = (
            _nearest(look, seeds)[0] for seeds in (self.core, self.outer, self.frame > 0)
        )
        yield from named("unlikeness to", _SEEDS, map(_log, (core, outer, frame)))
        yield "unlikeness to core against background", _share(core, outer)
        yield from self._alternated(outer_weights)

    def _alternated(self, outer: Floats) -> Named:
        """Estimate colour models and a smoothed labelling in turn, as GrabCut does."""
        regions = self.regions
        belief = np.where(self.core, 1, 0.5 * (outer == 0)).astype(np.float32)
        pull = np.float32(4) * self.inner - np.float32(4) * self.outer - (outer > 0)
        for turn in range(1, 7):
            ratio = regions.histogram @ palette_log_ratio(regions, belief, 1 - belief)
            smoothed = self.graph.diffuse((ratio.clip(-3, 3) + pull)[None], ranges=1)[0][0]
            belief = np.where(self.inner | self.outer, self.inner, sigmoid(4 * smoothed + ratio))
            if turn in (2, 6):
                steps = {"colours": ratio, "smoothed": smoothed, "belief": belief}
                yield from named(f"alternation {turn}:", steps, steps.values())

    def _context(self, belief: Floats) -> Named:
        """What the rest of the image, believed foreground to this degree, says of the region."""
        graph, regions = self.graph, self.regions
        area = float(belief @ regions.area)
        yield "believed area", np.log(area + 1e-3)
        near = graph.smooth(belief)
        yield from named("belief around,", _RANGES, (near, graph.smooth(graph.smooth(near))))
        diffused = (log_odds(heat[0].clip(0, 1), 0.01) for heat in graph.diffuse(belief[None]))
        yield from named("belief diffused", _RANGES, diffused)
        for level, parts in enumerate(graph.parts):
            yield f"belief of part {level}", regions.part_means(parts, belief)

        # Colour models estimated again from the belief: over the image, then around the region.
        yield from self._colour_odds("belief", belief, 1 - belief)
        mass = np.stack([belief**2, (1 - belief) ** 2]) * regions.area
        for reach, vicinity in zip(_RANGES, graph.vicinity, strict=True):
            densities = []
            for weights in mass:
                counts = vicinity.T @ (regions.histogram * weights[:, None]) @ regions.likeness[0]
                densities.append(np.einsum("ij,ij->i", vicinity @ counts, regions.histogram))
            totals = mass @ vicinity @ vicinity.T + 1e-9
            odds = (densities[0] + 1e-3 * totals[0]) / (densities[1] + 1e-3 * totals[1])
            yield f"{reach} odds of its colours", np.log(odds + 1e-9).clip(-8, 8)
            yield f"{reach} likelihood of its colours", np.subtract(*_log(densities / totals, 1e-3))

        # Connectivity: the cost of joining each class's seeds through the other class.
        between = belief[regions.pairs].mean(axis=0)
        best = self.inner if self.inner.any() else belief >= 0.95 * belief.max()
        (to_core,) = graph.distances((1.02 - between) ** 3 * regions.gap, best)
        (to_outer,) = graph.distances(
            (0.02 + between) ** 3 * regions.gap, self.outer | (self.frame > 0) & (belief < 0.5)
        )
        yield "cost of joining the core", _log(to_core, 1e-3)
        yield "cost of joining the background", _log(to_outer, 1e-3)
        inside, outside = graph.distances(
            graph.boundary + 0.3 * regions.gap, best | (belief > 0.85), self.outer | (belief < 0.05)
        )
        yield "boundary path to sure foreground", _log(inside)
        yield "boundary path to sure background", _log(outside)

        # Shape: star convexity, enclosure, and the place within the believed object.
        padded = np.append(belief, np.float32(0))
        line = padded[self.star]
        yield "least belief towards core", line.min(axis=0)
        yield "mean belief towards core", line.mean(axis=0)
        met = padded[graph.rays]
        reach = met.max(axis=0)
        across = np.minimum(*np.split(reach, 2))
        yield "belief on short rays", met[:2].mean(axis=(0, 1))
        yield "rays that meet belief", reach.mean(axis=0)
        yield "best enclosure", across.max(axis=0)
        yield "mean enclosure", across.mean(axis=0)
        weights = (belief**2 + 1e-6) * regions.area
        offset = regions.centre - weights @ regions.centre / weights.sum()
        scatter = (offset.T * weights) @ offset / weights.sum() + 1e-4 * np.eye(offset.shape[1])
        squared = ((offset @ np.linalg.inv(scatter)) * offset).sum(axis=1)
        yield "radius in believed ellipse", _log(squared, 0.3)
        tightness = self._tightness(belief) if self.region_hints.boxed else (0, 0)
        yield from named("box's sides:", ("belief beyond it", "need of it"), tightness)

    def _tightness(self, belief: Floats) -> tuple[Floats, Floats]:
        """An object nears every side of its box: how much the region is needed for that."""
        outward = np.vstack([self.offset.T, -self.offset.T])
        slices = ((outward + 1) * 10).clip(0, 19).astype(np.intp)
        best = np.zeros(outward.shape, np.float32)
        for row, index in zip(best, slices, strict=True):
            peak = np.zeros(20, np.float32)
            np.maximum.at(peak, index, belief * (np.abs(self.offset).max(axis=1) < 1))
            row[:] = np.maximum.accumulate(peak[::-1])[::-1][index]
        need = (1 - best) * (outward < 0.85) * belief / (best + 0.02)
        return best.min(axis=0), need.max(axis=0).clip(0, 1)

    def rough_guess(self) -> NDArray[np.bool_]:
        """Return the regions that lie geodesically nearer to the foreground, with no network."""
        outer = self.outer | (self.frame > 0) & ~self.inner
        lengths = self.graph.boundary + 0.3 * self.regions.gap
        return np.less(*self.graph.distances(lengths, self.core, outer))

    def of_guess(self, logit: Floats) -> Named:
        """Yield the features that follow from an earlier stage's log-odds (count,)."""
        belief = sigmoid(logit)
        yield "last log-odds", logit.clip(-8, 8)
        yield "last belief", belief
        yield from self._context(belief)

    def __call__(self, logit: Floats | None) -> Floats:
        """Return the features (features, count); `logit` is the previous stage's, if any."""
        if logit is None:
            return self.from_hints
        return np.vstack([self.from_hints, stacked(self.of_guess(logit), len(logit))])
