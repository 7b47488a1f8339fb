"""Segment one file of a batch, in this process or on a cluster's worker."""

import time
from dataclasses import dataclass, fields, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pam_seg import segmentation
from pam_seg._util.progress import Progress
from pam_seg.files.batch.records import Record, model_digest
from pam_seg.files.batch.reports import ImageReport, measure
from pam_seg.files.digests import file_digest
from pam_seg.files.formats import read_header
from pam_seg.files.hints.inputs import Inputs
from pam_seg.files.images import naming
from pam_seg.files.outputs.cutout import Cutout
from pam_seg.files.outputs.ownership import OutputFolder
from pam_seg.files.outputs.results import ResultFiles


@dataclass(frozen=True)
class ImageTask:
    """One image with its own inputs, and the settings of its batch. Paths are absolute."""

    image: Path
    inputs: Inputs
    stem: str
    folder: OutputFolder
    model: "segmentation.Model | None"
    model_digest: str | None
    n_samples: int
    rng: int
    overview: bool
    cutout: Cutout
    resume: bool

    def run(self, workers: int | None, progress: Progress = None) -> ImageReport:
        """Write the outputs, unless `resume` finds them current."""
        start = time.perf_counter()
        made_from = self._made_from()
        earlier = Record.load(self.folder.path, self.stem) if self.resume else None
        if earlier is not None and self._is_current(earlier, made_from):
            return replace(earlier.report, image=self.image, skipped=True)
        image, hints = self.inputs.read(self.image)
        files = ResultFiles(
            image, self.folder, self.stem, self.n_samples > 0, self.overview, self.cutout
        )
        files.require_free()
        # In two steps, so that the segmenter's cues are freed before sampling needs the memory.
        result = image.segmenter(self.model).cut(hints)
        result = result.sampled(self.n_samples, workers=workers, rng=self.rng, progress=progress)
        outputs = files.write(result)
        measures = measure(result, image)
        seconds = round(time.perf_counter() - start, 3)
        report = ImageReport(self.stem, self.image, outputs, **measures, seconds=seconds)
        digests = {kind: file_digest(path) for kind, path in outputs.items()}
        model = self._model_identity(result.model.kind)
        Record(report, made_from, model, digests).save(self.folder.path)
        return report

    def _made_from(self) -> dict[str, str]:
        settings = {field.name: getattr(self.inputs, field.name) for field in fields(Inputs)}
        del settings["reuse_hints"]  # It lets a result be made, but does not shape it.
        settings |= {"version": version("pam_seg"), "default_model": self.model is None}
        settings |= {key: getattr(self, key) for key in ("n_samples", "rng", "overview", "cutout")}
        made_from = {key: repr(value) for key, value in settings.items()}
        for kind, path in (self.inputs.paths | {"image": self.image}).items():
            with naming(path):
                made_from[kind] = file_digest(path)
                header = read_header(path, self.inputs.series if kind == "image" else None)
                made_from |= {f"{kind} {p.name}": file_digest(p) for p in header.other_files}
        return made_from

    def _is_current(self, earlier: Record, made_from: dict[str, str]) -> bool:
        return (
            earlier.made_from == made_from
            and earlier.is_intact()
            and earlier.model == self._model_identity(earlier.model[0])
        )

    def _model_identity(self, kind: str) -> tuple[str, str]:
        return kind, self.model_digest or _shipped_digest(kind)


@cache
def _shipped_digest(kind: str) -> str:
    return model_digest(segmentation.Model.default(kind))
