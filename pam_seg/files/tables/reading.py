"""Read a table of named columns as spreadsheets save it."""

import csv
import io
import math
import os
import re
import statistics
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile, zip_longest
from pathlib import Path

import numpy as np

MAX_TABLE_BYTES = 200_000_000

_SPACES = " \u00a0\u202f'\u2019"
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{grouping}]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, grouping in _GROUPING.items()
}

_Row = tuple[int, list[str]]


def is_number(cell: str) -> bool:
    """Tell whether a cell holds a number, with either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


@dataclass(frozen=True)
class Table:
    """The cells of a table, as text.

    Attributes
    ----------
    path : Path
    names : tuple of str
        The header. Columns are looked up by name, in any letter case; an unnamed one is "".
    columns : tuple of tuple of str
        The cells under each name, stripped.
    lines : tuple of int
        The line of the file on which each row ends, for messages.
    """

    path: Path
    names: tuple[str, ...]
    columns: tuple[tuple[str, ...], ...]
    lines: tuple[int, ...]
    delimiter: str
    decimal: str | None

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name.strip().casefold() in self._by_name

    def text(self, name: str) -> tuple[str, ...]:
        """Return the cells of a column."""
        if name not in self:
            found = ", ".join(map(repr, self.names))
            raise ValueError(f"{self.path} has no column {name!r}; its columns are {found}")
        return self._by_name[name.strip().casefold()]

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as finite floats, or raise ValueError naming the first bad cell."""
        cells = self.text(name)
        values = self._plain_numbers(cells)
        if values is None:
            values = np.array([self._number(cell, row, name) for row, cell in enumerate(cells)])
        return values

    def where(self, row: int, name: str) -> str:
        """Name a cell for a message: the file, the line and the column."""
        return f"{self.path}, line {self.lines[row]}, column {name!r}"

    @cached_property
    def _by_name(self) -> dict[str, tuple[str, ...]]:
        return dict(zip(map(str.casefold, self.names), self.columns, strict=True))

    @cached_property
    def _mark(self) -> str | None:
        """The decimal mark: as given, or as the first cell that allows only one shows it."""
        if self.decimal:
            return self.decimal
        for cell in (cell for column in self.columns for cell in column):
            if "." in cell or "," in cell:
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
                if len(marks) == 1:
                    return marks[0]
        return None

    def _plain_numbers(self, cells: tuple[str, ...]) -> np.ndarray | None:
        """Convert a whole column at once, if it has no grouping, doubt or fault."""
        allowed = self._mark or ("." if self.delimiter == "," else "")
        if re.search(rf"[^-+0-9eE{allowed}]", "".join(cells)):
            return None
        try:
            values = np.array([cell.replace(",", ".") for cell in cells], dtype=float)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def _number(self, cell: str, row: int, name: str) -> float:
        mark = self._mark or "."
        if not cell:
            fault = "the value is missing"
        elif not is_number(cell):
            fault = f"{cell!r} is not a finite number"
        elif not self._mark and ("," in cell or ("." in cell and self.delimiter != ",")):
            fault = (
                f"{cell!r} may have a decimal mark or a thousands separator; "
                "give the decimal mark, or save the table without thousands separators"
            )
        elif not _NUMBER[mark].fullmatch(cell):
            fault = f"{cell!r} does not use the table's decimal mark {mark!r}"
        else:
            value = float(re.sub(f"[{_GROUPING[mark]}]", "", cell).replace(",", "."))
            if math.isfinite(value):
                return value
            fault = f"{cell!r} is too large"
        raise ValueError(f"{self.where(row, name)}: {fault}")


def read_table(path: str | os.PathLike[str], *, decimal: str | None = None) -> Table:
    """Read a UTF-8 table whose cells are separated by commas, semicolons or tabs.

    Titles above the header, empty rows and empty unnamed columns are skipped.

    Parameters
    ----------
    path : path
        A file of at most 200 MB, with a header whose names are not numbers.
    decimal : {".", ","}, optional
        The decimal mark. By default the numbers show it, and doubtful ones are refused.
    """
    path = Path(path)
    if decimal not in (None, *_NUMBER):
        raise ValueError(f"the decimal mark must be '.' or ','; got {decimal!r}")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table")
    try:
        text = path.read_text(encoding="utf-8-sig")
        delimiter = _delimiter(text)
        rows = _rows(text, delimiter)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise ValueError(f"{path} has a stray quote, or is not a CSV table: {error}") from None
    (header_line, header), *body = rows[_header_index(rows, path) :]
    if not body:
        raise ValueError(f"{path} has a header but no rows")
    for line, cells in body:
        if len(cells) > len(header):
            raise ValueError(
                f"{path}, line {line} has {len(cells)} cells, but the header on line "
                f"{header_line} names {len(header)} columns"
            )
    columns = [
        c for c in zip_longest(header, *(cells for _, cells in body), fillvalue="") if any(c)
    ]
    names = tuple(column[0] for column in columns)
    name, count = Counter(map(str.casefold, names)).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{path}, line {header_line}: {count} columns are named {name!r}")
    lines = tuple(line for line, _ in body)
    return Table(path, names, tuple(column[1:] for column in columns), lines, delimiter, decimal)


def _rows(text: str, delimiter: str) -> list[_Row]:
    """Return the rows that hold anything, without trailing empty cells, with their lines."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    for raw in reader:
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((reader.line_num, cells))
    return rows


def _delimiter(text: str) -> str:
    # csv.Sniffer is misled by titles and by decimal commas.
    lines = list(islice(filter(str.strip, io.StringIO(text)), 100))
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    for delimiter in "\t;":
        if 2 * sum(delimiter in line for line in unquoted) > len(lines):
            return delimiter
    one_column = lines and "," not in unquoted[0] and any("," in line for line in unquoted)
    if one_column and all(_NUMBER[","].fullmatch(line.strip()) for line in lines[1:]):
        return ";"
    return ","


def _header_index(rows: list[_Row], path: Path) -> int:
    """Find the fullest row above the first row of data."""
    if not rows:
        raise ValueError(f"{path} is empty")
    width = statistics.median_high(len(cells) for _, cells in rows)
    above = takewhile(lambda row: len(row[1]) < width or not any(map(is_number, row[1])), rows)
    candidates = [i for i, (_, cells) in enumerate(above) if not any(map(is_number, cells))]
    if not candidates:
        raise ValueError(f"{path} needs a first row of column names, none of which is a number")

    def merit(i: int) -> tuple[int, bool]:
        line, cells = rows[i]
        touches_next_row = i + 1 < len(rows) and rows[i + 1][0] == line + 1
        return sum(map(bool, cells)), touches_next_row

    return max(candidates, key=merit)
