"""Measure volumes from marks on a few slices, beside scikit-image's random walker.

FOLDER holds images/ and truth/, such as the hippocampus task of the Medical Segmentation
Decathlon. The marks are simulated from the truth, and both methods get the same ones.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.segmentation import random_walker

import pam_seg as ps

# The random walker depends on its beta, so several are shown; 130 is its default.
BETAS = (10, 130, 1000, 4000)


def simulated_marks(truth: np.ndarray, n_slices: int) -> np.ndarray:
    """Return labels 1 and 2 on slices spread along the object's longest axis.

    On each slice, the object's core is marked, and a loop is drawn four pixels outside it.
    """
    (extent,) = ndimage.find_objects(truth.astype(np.uint8))
    axis = int(np.argmax([side.stop - side.start for side in extent]))
    places = np.linspace(extent[axis].start, extent[axis].stop - 1, 2 * n_slices + 1)[1::2]
    labels = np.zeros(truth.shape, np.uint8)
    for place in places.round().astype(int):
        inside, marks = truth.take(place, axis), np.moveaxis(labels, axis, 0)[place]
        depth = ndimage.distance_transform_edt(inside)
        marks[depth > depth.max() / 2] = 1
        marks[ndimage.distance_transform_edt(~inside).round() == 4] = 2
    return labels


def figures(mask: np.ndarray, size: float, truth: np.ndarray, seconds: float) -> dict[str, float]:
    return {
        "dice": 2 * (mask & truth).sum() / (mask.sum() + truth.sum()),
        "volume error": abs(size / truth.sum() - 1),
        "seconds": seconds,
    }


def ours(example: ps.Example, labels: np.ndarray, model: ps.Model | None) -> dict[str, float]:
    start = time.perf_counter()
    result = ps.segment(
        example.image,
        foreground=labels == 1,
        background=labels == 2,
        spacing=example.spacing,
        model=model,
    )
    seconds = time.perf_counter() - start
    low, size, high = np.array(result.area(0.95)) / np.prod(example.spacing)
    actual = example.truth.sum()
    interval = {"covered": float(low <= actual <= high), "interval width": (high - low) / actual}
    return figures(result.mask, size, example.truth, seconds) | interval


def walker(example: ps.Example, labels: np.ndarray, beta: float) -> dict[str, float]:
    volume = example.image[..., 0].astype(float)
    volume = (volume - volume.min()) / np.ptp(volume)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):  # It warns when its solver stops early.
        mask = random_walker(volume, labels, beta=beta, spacing=example.spacing) == 1
    return figures(mask, mask.sum(), example.truth, time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--slices", type=int, default=3, help="how many slices are marked")
    parser.add_argument("--model", type=ps.Model.load, help="by default the shipped one")
    args = parser.parse_args()

    found = ps.files.read_examples(args.folder)
    if found.failures:
        parser.error(found.failures[0].message)
    rows: dict[str, list[dict[str, float]]] = {}
    for read in found.examples:
        example = read()
        labels = simulated_marks(example.truth, args.slices)
        if not rows:
            ours(example, labels, args.model)  # Compile outside the clock.
        rows.setdefault("pam_seg", []).append(ours(example, labels, args.model))
        for beta in BETAS:
            rows.setdefault(f"random walker, beta {beta}", []).append(walker(example, labels, beta))

    print(f"Means over {len(found.examples)} volumes, with marks on {args.slices} slices")
    for method, table in rows.items():
        means = (f"{name} {np.mean([row[name] for row in table]):.3f}" for name in table[0])
        print(f"{method:26}", "  ".join(means))


if __name__ == "__main__":
    main()
