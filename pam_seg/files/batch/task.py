"""Segment one file of a batch, in this process or on a cluster's worker."""

import time
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pam_seg import segmentation
from pam_seg._util.progress import Progress
from pam_seg.files.batch.records import Record, digest, model_digest
from pam_seg.files.batch.reports import ImageReport, measure
from pam_seg.files.folders import fold
from pam_seg.files.hints.inputs import Inputs
from pam_seg.files.images import naming
from pam_seg.files.outputs.results import result_paths, write_result


@dataclass(frozen=True)
class ImageTask:
    """One image with its own inputs, and the settings of its batch. Paths are absolute."""

    image: Path
    inputs: Inputs
    stem: str
    folder: Path
    model: "segmentation.Model | None"
    model_digest: str | None
    n_samples: int
    rng: int
    overview: bool
    cutout: bool
    resume: bool
    protected: frozenset[str]  # folded names in `folder` that belong to inputs of the batch

    def run(self, workers: int | None, progress: Progress = None) -> ImageReport:
        """Write the outputs, unless `resume` finds them current."""
        start = time.perf_counter()
        made_from = self._made_from()
        earlier = Record.load(self.folder, self.stem)
        if earlier is not None:
            self._require_same_image(earlier, made_from)
            if self.resume and self._is_current(earlier, made_from):
                return replace(earlier.report, image=self.image, skipped=True)
        image, hints = self.inputs.read(self.image)
        extras = {"overview": self.overview, "cutout": self.cutout}
        planned = result_paths(
            image, self.folder, self.stem, probability=self.n_samples > 0, **extras
        )
        for path in planned.values():
            if fold(path.name) in self.protected:
                raise ValueError(f"its output {path} is also an input; choose another folder")
        # In two steps, so that the segmenter's cues are freed before sampling needs the memory.
        result = image.segmenter(self.model).cut(hints)
        result = result.sampled(self.n_samples, workers=workers, rng=self.rng, progress=progress)
        outputs = write_result(result, image, self.folder, stem=self.stem, **extras)
        if earlier is not None:
            self._remove_leftovers(earlier, outputs)
        measures = measure(result, image.unit)
        seconds = round(time.perf_counter() - start, 3)
        report = ImageReport(self.stem, self.image, outputs, **measures, seconds=seconds)
        digests = {kind: digest(path) for kind, path in outputs.items()}
        model = self._model_identity(result.model.kind)
        Record(report, made_from, model, digests).save(self.folder)
        return report

    def _made_from(self) -> dict[str, str]:
        settings = vars(replace(self.inputs)) | {"version": version("pam_seg")}
        settings["default_model"] = self.model is None
        settings |= {key: getattr(self, key) for key in ("n_samples", "rng", "overview", "cutout")}
        made_from = {key: repr(value) for key, value in settings.items()}
        for kind, path in (self.inputs.paths | {"image": self.image}).items():
            with naming(path):
                made_from[kind] = digest(path)
        return made_from

    def _require_same_image(self, earlier: Record, made_from: dict[str, str]) -> None:
        other, mask = earlier.report.image, earlier.report.outputs["mask"]
        differs = earlier.made_from["image"] != made_from["image"]
        if differs and mask.exists() and other.exists() and not other.samefile(self.image):
            raise ValueError(
                f"{mask} is the result of another image, {other}; "
                "remove it, or choose another folder"
            )

    def _is_current(self, earlier: Record, made_from: dict[str, str]) -> bool:
        if earlier.made_from != made_from or earlier.intact_outputs() != earlier.report.outputs:
            return False
        return earlier.model == self._model_identity(earlier.model[0])

    def _model_identity(self, kind: str) -> tuple[str, str]:
        return kind, self.model_digest or _shipped_digest(kind)

    def _remove_leftovers(self, earlier: Record, outputs: dict[str, Path]) -> None:
        """Remove what an earlier run wrote and this one did not, lest it pass for current."""
        for path in set(earlier.intact_outputs().values()) - set(outputs.values()):
            if fold(path.name) not in self.protected:
                path.unlink()


@cache
def _shipped_digest(kind: str) -> str:
    return model_digest(segmentation.Model.default(kind))
