"""The chain of perceptrons that turns an image and its hints into a log-odds for each cell."""

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.grids import interpolate
from pam_seg.segmentation.predictors.base import Parts, Prediction, register_predictor
from pam_seg.segmentation.predictors.cascade.boundary_features import boundary_features
from pam_seg.segmentation.predictors.cascade.cell_features import CellFeatures
from pam_seg.segmentation.predictors.cascade.mark_priors import near_clicks, stray_pieces
from pam_seg.segmentation.predictors.cascade.region_features import RegionFeatures
from pam_seg.segmentation.predictors.cascade.region_graph import RegionGraph
from pam_seg.segmentation.predictors.cascade.region_hints import RegionHints
from pam_seg.segmentation.predictors.cascade.regions import Regions
from pam_seg.segmentation.predictors.odds import log_odds
from pam_seg.segmentation.predictors.perceptrons import Chain

BOUNDARY_STAGE = 0
REGION_STAGES = slice(1, 3)
CELL_STAGES = slice(3, 5)
_SUREST_IN_VOLUME = 3.5


def _strokes_seen(hints: RegionHints) -> np.float32:
    """Return 0 after clicks, rising to 1 when marks of each class cross many regions."""
    fewer = min(np.count_nonzero(hints.foreground), np.count_nonzero(hints.background))
    return np.float32(np.clip((fewer / hints.regions.count - 0.005) / 0.04, 0, 1))


@register_predictor
class Cascade(Chain):
    """One stage finds boundaries, two predict regions and two place the outline."""

    name = "cascade"
    version = 2
    N_STAGES = CELL_STAGES.stop
    #: How much surer it is when many strokes have taught it the colours of both classes.
    STROKE_GAIN = 1.5

    @property
    def cues(self) -> dict[str, float]:
        """The cues, with the weights from which `fit` starts."""
        return {"object": 0.3, "object_in_volume": 0.0, "near_clicks": 0.3, "stray_pieces": 0.5}

    def prepare(self, frame: Frame) -> RegionGraph:
        """Find the frame's superpixels, and the likely boundaries between them."""
        return self.graph(Regions.of(frame.working))

    def graph(self, regions: Regions) -> RegionGraph:
        """Run the first stage."""
        raise_if_cancelled()
        return RegionGraph(regions, self.stages[BOUNDARY_STAGE](boundary_features(regions)))

    def predict_regions(self, features: RegionFeatures) -> Floats:
        """Return each region's log-odds, shape (regions,)."""
        first, *later = self.stages[REGION_STAGES]
        logit = first(features(None))
        for stage in later:
            logit = stage(features(logit))
        return logit

    def predict_cells(self, features: CellFeatures) -> Floats:
        """Return each cell's log-odds, in the working grid's shape."""
        logit = features.start.copy()
        for stage in self.stages[CELL_STAGES]:
            logit.put(features.cells, stage(features(logit)).clip(-9, 9))
        return logit

    def predict(self, frame: Frame, hints: Hints, prepared: RegionGraph) -> Prediction:
        """Run the other stages."""
        image, regions = frame.working, prepared.regions
        region_hints = RegionHints(regions, hints.coarsened(image.grid))
        region_logit = self.predict_regions(RegionFeatures(prepared, region_hints))
        logit = self._sharpened(self.predict_cells(CellFeatures(image, region_hints, region_logit)))
        push, strays = near_clicks(logit, image, region_hints), np.zeros_like(logit)
        if hints.kind == "scribbles":
            strays = stray_pieces(logit + push, region_hints.marks)
        if hints.probability is not None and logit.shape != frame.shape:
            given = hints.probability  # it knows the detail within a cell
            logit = interpolate(logit - log_odds(image.grid.mean(given)), frame.shape)
            logit += log_odds(given)
        parts = Parts(regions.labels.astype(np.uint16), np.array(prepared.parts))
        further = {"near_clicks": push, "stray_pieces": strays}
        if logit.ndim == 3:  # unlike the network it sees a volume whole, and may deserve more trust
            further["object_in_volume"] = logit
        elif hints.kind == "scribbles":
            logit = logit * (1 + self.STROKE_GAIN * _strokes_seen(region_hints))
        return Prediction(logit, further, parts)

    def _sharpened(self, logit: Floats) -> Floats:
        # It has seen few volumes, and is no surer of them than the network may be.
        return logit if logit.ndim == 2 else _SUREST_IN_VOLUME * np.tanh(logit / _SUREST_IN_VOLUME)


@register_predictor
class FirstCascade(Cascade):
    """The cascade of version-1 files: sharpened, and with its cues summed at fixed weights."""

    version = 1
    STROKE_GAIN = 0.0

    @property
    def cues(self) -> dict[str, float]:
        """The one cue, with the weight from which `fit` starts."""
        return {"object": 1.0}

    def predict(self, frame: Frame, hints: Hints, prepared: RegionGraph) -> Prediction:
        """Run the other stages."""
        found = super().predict(frame, hints, prepared)
        rules = found.further["near_clicks"] + 2 * found.further["stray_pieces"]
        return Prediction(found.logit + interpolate(rules, found.logit.shape), parts=found.parts)

    def _sharpened(self, logit: Floats) -> Floats:
        return logit + 0.5 * (logit - logit.clip(-2, 2))
