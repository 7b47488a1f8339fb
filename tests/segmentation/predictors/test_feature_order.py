import zlib

import numpy as np

import pam_seg as ps
from pam_seg.segmentation.images.working import WorkingImage, working_grid
from pam_seg.segmentation.predictors.cascade.boundary_features import named_boundary_features
from pam_seg.segmentation.predictors.cascade.cell_features import CellFeatures
from pam_seg.segmentation.predictors.cascade.region_features import RegionFeatures
from pam_seg.segmentation.predictors.cascade.region_graph import RegionGraph
from pam_seg.segmentation.predictors.cascade.region_hints import RegionHints
from pam_seg.segmentation.predictors.cascade.regions import Regions


def test_features_keep_the_order_in_which_stored_perceptrons_read_them():
    colours = np.random.default_rng(0).random((3, 30, 30), np.float32)
    image = WorkingImage(colours, (1, 1), working_grid((30, 30), (1, 1)))
    regions = Regions.of(image)
    graph = RegionGraph(regions, np.zeros_like(regions.contact))
    hints, logit = RegionHints(regions, ps.Hints(probability=colours[0])), regions.area
    features = RegionFeatures(graph, hints)
    stages = [
        [name for name, _ in named_boundary_features(regions)],
        [name for name, _ in (*features.of_hints(), *features.of_guess(logit))],
        CellFeatures(image, hints, logit).names,
    ]
    assert all(len(set(names)) == len(names) for names in stages)
    assert [zlib.crc32("/".join(names).encode()) for names in stages] == [
        312188128,
        2981419633,
        1054214635,
    ]
