"""Score a model's masks, probabilities and area intervals on labelled examples."""

import functools
import math
import operator
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from skimage import measure

from pam_seg._util.progress import Progress
from pam_seg.segmentation import DEFAULT_SAMPLES
from pam_seg.segmentation.example import Example, ExampleSource
from pam_seg.segmentation.objects.pieces import sampled_with_objects, splitter_for
from pam_seg.segmentation.scoring import instances, metrics
from pam_seg.segmentation.scoring.metrics import Reliability
from pam_seg.segmentation.scoring.trials import Failure, Setting, run_trials
from pam_seg.segmentation.segmenter import Segmenter

if TYPE_CHECKING:
    from pam_seg.mrf import Seed
    from pam_seg.segmentation.model import Model
    from pam_seg.segmentation.result import Segmentation

_LEVEL = 0.95
_SIZES = "area_low", "area", "area_high", "true_area"


@dataclass(frozen=True)
class Evaluation:
    """The scores of a model. Ignored pixels count in none of them.

    ==================  =======================================================================
    ``iou``, ``dice``   Overlap of the mask with the truth.
    ``error``           Share of wrong pixels; ``unhinted_error`` leaves out the marked ones.
    ``boundary_f``      F-score of the boundary, within 0.75% of the image's diagonal.
    ``brier``           Mean squared error of the probability.
    ``sure_errors``     Share of the wrong pixels that were called at 99% or more.
    ``area_covered``    Whether the 95% interval ``area_low`` to ``area_high``, around
                        ``area``, holds ``true_area``.
    ``interval_score``  Its width plus 40 times its miss, over the true area; NaN if that is 0.
    ==================  =======================================================================

    Without samples, the scores from ``brier`` on are left out. With ``objects=True`` those of
    `score_objects` follow; overall, its counts are sums, and its means are over all matches.

    Attributes
    ----------
    names : list of str
    scores : list of dict
        The figures above, for each image in `names`.
    overall : dict
        Means over the images, but ``sure_errors`` weighs each by its error. ``fixed_margin`` is
        the m for which ``area * (1 +- m)`` scores best in hindsight, at ``fixed_interval_score``.
    reliability : Reliability or None
        The unmarked pixels of all images, binned by probability.
    failures : list of (name, message)
        Examples that could not be read or segmented. They are in no score.
    """

    names: list[str]
    scores: list[dict[str, float]]
    overall: dict[str, float]
    reliability: Reliability | None
    failures: list[Failure]


def evaluate(
    examples: Iterable[ExampleSource],
    *,
    model: "Model | None" = None,
    folds: int | None = None,
    objects: bool = False,
    split: bool = True,
    min_area: float = 0,
    n_samples: int = DEFAULT_SAMPLES,
    workers: int | None = None,
    executor: Executor | None = None,
    rng: "Seed" = 0,
    progress: Progress = None,
) -> Evaluation:
    """Segment each example from its hints, and score the result against its truth.

    Parameters
    ----------
    examples : iterable of Example, or of functions that return one
    model : Model, optional
        By default the shipped model for each example's hints. With `folds`, the `base` of `fit`.
    folds : int, optional
        Cross-validate: images are dealt to the folds in turn, and each fold is scored by a model
        fitted to the others. Examples that share a name are one image.
    objects : bool
        Also score `result.objects(split=split, min_area=min_area)` against each example's `labels`.
    n_samples, rng
        As in `segment`.
    workers, executor, progress
        The scores depend on none of these.

    Returns
    -------
    Evaluation
    """
    if operator.index(n_samples) < 0:
        raise ValueError(f"n_samples must not be negative; got {n_samples}")
    pieces = (split, min_area) if objects else None
    outcomes, failures = run_trials(
        functools.partial(_segment_and_score, n_samples=n_samples, pieces=pieces),
        examples,
        model=model,
        folds=folds,
        rng=rng,
        workers=workers,
        executor=executor,
        progress=progress,
    )
    scores = [figures for _, (figures, _) in outcomes]
    bins = [reliability for _, (_, reliability) in outcomes if reliability is not None]
    return Evaluation(
        [name for name, _ in outcomes],
        scores,
        overall_scores(scores),
        functools.reduce(operator.add, bins) if bins else None,
        failures,
    )


def _segment_and_score(
    setting: Setting, example: Example, n_samples: int, pieces: tuple[bool, float] | None
) -> tuple[dict[str, float], Reliability | None]:
    result = Segmenter(example.checked, model=setting.model).cut(example.hints, setting.workers)
    if pieces is None:
        return score(result.sampled(n_samples, workers=setting.workers, rng=setting.seed), example)
    result, found = sampled_with_objects(
        result, splitter_for(result, *pieces), n_samples, workers=setting.workers, rng=setting.seed
    )
    figures, reliability = score(result, example)
    truth = measure.label(example.truth) if example.labels is None else example.labels
    return figures | instances.score_objects(found, truth, ignore=example.ignore), reliability


def score(result: "Segmentation", example: Example) -> tuple[dict[str, float], Reliability | None]:
    """Return the figures of one result, as `Evaluation` lists them, and its reliability bins."""
    mask, truth, ignore = result.mask, example.truth, example.ignore
    scored = ~ignore
    unhinted = scored.copy()
    for marks in (example.hints.foreground, example.hints.background):
        if marks is not None:
            unhinted &= ~marks
    wrong = (mask != truth) & scored
    overlap = metrics.iou(mask, truth, ignore)
    figures = {
        "iou": overlap,
        "dice": 2 * overlap / (1 + overlap),
        "error": metrics.share(wrong, scored),
        "unhinted_error": metrics.share(wrong, unhinted),
        "boundary_f": metrics.boundary_f_score(
            mask, np.where(ignore, mask, truth), example.spacing
        ),
    }
    probability = result.probability
    if probability is None:
        return figures, None

    miss = np.abs(probability - truth)
    low, estimate, high = result.area(_LEVEL)
    # Ignored pixels count as predicted, so that they move the estimate and the truth alike.
    pixels = np.count_nonzero(truth & scored) + probability[ignore].sum(dtype=float)
    actual = float(pixels * math.prod(example.spacing))
    figures |= {
        "brier": float(np.square(miss[scored]).mean(dtype=float)),
        "sure_errors": metrics.share(miss >= metrics.SURE, wrong),
        **dict(zip(_SIZES, (float(low), float(estimate), float(high), actual), strict=True)),
        "area_covered": float(low <= actual <= high),
        "interval_score": (
            float(metrics.interval_score(low, high, actual, _LEVEL))
            if (truth & scored).any()
            else math.nan
        ),
    }
    return figures, Reliability.of(probability[unhinted], truth[unhinted])


def overall_scores(scores: list[dict[str, float]]) -> dict[str, float]:
    """Combine the figures of several images into those of `Evaluation.overall`."""
    columns = {name: np.array([figures[name] for figures in scores]) for name in scores[0]}
    overall = {name: float(values.mean()) for name, values in columns.items() if name not in _SIZES}
    if "object_f" in columns:
        overall |= instances.pooled(columns)
    if "brier" not in columns:
        return overall
    if columns["error"].any():
        overall["sure_errors"] = float(np.average(columns["sure_errors"], weights=columns["error"]))
    sized = np.isfinite(columns["interval_score"])
    overall["fixed_margin"] = overall["fixed_interval_score"] = math.nan
    if sized.any():
        overall["interval_score"] = float(columns["interval_score"][sized].mean())
        overall["fixed_margin"], overall["fixed_interval_score"] = metrics.best_fixed_margin(
            columns["area"][sized], columns["true_area"][sized], _LEVEL
        )
    return overall
