"""Boxes as X0, Y0, X1, Y1 and optionally Z0, Z1: from a table, and as slices."""

import math
from pathlib import Path

from pam_seg.files.folders import ByName, image_stem
from pam_seg.files.images import ImageFile

Corners = tuple[float, ...]

_NAME_COLUMNS = ("name", "image", "file", "filename", "file name", "file_name", "stem", "path")
# A detector's fractions can stick out of the image a little.
_FRACTIONS_END = 1.5
# Only in an image this small is a box round the first pixel likely to be meant.
_TINY = 4
_SPELLINGS = ("{axis}{end}", "{axis}{extreme}", "{axis}_{extreme}")


def box_slices(corners: Corners, image: ImageFile) -> tuple[slice, ...]:
    """Return the smallest box of whole pixels around `corners`, on the image's axes."""
    if len(corners) != 2 * len(image.shape):
        form = "X0,Y0,X1,Y1" + ",Z0,Z1" * (len(image.shape) == 3)
        advice = ", or `channel_axis=` if one of its axes holds channels" * (len(corners) == 4)
        raise ValueError(f"{image.path} has shape {image.shape}, so its box needs {form}{advice}")
    x0, y0, x1, y1, *z = corners
    if all(abs(at) < _FRACTIONS_END for at in corners[:4]) and max(image.shape) > _TINY:
        raise ValueError(
            f"the box {x0:g},{y0:g},{x1:g},{y1:g} seems to be in fractions of the image; give it "
            "in pixels, by multiplying X by the width and Y by the height"
        )
    ranges = [(x0, x1), (y0, y1), *([z] if z else [])]
    for axis, (start, stop) in zip("XYZ", ranges, strict=False):
        if not -math.inf < start < stop < math.inf:
            raise ValueError(
                f"the box runs from {axis}0 = {start:g} to {axis}1 = {stop:g}, so is empty; "
                "a box is X0,Y0,X1,Y1 (not a width and a height), then Z0,Z1 for a volume"
            )
    slices = tuple(slice(math.floor(start), math.ceil(stop)) for start, stop in ranges)
    return slices if image.axes.startswith("XY") else slices[::-1]


class BoxTable:
    """A table with the columns name, x0, y0, x1, y1, and z0, z1 for volumes."""

    def __init__(self, path: Path) -> None:
        from pam_seg.files.tables.reading import read_table

        self._table = table = read_table(path)
        name = next((column for column in _NAME_COLUMNS if column in table), "name")
        # Spreadsheets made on Windows hold paths with backslashes.
        files = [Path(cell.replace("\\", "/")).name for cell in table.text(name)]
        self._rows = ByName((file, row) for row, file in enumerate(files))
        self._rows_by_stem = ByName((image_stem(file), row) for row, file in enumerate(files))
        columns = [self._column(axis, end) for end in (0, 1) for axis in "xy"]
        if self._column("z", 0) in table:
            columns += [self._column("z", 0), self._column("z", 1)]
        self._numbers = [table.numbers(column) for column in columns]

    def _column(self, axis: str, end: int) -> str:
        names = [s.format(axis=axis, end=end, extreme=("min", "max")[end]) for s in _SPELLINGS]
        return next((name for name in names if name in self._table), names[0])

    def find(self, image: Path) -> Corners:
        """Return the box of `image`, named by its file name or its stem."""
        stem = image_stem(image)
        rows = self._rows.find(image.name) or self._rows_by_stem.find(stem)
        if not rows and stem.isdecimal():  # Spreadsheets drop leading zeros.
            rows = self._rows.find(str(int(stem)))
        boxes = {tuple(float(column[row]) for column in self._numbers) for row in rows}
        if not boxes:
            raise ValueError(f"{self._table.path} has no row named {stem!r}")
        if len(boxes) > 1:
            lines = " and ".join(str(self._table.lines[row]) for row in rows)
            raise ValueError(f"{self._table.path} has several boxes for {stem!r}, on lines {lines}")
        return boxes.pop()
