"""Annotate one image after another, in one mode and with one model, for any toolkit."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pam_seg import files
from pam_seg._util.attempts import EXPECTED_ERRORS
from pam_seg._util.keywords import for_caller
from pam_seg.files.batch.listing import image_files
from pam_seg.files.formats.geometry import METRES
from pam_seg.files.hints.saved import hints_files, read_saved_markup
from pam_seg.files.outputs.annotation import without_annotations
from pam_seg.gui.controller import Controller
from pam_seg.gui.learner import Learner
from pam_seg.gui.modes import EverythingLikeThis, Solver, TheseObjects
from pam_seg.gui.refresher import Checkpoint, Refresher, Update
from pam_seg.segmentation import DEFAULT_SAMPLES, Hints, Markup, Model

_RANKING_SAMPLES = 16
_log = logging.getLogger(__name__)


class Session:
    """The images to annotate, of which one is open in a `Controller`.

    Parameters
    ----------
    images : sequence of Path, or ImageFile
        Files, of which the first that can be read is opened; or one image that has been read.
    folder : Path
        Where hints and results go.
    inputs : Inputs, optional
        How to read the images, and the hints to start from where none are saved.
    model, n_samples
        As in `segment`.
    overwrite : bool
        As in `AnnotationFiles`.

    Attributes
    ----------
    paths : list of Path
    image : ImageFile
    store : AnnotationFiles
    controller : Controller
    learning : bool
        Whether the mode is *everything like this*, rather than *these objects*.
    """

    def __init__(
        self,
        images: "Sequence[Path] | files.ImageFile",
        folder: Path,
        inputs: "files.Inputs | None" = None,
        *,
        model: Model | None = None,
        n_samples: int = DEFAULT_SAMPLES,
        overwrite: bool = False,
    ) -> None:
        self._given = images if isinstance(images, files.ImageFile) else None
        self.paths = [images.path] if isinstance(images, files.ImageFile) else list(images)
        self.folder, self.model, self.learning = folder, model, False
        self._inputs, self._n_samples = inputs or files.Inputs(), n_samples
        self._overwrite = overwrite
        self._learner = Learner(
            self.paths, folder, lambda path: self._read(path)[0], self._inputs.reuse_hints
        )
        self._ranker, self._visited, self._fault = Refresher(), set[Path](), ""
        # The expected IoU of other images, and the model that it holds for.
        self._scores: tuple[Model | None, dict[Path, float]] = None, {}
        self._spacings: dict[Path, tuple[tuple[float, ...], str | None]] = {}
        self._stepping = self._ranking = False
        self._told = ""
        if not self._enter_first(self.paths):
            raise ValueError(self._fault)

    @classmethod
    def of_path(
        cls,
        path: Path,
        folder: Path | None = None,
        inputs: "files.Inputs | None" = None,
        **options: Any,
    ) -> "Session":
        """Start on an image or a folder of them; by default, save in annotations/ there."""
        inputs = inputs or files.Inputs()
        paths = image_files(path, inputs)
        inputs.require_suited(paths)
        folder = folder or files.annotations_beside(paths[0])
        return cls(without_annotations(paths, folder), folder, inputs, **options)

    def open(self, path: Path) -> None:
        """Go to one of `paths`. If it cannot be opened, stay, with an `alarm`."""
        if path != self.image.path:
            self._go_to([path])

    def step(self) -> None:
        """Go to the least certain image not yet seen, as soon as `poll` knows which that is.

        Asked again meanwhile, it goes by the images that are ranked so far.
        """
        if self._stepping:
            self._step_now()
        else:
            self._stepping = len(self.paths) > 1

    def choose(self, *, learning: bool, model: Model | None) -> None:
        """Set the mode, and the model for *these objects*; None is the shipped default."""
        self.learning, self.model, self._fault = learning, model, ""
        self._stop_stepping()
        self.controller.solve_with(self._solver(self.image))

    def set_spacing(self, spacing: tuple[float, ...], unit: str | None) -> None:
        """Measure the open image with another spacing than its file's."""
        image = self.image
        own = image.spacing or (1.0,) * len(spacing), image.unit if image.unit in METRES else None
        if (spacing, unit) not in (own, self._spacings.get(image.path)):
            self._spacings[image.path] = spacing, unit
            self._go_to([image.path])

    def edit(self, markup: Markup) -> None:
        """Pass the hints on to the controller. Whoever draws wants to stay on this image."""
        before = self.controller.markup
        self.controller.edit(markup)
        if self.controller.markup is not before:
            self._fault = ""
            self._stop_stepping()

    def poll(self, *, wait: bool = False) -> bool:
        """As `Controller.poll`. It may also open the next image, with a new controller."""
        changed = self.controller.poll(wait=wait)
        if not self._stepping:
            return changed
        # In this mode, the ranking needs the model that is being learned.
        if not self._ranking and (self.controller.update.final or not self.learning):
            model = self.controller.update.model if self.learning else self.model
            if model is not self._scores[0]:
                self._scores = model, {}
            self._ranking = True
            self._ranker.request(partial(self._rank, self._unseen(), *self._scores))
        if wait:
            self._ranker.wait()
        told, self._told = self._told, self.status
        if not (self._ranking and self._ranker.latest.final):
            return changed or told != self._told
        self._step_now()
        self.controller.poll(wait=wait)
        return True

    def finish(self) -> None:
        """As `Controller.finish`."""
        self._ranker.close()
        self.controller.finish()

    @property
    def alarm(self) -> str:
        """What has gone wrong, if anything."""
        return " ".join(filter(None, [for_caller(self._fault), self.controller.alarm]))

    @property
    def status(self) -> str:
        """As `Controller.status`."""
        if not self._stepping:
            return self.controller.status
        doing = self._ranker.latest.note if self._ranking else self.controller.status
        return f"{doing} The next image opens after that; ask again to go at once."

    def _read(self, path: Path) -> "tuple[files.ImageFile, Markup]":
        image, hints = self._inputs.read(path) if self._given is None else (self._given, Hints())
        if path in self._spacings:
            image = replace(image, spacing=self._spacings[path][0], unit=self._spacings[path][1])
        return image, Markup.of(hints, image.shape)

    def _solver(self, image: "files.ImageFile") -> Solver:
        if not self.learning:
            return TheseObjects(image.segmenter(self.model), self._n_samples)
        learn = partial(self._learner.model, image)
        return EverythingLikeThis(image.segmenter(), self._n_samples, learn)

    def _go_to(self, candidates: Sequence[Path]) -> None:
        self._stop_stepping()
        leaving, self._fault = self.controller, ""
        leaving.flush()  # The next image learns from these strokes too.
        if self._enter_first(candidates):
            try:
                leaving.finish()
            except OSError as error:
                self._fault = str(error)
                _log.error("%s", for_caller(self._fault))  # It may tell where the hints went.

    def _enter_first(self, candidates: Sequence[Path]) -> bool:
        """Open the first of these that can be opened, and keep why the first failure failed."""
        for path in candidates:
            self._visited.add(path)
            self._scores[1].pop(path, None)
            try:
                self._enter(path)
            except EXPECTED_ERRORS as error:
                self._fault = self._fault or str(error)
            else:
                return True
        return False

    def _enter(self, path: Path) -> None:
        image, markup = self._read(path)
        solver = self._solver(image)
        self.store = store = files.AnnotationFiles(
            image,
            self.folder,
            self._inputs,
            with_probability=markup.probability is not None,
            overwrite=self._overwrite,
            alone=len(self.paths) == 1,
        )
        self.image = image
        self.controller = Controller(store.saved_hints or markup, solver, store, image.size_unit)

    def _unseen(self) -> list[Path]:
        if self._visited.issuperset(self.paths):
            self._visited = {self.image.path}
        return [path for path in self.paths if path not in self._visited]

    def _stop_stepping(self) -> None:
        self._stepping = self._ranking = False
        self._ranker.request(None)

    def _step_now(self) -> None:
        scores = self._scores[1]
        self._go_to(sorted(self._unseen(), key=lambda path: scores.get(path, math.inf)))

    def _rank(
        self, paths: list[Path], model: Model | None, scores: dict[Path, float], check: Checkpoint
    ) -> Iterator[Update]:
        saved = hints_files(self.folder, paths)
        if not self._inputs.has_hints and (model is None or model.needs_hints):
            # Nothing is known of an image without hints, so those come first, unread.
            scores |= {path: -1 for path in paths if path not in saved}
            paths = [] if len(saved) < len(paths) else paths
        for number, path in enumerate(paths, 1):
            if path not in scores:
                yield Update(note=f"Finding the least certain image: {number} of {len(paths)}.")
                scores[path] = self._expected_iou(path, saved.get(path), model, check)
        yield Update(final=True)

    def _expected_iou(
        self, path: Path, hints: Path | None, model: Model | None, check: Checkpoint
    ) -> float:
        try:
            image, markup = self._read(path)
            if hints is not None:
                markup = read_saved_markup(hints, image, reuse=self._inputs.reuse_hints)
            markup = Markup(markup.marks) if self.learning else markup
            *_, last = TheseObjects(image.segmenter(model), _RANKING_SAMPLES)(markup, check)
        except EXPECTED_ERRORS:
            return -1  # Opening it will tell the user what is wrong.
        return -1 if last.result is None else last.result.expected_iou or 0
