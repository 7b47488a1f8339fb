"""Match the regions of two label images."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Floats


def best_matches(
    first: NDArray[Any], second: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Return the labels in each image, and the IoU, of the regions that fit each other best.

    Labels run from 1 without long gaps. A region is in one pair at most, and two whose IoU is
    above 0.5 always make one.
    """
    # By runs of pixels that have the same two labels, which are far fewer than the pixels.
    first, second = first.ravel(), second.ravel()
    fresh = np.ones(len(first), bool)
    fresh[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.flatnonzero(fresh)
    first, second, lengths = first[starts], second[starts], np.diff(starts, append=len(fresh))
    both = (first > 0) & (second > 0)
    pairs, pair = np.unique(first[both].astype(np.int64) << 32 | second[both], return_inverse=True)
    ours, theirs, shared = pairs >> 32, pairs & 0xFFFFFFFF, np.bincount(pair, lengths[both])
    sizes = np.bincount(first, lengths)[ours] + np.bincount(second, lengths)[theirs]
    iou = shared / (sizes - shared)
    order = np.argsort(-iou, kind="stable")
    best = [order[np.unique(side[order], return_index=True)[1]] for side in (ours, theirs)]
    mutual = np.intersect1d(best[0], best[1])
    return ours[mutual], theirs[mutual], iou[mutual]
