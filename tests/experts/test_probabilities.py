import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from pam_seg.experts import Exponential, Gumbel, Laplace, Uniform, choice_probabilities
from pam_seg.experts.probabilities import pick

LAWS = [Exponential, Laplace, Uniform, Gumbel]

# The density and the survival function of minus the noise.
NEGATED = {
    Exponential: (lambda z: np.exp(np.minimum(z, 0)) * (z < 0), lambda z: -np.expm1(z.clip(max=0))),
    Laplace: (
        lambda z: np.exp(-abs(z)) / 2,
        lambda z: np.where(z < 0, 1 - np.exp(-abs(z)) / 2, np.exp(-abs(z)) / 2),
    ),
    Uniform: (lambda z: 1.0 * ((z > 0) & (z < 1)), lambda z: 1 - z.clip(0, 1)),
    Gumbel: (lambda z: np.exp(z - np.exp(z)), lambda z: np.exp(-np.exp(z))),
}


def by_fine_quadrature(density, survival, losses):
    ends = np.unique(np.r_[np.arange(-45, 45, 0.25), np.linspace(0, 1, 50), losses, losses + 1])
    nodes, weights = special.roots_legendre(12)
    z = (ends[:-1, None] + np.diff(ends)[:, None] * (nodes + 1) / 2).ravel()
    dz = (np.diff(ends)[:, None] * weights / 2).ravel()
    alive = survival(z[:, None] - losses)
    return [
        dz @ (density(z - losses[i]) * np.delete(alive, i, 1).prod(1)) for i in range(len(losses))
    ]


def test_reference_values():
    assert choice_probabilities(Gumbel(), [0, 1, 2]) == pytest.approx(
        [0.665241, 0.244728, 0.090031], abs=1e-6
    )
    assert choice_probabilities(Exponential(), [0, 1, 2]) == pytest.approx(
        [0.764988, 0.175642, 0.059370], abs=1e-6
    )


def test_adding_gumbel_noise_is_not_hedge():
    density, survival = NEGATED[Gumbel]
    added = by_fine_quadrature(lambda z: density(-z), lambda z: 1 - survival(-z), np.arange(3.0))
    assert added == pytest.approx([0.701886, 0.244728, 0.053385], abs=1e-6)


@pytest.mark.parametrize("law", LAWS)
def test_two_experts_follow_the_closed_form(law):
    gaps = np.r_[np.linspace(-9, 9, 37), 80, 1e300]
    found = choice_probabilities(law(2.0), np.c_[np.zeros_like(gaps), gaps])[:, 1]
    assert found == pytest.approx(law(2.0).trailing_probability(gaps), abs=1e-12)


@pytest.mark.parametrize("law", LAWS)
@settings(max_examples=15)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=7), st.sampled_from([0.1, 1, 8]))
def test_probabilities_equal_the_defining_integral(law, losses, spread):
    losses = np.array(losses) * spread
    exact = by_fine_quadrature(*NEGATED[law], losses)
    assert choice_probabilities(law(), losses) == pytest.approx(exact, abs=1e-11)


@pytest.mark.parametrize("law", [Exponential, Laplace, Uniform])
def test_many_close_experts(law):
    losses = np.random.default_rng(0).random(90) * 0.5
    exact = by_fine_quadrature(*NEGATED[law], losses)
    assert choice_probabilities(law(), losses) == pytest.approx(exact, abs=1e-11)


def test_truncated_quadrature_equals_the_exact_one_for_a_thousand_experts():
    odds = np.exp(-np.linspace(0, 3, 1000))
    nodes, weights = special.roots_legendre(500)
    factors = 1 - odds * (nodes[:, None] + 1) / 2
    exact = odds * (weights / 2 * factors.prod(axis=1) @ (1 / factors))
    assert choice_probabilities(Exponential(), -np.log(odds)) == pytest.approx(exact, abs=1e-12)


def test_gumbel_is_a_softmax_over_the_whole_range_of_floats():
    losses = np.linspace(0, 680, 3000)
    found = choice_probabilities(Gumbel(), losses)
    assert found == pytest.approx(special.softmax(-losses), rel=1e-12, abs=0)


@pytest.mark.parametrize("law", LAWS)
def test_without_noise_the_leaders_share(law):
    assert choice_probabilities(law(0), [1, 0, 0, 3]) == pytest.approx([0, 0.5, 0.5, 0], abs=1e-15)


@pytest.mark.parametrize("n", [1, 2, 4, 5, 8, 11])
def test_pick_inverts_the_cumulative_probabilities(n):
    rng = np.random.default_rng(n)
    weights = rng.random((500, n)) * (rng.random((500, n)) < 0.6) + np.eye(n)[n // 2]
    weights /= weights.sum(axis=1, keepdims=True)
    uniform = np.random.default_rng(0).random((500, 1))
    expected = (weights.cumsum(axis=1) <= uniform).sum(axis=1)
    assert (pick(weights, np.random.default_rng(0)) == expected).all()


def test_bad_arguments():
    with pytest.raises(ValueError, match="finite"):
        choice_probabilities(Gumbel(), [0, np.nan])
    with pytest.raises(TypeError, match="such as Gumbel"):
        choice_probabilities(Gumbel, [0, 1])
