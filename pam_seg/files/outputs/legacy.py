"""Recognise the outputs of release 0.1.0, which left a record for each image but no receipts."""

import csv
import json
from pathlib import Path
from typing import Any

from pam_seg.files.digests import file_digest, image_digest
from pam_seg.files.outputs.source import RECORDS, WHOLE_FOLDER, Source

_MEASURES = [
    *("mean_uncertainty", "area", "area_low", "area_high", "mask_area", "unit"),
    *("foreground_marks", "background_marks", "seconds"),
]


def written_for(path: Path) -> Source | None:
    """Return the source of a file that is still as that release wrote it."""
    try:
        if path.name == "summary.csv":
            return WHOLE_FOLDER if _is_untouched_summary(path) else None
        stem, _, ending = path.name.rpartition("_")
        record = _record(path.parent, stem)
        if record["digests"][ending.partition(".")[0]] != file_digest(path):
            return None
        image, series = record["made_from"]["image"], record["made_from"]["series"]
        digest = image_digest(image, None if series == "None" else int(series))
        return Source(digest, record["report"]["image"])
    except (OSError, ValueError, LookupError, TypeError, csv.Error):
        return None


def _record(folder: Path, stem: str) -> Any:
    return json.loads((folder / RECORDS / f"{stem}.json").read_bytes())


def _is_untouched_summary(path: Path) -> bool:
    """It has no digest, but each of its rows either repeats a record or is a failure."""
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    if header != ["name", *_MEASURES, "image", "error"]:
        return False
    for name, *measures, image, error in rows:
        expected = [""] * len(_MEASURES) + [image]
        if not error:
            is_escaped = name.startswith("'") and name[1:].lstrip()[:1] in "=+-@"
            report = _record(path.parent, name[is_escaped:])["report"]
            expected = ["" if report[k] is None else str(report[k]) for k in (*_MEASURES, "image")]
        if [*measures, image] != expected:
            return False
    return True
