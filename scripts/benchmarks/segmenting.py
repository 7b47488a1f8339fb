"""`segment` beside OpenCV's grabCut, and how its cost grows with size."""

import numpy as np

import pam_seg as ps
from scripts.benchmarks.inputs import BACKGROUND, Photo, scan
from scripts.benchmarks.measuring import Rows, duration, footprint, seconds, versus, wall_seconds


def against_grabcut(photos: list[Photo]) -> Rows:
    from scripts.benchmarks.grabcut import grabcut  # only this section needs OpenCV

    for megapixels in (0.2, 2.5):
        resized = [photo.resized(megapixels * 1e6) for photo in photos]
        _from_box(resized[0], n_samples=2)  # loads the kernels and the network
        peer = [seconds(grabcut, photo.image, _outside(photo), True) for photo in resized]
        for name, (clock, options) in {
            "the mask alone, one core": (seconds, {"n_samples": 0}),
            "with probabilities, one core": (seconds, {}),
            "with probabilities, all cores": (wall_seconds, {"workers": None}),
        }.items():
            times = zip(
                (clock(_from_box, photo, **options) for photo in resized), peer, strict=True
            )
            yield versus(f"{megapixels} megapixels, {name}", times, "grabCut's one mask")


def _outside(photo: Photo) -> np.ndarray:
    labels = np.full_like(photo.scribbles, BACKGROUND)
    labels[photo.box] = 0
    return labels


def _from_box(photo: Photo, workers: int | None = 1, **options) -> None:
    ps.segment(photo.image, box=photo.box, channel_axis=-1, workers=workers, **options)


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
