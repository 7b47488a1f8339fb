"""Tables with a row for each box or point."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from pam_seg.files.annotations.listing import Annotation, ImageNames, Listing, numbered
from pam_seg.files.folders import image_stem
from pam_seg.files.tables.reading import Table, read_table

_NAME_COLUMNS = ("name", "image", "file", "filename", "file name", "file_name", "stem", "path")
_CLASS_COLUMNS = ("class", "class_name", "category")
_ENDS = (("{}0", "{}1"), ("{}min", "{}max"), ("{}_min", "{}_max"), ("{}1", "{}2"))
# What may stand beside a size, and how far into the box it lies. ImageJ's X is a centroid, so its
# BX comes first.
_ANCHORS = {"b{}": 0, "{}0": 0, "{}min": 0, "{}_min": 0, "{}_center": 0.5, "c{}": 0.5, "{}": 0}
_SIZES = {"x": ("width", "w"), "y": ("height", "h"), "z": ("depth", "d")}
_UNDERSTOOD = {
    *("", "id", *_CLASS_COLUMNS, *chain(*_SIZES.values())),
    *(spelling.format(axis) for spelling in chain(_ANCHORS, *_ENDS) for axis in "xyz"),
}


class AnnotationTable:
    """A table of boxes, or of `points`, that names each row's image unless it is for just one."""

    def __init__(self, path: Path, *, points: bool) -> None:
        self._table = table = read_table(path)
        self.files = [path]
        self._name = _first(table, _NAME_COLUMNS)
        names = self._texts(self._name)
        self._names = ImageNames(names, path)
        places = _points(table) if points else _boxes(table)
        # Any other column that varies may be what tells the images apart.
        varying = {name.casefold() for name in table.names if len(set(table.text(name))) > 1}
        if self._name is None and varying - _UNDERSTOOD:
            raise self._nameless()
        classes = self._texts(_first(table, _CLASS_COLUMNS))
        self._classes = numbered(classes)
        class_ids = {name: number for number, name in self._classes.items()}
        self._annotations = [
            Annotation(tuple(place), _as_id(id_), class_ids.get(name), name or None)
            for place, id_, name in zip(
                places.tolist(), self._texts(_first(table, ["id"])), classes, strict=True
            )
        ]
        counts = Counter(name for name, _ in set(zip(names, self._annotations, strict=True)))
        self.several = points or max(counts.values()) > 1

    def require_suited(self, images: Sequence[Path]) -> None:
        if self._name is None and len(images) > 1:
            raise self._nameless()

    def find(self, image: Path) -> Listing:
        rows = range(len(self._table)) if self._name is None else self._names.find(image)
        if not rows:
            raise ValueError(f"{self._table.path} has no row named {image_stem(image)!r}")
        distinct = dict.fromkeys(self._annotations[row] for row in rows)
        return Listing(tuple(distinct), self.several or len(distinct) > 1, self._classes)

    def _nameless(self) -> ValueError:
        return ValueError(
            f"{self._table.path} has no column 'name' to say which image each row is for; "
            f"its columns are {', '.join(map(repr, self._table.names))}"
        )

    def _texts(self, column: str | None) -> Sequence[str]:
        return [""] * len(self._table) if column is None else self._table.text(column)


def _first(table: Table, columns: Sequence[str]) -> str | None:
    return next((column for column in columns if column in table), None)


def _as_id(cell: str) -> int | str | None:
    whole = cell.removesuffix(".0")  # as pandas writes a column that has gaps
    return int(whole) if whole.isdecimal() and str(int(whole)) == whole else cell or None


def _points(table: Table) -> np.ndarray:
    return np.transpose([table.numbers(axis) for axis in "xy" + "z" * ("z" in table)])


def _boxes(table: Table) -> np.ndarray:
    x, y, z = (_span(table, axis) for axis in "xyz")
    if x is None or y is None:
        raise ValueError(
            f"{table.path} needs the columns x0, y0, x1, y1, or x, y, width, height; "
            f"its columns are {', '.join(map(repr, table.names))}"
        )
    return np.transpose([x[0], y[0], x[1], y[1], *(z or ())])


def _span(table: Table, axis: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Return where the boxes start and stop along an axis, if the table says."""
    # Corners come first: beside them, a width and a height are often the image's.
    for start, stop in ((first.format(axis), last.format(axis)) for first, last in _ENDS):
        if start in table and stop in table:
            return table.numbers(start), table.numbers(stop)
    anchors = {spelling.format(axis): share for spelling, share in _ANCHORS.items()}
    anchor, size = _first(table, list(anchors)), _first(table, _SIZES[axis])
    if anchor is None or size is None:
        return None
    starts = table.numbers(anchor) - anchors[anchor] * table.numbers(size)
    return starts, starts + table.numbers(size)
