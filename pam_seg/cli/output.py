"""Print results on stdout and everything else on stderr, always as plain text."""

import json
import math
import sys
import time
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from pam_seg import files
from pam_seg._util.progress import Progress

_LOG_SECONDS = 5


def print_line(text: str) -> None:
    """Print one line of the result."""
    typer.echo(_printable(text))


def print_note(text: str) -> None:
    """Print one line on stderr."""
    typer.echo(_printable(text), err=True)


def print_error(text: str) -> None:
    """Print one line on stderr that starts with "Error:"."""
    print_note(f"Error: {' '.join(text.splitlines())}")


def print_failures(failures: "Iterable[files.FailedImage]") -> None:
    """Name each image that failed, and why."""
    for failure in failures:
        print_error(failure.message)


def exit_if(failures: "Sequence[files.FailedImage]") -> None:
    """Exit with status 1 if any image failed."""
    if failures:
        raise typer.Exit(1)


def progress(label: str = "Working") -> Progress:
    """Return a `progress=` that draws a bar on a terminal, and adds a line to a log at times."""
    if sys.stderr.isatty():
        return True
    last = time.monotonic()

    def log(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_SECONDS:
            last = time.monotonic()
            print_note(f"{label}: {done} of {total}")

    return log


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print columns of text: the first aligned left, the others right."""
    table = [[_printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for first, *others in table:
        typer.echo("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]))


def print_json(summary: Any) -> None:
    """Print strict JSON, in which paths are strings and non-finite numbers are null."""
    typer.echo(json.dumps(_plain(summary), indent=2, default=str))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
