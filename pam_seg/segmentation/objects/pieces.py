"""The objects of one segmentation: its pieces, each followed through the samples."""

from collections.abc import Iterable
from contextlib import closing

import numpy as np
from scipy import ndimage

from pam_seg._util.memory import affordable_workers
from pam_seg._util.parallel import ordered_map, worker_count
from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.windows import embedded
from pam_seg.segmentation.objects.found import Census, Objects
from pam_seg.segmentation.objects.measurements import totals
from pam_seg.segmentation.objects.overlaps import best_matches
from pam_seg.segmentation.objects.patches import placed
from pam_seg.segmentation.objects.splitting import Splitter
from pam_seg.segmentation.result import Segmentation

_BYTES_PER_PIXEL = 80  # the distance transform and the watershed of one sample


def objects_of(
    result: Segmentation,
    draws: Iterable[Mask],
    *,
    split: bool,
    min_area: float,
    workers: int | None,
) -> Objects:
    """Return the pieces of `result`, measured in its `draws`, which are cut down to its window.

    Each draw is taken apart as the mask is, so the intervals also hold the doubt about splits.
    """
    window, mask = result.window, result.mask[result.window]
    needed = _BYTES_PER_PIXEL * mask.size
    workers = affordable_workers(worker_count(workers), needed, 0, "telling the objects apart")
    missing = None if result.missing is None else result.missing[window]
    take_apart = Splitter(result.spacing, missing, split=split, min_area=min_area)
    labels = take_apart(mask)
    own = totals(result.image, window, labels, int(labels.max()))

    def follow(draw: Mask) -> tuple[Floats, int]:
        pieces = take_apart(draw)
        count, matched = int(pieces.max()), np.zeros_like(own)
        ours, theirs, _ = best_matches(labels, pieces)
        matched[ours - 1] = totals(result.image, window, pieces, count)[theirs - 1]
        return matched, count

    with closing(ordered_map(follow, draws, workers=workers)) as outcomes:
        followed = list(outcomes)
    sampled = np.reshape([matched for matched, _ in followed], (len(followed), *own.shape))
    boxes = enumerate(ndimage.find_objects(labels), 1)
    return Objects(
        embedded(labels, window, result.mask.shape),
        {label: placed(box, window) for label, box in boxes},
        result.probability,
        result.image,
        result.missing,
        result.spacing,
        Census(own, sampled, np.array([count for _, count in followed], np.intp)),
    )
