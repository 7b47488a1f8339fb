"""Compare learning from strokes with a random forest on multi-scale filters, as ilastik has.

Each FOLDER holds images/ and truth/ of 2-D images. Both methods learn from the same simulated
strokes on a few images, and are scored on others. Times are of the CPU, on one thread. This needs
scikit-learn.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.feature import multiscale_basic_features, peak_local_max
from skimage.segmentation import watershed
from sklearn.ensemble import RandomForestClassifier

import pam_seg as ps
from pam_seg.segmentation.objects.overlaps import best_matches
from pam_seg.segmentation.scoring.metrics import iou
from scripts.benchmarks.measuring import seconds
from scripts.training.datasets import read_folder
from scripts.training.strokes import painted


def filters(item):
    return multiscale_basic_features(item.image, channel_axis=-1, workers=1)


def train_forest(forest, items, strokes):
    rows = [
        (described[marks], np.full(marks.sum(), label))
        for described, own in zip(map(filters, items), strokes, strict=True)
        for label, marks in zip((1, 0), own, strict=True)
    ]
    forest.fit(*map(np.concatenate, zip(*rows, strict=True)))


def trained_model(items, strokes):
    examples = [
        ps.Example.from_strokes(item.image, foreground=inner, background=outer, channel_axis=-1)
        for item, (inner, outer) in zip(items, strokes, strict=True)
    ]
    return ps.fit(examples, workers=1)


def parted(mask):
    """Return a mask's objects by the usual watershed of the distance to the background."""
    depth, seeds = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 1), 0 * mask
    peaks = peak_local_max(depth, min_distance=5, threshold_abs=1, exclude_border=False)
    seeds[*peaks.T] = np.arange(len(peaks)) + 1
    return watershed(-depth, seeds, mask=mask)


def scores(item, mask, probability, objects):
    truth, scored = item.labels > 0, item.labels >= 0
    found = {
        "IoU": iou(mask, truth, ~scored),
        "Brier": np.mean((probability - truth)[scored] ** 2),
    }
    if objects is not None:
        ours, theirs = objects[scored], item.labels[scored]
        counted = sum(len(np.unique(own[own > 0])) for own in (ours, theirs))
        found["object F"] = 2 * np.sum(best_matches(ours, theirs)[2] > 0.5) / max(counted, 1)
    return found


def our_scores(item, model, split):
    result = ps.segment(item.image, model=model, channel_axis=-1, workers=1)
    objects, unscored = result.objects() if split else None, item.labels < 0
    found = scores(item, result.mask, result.probability, objects and objects.labels)
    low, _, high = result.area()
    actual = np.sum((item.labels > 0) | (result.mask & unscored))
    found |= {"area held": low <= actual <= high, "width": (high - low) / max(actual, 1)}
    if objects:
        own = ps.segmentation.score_objects(objects, item.labels.clip(0), ignore=unscored)
        found |= {"objects held": own["objects_covered"], "count held": own["count_covered"]}
    return found


def forest_scores(item, forest, split):
    votes = forest.predict_proba(filters(item).reshape(item.labels.size, -1))[:, 1]
    votes = votes.reshape(item.labels.shape)
    return scores(item, votes > 0.5, votes, parted(votes > 0.5) if split else None)


def compare(folder, args):
    def spread_out(paths):
        return paths[:: max(len(paths) // (args.painted + args.scored), 1)]

    rng, every = np.random.default_rng(args.seed), list(read_folder(folder, spread_out))
    every = [every[index] for index in rng.permutation(len(every))]
    items, others = every[: args.painted], every[args.painted :][: args.scored]
    strokes = [painted(item.labels, rng) for item in items]
    forest = RandomForestClassifier(random_state=0)
    growing = seconds(train_forest, forest, items, strokes)
    learning, model = seconds(trained_model, items, strokes), trained_model(items, strokes)
    strokes[-1][1] |= painted(items[-1].labels, rng, count=1)[1]
    again = seconds(trained_model, items, strokes)
    for name, rows, spent in (
        ("pam_seg", [our_scores(item, model, args.objects) for item in others], [learning, again]),
        ("forest", [forest_scores(item, forest, args.objects) for item in others], [growing]),
    ):
        means = (f"{key} {np.nanmean([row[key] for row in rows]):.3f}" for key in rows[0])
        times = " and again in ".join(f"{own:.2f} s" for own in spent)
        print(f"{folder.name}, {name}: {', '.join(means)}; learned in {times}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--painted", type=int, default=3, help="how many images get strokes")
    parser.add_argument("--scored", type=int, default=8, help="how many others are scored")
    parser.add_argument("--objects", action="store_true", help="score numbered objects too")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    stroke = np.eye(8, dtype=bool)  # a first fit loads the network, which is not to be timed
    ps.fit([ps.Example.from_strokes(stroke, foreground=stroke, background=stroke[::-1])])
    for folder in args.folders:
        compare(folder, args)


if __name__ == "__main__":
    main()
