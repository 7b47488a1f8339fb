"""A cue that is not the truth, but knows what the image does not, must improve on the image."""

import numpy as np
import pytest

import pam_seg as ps

pytestmark = pytest.mark.filterwarnings("ignore::pam_seg.mrf.NotConvergedWarning")


def test_a_cue_and_the_image_together_beat_either_alone(make_scene):
    def example(seed, *names):
        """The object is the near half of an ellipse. Half of the background is as near."""
        rng, scene = np.random.default_rng(seed), make_scene((36, 36), seed)
        near = np.indices((36, 36))[seed % 2] < 20
        cues = {"near": near - 0.5 + rng.normal(0, 0.3, near.shape)}
        cues["dust"] = rng.normal(0, 0.6, near.shape)
        given = {name: cues[name] for name in names}
        return ps.Example(scene.image, scene.truth & near, box=scene.box, cues=given)

    def fitted_and_scored(*names):
        model = ps.fit([example(seed, *names) for seed in range(4)], base=ps.Model.default("box"))
        unseen = [example(seed, *names) for seed in (8, 9)]
        return model, ps.evaluate(unseen, model=model, n_samples=0).overall["iou"]

    (model, together), (_, image_alone) = fitted_and_scored("near", "dust"), fitted_and_scored()
    new = example(9, "near")
    inside, near = new.truth[new.hints.box], new.cues["near"][new.hints.box] > 0
    cue_alone = (inside & near).sum() / (inside | near).sum()
    assert together > max(image_alone, cue_alone) + 0.15, (image_alone, cue_alone)
    assert model.weights["near"] < -5 * abs(model.weights["dust"])


def test_the_zero_and_the_unit_of_a_cue_do_not_matter(make_scene):
    def fitted(offset, unit):
        examples = []
        for seed in range(3):
            rng, scene = np.random.default_rng(seed), make_scene((36, 36), seed)
            cues = {"height": offset + unit * (scene.truth + rng.normal(0, 1, (36, 36)))}
            examples.append(ps.Example(scene.image, scene.truth, box=scene.box, cues=cues))
        model = ps.fit(examples, base=ps.Model.default("box"))
        return model.linear_energy(examples[0]).at(list(model.weights.values())).unary

    np.testing.assert_allclose(fitted(1000, 20), fitted(0, 1), atol=0.05)
