"""Intervals from samples."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit


def require_level(level: float) -> None:
    """Refuse a level that is no probability."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level}")


def size_interval(sizes: ArrayLike, level: float) -> NDArray[np.float64]:
    """Return the low end, the median and the high end (3, ...) of counts (samples, ...).

    A further sample falls between the ends with probability `level`. Where the samples are too few
    to reach so far, their range is widened to Student's prediction interval for the logarithm.
    """
    require_level(level)
    counts, tail = np.asarray(sizes, float), (1 - level) / 2
    ends = np.quantile(counts, [tail, 0.5, 1 - tail], axis=0, method="weibull")
    if (len(counts) + 1) * tail < 1 - 1e-9:
        logs, pairs = np.log1p(counts), len(counts) // 2  # two samples share each draw of noise
        reach = np.inf
        if pairs:
            reach = stdtrit(pairs, 1 - tail) * logs.std(axis=0, ddof=1) * np.sqrt(1 + 1 / pairs)
        ends[0] = np.minimum(ends[0], np.expm1(logs.mean(axis=0) - reach).clip(0))
        ends[2] = np.maximum(ends[2], np.expm1(np.minimum(logs.mean(axis=0) + reach, 40)))
    return ends
