"""Turn the scores that strokes taught into log-odds.

Strokes keep off edges, and say nothing of how much of an image each class covers. A shipped
perceptron makes up for both: it was trained on what such scores turned out to mean in many other
tasks. It reads no absolute colour, so it serves any image.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.classifier.strokes.regression import SCORES
from pam_seg.segmentation.predictors.classifier.strokes.sections import grouped
from pam_seg.segmentation.predictors.features import Named, named, stacked
from pam_seg.segmentation.predictors.perceptrons import Ensemble

#: Stored models rest on this perceptron, so the file must never change once released.
WEIGHTS = Path(__file__).with_name("refiner_1.json")


_KEENNESS = 8  # with which the highest and the lowest scores of a place stand for its classes
_SUREST = 9


def _around(planes: Floats, reach: int) -> Floats:
    return ndimage.uniform_filter(planes, 2 * reach + 1, axes=(-2, -1))


def _blurred(planes: Floats, reach: int) -> Floats:
    return _around(_around(planes, reach), reach)


def _mixture(colours: Floats, score: Floats, reach: int) -> Named:
    """Place each pixel's colour between those of the highest and the lowest scores around it."""
    inner, outer = (
        _around(colours * weight, reach) / _around(weight, reach)
        for weight in (np.exp(_KEENNESS * score), np.exp(-_KEENNESS * score))
    )
    apart = np.square(inner - outer).sum(axis=0) + 1e-5
    share = (((colours - outer) * (inner - outer)).sum(axis=0) / apart).clip(-1, 2)
    variety = _around(np.square(colours).sum(axis=0), reach)
    variety -= np.square(_around(colours, reach)).sum(axis=0)
    clearness = apart / (apart + 2 * variety.clip(0) + 1e-4)
    yield f"share {reach}", share
    yield f"mean share {reach}", _around(share, 1 + reach // 8)
    yield f"clearness {reach}", clearness
    yield f"clear share {reach}", clearness * (share - 0.5)


def _features(scores: Floats, channels: Floats) -> Named:
    scores = scores.clip(-0.5, 1.5)
    fine, deep, joint, spread = scores[:4]
    yield from zip(SCORES, scores, strict=True)
    for reach in (1, 4):
        yield from named(f"mean {reach}", SCORES[:4], _blurred(scores[:4], reach))
    yield from named("mean 12", SCORES[:6], _blurred(scores[:6], 12))
    yield from named("mean 40", SCORES[:4], _around(scores[:4], 40))
    both = _around((deep + joint + spread) / 3, 1)
    for name, score, reach in (("fine", fine, 2), *(("both", both, r) for r in (3, 8, 24))):
        yield (
            f"most {name} {reach}",
            _around(ndimage.maximum_filter(score, 2 * reach + 1), reach // 2),
        )
        yield (
            f"least {name} {reach}",
            _around(ndimage.minimum_filter(score, 2 * reach + 1), reach // 2),
        )
    colours = ndimage.gaussian_filter(grouped(channels, 3), 0.7, axes=(1, 2))
    for reach in (4, 10, 28):
        yield from _mixture(colours, both, reach)


def refiner_features(scores: Floats, channels: Floats) -> Floats:
    """Return the features (features, pixels) of a section's `scores` and `channels`."""
    of_pixels = ((name, plane.ravel()) for name, plane in _features(scores, channels))
    return stacked(of_pixels, scores[0].size)


@cache
def _refiner() -> Ensemble:
    return Ensemble.from_state(json.loads(WEIGHTS.read_text()))


def refined(scores: Floats, channels: Floats) -> Floats:
    """Return the log-odds (h, w) of a section's `scores` (n, h, w) and `channels`."""
    logit = _refiner()(refiner_features(scores, channels))
    return logit.clip(-_SUREST, _SUREST).reshape(scores.shape[1:])
