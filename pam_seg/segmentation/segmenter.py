"""Segment an image: hints, predictors, energy, minimum cut and samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.progress import Progress
from pam_seg._util.spare_cores import lent
from pam_seg._util.types import Box
from pam_seg.mrf import Seed
from pam_seg.segmentation import DEFAULT_SAMPLES
from pam_seg.segmentation.channel_axis import ChannelAxis, resolve_channel_axis
from pam_seg.segmentation.hints import Hints, hinted_shape
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.predictors.panel import Earlier
from pam_seg.segmentation.result import Segmentation


class Segmenter:
    """Segment one image many times, keeping the work that does not depend on the hints.

    The parameters are those of `segment`. Do not change the image while this is in use.

    Attributes
    ----------
    image : ndarray, shape (*shape, channels)
    shape : tuple of int
    spacing : tuple of float
    """

    def __init__(
        self,
        image: ArrayLike | CheckedImage,
        *,
        model: Model | None = None,
        cues: Mapping[str, ArrayLike] | None = None,
        spacing: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
    ) -> None:
        _require_model(model)
        if not isinstance(image, CheckedImage):
            ndim = model.ndim if model else None
            axis = resolve_channel_axis(np.shape(image), channel_axis, ndim=ndim)
            image = CheckedImage.of(image, axis, spacing, cues)
        self.checked, self.model = image, model
        self.image, self.shape, self.spacing = image.pixels, image.shape, image.spacing
        self._earlier: Earlier | None = None

    def __call__(
        self,
        hints: Hints,
        *,
        n_samples: int = DEFAULT_SAMPLES,
        workers: int | None = None,
        rng: Seed = 0,
        progress: Progress = None,
    ) -> Segmentation:
        """Return what `segment` would for these hints."""
        result = self.cut(hints, workers)
        return result.sampled(n_samples, workers=workers, rng=rng, progress=progress)

    def cut(self, hints: Hints, workers: int | None = 1) -> Segmentation:
        """Return the segmentation without samples; the predictors may use `workers` threads."""
        hints = hints.checked(self.shape, self.checked.missing)
        model = self._model_for(hints)
        with lent(workers):
            prediction = model.predict(self.checked, hints, self._earlier)
        self._earlier = prediction.earlier
        return Segmentation.of(prediction, hints, model)

    def _model_for(self, hints: Hints) -> Model:
        kind = hints.kind
        if self.model is not None:
            return self.model.for_kind(kind)
        if kind == "automatic":
            found = "only background is marked" if np.any(hints.background) else "there is no hint"
            raise ValueError(
                f"{found}, so nothing shows the object: give foreground marks, a box, "
                "a probability map, or a model trained without hints"
            )
        return Model.default(kind)


def _require_model(model: object) -> None:
    if model is not None and not isinstance(model, Model):
        raise TypeError(f"model must be a Model, such as Model.load(path); got {model!r}")


def segment(
    image: ArrayLike,
    *,
    foreground: Any = None,
    background: Any = None,
    box: Box | None = None,
    probability: Any = None,
    model: Model | None = None,
    cues: Mapping[str, ArrayLike] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: ChannelAxis = "auto",
    n_samples: int = DEFAULT_SAMPLES,
    workers: int | None = None,
    rng: Seed = 0,
    progress: Progress = None,
) -> Segmentation:
    """Separate an object from its background, and say how sure each pixel is.

    Parameters
    ----------
    image : array_like, shape (*shape) or (*shape, channels)
        2-D or 3-D, of any real dtype and range. Colour is RGB. Pixels that are NaN or masked are
        missing: they are background, and sway nothing else.
    foreground, background : array_like of bool, shape (*shape), optional
        Scribbles, clicks or a trimap. Marked pixels keep their label, and win over the box.
    box : tuple of slice, optional
        One slice per spatial axis, such as ``np.s_[20:300, 50:400]``. Outside is background.
    probability : array_like, shape (*shape), optional
        Another method's P(foreground), to refine.
    model : Model, optional
        By default the shipped model for these hints. One trained without hints needs none.
    cues : mapping from name to array_like, shape (*shape) or (*shape, k), optional
        The extra cues that `model` was trained with.
    spacing : sequence of float, optional
        A pixel's size along each spatial axis.
    channel_axis : int, None or "auto"
        None means no channels. "auto" goes by the hints' shape or the model's dimensions, takes
        channels as last, and refuses a doubtful case.
    n_samples : int
        The number of samples behind the probabilities; 0 gives only the mask.
    workers : int, optional
        The number of threads, by default one for each core. Results do not depend on it.
    rng : int, Generator or None
        The same seed gives the same bits; None draws afresh.
    progress : bool or callable, optional
        True shows a bar on stderr; a callable is given ``(done, total)``.

    Returns
    -------
    Segmentation
    """
    _require_model(model)
    hints = Hints(foreground, background, box, probability)
    axis = resolve_channel_axis(
        np.shape(image),
        channel_axis,
        spatial_shape=hinted_shape(hints),
        box=box,
        ndim=model.ndim if model else None,
    )
    segmenter = Segmenter(image, model=model, cues=cues, spacing=spacing, channel_axis=axis)
    result = segmenter.cut(hints, workers)
    del segmenter  # with its frame, before sampling needs the memory
    return result.sampled(n_samples, workers=workers, rng=rng, progress=progress)
