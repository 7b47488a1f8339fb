"""The chain of networks that turns an image and its hints into a log-odds for each cell."""

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg.segmentation.cues.boundary_features import boundary_features
from pam_seg.segmentation.cues.canvas import Canvas, Verdict
from pam_seg.segmentation.cues.cell_features import CellFeatures
from pam_seg.segmentation.cues.colours import Floats
from pam_seg.segmentation.cues.evidence import Evidence, coarsened, cropped
from pam_seg.segmentation.cues.mark_priors import discourage_strays, honour_clicks
from pam_seg.segmentation.cues.network import Stages
from pam_seg.segmentation.cues.noise import NoiseLayout, Parts
from pam_seg.segmentation.cues.region_features import RegionFeatures
from pam_seg.segmentation.cues.region_graph import RegionGraph
from pam_seg.segmentation.cues.scene import Scene
from pam_seg.segmentation.hints import Hints

BOUNDARY_STAGE = 0
REGION_STAGES = slice(1, 3)
CELL_STAGES = slice(3, 5)
_USUAL_CELLS = 100_000


class Cascade(Stages):
    """One stage finds boundaries, two judge regions and two place the outline."""

    COUNT = CELL_STAGES.stop

    def graph(self, scene: Scene) -> RegionGraph:
        """Find the likely boundaries between the scene's regions. This needs no hints."""
        regions = scene.regions
        return RegionGraph(regions, self.stages[BOUNDARY_STAGE](boundary_features(regions)))

    def judge_regions(self, features: RegionFeatures) -> Floats:
        """Return each region's log-odds, shape (regions,)."""
        first, *later = self.stages[REGION_STAGES]
        logit = first(features(None))
        for stage in later:
            logit = stage(features(logit))
        return logit

    def judge_cells(self, features: CellFeatures) -> Floats:
        """Return each cell's log-odds, in the working grid's shape."""
        logit = features.start.copy()
        for stage in self.stages[CELL_STAGES]:
            logit.put(features.cells, stage(features(logit)).clip(-9, 9))
        return logit

    def judge(self, canvas: Canvas, hints: Hints) -> Verdict:
        """Run every stage on the window of `canvas`, under hints for the whole image."""
        scene = canvas.scene
        raise_if_cancelled()
        graph = canvas.remember(self, lambda: self.graph(scene))
        evidence = Evidence(scene.regions, coarsened(cropped(hints, canvas.window), scene.grid))
        region_logit = self.judge_regions(RegionFeatures(graph, evidence))
        logit = self.judge_cells(CellFeatures(scene, evidence, region_logit))
        # Practice is harder than real use, so the networks are too modest where they are sure.
        logit += 0.5 * (logit - logit.clip(-2, 2))
        honour_clicks(logit, scene, evidence.marks)
        if hints.kind == "scribbles":
            discourage_strays(logit, evidence.marks)
        parts = Parts(scene.regions.labels.astype(np.uint16), np.array(graph.parts))
        layout = NoiseLayout(canvas.shape, canvas.window, logit.shape, tuple(scene.cell), parts)
        # Areas grow faster with resolution than outlines do, so the coupling grows with it: but
        # slowly, since the networks have done the smoothing and strong coupling takes longer.
        coupling = scene.grid.ratio**0.4 * min(logit.size / _USUAL_CELLS, 1) ** 0.4
        return Verdict(logit, coupling, layout)
