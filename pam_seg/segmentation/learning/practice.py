"""Practice rounds: rows of features, with their right answers, for a cascade's next stage."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pam_seg.segmentation.cues.boundary_features import boundary_features
from pam_seg.segmentation.cues.cascade import BOUNDARY_STAGE, CELL_STAGES, REGION_STAGES, Cascade
from pam_seg.segmentation.cues.cell_features import CellFeatures
from pam_seg.segmentation.cues.classifier import PixelClassifier, pixel_features, with_halo
from pam_seg.segmentation.cues.colours import Floats, normalised
from pam_seg.segmentation.cues.evidence import Evidence, coarsened, cropped, window_of
from pam_seg.segmentation.cues.network import sigmoid
from pam_seg.segmentation.cues.region_features import RegionFeatures
from pam_seg.segmentation.cues.scene import Scene
from pam_seg.segmentation.example import Example
from pam_seg.segmentation.hints import Hints, Kind
from pam_seg.segmentation.learning.reduction import random_tile
from pam_seg.segmentation.learning.simulation import SimulatedUser

Rows = tuple[NDArray[np.float16], Floats]

_BOUNDARY_ROWS = 2500
_REGION_ROWS = 250
_CELL_ROWS = 600
_CLICKS_PER_ROUND = (1, 1, 1, 2, 4)


def sample_rows(
    features: Floats, targets: Floats, weights: Floats, count: int, rng: np.random.Generator
) -> Rows:
    """Draw columns of `features` by weight. Weights must not peek at the targets."""
    total = weights.sum(dtype=float)
    count = min(count, int(np.count_nonzero(weights)))
    chosen = rng.choice(len(weights), count, p=weights / total) if count else np.zeros(0, int)
    return features[:, chosen].T.astype(np.float16), targets[chosen]


def _doubt(logit: Floats) -> Floats:
    """Return sampling weights that favour what the previous stage was unsure of."""
    return np.sqrt(sigmoid(logit) * sigmoid(-logit)) + 0.02


@dataclass
class Practice:
    """One view of an example on the working grid, with its truth and the user's own hints."""

    scene: Scene
    truth: Floats
    known: Floats
    hints: Hints
    kind: Kind
    rng: np.random.Generator

    @classmethod
    def of(
        cls, example: Example, kind: Kind, resolution: float, rng: np.random.Generator
    ) -> "Practice":
        """View an example with this share of the usual number of cells."""
        truth, known, hints = example.truth, ~example.ignore, example.hints
        window = window_of(hints, truth.shape)
        scene = Scene(example.image[window], example.spacing, resolution)
        weight = scene.grid.mean(known[window])
        share = scene.grid.mean((truth & known)[window]) / np.maximum(weight, 1e-6)
        return cls(scene, share, weight, coarsened(cropped(hints, window), scene.grid), kind, rng)

    def rows(self, cascade: Cascade) -> list[Rows]:
        """Return training rows for the stage that `cascade` lacks first."""
        regions = self.scene.regions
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
            else self._cell_rows(cascade, features.evidence, logit)
            for features, logit in self._rounds(cascade)
        ]

    def _region_rows(
        self, features: RegionFeatures, logit: Floats | None, truth: Floats, known: Floats
    ) -> Rows:
        interest = 1 / (features.to_core + 0.1) if logit is None else _doubt(logit)
        free = 1.05 - features.evidence.foreground - features.evidence.background
        # A click touches one region in a thousand, and would hardly ever be drawn by area.
        clicked = ((features.inner | features.outer) & (free > 0.9)).astype(np.float32)
        attention = (clicked + features.graph.smooth(clicked)) / max(clicked.sum(), 12)
        weights = interest * free * known * features.regions.area
        weights += 0.15 * weights.sum() * attention * known
        return sample_rows(features(logit), truth, weights, _REGION_ROWS, self.rng)

    def _cell_rows(self, cascade: Cascade, evidence: Evidence, region_logit: Floats) -> Rows:
        features = CellFeatures(self.scene, evidence, region_logit)
        logit = cascade.judge_cells(features)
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
        if long:
            yield user.hints(self.kind), (int(self.rng.integers(1, 5)),)
        if self.kind == "scribbles" and not user.scattered:
            yield user.click(), _CLICKS_PER_ROUND if long else (3,)

    def _rounds(self, cascade: Cascade) -> Iterator[tuple[RegionFeatures, Floats | None]]:
        """Play the user's hints, then made-up ones with corrections; yield each verdict."""
        regions, graph = self.scene.regions, cascade.graph(self.scene)
        truth = self.truth > 0.5
        games: list[tuple[Hints, tuple[int, ...]]] = [(self.hints, ())]
        if 0 < truth.sum() < truth.size:
            user = SimulatedUser(truth, self.rng)
            games += self._games(user, long=len(cascade.stages) < CELL_STAGES.start)
        for hints, corrections in games:
            for clicks in (*corrections, 0):
                features = RegionFeatures(graph, Evidence(regions, hints))
                started = len(cascade.stages) > REGION_STAGES.start
                logit = cascade.judge_regions(features) if started else None
                yield features, logit
                if clicks:
                    guess = features.rough_guess() if logit is None else logit > 0
                    hints = user.correct(hints, guess[regions.labels], clicks)


def classifier_rows(
    example: Example,
    classifier: PixelClassifier,
    altered: bool,
    count: int,
    rng: np.random.Generator,
) -> Rows:
    """Return about `count` training rows, from one tile, for the classifier's next stage."""
    grown, core = with_halo(random_tile(example.truth.shape, rng), example.truth.shape)
    planes = normalised(example.image)[:, *grown]
    if altered:  # an image's range, which `normalised` goes by, varies with what it shows
        planes = planes * float(np.exp(rng.normal(0, 0.08))) + float(rng.normal(0, 0.03))
    logit = classifier.logit(planes, example.spacing)
    truth = example.truth[grown][core].ravel()
    if logit is None:
        # Favouring the rarer class skews this stage's odds; the next one sets them right.
        interest = (np.bincount(truth, minlength=2) + 1.0)[truth.view(np.uint8)] ** -0.5
    else:
        interest = _doubt(logit[core].ravel())
    features = pixel_features(planes, logit, example.spacing, core)
    known = ~example.ignore[grown][core].ravel()
    return sample_rows(features, truth.astype(np.float32), interest * known, count, rng)
