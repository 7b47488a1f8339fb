"""Write a table that spreadsheets open as it is meant."""

import csv
from collections.abc import Iterable
from pathlib import Path

from pam_seg._util.atomic import atomic_path


def write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV table in which no text is taken for a formula by a spreadsheet.

    It is UTF-8 with a byte-order mark, without which Excel garbles all but ASCII.
    """
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(map(_cell, row) for row in (header, *rows))


def _cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return value
