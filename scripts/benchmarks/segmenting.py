"""`segment` beside OpenCV's grabCut, and how its cost grows with size."""

import numpy as np
from scipy import ndimage
from skimage import data
from threadpoolctl import threadpool_limits

import pam_seg as ps
from pam_seg._util.parallel import worker_count
from pam_seg.segmentation.images.windows import grown, shape_of, within
from scripts.benchmarks.inputs import BACKGROUND, Photo, scan
from scripts.benchmarks.measuring import (
    Rows,
    duration,
    footprint,
    geometric_mean,
    seconds,
    versus,
    wall_seconds,
)


def against_grabcut(photos: list[Photo]) -> Rows:
    from scripts.benchmarks.grabcut import grabcut  # only this section needs OpenCV

    for megapixels, boxed in (0.2, True), (0.2, False), (2.5, True):
        ours, source = (_from_box, "a box") if boxed else (_from_strokes, "strokes")
        resized, peer = [photo.resized(megapixels * 1e6) for photo in photos], []
        for photo in resized:
            ours(photo, n_samples=2)  # loads the network, and the kernels for grey and for colour
            marks = _outside(photo) if boxed else photo.scribbles
            peer.append(seconds(grabcut, photo.image, marks, boxed))
        for name, (clock, options) in {
            "the mask alone, one core": (seconds, {"n_samples": 0}),
            "with probabilities, one core": (seconds, {}),
            "with probabilities, all cores": (wall_seconds, {"workers": None}),
        }.items():
            times = zip((clock(ours, photo, **options) for photo in resized), peer, strict=True)
            title = f"{megapixels} megapixels from {source}, {name}"
            yield versus(title, times, "grabCut's one mask")


def _outside(photo: Photo) -> np.ndarray:
    labels = np.full_like(photo.scribbles, BACKGROUND)
    labels[photo.box] = 0
    return labels


def _from_box(photo: Photo, workers: int | None = 1, **options) -> None:
    ps.segment(photo.image, box=photo.box, channel_axis=-1, workers=workers, **options)


def _from_strokes(photo: Photo, workers: int | None = 1, **options) -> None:
    ps.segment(photo.image, **photo.hints, channel_axis=-1, workers=workers, **options)


def growth(photos: list[Photo]) -> Rows:
    photo, previous = photos[0], None
    for name, large, warm_up in [
        ("2.5 megapixels", photo.resized(2.5e6), photo.resized(1.5e6)),
        ("12 megapixels", photo.resized(12e6), photo.resized(1.5e6)),
        ("512 x 512 x 78 voxels", scan((78, 512, 512)), scan((40, 160, 160))),
    ]:
        elapsed, added = footprint(_from_box, (warm_up,), (large,))
        size, more = large.scribbles.size, ""
        if previous and large.scribbles.ndim == 2:
            more = ": {:.1f} times, for {:.1f} times the pixels".format(
                *np.divide((elapsed, size), previous)
            )
        previous = elapsed, size
        yield {
            "Input": name,
            "Time": duration(elapsed) + more,
            "Added memory": f"{added / 1e6:,.0f} MB",
        }


def with_sam(photos: list[Photo]) -> Rows:
    """Wall times on all cores. Each call has an image of its own, so none finds an encoding."""
    from scripts.accuracy.peers import sam

    def alone(image: np.ndarray, hints: ps.Hints) -> None:
        sam(ps.Example(image, np.zeros(image.shape[:2], bool)))(hints)

    model, times, edits = ps.Model.default("sam"), {"A box": [], "A click": []}, []
    with threadpool_limits(worker_count(None), "openmp"):
        for photo in [photos[0].resized(1e5), *photos]:  # the first loads the networks
            inner, outer = (np.argwhere(marks)[0] for marks in photo.hints.values())
            click = np.zeros((2, *photo.scribbles.shape), bool)
            click[0, *inner] = True
            for k, hints in enumerate((ps.Hints(box=photo.box), ps.Hints(*click))):
                editor = ps.Editor(photo.image ^ k, **hints.keywords(), model=model)
                first = wall_seconds(editor.result)
                list(times.values())[k].append((first, wall_seconds(alone, photo.image, hints)))
                editor.add(background=outer)
                edits.append((wall_seconds(editor.result), first))
    for name, found in times.items():
        yield _over(f"{name}, with probabilities, against Segment Anything alone", found[1:])
    yield _over("One more click, with probabilities, against the first call", edits[2:])


def _over(name: str, times: list[tuple[float, float]]) -> dict[str, str]:
    ours, other = geometric_mean(times)
    figures = {"Time": duration(ours), "The other": duration(other), "Share": f"{ours / other:.2f}"}
    return {"Measure": name, **figures}


def many_objects(photos: list[Photo]) -> Rows:
    """A hundred coins in one call, against a call on a crop round each."""
    image = np.tile(data.coins(), (3, 2))
    pieces = ndimage.find_objects(ndimage.label(ndimage.binary_opening(image > 120, None, 3))[0])
    boxes = [grown(box, 4, image.shape) for box in pieces if min(shape_of(box)) > 25][:100]

    def in_crops() -> None:
        for box in boxes:
            crop = grown(box, 24, image.shape)
            ps.segment(image[crop], box=within(box, crop), workers=1)

    ps.segment_objects(image, boxes=boxes[:1])
    together = seconds(ps.segment_objects, image, boxes=boxes, workers=1)
    yield _over(f"{len(boxes)} boxes, against as many crops", [(together, seconds(in_crops))])
