"""Segment several objects, each from its own hints."""

import operator
from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.parallel import ordered_map, worker_count
from pam_seg._util.progress import Progress, track
from pam_seg._util.seeds import fixed_seed
from pam_seg._util.types import Box
from pam_seg.mrf import Seed
from pam_seg.segmentation import DEFAULT_SAMPLES
from pam_seg.segmentation.channel_axis import ChannelAxis, resolve_channel_axis
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.windows import (
    bounding_window,
    grown,
    placed,
    shape_of,
    union,
    within,
)
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.objects.cuts import Cuts
from pam_seg.segmentation.objects.found import Census, Objects
from pam_seg.segmentation.objects.measurements import totals_of_cuts
from pam_seg.segmentation.objects.object_hints import ObjectHints
from pam_seg.segmentation.objects.sharing import Claim, shares
from pam_seg.segmentation.result import Segmentation
from pam_seg.segmentation.segmenter import Segmenter

# Marks do not tell how far an object reaches: it is first sought this many pixels to either side.
_FIRST_REACH = {2: 512, 3: 96}
_BOX_MARGIN = 32  # pixels, beyond the box's own size: more than any model looks at
_ROOM = 8  # pixels, beyond a quarter of its size, that a crop must leave around an object


def segment_objects(
    image: ArrayLike,
    *,
    boxes: Sequence[Box] | Mapping[int, Box] | None = None,
    points: Sequence[ArrayLike] | None = None,
    labels: ArrayLike | None = None,
    background: ArrayLike | None = None,
    model: Model | None = None,
    cues: Mapping[str, ArrayLike] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    n_samples: int = DEFAULT_SAMPLES,
    workers: int | None = None,
    rng: Seed = 0,
    progress: Progress = None,
) -> Objects:
    """Segment several objects, and measure each with intervals.

    Each object is a cut of its own, in which the marks of the others are background. A pixel that
    two cuts hold goes to the object with the better evidence for it.

    Parameters
    ----------
    image : array_like, shape (*shape) or (*shape, channels)
    boxes : sequence of tuple of slice, or mapping from label to one, optional
        Object k, from 1, lies in the k-th box. With a mapping, objects in `labels` need no box.
    points : array_like, shape (n_objects, ndim), optional
        Object k holds the k-th position, which is in array order. An entry may also be several
        positions, shape (m, ndim).
    labels : array_like of int, shape (*shape), optional
        Strokes, painted with each object's number; 0 is unpainted. The objects keep these numbers.
    background : array_like of bool, shape (*shape), optional
        Marks that are in no object.
    model, cues, spacing, channel_axis, n_samples, workers, rng
        As in `segment`.
    progress : bool or callable, optional
        As in `segment`, but counting objects.

    Returns
    -------
    Objects
        Its table has a row for every hinted object, even one that gets no pixel.
    """
    if operator.index(n_samples) < 0:
        raise ValueError(f"n_samples must be at least 0; got {n_samples}")
    if boxes is not None and any(isinstance(box, slice) for box in boxes):
        raise TypeError("boxes must be a list of boxes, such as [np.s_[y0:y1, x0:x1], ...]")
    marked = next((np.shape(marks) for marks in (labels, background) if marks is not None), None)
    ndim = model.ndim if isinstance(model, Model) else None
    if points is not None and len(points) and np.ndim(points[0]):
        ndim = np.shape(points[0])[-1]
    listed = () if boxes is None else boxes.values() if isinstance(boxes, Mapping) else boxes
    box = next(iter(listed), None)
    axis = resolve_channel_axis(
        np.shape(image), channel_axis, spatial_shape=marked, box=box, ndim=ndim
    )
    checked = CheckedImage.of(image, axis, spacing, cues)
    hints = ObjectHints.checked(checked.shape, boxes, points, labels, background)
    seed, count, cores = fixed_seed(rng), len(hints.labels), worker_count(workers)
    spare = workers if count <= 1 else max(cores // count, 1)  # for each object

    def claim(number: int) -> Claim | None:
        result, crop = _cut(checked, hints, number, model, spare)
        cuts = Cuts.with_room(placed(result.window, crop), 1 + n_samples)
        cuts.add(result.mask[result.window])
        result.sampled(
            n_samples,
            workers=spare,
            rng=np.random.default_rng([seed, number]),
            on_sample=cuts.add,
        )
        if (kept := cuts.trimmed()) is None:
            return None
        reach = union(hints.extents[number - 1], kept.window)
        remoteness = hints.remoteness(number, reach, checked.spacing)[within(kept.window, reach)]
        unary = result.window_energy.unary[within(kept.window, placed(result.window, crop))]
        return Claim.of(kept, -unary, remoteness)

    with closing(ordered_map(claim, range(1, count + 1), workers=cores)) as claims:
        every = list(track(claims, count, "Segmenting objects", progress))
    made = {index: own for index, own in enumerate(every) if own is not None}
    return _settled(checked, hints, made, n_samples)


def _cut(
    image: CheckedImage, hints: ObjectHints, number: int, model: Model | None, workers: int | None
) -> tuple[Segmentation, Box]:
    """Cut an object in a crop, which grows until the object has room to spare."""
    extent, shape = hints.extents[number - 1], image.shape
    steps = np.divide(image.spacing, min(image.spacing))
    least = _FIRST_REACH[len(shape)] / steps if hints.box_of(number) is None else _BOX_MARGIN
    reach = np.add(shape_of(extent), least)
    while True:
        crop = grown(extent, reach, shape)
        try:
            result = Segmenter(image.part(crop), model=model).cut(
                hints.of_object(number, crop), workers
            )
        except ValueError as error:
            raise ValueError(f"object {hints.labels[number - 1]}: {error}") from None
        tight = bounding_window(result.mask[result.window])
        if tight is None:
            return result, crop
        found = placed(placed(tight, result.window), crop)
        if union(grown(found, np.array(shape_of(found)) // 4 + _ROOM, shape), crop) == crop:
            return result, crop
        reach = 3 * reach


def _settled(
    image: CheckedImage, hints: ObjectHints, claims: dict[int, Claim], n_samples: int
) -> Objects:
    """Share out the pixels of the masks, and of each sample, and measure what each object keeps."""
    shape, names = image.shape, hints.labels
    sums = np.zeros((1 + n_samples, len(names), 1 + len(shape) + image.pixels.shape[-1]))
    shared = np.zeros(sums.shape[:2])  # the pixels that an object has in the mask too
    labels, probability = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    held = np.zeros(shape, np.min_scalar_type(1 + n_samples))  # in how many samples
    windows: dict[int, Box | None] = dict.fromkeys(names)
    for index, cuts in shares(claims):
        sums[:, index], shared[:, index] = totals_of_cuts(image.pixels, cuts)
        mask = next(iter(cuts))
        if tight := bounding_window(mask):
            labels[cuts.window][mask] = names[index]
            windows[names[index]] = placed(tight, cuts.window)
        held[cuts.window] += np.bitwise_count(cuts.bits).sum(axis=0, dtype=held.dtype) - mask
        probability[cuts.window] = held[cuts.window] / max(n_samples, 1)
    sizes = sums[1:, :, 0]
    ious = shared[1:] / np.maximum(sums[0, :, 0] + sizes - shared[1:], 1)
    expected = ious.sum(axis=0) / (n_samples or np.nan)
    counts = np.count_nonzero(sizes, axis=1)
    return Objects(
        labels,
        windows,
        probability if n_samples else None,
        image.pixels,
        image.missing,
        image.spacing,
        hints.all_marks(),
        list(filter(None, hints.boxes or ())),
        Census(sums[0], sums[1:], expected, counts, sizes.sum(axis=1), most=len(names)),
    )
