"""Compare samples drawn in stages with exact cuts of every pixel under the same noise.

FOLDER holds images/ and truth/, of photos or volumes. Each is enlarged, and segmented from a box
and from a click. Cases whose window is too small to be staged are left out.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import pam_seg as ps
from pam_seg.segmentation import DEFAULT_SAMPLES
from pam_seg.segmentation.images.grids import at_centres, interpolate
from pam_seg.segmentation.images.morphology import dilated, opened
from pam_seg.segmentation.intervals import size_interval
from scripts.accuracy.tasks import hints_for, objects_in

_THIN = 0.005  # of the image's longest side: half the width of a thin part


def enlarged(example, pixels):
    zoom = (pixels / example.truth.size) ** (1 / example.truth.ndim)
    shape = tuple(round(zoom * side) for side in example.truth.shape)
    image = interpolate(example.image.astype(np.float32), shape)
    truth = interpolate(example.truth.astype(np.float32), shape) > 0.5
    ignore = at_centres(example.ignore, shape)
    return ps.Example(image, truth, ignore=ignore, spacing=example.spacing, channel_axis=-1)


def scores(draws, example, window):
    """Return the measures of one case, from its samples within the window."""
    start, counts, sizes = time.process_time(), 0, []
    for draw in draws:
        counts += draw.view(np.uint8)
        sizes.append(np.count_nonzero(draw))
    seconds = time.process_time() - start
    probability, truth = counts / len(sizes), example.truth[window]
    low, _, high = size_interval(sizes, 0.95, stratified=True) / np.count_nonzero(example.truth)
    reach = round(_THIN * max(example.truth.shape))
    thin = truth & ~dilated(opened(truth, reach), reach)
    return {
        "Brier score in the window": np.square(probability - truth)[~example.ignore[window]].mean(),
        "Lower end of the area's interval, over the truth": low,
        "Upper end": high,
        "The interval holds the truth": low <= 1 <= high,
        "Probability on thin parts": probability[thin].mean() if thin.any() else np.nan,
        "Seconds of sampling, one core": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10, help="how many objects")
    parser.add_argument("--megapixels", type=float, default=2.5)
    arguments = parser.parse_args()
    cases = []
    for small in objects_in(arguments.folder, arguments.count):
        example = enlarged(small, 1e6 * arguments.megapixels)
        for kind in ("box", "click"):
            hints = hints_for(example, kind, None).keywords()
            options = {"spacing": example.spacing, "channel_axis": -1, "workers": 1}
            result = ps.segment(example.image, **hints, **options)
            if result.staged:
                cuts = ps.mrf.iter_samples(
                    result.energy, DEFAULT_SAMPLES, noise=result.noise, rng=0, workers=1
                )
                both = result.window_samples(), (cut[result.window] for cut in cuts)
                cases.append([scores(draws, example, result.window) for draws in both])
    if not cases:
        parser.error("no window was large enough to be staged; raise --megapixels")
    print(
        f"| Mean of {len(cases)} cases | Staged | Exact | Largest difference |\n|---|---|---|---|"
    )
    for name in cases[0][0]:
        table = np.array([[own[name] for own in case] for case in cases], float)
        if len(table := table[~np.isnan(table[:, 0])]):
            figures = *table.mean(axis=0), np.ptp(table, axis=1).max()
            print(f"| {name} |", " | ".join(f"{figure:.4f}" for figure in figures), "|")


if __name__ == "__main__":
    main()
