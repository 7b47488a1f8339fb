"""Correct one image's segmentation, edit by edit."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pam_seg._util.progress import Progress
from pam_seg._util.types import Box
from pam_seg.mrf import Seed
from pam_seg.segmentation import DEFAULT_SAMPLES, hint_file
from pam_seg.segmentation.channel_axis import ChannelAxis, resolve_channel_axis
from pam_seg.segmentation.hints import Hints, hinted_shape
from pam_seg.segmentation.images.checks import as_mask
from pam_seg.segmentation.markup import Markup
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.result import Segmentation
from pam_seg.segmentation.segmenter import Segmenter

Where = ArrayLike | tuple[int | slice | np.ndarray, ...]


@dataclass(frozen=True)
class _Edit:
    """Labels for a few pixels, and the hints that are not marks. Undo costs only this much."""

    pixels: np.ndarray  # flat indices
    labels: np.ndarray
    box: Box | None
    probability: np.ndarray | None


class Editor:
    """An image and its hints, which keeps the work that does not depend on them.

    Every result equals that of a fresh `segment` call with `hints`.

    Parameters
    ----------
    image, foreground, background, box, probability, model, cues, spacing, channel_axis
        As in `segment`, but there need be no hints yet.
    """

    def __init__(
        self,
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
    ) -> None:
        hints = Hints(foreground, background, box, probability)
        axis = resolve_channel_axis(
            np.shape(image),
            channel_axis,
            spatial_shape=hinted_shape(hints),
            box=box,
            ndim=getattr(model, "ndim", None),
        )
        self.segmenter = Segmenter(
            image, model=model, cues=cues, spacing=spacing, channel_axis=axis
        )
        self.shape: tuple[int, ...] = self.segmenter.shape
        self._automatic = model is not None and not model.needs_hints
        hints = hints.checked(self.shape, self.segmenter.checked.missing)
        self._labels = Markup.of(hints, self.shape).strokes
        self._box, self._probability = hints.box, hints.probability
        self._undo: list[_Edit] = []
        self._redo: list[_Edit] = []
        self._cut: Segmentation | None = None

    @property
    def hints(self) -> Hints:
        """The hints as they stand; later edits leave them unchanged."""
        return replace(Markup(self._labels).hints(), box=self._box, probability=self._probability)

    @property
    def ready(self) -> bool:
        """Whether the hints, or the model alone, say what the object is."""
        return self._automatic or self.hints.kind != "automatic"

    @property
    def mask(self) -> np.ndarray:
        """The boolean mask under the present hints; empty while the editor is not `ready`."""
        if self._cut is None and not self.ready:
            return np.zeros(self.shape, bool)
        return self.result(n_samples=0).mask

    def result(
        self,
        *,
        n_samples: int = DEFAULT_SAMPLES,
        workers: int | None = None,
        rng: Seed = 0,
        progress: Progress = None,
    ) -> Segmentation:
        """Return the mask with its probabilities, as `segment` does."""
        if self._cut is None:
            self._cut = self.segmenter.cut(self.hints, workers)
        return self._cut.sampled(n_samples, workers=workers, rng=rng, progress=progress)

    def add(self, *, foreground: Where | None = None, background: Where | None = None) -> None:
        """Mark pixels, over any earlier marks, as one edit.

        Each class is a mask of the image's shape, one position such as ``(row, column)``, an
        (n, ndim) array of positions, or slices such as ``np.s_[10:20, 30:40]``.
        """
        marks = Hints(self._selected(foreground), self._selected(background))
        labels = Markup.of(marks, self.shape).strokes
        self._change(np.where(labels, labels, self._labels), self._box, self._probability)

    def erase(self, where: Where) -> None:
        """Remove the marks at the pixels `where`, given as in `add`."""
        self._change(self._labels * ~self._selected(where), self._box, self._probability)

    def set_box(self, box: Box | None) -> None:
        """Replace the box, one slice per spatial axis; None removes it."""
        self._change(self._labels, Hints(box=box).checked(self.shape).box, self._probability)

    def undo(self) -> bool:
        """Take back the last edit that changed anything; return False if there is none."""
        return self._replay(self._undo, self._redo)

    def redo(self) -> bool:
        """Repeat the edit last undone; return False if there is none."""
        return self._replay(self._redo, self._undo)

    def save_hints(self, path: str | os.PathLike[str]) -> None:
        """Write the hints as a label image: .png for a 2-D image, or .tif."""
        hint_file.save_hints(path, self.hints, shape=self.shape)

    def load_hints(self, path: str | os.PathLike[str]) -> None:
        """Replace the hints with saved ones, as an edit that can be undone."""
        self.set_hints(hint_file.load_hints(path, shape=self.shape))

    def set_hints(self, hints: Hints) -> None:
        """Replace all hints, as one edit."""
        hints = hints.checked(self.shape)
        self._change(Markup.of(hints, self.shape).strokes, hints.box, hints.probability)

    def _selected(self, where: Any) -> np.ndarray:
        selected = np.zeros(self.shape, bool)
        if where is None:
            return selected
        if isinstance(where, tuple) and any(isinstance(i, slice) or np.ndim(i) for i in where):
            if all(isinstance(i, tuple | list) for i in where):
                return self._selected(list(where))  # positions, which NumPy would read by axis
            selected[where] = True
            return selected
        array = np.asarray(where)
        if array.shape == self.shape or array.dtype == bool or array.shape[-1:] != (selected.ndim,):
            return as_mask(array, "the mask of pixels to edit", self.shape)
        if array.dtype.kind not in "iu":
            raise TypeError(f"positions must be whole numbers; got {array.dtype}")
        positions = array.reshape(-1, selected.ndim)
        outside = ((positions < 0) | (positions >= self.shape)).any(axis=1)
        if outside.any():
            first = tuple(positions[outside][0].tolist())
            raise ValueError(f"position {first} lies outside the image's shape {self.shape}")
        selected[tuple(positions.T)] = True
        return selected

    def _change(self, labels: np.ndarray, box: Box | None, probability: np.ndarray | None) -> None:
        pixels = np.flatnonzero(labels != self._labels)
        if len(pixels) or box != self._box or probability is not self._probability:
            self._undo.append(self._apply(_Edit(pixels, labels.flat[pixels], box, probability)))
            self._redo.clear()

    def _replay(self, source: list[_Edit], inverses: list[_Edit]) -> bool:
        if not source:
            return False
        inverses.append(self._apply(source.pop()))
        return True

    def _apply(self, edit: _Edit) -> _Edit:
        """Make an edit, and return the one that takes it back."""
        inverse = _Edit(edit.pixels, self._labels.flat[edit.pixels], self._box, self._probability)
        self._labels.flat[edit.pixels] = edit.labels
        self._box, self._probability, self._cut = edit.box, edit.probability, None
        return inverse
