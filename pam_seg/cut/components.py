"""The connected parts of a set of a graph's nodes."""

import numpy as np
from scipy import sparse

from pam_seg._util.types import Mask


def components(members: Mask, pairs: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the connected parts of `members` (n,) from 1, and give other nodes 0.

    Returns those labels and the count of parts, as `scipy.ndimage.label` does on a grid.
    """
    ends = (np.cumsum(members) - 1)[pairs[members[pairs].all(axis=1)].T]
    size = np.count_nonzero(members)
    links = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(size, size))
    count, parts = sparse.csgraph.connected_components(links, directed=False)
    labels = np.zeros(len(members), np.intp)
    labels[members] = parts + 1
    return labels, count
