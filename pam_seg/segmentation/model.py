"""A segmentation model: a panel of predictors, the weights of the cues, and the noise."""

import copy
import os
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pam_seg._util.atomic import atomic_path
from pam_seg._util.types import Box
from pam_seg.mrf import LinearEnergy
from pam_seg.segmentation import energy, model_file
from pam_seg.segmentation.example import Example
from pam_seg.segmentation.hints import Hints, Kind
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.noise.models import NoiseModel
from pam_seg.segmentation.predictors import panel
from pam_seg.segmentation.predictors.base import Predictor
from pam_seg.segmentation.predictors.panel import Earlier, PanelPrediction

if TYPE_CHECKING:  # it would bring in SciPy's optimisers, which are slow to import
    from pam_seg.mrf import History

_NEEDS = {
    "scribbles": ("foreground", "foreground marks"),
    "trimap": ("foreground", "foreground marks"),
    "box": ("box", "a box"),
    "probability": ("probability", "a probability map"),
}


@dataclass(frozen=True, eq=False)
class Model:
    """What `fit` learns. Get one from `fit`, `Model.load` or `Model.default`.

    Attributes
    ----------
    kind : {"scribbles", "box", "trimap", "probability", "automatic"}
        The hints that it was trained with.
    predictors : tuple of Predictor
    weights : dict
        The weight of each cue by name, in the order of `linear_energy`'s features.
    noise : NoiseModel
        How samples vary.
    ndim, channels : int or None
        What the model needs of an image; None means any.
    converged : bool
        Whether moment matching settled.
    history : History or None
        The course of moment matching. It is not saved.
    variants : tuple of Model
        What stands in for this model under other kinds of hints. See `for_kind`.
    """

    #: The names that `default` takes.
    DEFAULTS: ClassVar[tuple[str, ...]] = (*_NEEDS, "sam")

    kind: Kind
    predictors: tuple[Predictor, ...]
    weights: dict[str, float]
    noise: NoiseModel
    ndim: int | None = None
    channels: int | None = None
    converged: bool = True
    history: "History | None" = field(default=None, repr=False)
    variants: tuple["Model", ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if lacking := [name for name in self._own_cues if name not in {*self.weights, energy.BIAS}]:
            raise ValueError(f"the model has no weight for its cue {lacking[0]!r}")
        object.__setattr__(self, "weights", energy.in_order(self.weights))

    @staticmethod
    def default(kind: str) -> "Model":
        """Return the shipped model for "scribbles", "box", "trimap" or "probability", or "sam".

        The last has Segment Anything on its panel. It takes any hints on a 2-D image, and needs
        the extra `sam`.
        """
        if kind not in Model.DEFAULTS:
            raise ValueError(f"the shipped models are {', '.join(Model.DEFAULTS)}; got {kind!r}")
        return _shipped(kind)._copied()

    def _copied(self) -> "Model":
        """Give a caller dictionaries of its own, so that edits change nobody else's default."""
        variants = tuple(variant._copied() for variant in self.variants)
        return replace(self, noise=copy.deepcopy(self.noise), variants=variants)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Model":
        """Read a model file. A damaged one, or one from a newer version, raises ValueError."""
        return _built(model_file.decode(Path(path).read_bytes(), str(path)))

    def for_kind(self, kind: Kind) -> "Model":
        """Return the variant for this kind of hints, or the model itself if it has none."""
        return next((variant for variant in self.variants if variant.kind == kind), self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON, whole or not at all."""
        with atomic_path(path) as partial:
            partial.write_text(self.to_json(), encoding="utf-8")

    def to_json(self) -> str:
        """Return the text of the model's file."""
        return model_file.encode(vars(self))

    def linear_energy(self, example: Example) -> LinearEnergy:
        """Return the example's features; `at(list(weights.values()))` is what `segment` cuts."""
        prediction = self.predict(example.checked, example.hints)
        family = energy.linear_energy(prediction, self.weights)
        return energy.family_over_image(family, prediction.frame.window, example.truth.shape)

    def predict(
        self,
        image: CheckedImage,
        hints: Hints,
        earlier: Earlier | None = None,
        window: Box | None = None,
    ) -> PanelPrediction:
        """Ask the predictors, under checked `hints`; `earlier` work on the image is reused."""
        self._require_suited(image, hints)
        return panel.predict(self.predictors, image, hints, self.kind, earlier, window)

    @property
    def noise_scales(self) -> dict[str, float]:
        """The standard deviation of each component of the noise."""
        return self.noise.scales

    @property
    def needs_hints(self) -> bool:
        """Whether hints must show the object; an automatic model finds it alone."""
        return self.kind != "automatic"

    @property
    def user_cues(self) -> list[str]:
        """The names of the cues that the user must supply."""
        return [name for name in self.weights if name not in self._own_cues]

    @property
    def _own_cues(self) -> list[str]:
        predicted = (name for predictor in self.predictors for name in predictor.cues)
        return [*predicted, energy.BIAS, *energy.EDGE_CUES]

    def _require_suited(self, image: CheckedImage, hints: Hints) -> None:
        (*shape, channels), cues = image.pixels.shape, list(image.cues)
        if self.ndim not in (None, len(shape)):
            raise ValueError(
                f"the model is for {self.ndim}-D images, but this one has shape {tuple(shape)}"
            )
        if self.channels not in (None, channels):
            raise ValueError(
                f"the model was trained on {self.channels} channel(s), but the image has {channels}"
            )
        if sorted(cues) != sorted(self.user_cues):
            raise ValueError(
                f"the model was trained with the cues {self.user_cues}, but was given {cues}; "
                "fit learns the weight of a cue"
            )
        if hints.probability is not None and self.kind != "probability":
            raise ValueError(f"a model of kind {self.kind!r} cannot use a probability map")
        if self.kind in _NEEDS:
            name, words = _NEEDS[self.kind]
            given = getattr(hints, name)
            if given is None or (name == "foreground" and not given.any()):
                raise ValueError(f"a model of kind {self.kind!r} needs {words} (`{name}`)")


def _built(fields: dict[str, Any]) -> Model:
    variants = tuple(map(_built, fields.pop("variants")))
    return Model(**fields, variants=variants)


@cache
def _shipped(kind: str) -> Model:
    file = resources.files(__package__) / "models" / f"{kind}.json"
    return _built(model_file.decode(file.read_bytes(), file.name))
