"""An image with its true mask, for learning and for scoring."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.types import Box, Mask
from pam_seg.segmentation.channel_axis import ChannelAxis, resolve_channel_axis
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.checks import as_labels, as_mask


class Example:
    """An image, its true mask, and the hints that a user would give for it.

    Parameters
    ----------
    image : array_like, shape (*shape) or (*shape, channels)
    truth : array_like of bool, shape (*shape)
    ignore : array_like of bool, shape (*shape), optional
        Pixels whose truth is unknown. They are neither learned from nor scored.
    labels : array_like of int, shape (*shape), optional
        Each true object's number, for `evaluate` with `objects=True`. By default the objects are
        the connected pieces of `truth`.
    foreground, background, box, probability, spacing, channel_axis, cues
        As in `segment`. Examples without hints train a fully automatic model.
    name : str, optional
        Shown in reports. Examples that share a name count as one image when `fit` holds some out.

    Attributes
    ----------
    image : ndarray, shape (*shape, channels)
    truth, ignore : ndarray of bool, shape (*shape)
        Missing pixels are ignored.
    missing : ndarray of bool, shape (*shape), or None
    hints : Hints
    """

    def __init__(
        self,
        image: ArrayLike,
        truth: ArrayLike,
        *,
        ignore: ArrayLike | None = None,
        labels: ArrayLike | None = None,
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
        self.checked = CheckedImage.of(image, axis, spacing, cues)
        self.image, self.spacing = self.checked.pixels, self.checked.spacing
        self.missing, self.cues = self.checked.missing, self.checked.cues
        shape, self.name = self.checked.shape, name
        self.truth: Mask = as_mask(np.asarray(truth), "truth", shape, self.missing)
        self.ignore: Mask = (
            np.zeros(shape, bool) if ignore is None else as_mask(ignore, "ignore", shape)
        )
        if self.missing is not None:
            self.ignore |= self.missing
        self.labels = None if labels is None else as_labels(labels, "labels", shape)
        self.hints = Hints(foreground, background, box, probability).checked(shape, self.missing)

    @classmethod
    def from_strokes(
        cls, image: ArrayLike, *, foreground: ArrayLike, background: ArrayLike, **keywords: Any
    ) -> "Example":
        """Return an example for an automatic model, of which only the painted pixels are known.

        Parameters
        ----------
        image : array_like, shape (*shape) or (*shape, channels)
        foreground, background : array_like of bool, shape (*shape)
        **keywords
            `spacing`, `channel_axis`, `cues` or `name`, as for `Example`.
        """
        shape = np.shape(foreground)
        strokes = Hints(np.asarray(foreground), np.asarray(background)).checked(shape)
        inner, outer = strokes.constraints(shape)
        return cls(image, inner, ignore=~(inner | outer), **keywords)

    def part(self, window: Box) -> "Example":
        """Return a copy of the part of the example inside `window`."""
        part = self.checked.part(window)
        return Example(
            part.masked().copy(),
            self.truth[window],
            ignore=self.ignore[window],
            labels=None if self.labels is None else self.labels[window].copy(),
            spacing=self.spacing,
            channel_axis=-1,
            cues={name: cue.copy() for name, cue in part.cues.items()},
            name=self.name,
            **self.hints.cropped(window).keywords(),
        )


ExampleSource: TypeAlias = Example | Callable[[], Example]


def load_example(source: ExampleSource) -> Example:
    """Return an example, calling `source` if it is a function that reads one."""
    example = source() if callable(source) else source
    if not isinstance(example, Example):
        raise TypeError(f"expected an Example or a function that returns one; got {type(example)}")
    return example
