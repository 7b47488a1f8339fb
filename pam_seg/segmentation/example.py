"""An image with its true mask, for learning and for scoring."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pam_seg.segmentation.channel_axis import ChannelAxis, resolve_channel_axis
from pam_seg.segmentation.hints import Box, Hints, as_mask
from pam_seg.segmentation.inputs import as_cues, as_spacing, channels_last

if TYPE_CHECKING:
    from pam_seg.segmentation.model import Model
    from pam_seg.segmentation.segmenter import Segmenter


class Example:
    """An image, its true mask, and the hints that a user would give for it.

    Parameters
    ----------
    image : array_like, shape (*shape) or (*shape, channels)
    truth : array_like of bool, shape (*shape)
    ignore : array_like of bool, shape (*shape), optional
        Pixels whose truth is unknown. They are neither learned from nor scored.
    foreground, background, box, probability, spacing, channel_axis, cues
        As in `segment`. Examples without hints train a fully automatic model.
    name : str, optional
        Shown in reports. Examples that share a name count as one image when `fit` holds some out.

    Attributes
    ----------
    image : ndarray, shape (*shape, channels)
    truth, ignore : ndarray of bool, shape (*shape)
    hints : Hints
    """

    def __init__(
        self,
        image: ArrayLike,
        truth: ArrayLike,
        *,
        ignore: ArrayLike | None = None,
        foreground: Any = None,
        background: Any = None,
        box: Box | None = None,
        probability: Any = None,
        spacing: ArrayLike | None = None,
        channel_axis: ChannelAxis = "auto",
        cues: Mapping[str, ArrayLike] | None = None,
        name: str = "",
    ) -> None:
        axis = resolve_channel_axis(np.shape(image), channel_axis, spatial_shape=np.shape(truth))
        self.image = channels_last(image, axis)
        shape = self.image.shape[:-1]
        self.truth: NDArray[np.bool_] = as_mask(np.asarray(truth), "truth", shape)
        self.ignore: NDArray[np.bool_] = (
            np.zeros(shape, bool) if ignore is None else as_mask(ignore, "ignore", shape)
        )
        self.hints = Hints(foreground, background, box, probability).checked(shape)
        self.spacing = as_spacing(spacing, len(shape))
        self.cues = as_cues(cues, shape)
        self.name = name

    def segmenter(self, model: "Model | None" = None) -> "Segmenter":
        """Return a `Segmenter` for this example's image."""
        from pam_seg.segmentation.segmenter import Segmenter

        return Segmenter(
            self.image, model=model, cues=self.cues, spacing=self.spacing, channel_axis=-1
        )


ExampleSource: TypeAlias = Example | Callable[[], Example]


def load_example(source: ExampleSource) -> Example:
    """Return an example, calling `source` if it is a function that reads one."""
    example = source() if callable(source) else source
    if not isinstance(example, Example):
        raise TypeError(f"expected an Example or a function that returns one; got {type(example)}")
    return example
