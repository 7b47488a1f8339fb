"""Perturb, then minimise: the step shared by online learners and by image sampling."""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

import numpy as np

Decision = TypeVar("Decision")

Sampler: TypeAlias = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


def perturb_and_minimize(
    oracle: Callable[[np.ndarray], Decision],
    sampler: Sampler,
    rng: np.random.Generator,
    shape: tuple[int, ...],
) -> Decision:
    """Draw noise once, and return the decision d that minimises ``(costs - noise) . d``.

    Parameters
    ----------
    oracle : callable
        Maps the noise to that decision. It holds the costs itself, so it can prepare them once
        for many draws. It receives the sampler's array, not a copy.
    sampler : callable
        ``sampler(rng, shape)`` gives the noise: a law's `draw` where each coordinate is an option
        of its own, its `difference` where each is a choice between two labels, or any function.
    rng : numpy.random.Generator
    shape : tuple of int
        The shape of the costs.
    """
    noise = np.asarray(sampler(rng, shape))
    if noise.shape != shape:
        raise ValueError(f"the noise has shape {noise.shape}, but the costs have shape {shape}")
    return oracle(noise)
