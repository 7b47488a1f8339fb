"""Learn one model from the strokes on all images of a session."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pam_seg import files, segmentation
from pam_seg.files.hints.saved import hints_files, read_saved_markup
from pam_seg.gui.refresher import Checkpoint
from pam_seg.segmentation import Example, ExampleSource, Markup, Model


class Learner:
    """Learns as `pam-seg learn --strokes` does, and only when some stroke has changed.

    Parameters
    ----------
    paths : sequence of Path
        The images.
    folder : Path
        Where their hints are saved.
    read : callable
        Reads an image.
    reuse_hints : bool
        As in `Inputs`.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        folder: Path,
        read: Callable[[Path], "files.ImageFile"],
        reuse_hints: bool,
    ) -> None:
        self._paths, self._folder, self._read, self._reuse = paths, folder, read, reuse_hints
        self._last: tuple[dict[Path, bytes], Model] | None = None

    def model(self, image: "files.ImageFile", markup: Markup, check: Checkpoint) -> Model | None:
        """Return the model for the saved strokes and those on `image`; None if a class has none."""
        saved = hints_files(self._folder, [path for path in self._paths if path != image.path])
        sources: list[ExampleSource] = []
        digests, seen = {}, np.zeros(2, bool)
        for path in (path for path in self._paths if path == image.path or path in saved):
            check()
            own = markup if path == image.path else segmentation.load_markup(saved[path])
            inner, outer = own.classes()
            if inner.any() or outer.any():
                seen |= inner.any(), outer.any()
                digests[path] = hashlib.sha256(inner.tobytes() + outer.tobytes()).digest()
                # Other images are read when they are needed, so that any number fit in memory.
                lazily = own is not markup
                sources.append(
                    partial(self._saved, path, saved[path]) if lazily else _example(image, own)
                )
        if not seen.all():
            return None
        if self._last is None or self._last[0] != digests:
            self._last = digests, segmentation.fit(sources, progress=check)
        return self._last[1]

    def _saved(self, path: Path, hints: Path) -> Example:
        image = self._read(path)
        return _example(image, read_saved_markup(hints, image, reuse=self._reuse))


def _example(image: "files.ImageFile", markup: Markup) -> Example:
    inner, outer = markup.classes()
    seen = {"spacing": image.spacing, "channel_axis": -1, "cues": image.cues, "name": image.stem}
    return Example.from_strokes(image.pixels, foreground=inner, background=outer, **seen)
