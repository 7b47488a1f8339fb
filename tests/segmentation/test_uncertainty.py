"""The noise fits the case. Calibration is tested on scenes whose ambiguity is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import pam_seg as ps
from pam_seg.segmentation.noise.models import NoiseModel
from pam_seg.segmentation.predictors.base import Reading

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")

RADIUS = np.hypot(*(np.indices((64, 64)) - 31.5))
CLICK = RADIUS < 1


def width(result):
    low, _, high = result.area()
    return np.log(high / low)


def test_the_interval_is_narrow_when_the_answer_is_plain_and_wide_when_it_is_not():
    rng, disc = np.random.default_rng(0), RADIUS < 14
    plain, vague = (
        ps.segment(image, foreground=CLICK)
        for image in (
            disc + rng.normal(0, 0.05, disc.shape),
            ndimage.gaussian_filter(1.0 * disc, 6) + rng.normal(0, 0.4, disc.shape),
        )
    )
    assert plain.area().low <= disc.sum() <= plain.area().high
    assert width(plain) < 0.6
    assert width(vague) > 2 * width(plain)
    assert plain.expected_iou > vague.expected_iou + 0.1


def test_more_hints_narrow_the_interval():
    image = ndimage.gaussian_filter(1.0 * (RADIUS < 14), 5) + np.random.default_rng(0).normal(
        0, 0.3, RADIUS.shape
    )
    ring = np.abs(RADIUS - 17) < 1
    assert width(ps.segment(image, foreground=RADIUS < 11, background=ring)) < 0.7 * width(
        ps.segment(image, foreground=CLICK)
    )


def test_things_that_have_nothing_to_do_with_the_click_never_flip():
    far = np.roll(np.pad(RADIUS < 8, (0, 200)), (170, 150), (0, 1))
    image = (np.pad(RADIUS < 8, (0, 200)) | far) + np.random.default_rng(0).normal(
        0, 0.1, far.shape
    )
    assert not ps.segment(image, foreground=np.pad(CLICK, (0, 200))).probability[far].any()


class PartOrWhole(ps.Predictor):
    name = "part or whole"

    def search(self, image, hints, earlier):
        everything = np.s_[0:64, 0:64]
        logits = (np.where(radius > RADIUS, 8, -8).astype(np.float32) for radius in (8, 25))
        return [
            Reading(everything, {self.name: ps.Prediction(logit)}, share)
            for logit, share in zip(logits, (0.7, 0.3), strict=True)
        ]

    def predict(self, frame, hints, prepared):
        raise AssertionError("its search stands in for this")


def model_of(*predictors):
    weights = {p.name: 1 / len(predictors) for p in predictors} | {"length": 0.1, "contrast": 0.1}
    noise = NoiseModel({"image": 0.5, "parts": 0.5, "local": 0.5, "trust": 0.5})
    return ps.Model("scribbles", predictors, weights, noise)


def test_samples_visit_each_reading_in_proportion():
    result = ps.segment(RADIUS, foreground=CLICK, model=model_of(PartOrWhole()), n_samples=600)
    np.testing.assert_array_equal(result.mask, RADIUS < 8)
    assert result.probability[(RADIUS > 10) & (RADIUS < 23)] == pytest.approx(0.3, abs=0.05)
    assert result.area() == pytest.approx([(radius > RADIUS).sum() for radius in (8, 8, 25)])


def test_a_rare_reading_is_never_left_out_by_luck():
    class Rare(PartOrWhole):
        def search(self, image, hints, earlier):
            found = zip(super().search(image, hints, earlier), (0.97, 0.03), strict=True)
            return [replace(reading, share=share) for reading, share in found]

    result = ps.segment(RADIUS, foreground=CLICK, model=model_of(Rare()), n_samples=0)
    for seed in range(10):
        assert result.sampled(rng=seed).probability[31, 50] == pytest.approx(0.03, abs=1 / 64)


def test_each_reading_is_resized_about_its_own_size():
    model = model_of(PartOrWhole())
    scales = dict.fromkeys(NoiseModel.COMPONENTS, 0) | {"shrink": 0.8, "grow": 0.5}
    model = replace(model, noise=NoiseModel(scales))
    sizes = ps.segment(RADIUS, foreground=CLICK, model=model).samples(1024).sum(axis=(1, 2))
    for radius, own in ((8, sizes[sizes < 600]), (25, sizes[sizes >= 600])):
        ends = np.quantile(np.log(own / np.sum(radius > RADIUS)), [0.025, 0.5, 0.975])
        assert ends == pytest.approx([-0.8, 0, 0.5], abs=0.12)


def test_the_interval_holds_as_many_of_the_models_own_samples_as_it_says():
    image = (RADIUS < 14) + np.random.default_rng(0).normal(0, 1.5, RADIUS.shape)
    result = ps.segment(image, box=np.s_[14:50, 14:50], n_samples=0)
    independent = result.noise.__call__  # which has no `stratified`
    sizes = ps.sample(result.energy, 1500, noise=independent, rng=0).sum(axis=(1, 2))
    ends = [result.sampled(rng=seed).area(0.95) for seed in range(30)]
    held = np.mean([(low <= sizes) & (sizes <= high) for low, _, high in ends])
    assert held == pytest.approx(0.95, abs=0.015)


def test_a_click_on_a_leaf_may_mean_the_plant():
    rows, columns = np.indices((200, 200)) - 100
    leaves = [
        np.hypot(rows - y, columns - x) < 15 for y, x in ((0, 50), (0, -50), (50, 0), (-50, 0))
    ]
    stalks = (np.minimum(abs(rows), abs(columns)) < 2) & (np.hypot(rows, columns) < 50)
    image = (np.any(leaves, axis=0) | stalks) + np.random.default_rng(0).normal(0, 0.1, rows.shape)
    result = ps.segment(image, foreground=(rows == 0) & (columns == 50))
    assert result.area().low < 1.3 * leaves[0].sum()
    assert result.probability[leaves[1]].mean() > 0.05


def test_a_panel_with_readings_can_be_fitted_without_a_resizing():
    examples = [ps.Example(RADIUS, radius > RADIUS, foreground=CLICK) for radius in (8, 8, 25)]
    model = ps.fit(examples, base=model_of(PartOrWhole()))
    low, _, high = ps.segment(RADIUS, foreground=CLICK, model=model).area()
    assert low <= np.sum(RADIUS < 8) < np.sum(RADIUS < 25) <= high


class Channel(ps.Predictor):
    """Reads its log-odds from a channel of the image."""

    def __init__(self, channel):
        self.channel, self.name = channel, f"channel {channel}"

    def predict(self, frame, hints, prepared):
        return ps.Prediction(frame.pixels[..., self.channel])


def test_samples_differ_where_the_predictors_do():
    disputed = (RADIUS > 12) & (RADIUS < 20)
    image = np.stack([np.where(RADIUS < 20, 5, -4), np.where(RADIUS <= 12, 5, -4)], axis=-1)
    calm = model_of(Channel(0), Channel(1))
    calm = replace(calm, noise=NoiseModel({"image": 0, "parts": 0, "local": 0, "trust": 0.5}))
    probability = ps.segment(image, foreground=CLICK, model=calm, channel_axis=-1).probability
    assert ((probability > 0.2) & (probability < 0.8))[disputed].all()
    assert np.isin(probability[~disputed], (0, 1)).all()


def guessed_disc(seed):
    """Two predictors misjudge a disc's radius together, and by more the more they differ."""
    rng = np.random.default_rng(seed)
    doubt, radius = (0.4, 3.0)[seed % 2], rng.uniform(13, 17)
    guesses = radius + rng.normal(0, doubt) + np.array([-doubt, doubt])
    image = np.stack([(guess - RADIUS).clip(-8, 8) for guess in guesses], axis=-1)
    return ps.Example(image, radius > RADIUS, foreground=CLICK, channel_axis=-1)


def test_fitted_noise_is_calibrated_for_easy_and_for_hard_cases():
    model = ps.fit(map(guessed_disc, range(120)), base=model_of(Channel(0), Channel(1)))
    scores = ps.evaluate(map(guessed_disc, range(200, 320)), model=model).scores
    widths = []
    for half in (scores[::2], scores[1::2]):
        assert np.mean([own["area_covered"] for own in half]) >= 0.85
        widths.append(np.median([np.log(own["area_high"] / own["area_low"]) for own in half]))
    # The true 95% interval of an easy case's logarithm is 0.21 wide, and all truths span 0.54.
    assert widths[0] < 0.45 < widths[1] < 1.6


def test_a_few_easy_examples_leave_a_base_much_as_it_is(make_scene):
    base = ps.Model.default("box")
    scenes = [make_scene((48, 48), seed) for seed in range(3)]
    model = ps.fit([ps.Example(s.image, s.truth, box=s.box) for s in scenes], base=base)
    assert model.weights == pytest.approx({"bias": 0} | base.weights, abs=0.6)
    assert 0.1 < model.noise_scales["local"] / base.noise_scales["local"] < 1.2
