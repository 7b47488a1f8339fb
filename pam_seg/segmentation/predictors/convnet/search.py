"""Find the scale of the object under a click or a stroke, by looking at all scales."""

import json
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.images.windows import shape_of, union
from pam_seg.segmentation.predictors.convnet.runtime import WEIGHTS
from pam_seg.segmentation.predictors.convnet.views import Plane, View
from pam_seg.segmentation.predictors.odds import log_odds

_LEAST_SIDE = 28  # pixels
_SCOUTING_SIDE = 96
_STEP = 2.0
_MOST_READINGS = 4
_SAME = 0.7  # the IoU from which two answers are one reading
_LEAST_SHARE = 0.015
#: The weights of the `merits` from afar and from near, as scripts/train_search.py fits them.
MERITS = WEIGHTS.with_suffix(".json")


def ladder(plane: Plane) -> Iterator[Box]:
    """Yield square windows round the foreground marks, from snug to the whole image."""
    marked, spacing, shape = plane.marked, np.array(plane.spacing), np.array(plane.shape)
    assert marked is not None
    middle = np.array([(side.start + side.stop) / 2 for side in marked])
    side = max(1.4 * np.max(shape_of(marked) * spacing), _LEAST_SIDE * np.sqrt(spacing.prod()))
    longest = (shape * spacing).max()
    steps = max(int(np.ceil(np.log(longest / side) / np.log(_STEP) - 0.15)), 0)
    for length in np.geomspace(longest, side, steps + 1)[::-1]:
        sides = np.minimum(np.ceil(length / spacing - 1e-6), shape).astype(int)
        starts = np.clip(np.round(middle - sides / 2), 0, shape - sides).astype(int)
        yield tuple(slice(int(at), int(at + n)) for at, n in zip(starts, sides, strict=True))


def overlap(first: View, second: View) -> float:
    """Return the IoU of two answers' masks."""
    small, large = sorted((first, second), key=area)
    points = np.argwhere(small.mask)[::3] + 0.5
    corners = [np.array([side.start for side in view.window]) for view in (small, large)]
    scales = [np.divide(shape_of(view.window), view.mask.shape) for view in (small, large)]
    cells = np.floor((points * scales[0] + corners[0] - corners[1]) / scales[1]).astype(int)
    inside = ((cells >= 0) & (cells < large.mask.shape)).all(axis=1)
    both = area(small) * large.mask[*cells[inside].T].sum() / max(len(points), 1)
    return float(both / max(area(small) + area(large) - both, 1e-9))


def area(view: View) -> float:
    """Return the size of an answer's mask, in the image's pixels."""
    return float(view.mask.mean() * np.prod(shape_of(view.window)))


def settled(plane: Plane, view: View) -> View:
    """Lay the window round the answer and ask again, until it no longer moves much."""
    for _ in range(3):
        window = plane.around(view.found)
        view = plane.framed(window)
        wanted = plane.around(view.found)
        hull = np.prod(shape_of(union(window, wanted)))
        if min(np.prod(shape_of(window)), np.prod(shape_of(wanted))) > 0.65 * hull:
            break
    return view


def merits(plane: Plane, view: View) -> dict[str, float]:
    """Return what speaks for an answer being the object that the marks mean."""
    mask, size = view.mask, area(view) + 1
    depth = ndimage.distance_transform_cdt(np.pad(mask, 1), "taxicab")[1:-1, 1:-1]
    rims = (mask[0], mask[-1], mask[:, 0], mask[:, -1])
    cut_off = sum(
        side.mean() for side, own in zip(rims, plane.rim(view.window), strict=True) if not own
    )
    quality = float(log_odds(np.array(view.quality)))
    return {
        "quality": quality,
        "poor quality": min(quality, 0),
        "size": np.log(size) / 2,
        "tiny": max(np.log(150 / size), 0),
        "most of the image": size / np.prod(plane.shape),
        "share of the view": np.log(mask.mean() + 0.003),
        "cut off": np.sqrt(cut_off),
        "sharp": np.log(
            (np.sum(mask & (view.logit > 1.5)) + 1) / (np.sum(view.logit > -1.5) + 1) + 0.1
        ),
        "centred on the marks": (depth * view.marks).max() / max(depth.max(), 1),
    }


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(MERITS.read_text("utf-8"))


def _chances(stage: str, found: list[dict[str, float]]) -> Floats:
    weights = _weights()[stage]
    return softmax([sum(weights[name] * own[name] for name in weights) for own in found])


def scouted(plane: Plane) -> list[View]:
    """Return a quick answer for each window of the `ladder`."""
    return [plane.view(window, _SCOUTING_SIDE) for window in ladder(plane)]


def shortlist(plane: Plane, scouts: list[View]) -> list[tuple[View, dict[str, float]]]:
    """Look closer at the likeliest distinct answers; return each with its merits."""
    trust = _chances("afar", [merits(plane, view) for view in scouts])
    alike = np.array([[overlap(first, second) for first in scouts] for second in scouts])
    found: list[tuple[View, dict[str, float]]] = []
    while len(found) < _MOST_READINGS and trust.max() > _LEAST_SHARE:
        chosen = int(np.argmax(alike @ trust * (trust > 0)))
        same = (alike[chosen] > _SAME) | (np.arange(len(scouts)) == chosen)
        view = settled(plane, scouts[chosen])
        history = {"support": np.log(trust[same].sum()), "steady": overlap(scouts[chosen], view)}
        found.append((view, merits(plane, view) | history))
        trust[same] = 0
    return found


def readings(plane: Plane) -> list[tuple[View, float]]:
    """Return the distinct objects that the marks may mean, each with its chance; the best first."""
    views, their_merits = zip(*shortlist(plane, scouted(plane)), strict=True)
    shares = _chances("near", list(their_merits))
    alike = np.array([[overlap(first, second) for first in views] for second in views])
    found: dict[int, float] = {}
    for index in np.argsort(-alike @ shares, stable=True):
        twin = next((other for other in found if alike[index, other] > _SAME), int(index))
        found[twin] = found.get(twin, 0.0) + float(shares[index])
    best, *others = ((views[index], share) for index, share in found.items())
    return [best, *(other for other in others if other[1] > _LEAST_SHARE)]
