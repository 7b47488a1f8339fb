"""Learn from corrected masks which of several models to use next."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pam_seg._util.parallel import ordered_map
from pam_seg.experts import AdaHedge, Learner, Prot
from pam_seg.experts.unbounded import Gamma
from pam_seg.segmentation.example import ExampleSource, load_example
from pam_seg.segmentation.segmenter import Segmenter

if TYPE_CHECKING:
    from pam_seg.segmentation.model import Model


class ModelChooser:
    """Pick a model for each image in a stream, doing nearly as well as the best in hindsight.

    A model's loss on an image is its count of wrong pixels. Images come in any size, so the
    losses have no known bound, and a learner that tunes itself suits them best.

    Parameters
    ----------
    models : iterable of Model
        Each must be able to segment every image, from the hints that come with it.
    learner : experts.Learner, optional
        Any learner with one expert for each model; by default `experts.AdaHedge`.
    gamma, constant : optional
        Either one makes the learner an `experts.Prot` with these settings.
    rng : int, Generator or None
        Not for a `learner` that is passed, which has its own.

    Attributes
    ----------
    models : tuple of Model
    learner : experts.Learner
        A built-in one has each model's `cumulative_losses`, and a `guarantee` on the mean `regret`.
    wrong_pixels : int
        The total for the models that were chosen.
    """

    def __init__(
        self,
        models: Iterable["Model"],
        *,
        learner: Learner | None = None,
        gamma: Gamma | None = None,
        constant: float | None = None,
        rng: int | np.random.Generator | None = 0,
    ) -> None:
        self.models = tuple(models)
        if not self.models:
            raise ValueError("there must be at least one model to choose from")
        n = len(self.models)
        settings: dict[str, Any] = {"gamma": gamma, "constant": constant}
        settings = {name: value for name, value in settings.items() if value is not None}
        if learner is None:
            learner = Prot(n, **settings, rng=rng) if settings else AdaHedge(n, rng=rng)
        elif settings:
            raise ValueError("gamma and constant set up PROT, so they cannot go with a learner")
        elif isinstance(learner, type | str):
            raise TypeError(f"learner must be one such as experts.FixedShare({n}); got {learner!r}")
        elif (size := len(learner.probabilities())) != n:
            raise ValueError(f"the learner is for {size} experts, but there are {n} models")
        self.learner = learner
        self._totals = np.zeros(n, np.int64)
        self.wrong_pixels = 0
        self._choice = self.learner.choose()

    def choose(self) -> "Model":
        """Return the model for the next image, which stays the same until `update`."""
        return self.models[self._choice]

    def probabilities(self) -> np.ndarray:
        """Return the probability with which each model was to be chosen, shape (n_models,)."""
        return self.learner.probabilities()

    def update(self, example: ExampleSource, *, workers: int | None = None) -> np.ndarray:
        """Learn from an image whose mask was corrected, and return each model's wrong pixels.

        Every model segments the image from the example's hints, so give the hints from before
        the correction. Each takes those of its cues that it was trained with.
        If a model fails, nothing is learned.
        """
        corrected = load_example(example)

        def wrong_pixels(model: "Model") -> int:
            wanted, image = model.for_kind(corrected.hints.kind).user_cues, corrected.checked
            cues = {name: cue for name, cue in image.cues.items() if name in wanted}
            mask = Segmenter(replace(image, cues=cues), model=model).cut(corrected.hints).mask
            return int(np.count_nonzero((mask != corrected.truth) & ~corrected.ignore))

        losses = np.array(list(ordered_map(wrong_pixels, self.models, workers=workers)))
        self.learner.update(losses)
        self._totals += losses
        self.wrong_pixels += int(losses[self._choice])
        self._choice = self.learner.choose()
        return losses

    @property
    def regret(self) -> int:
        """How many more pixels were wrong than with the best single model."""
        return self.wrong_pixels - int(self._totals.min())
