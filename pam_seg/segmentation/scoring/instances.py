"""Score found objects against numbered truth."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pam_seg.segmentation.images.checks import as_labels, as_mask
from pam_seg.segmentation.objects.found import Objects
from pam_seg.segmentation.objects.overlaps import best_matches

#: The scores that are counts, which are summed over images rather than averaged.
COUNTS = "found_objects", "true_objects", "matched_objects"
#: Those that are means over the matched objects.
OF_MATCHES = "object_iou", "objects_covered"


def score_objects(
    found: Objects, truth: ArrayLike, *, ignore: ArrayLike | None = None, level: float = 0.95
) -> dict[str, float]:
    """Match found objects with true ones, at an IoU above 0.5, and score them.

    Parameters
    ----------
    found : Objects
    truth : array_like of int, shape (*shape)
        Each object's number; 0 is background.
    ignore : array_like of bool, shape (*shape), optional
        Pixels of unknown truth. An object that lies mostly on them counts in nothing.
    level : float
        Of the intervals.

    Returns
    -------
    dict
        ``found_objects``, ``true_objects`` and ``matched_objects`` are counts, and ``object_f``
        is their F-score. ``object_iou`` is the matched objects' mean IoU. With samples,
        ``objects_covered`` is the share of those whose interval holds their true area, and
        ``count_covered`` whether the count's holds the true count. A mean of nothing is NaN.
    """
    shape, table = found.labels.shape, found.measure(level)
    numbers = as_labels(truth, "truth", shape)
    scored = np.ones(shape, bool) if ignore is None else ~as_mask(ignore, "ignore", shape)
    if found.missing is not None:
        scored &= ~found.missing
    ours, theirs = _ranks(found.labels[scored], table["label"]), _ranks(numbers[scored])
    pixel = math.prod(found.spacing)
    seen = np.bincount(ours, minlength=len(table["label"]) + 1)[1:]
    unseen = np.rint(table["area"] / pixel) - seen
    counted = (seen > 0) & (seen >= unseen)
    rows, columns, ious = best_matches(ours, theirs)
    good = (ious > 0.5) & counted[rows - 1]
    rows, columns, ious = rows[good] - 1, columns[good], ious[good]
    n_found, n_true = int(counted.sum()), int(theirs.max(initial=0))
    scores = {
        **dict(zip(COUNTS, (n_found, n_true, len(rows)), strict=True)),
        "object_f": 2 * len(rows) / (n_found + n_true) if n_found + n_true else 1.0,
        "object_iou": _mean(ious),
    }
    if found.probability is None:
        return scores
    # What is ignored counts as predicted, so that it moves the interval and the truth alike.
    areas = (np.bincount(theirs)[columns] + unseen[rows]) * pixel
    low, estimate, high = found.count(level)
    return scores | {
        "objects_covered": _mean(
            (table["area_low"][rows] <= areas) & (areas <= table["area_high"][rows])
        ),
        "count_covered": float(low <= n_true + estimate - n_found <= high),
    }


def pooled(columns: dict[str, NDArray[Any]]) -> dict[str, float]:
    """Return the overall scores that are no means over images, from a column for each score."""
    overall: dict[str, float] = {name: int(columns[name].sum()) for name in COUNTS}
    weights = columns["matched_objects"]
    for name in columns.keys() & OF_MATCHES:
        overall[name] = float(np.nansum(columns[name] * weights) / (weights.sum() or np.nan))
    return overall


def _ranks(labels: NDArray[Any], known: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """Renumber labels from 1, in order, keeping 0."""
    known = np.unique(labels[labels > 0]) if known is None else known
    return np.searchsorted(known, labels, side="right")


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else math.nan
