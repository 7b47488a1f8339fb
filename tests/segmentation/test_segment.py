import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, stats

import pam_seg as ps
from pam_seg.segmentation.scoring.metrics import iou

DATA = Path(__file__).parents[2] / "data"


def hints_of(scene, kind):
    return {
        "scribbles": scene.marks,
        "foreground only": {"foreground": scene.marks["foreground"]},
        "click": {"foreground": scene.radius == scene.radius.min()},
        "box": {"box": scene.box},
        "box and marks": {"box": scene.box, **scene.marks},
        "trimap": {"foreground": scene.radius < 0.7, "background": scene.radius > 1.2},
        "probability": {"probability": 1 / (1 + np.exp(6 * (scene.radius - 1.04)))},
    }[kind]


@pytest.fixture(scope="module")
def photo():
    marks = np.array(Image.open(DATA / "astronaut_scribbles.png"))
    image = np.array(Image.open(DATA / "astronaut.jpg"))
    return ps.segment(image, foreground=marks == 1, background=marks == 2)


@pytest.mark.parametrize(
    "kind",
    ["scribbles", "foreground only", "click", "box", "box and marks", "trimap", "probability"],
)
@pytest.mark.parametrize(
    ("shape", "colour"), [((32, 40), False), ((150, 110), True), ((20, 26, 24), False)]
)
def test_every_kind_of_hint_finds_a_plain_object(make_scene, kind, shape, colour):
    scene = make_scene(shape, colour=colour)
    result = ps.segment(scene.image, **hints_of(scene, kind), n_samples=8)
    assert iou(result.mask, scene.truth) > 0.93
    assert np.abs(result.probability - scene.truth).mean() < 0.03


def test_a_large_image_keeps_detail_finer_than_the_working_grid(make_scene):
    scene = make_scene((1300, 1700), grain=0.01)
    mask = ps.segment(scene.image, **scene.marks, n_samples=0).mask
    outline = scene.truth & ~ndimage.binary_erosion(scene.truth)
    assert (mask != scene.truth).sum() < 0.2 * outline.sum()


def test_a_click_takes_one_coin_of_many():
    coins = np.array(Image.open(DATA / "coins.png"))
    click = np.zeros(coins.shape, bool)
    click[125, 205] = True
    rows, columns = np.indices(coins.shape)
    coin = np.hypot(rows - 124, columns - 205.5) < 19.5
    assert iou(ps.segment(coins, foreground=click, n_samples=0).mask, coin) > 0.8


def test_a_click_changes_the_region_around_it(photo):
    position = tuple(photo.suggest(1)[0])
    name = "background" if photo.mask[position] else "foreground"
    hints = {key: marks.copy() for key, marks in photo.hints.keywords().items()}
    hints[name][position] = True
    changed = ps.segment(photo.image, **hints, n_samples=0).mask != photo.mask
    patches = ndimage.label(changed)[0]
    assert changed[position]
    assert (patches == patches[position]).sum() > 100


def test_the_mask_is_the_minimum_that_the_graph_solver_finds(photo):
    reference = ps.minimize(photo.energy.to_graph()).reshape(photo.mask.shape)
    assert photo.energy(photo.mask) == pytest.approx(photo.energy(reference), abs=0.05)


def test_probability_area_and_uncertainty_come_from_the_samples(make_scene):
    scene = make_scene(grain=0.5)
    result = ps.segment(scene.image, box=scene.box, spacing=(2, 1.5), n_samples=11)
    samples = result.samples(11)
    sizes = 3 * samples.sum(axis=(1, 2))
    assert result.probability.dtype == np.float32
    np.testing.assert_allclose(result.probability, samples.mean(axis=0), atol=1e-6)
    np.testing.assert_array_equal(result.samples(4), samples[:4])
    np.testing.assert_array_equal(ps.sample(result.energy, 11, noise=result.noise, rng=0), samples)
    ends = stats.mstats.mquantiles(sizes, [0.2, 0.5, 0.8], 1 / 3, 1 / 3)
    assert result.area(0.6) == pytest.approx(ends.tolist())
    overlaps = [iou(sample, result.mask) for sample in samples]
    assert result.expected_iou == pytest.approx(np.mean(overlaps))
    entropy = stats.bernoulli(result.probability.astype(float)).entropy() / np.log(2)
    np.testing.assert_allclose(result.uncertainty, entropy, atol=1e-5)


def test_samples_differ_by_regions_not_by_specks(photo):
    for sample in photo.samples(4):
        sizes = np.concatenate(
            [
                np.bincount(ndimage.label(side, np.ones((3, 3)))[0].ravel())
                for side in (sample, ~sample)
            ]
        )
        assert (sizes < 5).sum() <= 3
        assert (sample != photo.mask).sum() > 500


def test_suggestions_are_doubtful_unmarked_and_apart(photo):
    places = photo.suggest(5)
    assert places.shape == (5, 2)
    assert (photo.uncertainty[tuple(places.T)] > 0.3).all()
    assert not (photo.hints.foreground | photo.hints.background)[tuple(places.T)].any()
    apart = np.linalg.norm(places[:, None] - places, axis=-1)
    assert apart[np.triu_indices(5, 1)].min() > 20
    np.testing.assert_array_equal(photo.suggest(2), places[:2])


def test_suggestions_run_out_with_the_free_pixels(make_scene):
    scene = make_scene((400, 400))
    foreground, background = scene.truth.copy(), ~scene.truth
    foreground[200, 200] = background[0, 0] = False
    result = ps.segment(scene.image, foreground=foreground, background=background, n_samples=2)
    assert sorted(result.suggest(5).tolist()) == [[0, 0], [200, 200]]


def test_without_samples_there_is_only_the_mask(scene):
    quick = ps.segment(scene.image, box=scene.box, n_samples=0)
    assert quick.probability is None
    assert quick.uncertainty is None
    np.testing.assert_array_equal(quick.mask, ps.segment(scene.image, box=scene.box).mask)
    with pytest.raises(ValueError, match="n_samples was 0"):
        quick.area()


def test_the_same_bits_for_any_workers_threads_and_global_seed(make_scene):
    scene = make_scene(grain=0.4)
    state = np.random.get_state()[1].copy()  # noqa: NPY002

    def run(workers, rng=0):
        return ps.segment(scene.image, **scene.marks, workers=workers, rng=rng).probability

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(run, [1, 2, 3])
    for other in others:
        np.testing.assert_array_equal(first, other)
    assert (run(1, rng=1) != first).any()
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_a_result_pickles_and_shows_itself_in_a_notebook(scene):
    result = ps.segment(scene.image, box=scene.box, rng=None, n_samples=4)
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copy.samples(4).mean(axis=0), result.probability)
    assert result._repr_png_().startswith(b"\x89PNG")


@given(st.lists(st.integers(1, 9), min_size=2, max_size=3), st.integers(0, 2**32))
def test_marks_hold_on_any_tiny_image(shape, seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(rng.choice([1, 2, 256]), size=(*shape, rng.choice([1, 2, 3, 4, 9])))
    labels = rng.choice(3, shape, p=rng.dirichlet([1, 1, 1]))
    labels.flat[0] = 1
    extra = [{}, {"box": (slice(0, 2),) * len(shape)}, {"probability": rng.random(shape).round()}]
    result = ps.segment(
        image,
        foreground=labels == 1,
        background=labels == 2,
        spacing=rng.choice([1, 1, 0.1, 7], len(shape)),
        n_samples=2,
        **extra[seed % 3],
    )
    assert result.mask[labels == 1].all()
    assert (result.probability[labels == 1] == 1).all()
    assert not result.probability[labels == 2].any()
    assert not labels[tuple(result.suggest(3).T)].any()
