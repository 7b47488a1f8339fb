"""Segment one file of a batch, in this process or on a cluster's worker."""

import hashlib
import time
from dataclasses import dataclass, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pam_seg import segmentation
from pam_seg._util.attempts import installation_only
from pam_seg._util.progress import Progress
from pam_seg.files.annotations.listing import Listing
from pam_seg.files.batch.object_options import ObjectOptions
from pam_seg.files.batch.records import Record, load_share, save_share
from pam_seg.files.batch.reports import ImageReport, counted, measure
from pam_seg.files.digests import file_digest
from pam_seg.files.formats import read_header
from pam_seg.files.hints.inputs import Inputs
from pam_seg.files.images import ImageFile, naming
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
    model_digest: str
    n_samples: int
    rng: int
    overview: bool
    cutout: Cutout
    resume: bool
    objects: ObjectOptions | None

    def run(self, workers: int | None, progress: Progress = None) -> ImageReport:
        """Write the outputs, unless `resume` finds them current."""
        start = time.perf_counter()
        made_from = self._made_from()
        earlier = Record.load(self.folder.path, self.stem) if self.resume else None
        if earlier is not None and self._is_current(earlier, made_from):
            return replace(earlier.report, image=self.image, skipped=True)
        read = self.inputs.read if self.inputs.is_one_cut else self.inputs.read_objects
        image, hints = read(self.image)
        options = self.objects
        wanted = self.n_samples > 0, self.overview, self.cutout, options is not None
        files = ResultFiles(
            image, self.folder, self.stem, *wanted, options.export if options else ()
        )
        files.require_free()
        with installation_only():
            result = self._segment(image, hints, workers=workers, progress=progress)
        if options is None:
            outputs, measures = files.write(result), measure(result, image)
        else:
            from pam_seg.files.outputs.objects import ObjectOutputs

            listings = [] if options.pieces else list(self.inputs.listings.values())
            objects = ObjectOutputs(result, image, listings[0] if listings else Listing())
            outputs = files.write(result, objects)
            measures = measure(result, image) | counted(result)
            save_share(self.folder.path, self.stem, objects.for_batch(options.export))
        seconds = round(time.perf_counter() - start, 3)
        report = ImageReport(self.stem, self.image, outputs, **measures, seconds=seconds)
        digests = {kind: file_digest(path) for kind, path in outputs.items()}
        Record(report, made_from, digests).save(self.folder.path)
        return report

    def _segment(self, image: ImageFile, hints: Any, **sampling: Any) -> Any:
        """Return a `Segmentation`, or `Objects` if those are wanted."""
        sampling |= {"n_samples": self.n_samples, "rng": self.rng}
        if not self.inputs.is_one_cut:
            keywords = hints | image.keywords() | sampling
            return segmentation.segment_objects(image.pixels, model=self.model, **keywords)
        # In two steps, so that the segmenter's cues are freed before sampling needs the memory.
        result = image.segmenter(self.model).cut(hints, sampling["workers"])
        if self.objects is None:
            return result.sampled(**sampling)
        from pam_seg.segmentation.objects import pieces

        number = None
        if self.objects.pieces:
            number = pieces.splitter_for(result, self.objects.split, self.objects.min_area)
        return pieces.sampled_with_objects(result, number, **sampling)[1]

    def _made_from(self) -> dict[str, str]:
        settings = {field.name: getattr(self.inputs, field.name) for field in fields(Inputs)}
        del settings["reuse_hints"]  # It lets a result be made, but does not shape it.
        settings |= {"version": version("pam_seg"), "model": self.model_digest}
        settings |= {key: getattr(self, key) for key in ("n_samples", "rng", "overview", "cutout")}
        settings |= {"objects": self.objects, "cues": sorted(self.inputs.cues or ())}
        if self.inputs.listed:
            settings["listed"] = hashlib.sha256(ascii(self.inputs.listed).encode()).hexdigest()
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
            and (self.objects is None or load_share(self.folder.path, self.stem) is not None)
        )
