"""Train a cascade: rows of features, with their right answers, from simulated rounds of hints."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pam_seg._util.blas import single_threaded
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.example import Example, load_example
from pam_seg.segmentation.framing import Frame, window_around, window_of
from pam_seg.segmentation.hints import Hints, Kind
from pam_seg.segmentation.images.windows import bounding_window, grown, shape_of, union
from pam_seg.segmentation.images.working import WorkingImage, working_grid
from pam_seg.segmentation.learning.augmentation import varied
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.reduction import reduced
from pam_seg.segmentation.learning.simulation import SimulatedUser
from pam_seg.segmentation.learning.stages import (
    Recipe,
    Rows,
    RowsTask,
    TrainingSet,
    doubt,
    joined,
    sample_rows,
    train_chain,
)
from pam_seg.segmentation.predictors.cascade.boundary_features import boundary_features
from pam_seg.segmentation.predictors.cascade.cell_features import CellFeatures
from pam_seg.segmentation.predictors.cascade.region_features import RegionFeatures
from pam_seg.segmentation.predictors.cascade.region_hints import RegionHints
from pam_seg.segmentation.predictors.cascade.regions import Regions
from pam_seg.segmentation.predictors.cascade.stages import (
    BOUNDARY_STAGE,
    CELL_STAGES,
    REGION_STAGES,
    Cascade,
)

_BOUNDARY_ROWS = 2500
_REGION_ROWS = 250
_CELL_ROWS = 600
_CLICKS_PER_ROUND = (1, 1, 3)
_MANY_IMAGES = 1000


def _window(example: Example, rng: np.random.Generator) -> Box:
    """Return the window that the hints leave open or, under strokes, one as if round a search."""
    hints, shape = example.hints, example.truth.shape
    tight = bounding_window(example.truth)
    if hints.kind != "scribbles" or hints.foreground is None or tight is None:
        return window_of(hints, shape)
    found = grown(tight, rng.normal(0, 0.12, len(shape)).clip(-0.2) * shape_of(tight), shape)
    found = union(found, bounding_window(hints.foreground) or found)
    return window_around(found, example.spacing, shape)


@dataclass
class TrainingView:
    """One view of an example on the working grid, with its truth and the user's own hints."""

    image: WorkingImage
    regions: Regions
    truth: Floats
    known: Floats
    hints: Hints
    kind: Kind
    rng: np.random.Generator

    @classmethod
    def of(cls, example: Example, resolution: float, rng: np.random.Generator) -> "TrainingView":
        """View an example with this share of the usual number of cells."""
        window, kind = _window(example, rng), example.hints.kind
        hints, known = example.hints.cropped(window), ~example.ignore[window]
        grid = working_grid(known.shape, example.spacing, resolution)
        colours = Frame.of(example.checked, window, hints, scale_free=True).colours
        image, weight = WorkingImage(colours, example.spacing, grid), grid.mean(known)
        share = grid.mean(example.truth[window] & known) / np.maximum(weight, 1e-6)
        return cls(image, Regions.of(image), share, weight, hints.coarsened(grid), kind, rng)

    def rows(self, cascade: Cascade) -> list[Rows]:
        """Return training rows for the stage that `cascade` lacks first."""
        regions = self.regions
        known = regions.mean(self.known)
        truth = regions.mean(self.truth * self.known) / np.maximum(known, 1e-6)
        if len(cascade.stages) == BOUNDARY_STAGE:
            first, second = truth[regions.pairs]
            # Most pairs in the background belong to other objects, whose outlines are unknown.
            weights = regions.contact * known[regions.pairs].min(axis=0)
            weights *= np.where(np.maximum(first, second) > 0.1, 1, 0.15)
            features = boundary_features(regions)
            return [
                sample_rows(features, np.abs(first - second), weights, _BOUNDARY_ROWS, self.rng)
            ]
        return [
            self._region_rows(features, logit, truth, known)
            if logit is None or len(cascade.stages) < CELL_STAGES.start
            else self._cell_rows(cascade, features.region_hints, logit)
            for features, logit in self._rounds(cascade)
        ]

    def _region_rows(
        self, features: RegionFeatures, logit: Floats | None, truth: Floats, known: Floats
    ) -> Rows:
        interest = 1 / (features.to_core + 0.1) if logit is None else doubt(logit)
        free = 1.05 - features.region_hints.foreground - features.region_hints.background
        # A click touches one region in a thousand, and would hardly ever be drawn by area.
        clicked = ((features.inner | features.outer) & (free > 0.9)).astype(np.float32)
        attention = (clicked + features.graph.smooth(clicked)) / max(clicked.sum(), 12)
        weights = interest * free * known * features.regions.area
        weights += 0.15 * weights.sum() * attention * known
        return sample_rows(features(logit), truth, weights, _REGION_ROWS, self.rng)

    def _cell_rows(self, cascade: Cascade, region_hints: RegionHints, region_logit: Floats) -> Rows:
        features = CellFeatures(self.image, region_hints, region_logit)
        logit = cascade.predict_cells(features)
        truth, known = self.truth.take(features.cells), self.known.take(features.cells)
        weights = known * (1 + 4 * (features.to_marks < 5) * (self.kind != "trimap"))
        return sample_rows(features(logit), truth, weights, _CELL_ROWS, self.rng)

    def _games(self, user: SimulatedUser, long: bool) -> Iterator[tuple[Hints, tuple[int, ...]]]:
        """Yield made-up hints, each with the numbers of clicks in its rounds of correction."""
        rare = self.rng.random() < 0.15
        if rare and self.kind == "scribbles":
            yield user.trimap(), ()
        elif rare and self.kind != "trimap":
            yield user.with_strokes(user.hints(self.kind)), ()
        if not rare or long:
            yield user.hints(self.kind), ()
        if long and self.rng.random() < 0.5:
            yield user.hints(self.kind), (int(self.rng.integers(1, 5)),)
        if self.kind == "scribbles" and not user.scattered:
            yield user.click(), _CLICKS_PER_ROUND if long else (3,)

    def _rounds(self, cascade: Cascade) -> Iterator[tuple[RegionFeatures, Floats | None]]:
        """Play the user's hints, then made-up ones with corrections; yield each prediction."""
        regions, graph = self.regions, cascade.graph(self.regions)
        truth = self.truth > 0.5
        games: list[tuple[Hints, tuple[int, ...]]] = [(self.hints, ())]
        if 0 < truth.sum() < truth.size:
            user = SimulatedUser(truth, self.rng)
            games += self._games(user, long=len(cascade.stages) < CELL_STAGES.start)
        for hints, corrections in games:
            for clicks in (*corrections, 0):
                features = RegionFeatures(graph, RegionHints(regions, hints))
                started = len(cascade.stages) > REGION_STAGES.start
                logit = cascade.predict_regions(features) if started else None
                yield features, logit
                if clicks:
                    guess = features.rough_guess() if logit is None else logit > 0
                    hints = user.correct(hints, guess[regions.labels], clicks)


@single_threaded()
def _rows_of(task: RowsTask[Cascade]) -> Rows:
    example, rng = reduced(load_example(task.source)), np.random.default_rng(task.seed)
    resolution = 1.0
    if task.altered:
        backdrop = None if task.backdrop is None else reduced(load_example(task.backdrop))
        example = varied(example, backdrop, rng)
        if rng.random() < 0.5:
            resolution = float(np.exp(rng.uniform(np.log(0.03), 0)))
    return joined(TrainingView.of(example, resolution, rng).rows(task.chain))


def train_cascade(examples: TrainingSet, rng: np.random.Generator, pool: Pool) -> Cascade:
    """Train a cascade for the kinds of hint that the examples have."""
    # With few images, a perceptron would learn each one's quirks: it needs a stronger decay.
    n_images = max(examples.images) + 1
    decay = min(3 * (40 / n_images) ** 0.75, 3)
    regions, cells = Recipe(5, True, 4, decay), Recipe(2, True, 8, 0.6 * decay)
    if n_images >= _MANY_IMAGES:  # too many to learn by heart, and enough for wider layers
        regions, cells = Recipe(5, False, 6, decay, 96, 2400), Recipe(2, False, 8, 0.6 * decay, 48)
    recipes = [Recipe(2, regions.cross_fitted, 4, 0.5), regions, regions, cells, cells]
    return train_chain(Cascade(), recipes, _rows_of, examples, rng, pool)
