"""A grid's flow network, as flat arrays with no adjacency lists."""

from typing import NamedTuple

import numpy as np


class Network(NamedTuple):
    """Edge k of pixel p joins it to ``p + strides[k]``; one that leaves the grid has no capacity.

    For every labelling x, ``sum(excess * x)`` plus the residual capacity from background to
    foreground differs from the energy by one constant, whatever the flow.

    Attributes
    ----------
    margin : int
        The number of unused entries at each end of the arrays, more than the longest stride.
    strides : (k,) int array
        Positive.
    capacity : (k, n) array
        The same in both directions.
    flow : (k, n) array
        From p to ``p + strides[k]``, between -capacity and capacity.
    excess : (n,) array
        The pixel's unary plus the flow into it. A negative one is a deficit.
    """

    margin: int
    strides: np.ndarray
    capacity: np.ndarray
    flow: np.ndarray
    excess: np.ndarray
