"""Features by name.

A stored perceptron reads its features by position, so their order is part of a predictor's
version. The names are for people, and for the test that holds that order.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from pam_seg._util.types import Floats

#: Pairs of a name, and of a value for each item or one for all.
Named: TypeAlias = Iterable[tuple[str, Any]]


def stacked(features: Named, count: int) -> Floats:
    """Return the features of `count` items as an array (features, count)."""
    columns = [values for _, values in features]
    array = np.empty((len(columns), count), np.float32)
    for row, values in zip(array, columns, strict=True):
        row[:] = values
    return array


def named(stem: str, variants: Iterable[object], columns: Iterable[Any]) -> Named:
    """Name several variants of one feature."""
    return zip((f"{stem} {variant}" for variant in variants), columns, strict=True)
