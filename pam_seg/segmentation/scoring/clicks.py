"""The standard protocol of interactive segmentation: how many clicks reach a given IoU."""

import copy
import functools
import operator
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pam_seg._util.progress import Progress
from pam_seg.segmentation.example import Example, ExampleSource, load_example
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.learning.error_clicks import next_click
from pam_seg.segmentation.scoring.metrics import iou
from pam_seg.segmentation.scoring.trials import Failure, Setting, run_trials
from pam_seg.segmentation.segmenter import Segmenter

if TYPE_CHECKING:
    from pam_seg.mrf import Seed
    from pam_seg.segmentation.model import Model


@dataclass(frozen=True)
class ClickCounts:
    """The outcome of the click protocol.

    Attributes
    ----------
    names : list of str
    ious : list of list of float
        For each image, the IoU after each click, until `target` or the cap was reached.
    target : float
    failures : list of (name, message)
    """

    names: list[str]
    ious: list[list[float]]
    target: float
    failures: list[Failure]

    @property
    def clicks(self) -> list[int]:
        """The number of clicks spent on each image."""
        return [len(course) for course in self.ious]

    @property
    def overall(self) -> dict[str, float]:
        """The mean `clicks`, the share that `reached` the target, and the `first_click_iou`."""
        return {
            "clicks": float(np.mean(self.clicks)),
            "reached": float(np.mean([course[-1] >= self.target for course in self.ious])),
            "first_click_iou": float(np.mean([course[0] for course in self.ious])),
        }


def count_clicks(
    examples: Iterable[ExampleSource],
    *,
    model: "Model | None" = None,
    folds: int | None = None,
    target: float = 0.9,
    max_clicks: int = 20,
    workers: int | None = None,
    executor: Executor | None = None,
    rng: "Seed" = 0,
    progress: Progress = None,
) -> ClickCounts:
    """Count the one-pixel clicks, placed by `next_click`, that bring each mask to IoU `target`.

    Every image starts without hints, and one that misses the target counts as `max_clicks`.
    The other parameters are those of `evaluate`. With `folds`, models learn from the examples'
    scribbles, or from the first click where there are none.
    """
    if not 0 < target <= 1:
        raise ValueError(f"target is an IoU above 0 and at most 1; got {target}")
    if operator.index(max_clicks) < 1:
        raise ValueError(f"max_clicks must be at least 1; got {max_clicks}")
    outcomes, failures = run_trials(
        functools.partial(_click_through, target=target, max_clicks=max_clicks),
        examples,
        model=model,
        folds=folds,
        rng=rng,
        workers=workers,
        executor=executor,
        progress=progress,
        for_training=_with_marks,
    )
    names, ious = zip(*outcomes, strict=True)
    return ClickCounts(list(names), list(ious), target, failures)


def _click_through(
    setting: Setting, example: Example, target: float, max_clicks: int
) -> list[float]:
    segmenter = Segmenter(example.checked, model=setting.model)
    mask = np.zeros_like(example.truth)
    hints = Hints()
    ious: list[float] = []
    while len(ious) < max_clicks and not (ious and ious[-1] >= target):
        hints = _corrected(hints, mask, example)
        mask = segmenter(hints, n_samples=0, workers=setting.workers, rng=setting.seed).mask
        ious.append(iou(mask, example.truth, example.ignore))
    return ious


def _corrected(hints: Hints, mask: np.ndarray, example: Example) -> Hints:
    """Return `hints` with the next click added."""
    click = next_click(mask, example.truth, example.ignore, example.spacing)
    if click is None:
        raise ValueError("its truth has no foreground to click on")
    position, is_foreground = click
    foreground, background = (marks.copy() for marks in hints.constraints(mask.shape))
    (foreground if is_foreground else background)[position] = True
    return Hints(foreground, background)


def _with_marks(source: ExampleSource) -> Example:
    example = copy.copy(load_example(source))
    if example.hints.kind != "scribbles":
        example.hints = _corrected(Hints(), np.zeros_like(example.truth), example)
    return example
