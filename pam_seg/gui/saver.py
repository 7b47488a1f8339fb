"""Write hints and results on a background thread, and remember what could not be written."""

import tempfile
from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from typing import Protocol

from pam_seg import segmentation
from pam_seg._util.attempts import Failed, attempt
from pam_seg.files.folders import image_stem
from pam_seg.gui.refresher import Update
from pam_seg.segmentation import Markup, Model, Objects, Segmentation


class Store(Protocol):
    """Where a window saves, such as a `files.AnnotationFiles`."""

    hints_path: Path

    def save_hints(self, hints: Markup) -> None: ...

    def save_result(self, result: Segmentation | Objects) -> None: ...

    def save_model(self, model: Model) -> None: ...


class Saver:
    """Writes to a store in the order of asking. Of hints that wait, only the newest are written.

    Attributes
    ----------
    saved : Update or None
        The last one whose result was written.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._thread = store, futures.ThreadPoolExecutor(1, "pam_seg-saver")
        self._last: list[futures.Future[None]] = []
        self._newest: Markup | None = None
        self._faults = {"hints": "", "model": "", "result": ""}
        self.saved: Update | None = None

    @property
    def fault(self) -> str:
        """Why something is not saved, the hints before all; empty if all is well."""
        return next(filter(None, list(self._faults.values())), "")

    def save_hints(self, markup: Markup) -> None:
        """Write the hints soon."""
        self._newest = markup
        self._last = [self._thread.submit(self._write_hints, markup)]

    def save_result(self, update: Update) -> None:
        """Write a final update's result, and any model, after the hints that they came from."""
        self._last = [self._thread.submit(self._write_result, update)]

    def wait(self) -> None:
        """Block until all has been written, or has failed."""
        futures.wait(self._last)

    def close(self) -> None:
        """Finish. Raises OSError if something is unsaved; hints then go to a temporary folder."""
        self._thread.shutdown()
        if self._newest is not None and self._faults["hints"]:
            self._write_hints(self._newest)
        if self._newest is not None and self._faults["hints"]:
            name = f"{image_stem(self._store.hints_path)}.tif"
            rescue = Path(tempfile.mkdtemp(prefix="pam_seg-")) / name
            segmentation.save_hints(rescue, self._newest)
            raise OSError(f"{self.fault}. Your hints are safe in {rescue}")
        if self.fault:
            raise OSError(self.fault)

    def _write_hints(self, markup: Markup) -> None:
        if markup is self._newest:
            self._attempt("hints", self._store.save_hints, markup)

    def _write_result(self, update: Update) -> None:
        if self._faults["hints"]:
            return
        self._faults["model"] = ""
        if update.model is not None:
            self._attempt("model", self._store.save_model, update.model)
        self._attempt("result", self._store.save_result, update.result)
        if not self.fault:
            self.saved = update

    def _attempt(self, what: str, write: Callable[..., object], argument: object) -> None:
        outcome = attempt(write, argument)
        failed = isinstance(outcome, Failed) and f"Could not save the {what}: {outcome.message}"
        self._faults[what] = failed or ""
