"""The table of objects as a file shows it: by X, Y and Z, with ids and classes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pam_seg import segmentation
from pam_seg.files.annotations.listing import Listing
from pam_seg.files.images import ImageFile
from pam_seg.files.tables.writing import write_table

Row = dict[str, Any]

_ENDINGS = "", "_low", "_high"


def object_rows(
    found: "segmentation.Objects", image: ImageFile, listing: Listing, unit: str
) -> list[Row]:
    """Return a row for each object. What is not known is None."""
    table, ndim = found.table, len(image.shape)
    axes = dict(zip("xyz", image.xyz(range(ndim)), strict=False))
    names = {name: name for name in ("area", "area_low", "area_high", "presence", "expected_iou")}
    for letter, axis in axes.items():
        names |= {f"centroid_{letter}{end}": f"centroid-{axis}{end}" for end in _ENDINGS}
    box = {f"{c}{end}": f"bbox-{axis + end * ndim}" for end in (0, 1) for c, axis in axes.items()}
    names |= box | {name.replace("-", "_"): name for name in table if name.startswith("intensity")}
    columns = {name: table[column].tolist() for name, column in names.items()}
    rows = []
    for index, (label, window) in enumerate(found.windows.items()):
        source = listing.of_object(label)
        row: Row = {"label": label, "id": source.id, "class": source.class_name, "unit": unit}
        row |= {name: _number(name, column[index]) for name, column in columns.items()}
        rows.append(row if window else row | dict.fromkeys(box))
    return rows


def write_objects(path: Path, rows_by_name: Mapping[str, Sequence[Row]]) -> None:
    """Write the rows of many images, with every column that any of them has."""
    rows = [{"name": name} | row for name, own in rows_by_name.items() for row in own]
    header = list(dict.fromkeys(name for row in rows for name in row)) or ["name", "label", "area"]
    write_table(path, header, ([row.get(name) for name in header] for row in rows))


def _number(name: str, value: float) -> float | None:
    if isinstance(value, int):
        return value
    digits = 12 if name == "area" else 7  # The area is exact, however large.
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None
