"""Intervals from samples."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit


def require_level(level: float) -> None:
    """Refuse a level that is no probability."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95; got {level}")


def size_interval(sizes: ArrayLike, level: float, stratified: bool = False) -> NDArray[np.float64]:
    """Return the low end, the median and the high end (3, ...) of counts (samples, ...).

    A further sample falls between the ends with probability `level`. Where the samples are too few
    to reach so far, their range is widened to Student's prediction interval for the logarithm.
    The sizes of `stratified` samples are spread more evenly, and need less allowance for luck.
    """
    counts = np.asarray(sizes, float)
    ends = _quantiles(counts, level, stratified)
    if (wide := _student_ends(np.log1p(counts), level)) is not None:
        ends[0] = np.minimum(ends[0], np.expm1(wide[0]).clip(0))
        ends[2] = np.maximum(ends[2], np.expm1(np.minimum(wide[1], 40)))
    return ends


def value_interval(values: ArrayLike, level: float) -> NDArray[np.float64]:
    """Do as `size_interval` for values of either sign, such as positions."""
    values = np.asarray(values, float)
    ends = _quantiles(values, level)
    if (wide := _student_ends(values, level)) is not None:
        ends[0], ends[2] = np.minimum(ends[0], wide[0]), np.maximum(ends[2], wide[1])
    return ends


def _quantiles(
    values: NDArray[np.float64], level: float, stratified: bool = False
) -> NDArray[np.float64]:
    require_level(level)
    shares = (1 - level) / 2, 0.5, (1 + level) / 2
    return np.quantile(
        values, shares, axis=0, method="median_unbiased" if stratified else "weibull"
    )


def _student_ends(values: NDArray[np.float64], level: float) -> NDArray[np.float64] | None:
    """Return the prediction interval (2, ...), or None if the samples are enough for quantiles."""
    tail, pairs = (1 - level) / 2, len(values) // 2  # two samples share each draw of noise
    if (len(values) + 1) * tail >= 1 - 1e-9:
        return None
    reach = np.inf
    if pairs:
        reach = stdtrit(pairs, 1 - tail) * values.std(axis=0, ddof=1) * np.sqrt(1 + 1 / pairs)
    return np.array([values.mean(axis=0) - reach, values.mean(axis=0) + reach])


def interval_loss(
    low: ArrayLike, high: ArrayLike, actual: ArrayLike, level: float
) -> NDArray[np.float64]:
    """Return an interval's width plus 2 / (1 - level) times its miss.

    Lower is better, and the true quantiles are best in the mean.
    """
    miss = np.maximum(np.maximum(np.subtract(low, actual), np.subtract(actual, high)), 0)
    return np.subtract(high, low) + 2 / (1 - level) * miss
