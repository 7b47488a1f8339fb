"""The objects of one segmentation: its pieces, each followed through the samples."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.memory import affordable_workers
from pam_seg._util.parallel import ordered_map, worker_count
from pam_seg._util.progress import Progress
from pam_seg._util.types import Floats, Mask
from pam_seg.mrf import Seed
from pam_seg.segmentation.images.windows import embedded, placed
from pam_seg.segmentation.objects.cuts import Cuts
from pam_seg.segmentation.objects.found import Census, Objects
from pam_seg.segmentation.objects.measurements import totals
from pam_seg.segmentation.objects.overlaps import best_matches
from pam_seg.segmentation.objects.splitting import Splitter
from pam_seg.segmentation.result import Segmentation

#: Numbers the objects of a mask from 1.
Numbering: TypeAlias = Callable[[Mask], NDArray[np.int32]]

_BYTES_PER_PIXEL = 40  # the distance transform and the watershed of one sample


def splitter_for(result: Segmentation, split: bool, min_area: float) -> Numbering:
    """Return what takes apart the masks that fill a result's window."""
    missing = None if result.missing is None else result.missing[result.window]
    return Splitter(result.spacing, missing, split=split, min_area=min_area)


def sampled_with_objects(
    result: Segmentation,
    number: Numbering | None,
    n_samples: int,
    *,
    workers: int | None,
    rng: Seed,
    progress: Progress = None,
) -> tuple[Segmentation, Objects]:
    """Return `result.sampled(...)` and its objects, drawing each sample only once."""
    draws = Cuts.with_room(result.window, n_samples)
    result = result.sampled(
        n_samples, workers=workers, rng=rng, progress=progress, on_sample=draws.add
    )
    return result, objects_of(result, draws, number, workers)


def objects_of(
    result: Segmentation, draws: Iterable[Mask], number: Numbering | None, workers: int | None
) -> Objects:
    """Return the objects of `result`, measured in its `draws`, which are cut down to its window.

    Each draw is taken apart as the mask is, so the intervals also hold the doubt about splits.
    Without a way to `number` its pieces, the whole mask is one object, even if it is empty.
    """
    window, mask = result.window, result.mask[result.window]
    needed = _BYTES_PER_PIXEL * mask.size
    workers = affordable_workers(worker_count(workers), needed, 0, "telling the objects apart")
    take_apart = number or (lambda draw: draw.astype(np.int32))
    labels = take_apart(mask)
    own = totals(result.image, window, labels, int(labels.max()) if number else 1)

    def follow(draw: Mask) -> tuple[Floats, Floats, int, int]:
        pieces = take_apart(draw)
        sums = totals(result.image, window, pieces, int(pieces.max()))
        matched, overlaps = np.zeros_like(own), np.zeros(len(own))
        ours, theirs, ious = best_matches(labels, pieces)
        matched[ours - 1], overlaps[ours - 1] = sums[theirs - 1], ious
        return matched, overlaps, len(sums), sums[:, 0].sum()

    with closing(ordered_map(follow, draws, workers=workers)) as outcomes:
        followed = list(outcomes)
    sampled, ious, counts, sizes = (np.array([each[k] for each in followed]) for k in range(4))
    expected = ious.mean(axis=0) if followed else np.full(len(own), np.nan)
    sampled = sampled.reshape(len(followed), *own.shape)
    boxes = enumerate(ndimage.find_objects(labels, len(own)), 1)
    return Objects(
        embedded(labels, window, result.mask.shape),
        {label: box and placed(box, window) for label, box in boxes},
        result.probability,
        result.image,
        result.missing,
        result.spacing,
        result.hints,
        [],
        Census(own, sampled, expected, counts, sizes, most=mask.size if number else 1),
    )
