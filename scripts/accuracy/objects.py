"""Measure how often each object's area interval holds its true area, when boxes are given.

Each FOLDER holds images/ and truth/, in which every object has its own value. All objects of an
image are segmented together. A box is the object's own, with each side moved out by up to 12%.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
from rich.progress import track
from scipy import ndimage

import pam_seg as ps
from scripts.accuracy.tasks import loosened


def chosen_objects(example: ps.Example, least: int, most: int, rng: np.random.Generator):
    """Return a label image of up to `most` objects, each of at least `least` pixels."""
    labels = ndimage.label(example.truth)[0] if example.labels is None else example.labels
    large = np.flatnonzero(np.bincount(labels.ravel())[1:] >= least) + 1
    chosen, numbers = rng.permutation(large)[:most], np.zeros(labels.max() + 1, np.int32)
    numbers[chosen] = np.arange(len(chosen)) + 1
    return numbers[labels]


def measured(example: ps.Example, model: ps.Model | None, args: argparse.Namespace) -> np.ndarray:
    """Return for each object its IoU, the forecast of that, the interval's side and its width."""
    rng = np.random.default_rng(0)
    truth = chosen_objects(example, args.least_pixels, args.objects, rng)
    found = ps.segment_objects(
        example.checked.masked(),
        boxes=[loosened(tight, rng) for tight in ndimage.find_objects(truth)],
        model=model,
        spacing=example.spacing,
        channel_axis=-1,
        n_samples=args.samples,
    )

    def sizes(labels: np.ndarray, where: np.ndarray) -> np.ndarray:
        return np.bincount(labels[where], minlength=truth.max() + 1)[1:]

    scored, table = ~example.ignore, found.table
    true, both = sizes(truth, scored), sizes(truth, scored & (truth == found.labels))
    iou = both / (true + sizes(found.labels, scored) - both)
    # Unscored pixels count as predicted, so that they move the interval and the truth alike.
    area = (true + sizes(found.labels, ~scored)) * math.prod(example.spacing)
    low, high = table["area_low"], table["area_high"]
    return np.transpose([iou, table["expected_iou"], area < low, area > high, (high - low) / area])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--model", type=Path, help="by default the shipped one")
    parser.add_argument("--ignore-value", type=int, help="the truth's unscored value, such as 255")
    parser.add_argument("--images", type=int, default=10, help="the most of a folder")
    parser.add_argument("--objects", type=int, default=30, help="the most of an image")
    parser.add_argument("--least-pixels", type=int, default=30, help="of an object")
    parser.add_argument("--samples", type=int, default=ps.segmentation.DEFAULT_SAMPLES)
    args = parser.parse_args()
    model = args.model and ps.Model.load(args.model)
    for folder in args.folders:
        every = ps.files.read_examples(
            folder, ignore_value=args.ignore_value, objects=True
        ).examples
        readers, start = (
            every[:: max(len(every) // args.images, 1)][: args.images],
            time.process_time(),
        )
        rows = np.concatenate(
            [measured(read(), model, args) for read in track(readers, folder.name, transient=True)]
        )
        if not len(rows):
            print(f"{folder.name}: no object has {args.least_pixels} pixels")
            continue
        iou, expected, below, above, _ = rows.mean(axis=0)
        print(
            f"{folder.name}: {len(rows)} objects, IoU {iou:.3f} (expected {expected:.3f}); "
            f"covered {1 - below - above:.1%}, truth below {below:.1%}, above {above:.1%}; "
            f"median width {np.median(rows[:, -1]):.0%} of the area; "
            f"{(time.process_time() - start) / len(rows):.2f} s of CPU an object"
        )


if __name__ == "__main__":
    main()
