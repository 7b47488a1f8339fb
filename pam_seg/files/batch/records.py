"""Remember what each output was made from, so that a rerun knows what is still current."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any

from pam_seg import segmentation
from pam_seg._util.atomic import atomic_path
from pam_seg.files.batch.reports import ImageReport
from pam_seg.files.digests import file_digest
from pam_seg.files.outputs.source import RECORDS


def model_digest(model: "segmentation.Model | None") -> str:
    """Return the SHA-256 of the file that a model would be saved as; for None, of the shipped."""
    if model is not None:
        return hashlib.sha256(model.to_json().encode()).hexdigest()
    shipped = sorted((resources.files(segmentation) / "models").iterdir(), key=str)
    return hashlib.sha256(b"".join(file.read_bytes() for file in shipped)).hexdigest()


@dataclass(frozen=True)
class Record:
    """A finished image, kept as .pam-seg/STEM.json in the folder of its outputs.

    Attributes
    ----------
    report : ImageReport
    made_from : dict
        The digests of the image, the hint files and the model, and every setting that shapes the
        result.
    digests : dict
        Those of the outputs, by kind.
    """

    report: ImageReport
    made_from: dict[str, str]
    digests: dict[str, str]

    @classmethod
    def load(cls, folder: Path, stem: str) -> "Record | None":
        """Return the record of a stem, or None if there is no usable one."""
        try:
            stored = json.loads((folder / RECORDS / f"{stem}.json").read_bytes())
            report = ImageReport(**stored["report"])
            if report.name != stem:  # such as the partial file of a run that was killed
                return None
            outputs = {kind: folder / Path(path).name for kind, path in report.outputs.items()}
            report = replace(report, image=Path(report.image), outputs=outputs)
            return cls(report, stored["made_from"], stored["digests"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def save(self, folder: Path) -> None:
        (folder / RECORDS).mkdir(exist_ok=True)
        with atomic_path(folder / RECORDS / f"{self.report.name}.json") as partial:
            partial.write_text(json.dumps(asdict(self), default=str))

    def is_intact(self) -> bool:
        """Tell whether all outputs are still as they were written."""
        return all(
            path.is_file() and file_digest(path) == self.digests.get(kind)
            for kind, path in self.report.outputs.items()
        )


def save_share(folder: Path, stem: str, share: dict[str, Any]) -> None:
    """Keep an image's share of the files that cover all objects of a folder."""
    _share_path(folder, stem).parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(_share_path(folder, stem)) as partial:
        partial.write_text(json.dumps(share))


def load_share(folder: Path, stem: str) -> dict[str, Any] | None:
    """Return what `save_share` kept, or None if it is lost."""
    try:
        return json.loads(_share_path(folder, stem).read_bytes())
    except (OSError, ValueError):
        return None


def _share_path(folder: Path, stem: str) -> Path:
    return folder / RECORDS / "objects" / f"{stem}.json"


def finished_reports(folder: Path) -> list[ImageReport]:
    """Return the report of every mask that runs have left in a folder."""
    records = (Record.load(folder, path.stem) for path in (folder / RECORDS).glob("*.json"))
    return [r.report for r in records if r is not None and r.report.outputs["mask"].exists()]
