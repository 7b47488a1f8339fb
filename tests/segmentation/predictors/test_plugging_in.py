from dataclasses import dataclass

import numpy as np
import pytest

import pam_seg as ps

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")


@ps.register_predictor
@dataclass
class Threshold(ps.Predictor):
    name = "threshold"
    level: float

    def prepare(self, frame):
        return frame.pixels[..., -1] - self.level

    def predict(self, frame, hints, prepared):
        return ps.Prediction(np.sign(prepared))

    def state(self):
        return self.level

    @classmethod
    def from_state(cls, state):
        return cls(state)


def example(make_scene, seed):
    """Only a faint step in the last channel shows which half of the ellipse is wanted."""
    scene = make_scene((40, 40), seed, grain=0.1)
    truth = scene.truth & (np.indices((40, 40))[seed % 2] < 20)
    scene.image[..., -1] = 0.5 + 0.002 * (truth - 0.5)
    return ps.Example(scene.image, truth, box=scene.box)


def test_a_users_predictor_is_weighed_stored_and_found_again(make_scene, tmp_path):
    base, new = ps.Model.default("box"), example(make_scene, 9)
    examples = [example(make_scene, seed) for seed in range(4)]
    ps.fit(examples, base=base, predictors=[Threshold(0.5)]).save(tmp_path / "model.json")
    model = ps.Model.load(tmp_path / "model.json")
    assert model.predictors[-1].level == 0.5 and model.user_cues == []
    before, after = (ps.evaluate([new], model=m, n_samples=0).overall["iou"] for m in (base, model))
    assert before < 0.7 and after > 0.9


def test_a_name_and_version_belong_to_one_class():
    with pytest.raises(ValueError, match=r"'threshold'.*taken"):
        ps.register_predictor(type("Other", (Threshold,), {}))


def test_a_predictor_that_could_not_be_found_again_is_not_saved(make_scene):
    unregistered = type("Other", (Threshold,), {"name": "other"})(0.5)
    model = ps.fit(
        [example(make_scene, 0)], base=ps.Model.default("box"), predictors=[unregistered]
    )
    with pytest.raises(ValueError, match="decorate Other with register_predictor"):
        model.to_json()


@pytest.mark.parametrize(("logit", "message"), [(np.zeros(5), "shape"), ([[np.nan]], "NaN")])
def test_a_bad_prediction_is_named(make_scene, logit, message):
    bad = type("Bad", (Threshold,), {"predict": lambda *_: ps.Prediction(logit)})(0.5)
    with pytest.raises(ValueError, match=f"prediction 'threshold'.*{message}"):
        ps.fit([example(make_scene, 0)], base=ps.Model.default("box"), predictors=[bad])
