"""Model files of version 1 keep their meaning.

The fixtures were written by release 0.1.0, and stand for users' files: never make them anew.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import pam_seg as ps
from pam_seg.segmentation.predictors.cascade import cell_features

FIXTURES = Path(__file__).parent / "fixtures"


def ball(shape, centre, radius, spacing=1):
    offsets = (np.moveaxis(np.indices(shape), 0, -1) - centre) * spacing
    return np.linalg.norm(offsets, axis=-1) < radius


def grainy(truth, grain, seed, tint=(0.5, 0.3, -0.2)):
    # Unlike a Generator, RandomState promises the same numbers in every NumPy.
    return truth[..., None] * tint + np.random.RandomState(seed).normal(
        0, grain, (*truth.shape, len(tint))
    )


def stray_piece(seed):
    shape = 90, 120
    own, other = ball(shape, (45, 35), 20), ball(shape, (45, 78), 17)
    background = np.zeros(shape, bool)
    background[[4, -5], 10:110] = True
    foreground = ball(shape, (45, 35), 12) & ball(shape, (45, 35), 3, (1, 0))
    image = grainy(own | other, 0.1, seed)
    return "scribbles", image, {"foreground": foreground, "background": background}


def click(seed):
    """The click is on a faint patch, which the networks alone would hardly take."""
    shape = 100, 100
    clicks = ball(shape, (50, 30), 0.5) | ball(shape, (25, 80), 0.5)
    image = grainy(ball(shape, (50, 30), 18) + 0.1 * ball(shape, (25, 80), 6), 0.12, seed)
    return "scribbles", image, {"foreground": clicks, "background": ball(shape, (57, 36), 0.5)}


def trimap(seed):
    inner, truth, outer = (ball((80, 90), (40, 45), radius) for radius in (15, 24, 32))
    return "trimap", grainy(truth, 0.25, seed), {"foreground": inner, "background": ~outer}


def grey(seed):
    image = grainy(ball((80, 90), (40, 45), 22), 0.25, seed, [0.6])
    return "box", image, {"box": np.s_[12:70, 15:75]}


def volume(seed):
    shape, spacing = (14, 44, 48), (3, 1, 1)
    inner, truth, outer = (ball(shape, (7, 22, 24), radius, spacing) for radius in (6, 14, 19))
    marked = np.indices(shape)[0] == 7
    hints = {"foreground": inner & marked, "background": ~outer & marked, "spacing": spacing}
    return "scribbles", grainy(truth, 0.2, seed, [0.6]), hints


def above_the_working_grid(seed):
    truth = ball((700, 760), (350, 380), 230)
    return "box", grainy(truth, 0.15, seed, [0.6]), {"box": np.s_[90:610, 120:640]}


def given_map(seed):
    truth = ball((80, 90), (40, 45), 22)
    given = ndimage.gaussian_filter(ball(truth.shape, (43, 42), 22) * 0.9, 3) + 0.05
    return "probability", grainy(truth, 0.25, seed), {"probability": given}


def user_cue(seed):
    """The cue has a name that a later release gave to a predictor."""
    truth = ball((12, 30, 30), (6, 15, 15), 10, (2, 1, 1))
    cue = grainy(truth, 0.4, seed + 100, [1])[..., 0]
    return "cued", grainy(truth, 0.9, seed, [1]), {"cues": {"convnet": cue}, "spacing": (2, 1, 1)}


CASES = {
    case.__name__: case
    for case in (
        stray_piece,
        click,
        trimap,
        grey,
        volume,
        above_the_working_grid,
        given_map,
        user_cue,
    )
}


def outcome(name):
    """Return maps of what a stored model does, as means over images that differ in their grain.

    Rounding can redraw superpixels, which moves a single image's result but not these means.
    """
    found = []
    for seed in range(2 if name == "above_the_working_grid" else 6):
        kind, image, keywords = CASES[name](seed)
        model = ps.Model.load(FIXTURES / f"model_v1_{kind}.json")
        result = ps.segment(image, model=model, channel_axis=-1, n_samples=0, **keywords)
        energy, rng = result.energy, np.random.default_rng(seed)
        free = ~(energy.foreground | energy.background)
        draws = np.array([result.noise(rng, energy.shape) for _ in range(8)])
        found.append(
            {
                "unary": energy.unary * free,
                "mask": result.mask,
                "roughness": np.abs(np.diff(energy.unary * free)),
                **{f"edges {offset}": plane * free for offset, plane in energy.edges.items()},
                "noise steps": np.abs(np.diff(draws)).mean(axis=0) * free[..., 1:],
            }
        )
    step = (slice(None, None, max(image.shape[1] // 40, 1)),) * free.ndim
    return {
        key: ndimage.uniform_filter(
            np.mean([own[key] for own in found], axis=0), 2 * step[0].step + 1
        )[step]
        for key in found[0]
    }


# The most by which a map may differ anywhere, and on average, as shares of its largest value.
# Each is about twice what redrawing all superpixels does.
TOLERANCES = {
    "unary": (0.2, 0.035),
    "mask": (0.7, 0.04),
    "roughness": (0.4, 0.035),
    "noise": (0.6, 0.08),
    "edges": (0.01, 0.002),
}


def faults(name):
    stored, found = np.load(FIXTURES / "model_v1_outcomes.npz"), outcome(name)
    assert {key for key in stored if key.startswith(name)} == {f"{name}: {key}" for key in found}
    for key, values in found.items():
        expected = stored[f"{name}: {key}"].astype(float)
        gap = np.abs(values - expected) / np.abs(expected).max()
        # An automatic model has no superpixels.
        largest, mean = TOLERANCES["edges" if name == "user_cue" else key.split()[0]]
        if gap.max() > largest or gap.mean() > mean:
            yield f"{key} differs by up to {gap.max():.3f}, and by {gap.mean():.3f} on average"


@pytest.mark.parametrize("name", CASES)
def test_a_released_model_does_what_it_did(name):
    assert list(faults(name)) == []


def nothing(logit, *_):
    return np.zeros_like(logit)


@pytest.mark.parametrize(
    ("name", "target", "value"),
    [
        ("click", "predictors.cascade.stages.near_clicks", nothing),
        ("stray_piece", "predictors.cascade.stages.stray_pieces", nothing),
        ("trimap", "predictors.cascade.stages.FirstCascade._sharpened", lambda _, logit: logit),
        ("grey", "predictors.cascade.cell_features._RINGS", (1.0, 1.0, 1.0, 1.0)),
        ("volume", "images.working._WORKING_CELLS", {3: 10_000}),
        ("volume", "predictors.cascade.regions._COUNTS", {3: 250}),
        ("above_the_working_grid", "framing._GUIDED_FROM", 99),
        ("user_cue", "predictors.classifier.features._SIGMAS", (0.7, 1.5, 3.0, 5.0, 12.0)),
        ("user_cue", "noise.regions._PART_LENGTH", 1),
        ("user_cue", "noise.models._FIRST_LOCAL_LENGTH", 4),
    ],
)
def test_the_fixtures_notice_a_change(name, target, value, monkeypatch):
    monkeypatch.setattr(f"pam_seg.segmentation.{target}", value)
    monkeypatch.setattr(cell_features, "_ring_offsets", cell_features._ring_offsets.__wrapped__)
    assert next(faults(name), None)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("model_v1_*.json")), ids=lambda p: p.stem)
def test_a_released_model_saved_again_names_the_old_versions(path, tmp_path):
    old = json.loads(path.read_text())
    ps.Model.load(path).save(tmp_path / "again.json")
    ps.Model.load(tmp_path / "again.json").save(tmp_path / "again.json")
    new = json.loads((tmp_path / "again.json").read_text())
    (predictor,) = new["predictors"]
    assert (predictor["version"], predictor["state"]) == (1, old["networks"])
    assert (new["noise"]["version"], new["noise"]["scales"]) == (1, old["noise"])
    assert new["weights"] == {name: cue["weight"] for name, cue in old["cues"].items()}
