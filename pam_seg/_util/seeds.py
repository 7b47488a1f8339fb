"""The `rng=` keyword."""

import operator
from typing import Any

import numpy as np


def fixed_seed(rng: Any) -> int:
    """Return a whole number of any type as it is, and for anything else draw one from it."""
    if isinstance(rng, int | np.integer):
        return operator.index(rng)
    return int(np.random.default_rng(rng).integers(2**63))
