"""Print results on stdout and everything else on stderr, always as plain text."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import typer

from pam_seg import files
from pam_seg._util.keywords import for_caller
from pam_seg._util.progress import Progress, ProgressLog


def print_line(text: str) -> None:
    """Print one line of the result."""
    typer.echo(_printable(text, sys.stdout))


def print_note(text: str) -> None:
    """Print one line on stderr."""
    typer.echo(_printable(for_caller(text), sys.stderr), err=True)


def print_error(text: str) -> None:
    """Print one line on stderr that starts with "Error:"."""
    print_note(f"Error: {' '.join(text.splitlines())}")


def print_failures(failures: "Iterable[files.FailedImage]") -> None:
    """Name each image that failed, and why. A cause that stopped many gets one line."""
    for message in dict.fromkeys(failure.message for failure in failures):
        print_error(message)


def exit_if(failures: "Sequence[files.FailedImage]") -> None:
    """Exit with status 1 if any image failed."""
    if failures:
        raise typer.Exit(1)


def progress(*, every_stage: bool = False) -> Progress:
    """Return a `progress=` that draws a bar on a terminal, and adds a line to a log at times."""
    return sys.stderr.isatty() or ProgressLog(every_stage)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print columns of text: the first aligned left, the others right."""
    table = [[_printable(cell, sys.stdout) for cell in row] for row in (header, *rows)]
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


def _printable(text: str, stream: TextIO) -> str:
    """Spell out what could steer the terminal, and what the stream cannot encode."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
