"""Learn a model from examples."""

import copy
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pam_seg._util.progress import Progress
from pam_seg.mrf import Seed
from pam_seg.segmentation.energy import BIAS, EDGE_CUES
from pam_seg.segmentation.example import Example, ExampleSource, load_example
from pam_seg.segmentation.hints import Kind
from pam_seg.segmentation.learning.calibration import calibrated
from pam_seg.segmentation.learning.cascade_training import train_cascade
from pam_seg.segmentation.learning.cases import cases_of
from pam_seg.segmentation.learning.classifier_training import train_classifier
from pam_seg.segmentation.learning.pool import Pool
from pam_seg.segmentation.learning.sparseness import KnownExtent, are_strokes
from pam_seg.segmentation.learning.stages import FOLDS, TrainingSet
from pam_seg.segmentation.learning.stroke_training import stroke_model
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.noise.models import NoiseModel
from pam_seg.segmentation.predictors.base import Predictor

_MAX_CASES = 700
_TILES = 16  # of all examples without hints together, unless those are more
_AUTOMATIC_NOISE = {"image": 0.8, "parts": 1.2, "local": 1.8, "trust": 0.5}
_BLOCKS = 4  # along each axis of a lone image


class _Summary(NamedTuple):
    name: str
    kind: Kind
    ndim: int
    channels: int
    cues: tuple[str, ...]
    classes: tuple[bool, bool]
    extent: KnownExtent | None  # only without hints can the truth be strokes


def _summary(item: tuple[int, ExampleSource]) -> _Summary:
    index, source = item
    example = load_example(source)
    name, kind, truth = example.name or f"example {index}", example.hints.kind, example.truth
    if kind == "automatic" and example.hints.keywords():
        raise ValueError(f"{name} has hints, but none shows the foreground")
    known = truth[~example.ignore]
    classes = bool(known.any()), not known.all()
    layout = truth.ndim, example.image.shape[-1], tuple(example.cues)
    extent = KnownExtent.of(example) if kind == "automatic" else None
    return _Summary(name, kind, *layout, classes, extent)


def _common_kind(summaries: list[_Summary]) -> Kind:
    """Return the examples' kind, or name two that cannot train one model."""
    first = summaries[0]

    def traits(summary: _Summary) -> dict[str, object]:
        # Whether marks count as a trimap is a matter of degree, so those two kinds may mix.
        hints = {"scribbles": "marks", "trimap": "marks", "automatic": "none"}.get(
            summary.kind, summary.kind
        )
        layout = {"axes": summary.ndim, "channels": summary.channels} if hints == "none" else {}
        return {"hints": hints, "cues": list(summary.cues), **layout}

    for other in summaries:
        for trait, value in traits(first).items():
            if traits(other)[trait] != value:
                raise ValueError(
                    f"examples must agree in their {trait}, but {first.name} has {value} and "
                    f"{other.name} has {traits(other)[trait]}"
                )
    if BIAS in first.cues:
        raise ValueError(f"the cue name {BIAS!r} is taken by another cue of the model")
    for label, seen in zip(
        ("foreground", "background"), np.any([s.classes for s in summaries], 0), strict=True
    ):
        if not seen:
            raise ValueError(f"the examples' truth holds no {label}, so there is nothing to learn")
    return Counter(summary.kind for summary in summaries).most_common(1)[0][0]


def _starting_weights(panel: Iterable[Predictor], others: Iterable[str]) -> dict[str, float]:
    """Return the weights of the predictors' cues, of the `others`, and of the edges."""
    cues = [*(cue for predictor in panel for cue in predictor.cues.items())]
    cues += [*dict.fromkeys(others, 0.0).items(), *dict.fromkeys(EDGE_CUES, 0.3).items()]
    ((name, count),) = Counter(name for name, _ in cues).most_common(1)
    if count > 1:
        raise ValueError(f"the cue name {name!r} is taken by another cue of the model")
    return dict(cues)


def fit(
    examples: Iterable[ExampleSource],
    *,
    base: Model | None = None,
    predictors: Iterable[Predictor] = (),
    rng: Seed = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> Model:
    """Learn a model: its predictors, the cues' weights and the scales of its noise.

    Parameters
    ----------
    examples : iterable of Example, or of functions that return one
        All with the same kind of hints; without any, they train a fully automatic model.
        If only strokes of their truth are known (`Example.from_strokes`), that is much quicker.
        Functions are called when needed, so memory stays bounded for any number of them.
    base : Model, optional
        Keep this model's predictors, and learn only the weights and the noise. With a shipped model
        (`Model.default`) this is quick, and the better choice for a handful of hinted examples.
    predictors : iterable of Predictor, optional
        Predictors of your own, to join the panel.
    rng : int, Generator or None
    workers : int, optional
        The number of threads, by default one for each core.
    executor : concurrent.futures.Executor, optional
        Runs the work on each example. The model depends on neither this nor `workers`.
    progress : bool or callable, optional

    Returns
    -------
    Model
        If moment matching did not settle, `converged` is False and a warning says so.
    """
    sources = list(examples)
    if not sources:
        raise ValueError("fit needs at least one example")
    pool, generator = Pool(workers, executor, progress), np.random.default_rng(rng)
    summaries = pool.map(_summary, list(enumerate(sources)), "Checking examples")
    kind, first = _common_kind(summaries), summaries[0]
    numbers = {name: n for n, name in enumerate(dict.fromkeys(s.name for s in summaries))}
    images = [numbers[summary.name] for summary in summaries]
    strokes = kind == "automatic" and are_strokes([own.extent for own in summaries if own.extent])

    if base is not None:
        start = replace(base.for_kind(kind), variants=())
    elif strokes:
        start = stroke_model(sources, first.ndim, first.channels, generator, pool)
    else:
        if kind == "automatic" and len(numbers) == 1:
            sources = [partial(_fold_of, own, fold) for fold in range(FOLDS) for own in sources]
            images = [fold for fold in range(FOLDS) for _ in images]
        start = _trained(TrainingSet(sources, images), kind, first, generator, pool)
    panel, added = start.predictors, tuple(predictors)
    # A new classifier brings its own bias; a second would only follow the few largest errors.
    biased = BIAS in start.weights or base or added or first.cues
    weights = _starting_weights(panel + added, sorted({BIAS, *first.cues}) if biased else [])
    weights |= {name: weight for name, weight in start.weights.items() if name in weights}
    model = replace(
        start, predictors=panel + added, weights=weights, noise=start.noise.updated({}, {})
    )
    if strokes and base is None and not added:
        return model
    if base is None and max(images) == 0 and not strokes:
        return model  # what was trained on the only image cannot be calibrated on it

    (generator,) = generator.spawn(1)
    chosen = generator.permutation(len(sources))[
        : _MAX_CASES if model.needs_hints else _MAX_CASES // 4
    ]
    unseen = [
        replace(model, predictors=tuple(p if base else p.held_out(f) for p in model.predictors))
        for f in range(FOLDS)
    ]
    tiles = -(-_TILES // len(chosen))
    jobs = [(sources[i], unseen[images[i] % FOLDS], tiles, int(i)) for i in chosen]
    found = pool.map(cases_of, jobs, "Predicting held-out examples")
    fitted = calibrated(model, [case for cases in found for case in cases], generator, pool)
    if strokes:  # they say nothing of edges, nor of the errors where nobody painted
        edges = {name: model.weights[name] for name in EDGE_CUES}
        return replace(fitted, weights=fitted.weights | edges, noise=model.noise)
    return fitted


def _fold_of(source: ExampleSource, fold: int) -> Example:
    """Return an example with all but every fourth block ignored, to stand in for another image."""
    example = copy.copy(load_example(source))
    shape = example.truth.shape
    blocks = sum(np.ix_(*((k + 1) * (np.arange(n) * _BLOCKS // n) for k, n in enumerate(shape))))
    example.ignore = example.ignore | (blocks % FOLDS != fold)
    return example


def _trained(
    examples: TrainingSet, kind: Kind, first: _Summary, rng: np.random.Generator, pool: Pool
) -> Model:
    """Return a model with a newly trained predictor, and the weights and noise to start from."""
    if kind == "automatic":
        panel: tuple[Predictor, ...] = (train_classifier(examples, rng, pool),)
        noise = NoiseModel(_AUTOMATIC_NOISE)
        return Model(kind, panel, _starting_weights(panel, []), noise, first.ndim, first.channels)
    shipped, cascade = Model.default(kind), train_cascade(examples, rng, pool)
    panel = (*(other for other in shipped.predictors if other.name != cascade.name), cascade)
    return replace(shipped, predictors=panel, weights=cascade.cues | shipped.weights)
