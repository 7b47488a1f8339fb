import numpy as np
import pytest

from pam_seg.experts import Exponential, Gumbel, Laplace, Uniform, perturb_and_minimize

LAWS = [Exponential, Laplace, Uniform, Gumbel]


def test_two_expert_probabilities_match_the_reference_values():
    found = [law(2.0).trailing_probability(1.0) for law in LAWS]
    assert found == pytest.approx([0.303265, 0.379082, 0.125, 0.377541], abs=1e-6)


@pytest.mark.parametrize("law", LAWS)
def test_direct_differences_and_two_draws_follow_the_formula(law):
    noise, rng, n = law(2.0), np.random.default_rng(0), 100_000
    gaps = np.linspace(-6, 6, 25)
    for values in (noise.difference(rng, n), noise.draw(rng, n) - noise.draw(rng, n)):
        above = (values[:, None] > gaps).mean(axis=0)
        assert above == pytest.approx(noise.trailing_probability(gaps), abs=0.006)


@pytest.mark.parametrize("law", LAWS)
def test_the_quantile_inverts_the_tail(law):
    p = np.r_[np.geomspace(1e-15, 0.5, 200), 0.7, 0.99]
    noise = law(3.0)
    assert noise.trailing_probability(-noise.difference_quantile(p)) == pytest.approx(
        p, rel=1e-7, abs=0
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("law", LAWS)
def test_the_extreme_uniform_numbers_give_finite_mirrored_noise(law, dtype):
    class Extremes:
        def random(self, shape, dtype):
            return np.array([0, np.nextafter(dtype(1), dtype(0))], dtype)

    values = law(np.float64(2)).difference(Extremes(), 2, dtype)
    assert values.dtype == dtype
    assert np.isfinite(values).all()
    assert values[0] == -values[1] < 0


@pytest.mark.parametrize("scale", [-1, np.nan, np.inf])
def test_a_bad_scale_is_refused(scale):
    with pytest.raises(ValueError, match="scale"):
        Gumbel(scale)


def test_the_step_hands_the_oracle_the_drawn_array_itself():
    noise, rng = np.zeros((2, 3), np.float32), np.random.default_rng(0)
    assert perturb_and_minimize(lambda z: z, lambda *_: noise, rng, (2, 3)) is noise
    with pytest.raises(ValueError, match=r"\(2, 3\).*\(3, 2\)"):
        perturb_and_minimize(lambda z: z, lambda *_: noise, rng, (3, 2))
