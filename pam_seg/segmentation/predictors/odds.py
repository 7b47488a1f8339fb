"""Between probabilities and log-odds."""

import numpy as np

from pam_seg._util.types import Floats


def sigmoid(logit: Floats) -> Floats:
    """Return 1 / (1 + exp(-logit)), without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logit)


def log_odds(probability: Floats, floor: float = 1e-3) -> Floats:
    """Return the inverse of `sigmoid`, kept finite by `floor`."""
    return np.log((probability + floor) / (1 + floor - probability))
