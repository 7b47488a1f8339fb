"""Learn a model from examples."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pam_seg._util.progress import Progress
from pam_seg.mrf import Seed
from pam_seg.segmentation.cues.canvas import CUE_VERSIONS, EDGE_CUES
from pam_seg.segmentation.cues.noise import INITIAL_SCALES
from pam_seg.segmentation.example import ExampleSource, load_example
from pam_seg.segmentation.hints import Kind
from pam_seg.segmentation.learning.calibration import Case, calibrated
from pam_seg.segmentation.learning.training import FOLDS, Pool, train_networks
from pam_seg.segmentation.model import Model

_MAX_CASES = 160


class _Summary(NamedTuple):
    name: str
    kind: Kind
    ndim: int
    channels: int
    cues: tuple[str, ...]
    classes: tuple[bool, bool]


def _summary(item: tuple[int, ExampleSource]) -> _Summary:
    index, source = item
    example = load_example(source)
    name, kind, truth = example.name or f"example {index}", example.hints.kind, example.truth
    if kind == "automatic" and example.hints.keywords():
        raise ValueError(f"{name} has hints, but none shows the foreground")
    known = truth[~example.ignore]
    classes = bool(known.any()), not known.all()
    return _Summary(name, kind, truth.ndim, example.image.shape[-1], tuple(example.cues), classes)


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
    if taken := CUE_VERSIONS.keys() & first.cues:
        raise ValueError(f"the cue name {taken.pop()!r} is taken by a built-in cue")
    for label, seen in zip(
        ("foreground", "background"), np.any([s.classes for s in summaries], 0), strict=True
    ):
        if not seen:
            raise ValueError(f"the examples' truth holds no {label}, so there is nothing to learn")
    return Counter(summary.kind for summary in summaries).most_common(1)[0][0]


def fit(
    examples: Iterable[ExampleSource],
    *,
    base: Model | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = None,
) -> Model:
    """Learn a model: its networks, the cues' weights and the scales of its noise.

    Parameters
    ----------
    examples : iterable of Example, or of functions that return one
        All with the same kind of hints; without any, they train a fully automatic model.
        Functions are called when needed, so memory stays bounded for any number of them.
    base : Model, optional
        Keep this model's networks, and learn only the weights and the noise. With a shipped model
        (`Model.default`) this is quick, and the better choice for a handful of hinted examples.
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

    # New networks bring their own bias; a second would only follow the few largest errors.
    extra = sorted({"bias", *first.cues}) if base or first.cues else []
    weights = {"object": 1.0} | dict.fromkeys(extra, 0.0) | dict.fromkeys(EDGE_CUES, 0.3)
    if base is not None:
        model = Model(
            base.kind, base.networks, weights, dict(base.noise_scales), base.ndim, base.channels
        )
    else:
        layout = (first.ndim, first.channels) if kind == "automatic" else (None, None)
        networks = train_networks(sources, images, kind, generator, pool)
        model = Model(kind, networks, weights, dict(INITIAL_SCALES), *layout)

    (generator,) = generator.spawn(1)
    chosen = generator.permutation(len(sources))[:_MAX_CASES]
    judges = [
        model if base else replace(model, networks=model.networks.held_out(f)) for f in range(FOLDS)
    ]
    jobs = [(sources[i], judges[images[i] % FOLDS], int(i)) for i in chosen]
    cases = pool.map(Case.of, jobs, "Judging examples")
    return calibrated(model, cases, generator, pool)
