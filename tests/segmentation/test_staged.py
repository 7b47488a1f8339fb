"""A large window is sampled in stages, and its samples stay close to exact cuts."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import pam_seg as ps
from pam_seg.segmentation.images.grids import Coarsening, at_centres
from pam_seg.segmentation.noise import staged
from pam_seg.segmentation.noise.extents import Extents
from pam_seg.segmentation.noise.regions import RegionNoise
from pam_seg.segmentation.noise.resizing import Resizing


@pytest.fixture(scope="module")
def large(make_scene):
    """An ellipse with a rod three pixels wide, a mark against each class, and a missing patch."""
    scene = make_scene((900, 1000), grain=0.05)
    image = scene.image.copy()
    image[450:453, 130:400] = image[450, 500]
    image[600:604, 500:507] = np.nan
    foreground, background = np.zeros((2, 900, 1000), bool)
    foreground[150, 140] = background[333, 555] = True
    hints = {"box": scene.box, "foreground": foreground, "background": background}
    return ps.segment(image, **hints, n_samples=8, workers=1)


def test_staged_samples_are_near_the_exact_cuts_under_the_same_noise(large):
    assert large.staged
    samples, exact = large.samples(8), ps.sample(large.energy, 8, noise=large.noise, rng=0)
    assert (samples != exact).sum() < 0.2 * (exact != large.mask).sum()
    np.testing.assert_allclose(samples.sum(axis=(1, 2)), exact.sum(axis=(1, 2)), rtol=0.01)
    rod = np.s_[:, 450:453, 135:190]
    assert samples[rod].mean() > 0.9 * exact[rod].mean() > 0.5


def test_every_statistic_is_of_the_staged_samples(large):
    samples = large.samples(8)
    np.testing.assert_array_equal(samples.mean(axis=0), large.probability)
    np.testing.assert_array_equal(samples[:, *large.window], list(large.window_samples()))
    np.testing.assert_array_equal(large.samples(3), samples[:3])
    assert large.area().estimate == pytest.approx(np.median(samples.sum(axis=(1, 2))), rel=1e-3)
    steps = []
    again = large.sampled(8, workers=3, progress=lambda done, total: steps.append(done))
    np.testing.assert_array_equal(again.probability, large.probability)
    assert steps == list(range(1, 9))


def test_marks_smaller_than_a_cell_hold(large):
    assert (large.probability[large.energy.foreground] == 1).all()
    assert not large.probability[large.energy.background].any()


def test_many_small_objects_are_kept_as_well_as_by_exact_cuts():
    rng = np.random.default_rng(0)
    truth = ndimage.distance_transform_edt(rng.random((800, 800)) > 0.0016) <= 5
    given = 0.02 + 0.96 * ndimage.gaussian_filter(truth.astype(float), 0.7)
    result = ps.segment(truth + rng.normal(0, 0.15, truth.shape), probability=given, n_samples=6)
    assert result.staged
    exact = ps.marginals(result.energy, 6, noise=result.noise, rng=0)
    assert result.probability[truth].mean() == pytest.approx(exact[truth].mean(), abs=0.015)
    assert np.square(result.probability - truth).mean() < 1.2 * np.square(exact - truth).mean()


def test_an_ordinary_image_is_not_staged(make_scene):
    scene = make_scene((480, 640))
    assert not ps.segment(scene.image, box=scene.box, n_samples=0).staged


def random_energy(shape, rng):
    held = rng.choice(3, shape, p=[0.9, 0.05, 0.05])
    # Weights that point off the grid are not 0 here, and must be ignored.
    edges = {o: rng.random(shape, np.float32) for o in ps.mrf.neighbour_offsets(len(shape))}
    unary = rng.standard_normal(shape, np.float32)
    return ps.GridEnergy(unary, edges, foreground=held == 1, background=held == 2)


@pytest.mark.parametrize("room", [4096, 12])
@pytest.mark.parametrize("shape", [(19, 23), (1, 40), (40, 1), (7, 6, 9), (5, 9, 1)])
def test_no_pixel_on_the_outline_can_improve_on_a_refined_sample(shape, room, monkeypatch):
    monkeypatch.setattr(staged, "_MOST_PENDING", room)
    rng = np.random.default_rng(0)
    energy = random_energy(shape, rng)
    cells = rng.standard_normal([n // 3 + 1 for n in shape], np.float32)
    noise = ndimage.zoom(cells, np.divide(shape, cells.shape), None, 1, "nearest", grid_mode=True)
    perturbed = energy.with_unary(energy.unary - noise, energy.foreground, energy.background)
    refine = staged._Refiner(energy, ps.minimize(energy), Coarsening(shape, cells.shape))
    labels = refine(refine.inside ^ (cells > 1.5), cells)
    least = perturbed(labels)
    neighbours = ndimage.generate_binary_structure(len(shape), 4 - len(shape))
    assert least < np.inf
    outline = ndimage.morphological_gradient(labels.view(np.uint8), footprint=neighbours) > 0
    assert outline.sum() > 5
    for pixel in zip(*np.nonzero(outline), strict=True):
        other = labels.copy()
        other[pixel] ^= True
        assert perturbed(other) > least - 1e-4


@pytest.mark.parametrize("rivals", [False, True])
def test_each_cut_is_refined_under_its_own_noise(rivals):
    shape, grid = (30, 24, 18), (10, 8, 6)
    energy = random_energy(shape, np.random.default_rng(1))
    uncoupled = ps.GridEnergy(0 * energy.unary, {o: 0 * w for o, w in energy.edges.items()})
    noise = RegionNoise(grid, np.full(3, 4.0), None, {"image": 50, "parts": 50, "local": 100})
    if rivals:  # no longer drawn in pairs
        resizing = Resizing(np.ones(grid, np.float32), np.zeros(1), 0)
        extents = Extents(np.array([0.5, 0.5]), (0.0, 90.0), (resizing, resizing), 0, 0)
        noise = replace(noise, extents=extents)
    options = {"noise": noise, "rng": 2, "workers": 2}
    terms = uncoupled, ps.minimize(uncoupled), Coarsening(shape, grid)
    samples = list(staged.staged_samples(*terms, 5, **options))
    assert (samples != ps.sample(uncoupled, 5, **options)).mean() < 0.001


def test_the_cells_keep_the_ratio_of_an_outline_to_an_area():
    edges = dict.fromkeys(ps.mrf.neighbour_offsets(3), 1.5)
    energy = ps.GridEnergy(np.full((24, 24, 12), -0.3), edges)
    cells = staged.coarsened(energy, ps.minimize(energy), Coarsening(energy.shape, (6, 12, 12)))
    block = np.zeros(cells.shape, bool)
    block[1:4, 2:9, 5:8] = True
    assert 8 * cells(block) == pytest.approx(energy(block.repeat(4, 0).repeat(2, 1)), rel=1e-5)


@pytest.mark.parametrize("shape", [(90, 120), (24, 30, 36)])
def test_the_mask_costs_as_much_on_the_cells_as_on_the_pixels(shape):
    specks = np.random.default_rng(0).random(shape) < 10 / np.prod(shape)
    balls = ndimage.distance_transform_edt(~specks) < 5
    energy = ps.GridEnergy(1 - 2.0 * balls, ps.contrast_edges(balls * 1.0, constant=0.2))
    mask, grid = ps.minimize(energy), Coarsening(shape, tuple(n // 3 for n in shape))
    cells = staged.coarsened(energy, mask, grid)
    on_cells = 3 ** len(shape) * cells(at_centres(mask, grid.coarse))
    assert on_cells == pytest.approx(energy(mask), rel=0.02)


@pytest.mark.parametrize("shape", [(50, 61), (30, 33, 37)])
def test_an_outline_that_the_cells_leave_alone_stays_on_the_weak_edges(shape):
    """The unary alone would put it two pixels further in, where no single flip leaves it."""
    depth = np.abs(np.indices(shape) - 15).max(axis=0)
    unary = np.select([depth < 9, depth < 11], [-3, 0.05], 1).astype(np.float32)
    energy = ps.GridEnergy(unary, ps.contrast_edges((depth < 11) * 1.0))
    mask, grid = ps.minimize(energy), Coarsening(shape, tuple(n // 3 for n in shape))
    refine = staged._Refiner(energy, mask, grid)
    np.testing.assert_array_equal(mask, depth < 11)
    np.testing.assert_array_equal(refine(refine.inside, np.zeros(grid.coarse, np.float32)), mask)
