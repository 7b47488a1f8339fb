import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, spatial
from skimage import data, measure

from pam_seg.segmentation.images.grids import Coarsening, interpolate
from pam_seg.segmentation.predictors.cascade.grouping import (
    distinct_pairs,
    group_sums,
    nearest_centres,
)
from pam_seg.segmentation.predictors.cascade.region_graph import RegionGraph
from pam_seg.segmentation.predictors.cascade.regions import Regions

shapes = st.lists(st.integers(2, 14), min_size=2, max_size=3).map(tuple)


@given(shapes, st.integers(0, 1000))
def test_regions_are_connected_and_hold_their_mean_colour(shape, seed):
    colours = np.random.default_rng(seed).random((2, *shape), np.float32)
    regions = Regions(colours, np.full(len(shape), 0.1), 1 + seed % 20)
    assert measure.label(regions.labels + 1, connectivity=1).max() == regions.count
    means = ndimage.mean(colours[1], regions.labels, range(regions.count))
    np.testing.assert_allclose(regions.colour[:, 1], means, atol=1e-5)


def test_random_walks_agree_with_a_dense_solve():
    rng = np.random.default_rng(0)
    regions = Regions(rng.random((1, 20, 20), np.float32), np.full(2, 0.05), 30)
    graph = RegionGraph(regions, np.zeros(len(regions.contact), np.float32))
    sinks = rng.random((2, regions.count), np.float32)
    links = regions.matrix(regions.contact).toarray() * regions.count / regions.contact.sum()
    system = np.diag(links.sum(axis=1) + sinks.sum(axis=0)) - links
    np.testing.assert_allclose(graph.absorb(sinks), np.linalg.solve(system, sinks.T).T, atol=1e-4)


@given(shapes, st.integers(1, 3))
def test_resampling_agrees_with_scipy(shape, factor):
    coarse = np.random.default_rng(0).random(shape, np.float32)
    blocks = ndimage.zoom(coarse, factor, order=0, mode="nearest", grid_mode=True)
    smooth = ndimage.zoom(coarse, factor, order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(Coarsening(blocks.shape, shape).mean(blocks), coarse, atol=1e-5)
    np.testing.assert_allclose(interpolate(coarse, smooth.shape), smooth, atol=1e-5)


def test_a_change_in_one_corner_redraws_nothing_elsewhere():
    colours = np.moveaxis(data.astronaut()[:300, 100:400], -1, 0).astype(np.float32) / 255
    before = Regions(colours, np.full(2, 1 / 300), 1400).labels
    colours[:, 2:5, 2:5] += 4 / 255
    after = Regions(colours, np.full(2, 1 / 300), 1400).labels
    borders = [np.diff(labels[60:, 60:]) != 0 for labels in (before, after)]
    assert (borders[0] != borders[1]).sum() < 0.01 * borders[0].sum()


@given(st.integers(0, 200), st.integers(1, 12))
def test_grouping_agrees_with_numpy_and_scipy(size, count):
    rng = np.random.default_rng(size)
    ends, points = rng.integers(count, size=(2, size)), rng.random((size, 3))
    pairs, index = distinct_pairs(ends, count)
    np.testing.assert_array_equal(pairs[:, index], np.sort(ends, axis=0))
    assert pairs.shape == np.unique(np.sort(ends, axis=0), axis=1).shape
    sums = np.eye(count)[ends[0]].T @ points
    np.testing.assert_allclose(group_sums(ends[0], points, count), sums, rtol=1e-5)
    centres = rng.random((count, 3))
    nearest, squares = nearest_centres(points.T, centres)
    apart = spatial.distance.cdist(points, centres)
    np.testing.assert_array_equal(nearest, apart.argmin(axis=1))
    np.testing.assert_allclose(squares, apart.min(axis=1) ** 2, atol=1e-6)
