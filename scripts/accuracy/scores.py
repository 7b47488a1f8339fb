"""The figures of one result, and tables of their means."""

import numpy as np
from scipy import stats
from scipy.special import expit

import pam_seg as ps
from pam_seg.segmentation import Segmenter
from pam_seg.segmentation.images.windows import bounding_window, embedded, grown, shape_of
from pam_seg.segmentation.intervals import interval_loss
from pam_seg.segmentation.scoring.metrics import SURE, iou

TEMPERATURES = (0.5, 0.7, 1, 1.4, 2, 3, 4, 6)


def _near(example):
    """Return where probabilities are scored: round the object, so that small ones count too."""
    tight, near = bounding_window(example.truth), np.zeros_like(example.truth)
    near[grown(tight, np.array(shape_of(tight)) / 2, near.shape)] = True
    return near & ~example.ignore


def of_probability(example, probability, mask=None):
    mask, near = probability > 0.5 if mask is None else mask, _near(example)
    wrong, miss = (mask != example.truth)[near], np.abs(probability - example.truth)[near]
    return {
        "IoU": iou(mask, example.truth, example.ignore),
        "Brier": np.mean(miss**2),
        "error": wrong.mean(),
        "sure": np.mean(wrong & (miss >= SURE)),
    }


def of_panel(example, hints, model=None):
    """Score a shipped model, each of its predictors alone, and its unary without a cut."""
    model = (model or ps.Model.default(hints.kind)).for_kind(hints.kind)
    prediction = model.predict(example.checked, hints)
    result = ps.Segmentation.of(prediction, hints, model).sampled(workers=1)
    frame, energy, near = prediction.frame, result.energy, _near(example)

    def held(logit):
        return np.where(energy.foreground, 99, np.where(energy.background, -99, logit))

    alone = {name: frame.enlarged(prediction.logits[name]) for name in prediction.main}
    logits = {name: embedded(own, frame.window, near.shape) for name, own in alone.items()}
    logits["sum"] = -energy.unary
    scored, truth = held(logits["sum"])[near], example.truth[near]
    # Unscored pixels count as the mask has them.
    actual = np.log1p(np.count_nonzero(np.where(example.ignore, result.mask, example.truth)))
    low, estimate, high = np.log1p(np.divide(result.area(0.95), np.prod(example.spacing)))
    chance = expit(held(logits["sum"]))
    reach = 1.96 * np.sqrt(np.sum(chance * (1 - chance)))
    return of_probability(example, result.probability, result.mask) | {
        **{name: iou(held(own) > 0, example.truth, example.ignore) for name, own in logits.items()},
        **{t: np.mean((expit(scored / t) - truth) ** 2) for t in TEMPERATURES},
        "sigmoid covers": abs(chance.sum() - np.expm1(actual)) <= reach,
        "covers": low <= actual + 1e-9 and actual <= high + 1e-9,
        "interval": interval_loss(low, high, actual, 0.95),
        "estimate off": abs(estimate - actual),
        "mask off": abs(np.log1p(result.mask.sum()) - actual),
        "forecast": result.expected_iou,
    }


def mask_maker(example, model):
    segmenter = Segmenter(example.checked, model=model)
    return lambda hints: segmenter.cut(hints).mask


def mean(sets, key):
    """Return the mean of a figure over sets of rows, each set counting alike."""
    return float(np.mean([np.mean([row[key] for row in rows]) for rows in sets]))


def with_error(sets, key):
    """Return `mean` and its standard error, as text."""
    variances = [np.var([row[key] for row in rows], ddof=1) / len(rows) for rows in sets]
    return f"{mean(sets, key):.3f} ± {np.sqrt(np.sum(variances)) / len(sets):.3f}"


def uncertainty(sets):
    """Return the figures that tell whether the probabilities and the intervals can be trusted."""
    rows = [row for own in sets for row in own]
    off = np.array([row["mask off"] for row in rows])
    weights = np.concatenate([np.full(len(own), 1 / len(own)) for own in sets])
    rival = min(np.average(interval_loss(-m, m, off, 0.95), weights=weights) for m in off)
    forecasts = stats.spearmanr([(row["forecast"], row["IoU"]) for row in rows]).statistic
    return {
        "Brier": f"{mean(sets, 'Brier'):.3f}",
        "Best sigmoid's": f"{min(mean(sets, t) for t in TEMPERATURES):.3f}",
        "Over the error": f"{mean(sets, 'Brier') / mean(sets, 'error'):.2f}",
        "Sure errors": f"{mean(sets, 'sure') / mean(sets, 'error'):.0%}",
        "Covers": f"{mean(sets, 'covers'):.0%}",
        "Worst set": f"{min(mean([own], 'covers') for own in sets):.0%}",
        "Sigmoid covers": f"{mean(sets, 'sigmoid covers'):.0%}",
        "Interval over rival's": f"{mean(sets, 'interval') / rival:.2f}",
        "Estimate over mask": f"{mean(sets, 'estimate off') / mean(sets, 'mask off'):.2f}",
        "Forecast": f"{forecasts:.2f}",
    }
