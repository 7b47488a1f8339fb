"""The interface of all predictors, and the register in which model files look them up."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.predictors.correction import Correction

#: The log-odds that stands for certainty.
SURE = 8.0


@dataclass(frozen=True, eq=False)
class Parts:
    """Each cell's region, and each region's part (levels, regions) from fine to coarse."""

    regions: NDArray[np.uint16]
    levels: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a predictor says of a frame.

    Attributes
    ----------
    logit : ndarray of float
        The log-odds of foreground: for each pixel of the frame, or on a coarser grid that spans it.
    further : dict
        Maps like `logit` for the predictor's further cues. One that is left out is 0.
    parts : Parts or None
        Pieces of the frame's grid that tend to be wrong together, and so share their noise.
    quality : float or None
        The IoU that the predictor expects of its own mask.
    """

    logit: Floats
    further: Mapping[str, Floats] = field(default_factory=dict)
    parts: Parts | None = None
    quality: float | None = None


@dataclass(frozen=True, eq=False)
class Reading:
    """One object that the hints may mean: a `window` round it, and its chance.

    `predictions` are by the predictor's name. They span the window, and stand in for `predict`.
    """

    window: Box
    predictions: Mapping[str, Prediction]
    share: float

    @property
    def logit(self) -> Floats:
        """The log-odds of the predictor that found it."""
        return next(iter(self.predictions.values())).logit


class Predictor(ABC):
    """Looks at an image and its hints, and gives a log-odds of foreground.

    A subclass needs a `name` and `predict`. `fit` learns how far to trust it.

    Attributes
    ----------
    name : str
        With `version`, what a model file calls it. See `register_predictor`.
    version : int
        A change that gives stored models other answers needs a new number.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1

    def __repr__(self) -> str:
        return f"<{self.name} {self.version}>"

    @property
    def cues(self) -> dict[str, float]:
        """The names of its `logit` and `further` cues, with the weights from which `fit` starts."""
        return {self.name: 0.0}

    def search(self, image: CheckedImage, hints: Hints, earlier: list[Reading]) -> list[Reading]:
        """Return what the hints may mean, the best first, given the `earlier` predictors' readings.

        The panel's last word counts. Its first window becomes everyone's frame, and the samples
        visit the other readings in proportion.
        """
        return earlier

    def prepare(self, frame: Frame) -> Any:
        """Do the work that needs no hints. It is kept for as long as the frame stays the same."""
        return None

    @abstractmethod
    def predict(self, frame: Frame, hints: Hints, prepared: Any) -> Prediction | None:
        """Return the prediction, given the hints within the frame and what `prepare` returned."""

    def correct(
        self, frame: Frame, hints: Hints, prepared: Any, correction: Correction
    ) -> Prediction | None:
        """Do as `predict`, when some of the `hints` correct an earlier answer.

        The panel keeps the result only round those.
        """
        return self.predict(frame, hints, prepared)

    def review(self, frame: Frame, hints: Hints, belief: Floats) -> Mapping[str, Floats]:
        """Return the cues that depend on the panel's mean log-odds, which is on `frame.grid`."""
        return {}

    def held_out(self, fold: int) -> Self:
        """Return the predictor as it is without what it learned from one fold of the examples."""
        return self

    def state(self) -> Any:
        """Return what a model file must hold to restore the predictor, in types that JSON has."""
        return None

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Return the predictor that has this `state`."""
        return cls()


PredictorType = TypeVar("PredictorType", bound=type[Predictor])

_REGISTER: dict[tuple[str, int], type[Predictor]] = {}


def register_predictor(predictor: PredictorType) -> PredictorType:
    """Decorate a `Predictor` class, so that model files which name it can be opened."""
    key = predictor.name, predictor.version
    known = _REGISTER.get(key, predictor)
    # The same class may come again, as when a notebook's cell is rerun.
    if (known.__module__, known.__qualname__) != (predictor.__module__, predictor.__qualname__):
        raise ValueError(f"version {key[1]} of the predictor {key[0]!r} is taken by {known}")
    _REGISTER[key] = predictor
    return predictor


def registered(name: str, version: int) -> type[Predictor] | None:
    """Return the predictor class of this name and version, if there is one."""
    return _REGISTER.get((name, version))
