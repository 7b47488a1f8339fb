"""What `learn` and `evaluate` both do first."""

from concurrent.futures import Executor
from pathlib import Path

from pam_seg import files
from pam_seg.cli import output


def read_examples(
    folder: Path,
    inputs: "files.Inputs",
    foreground_value: int | None,
    ignore_value: int | None,
    workers: int | None,
    executor: Executor | None,
    objects: bool = False,
) -> "files.ExampleFolder":
    """Read a folder of examples, and name those that are left out."""
    found = files.read_examples(
        folder,
        inputs,
        foreground_value=foreground_value,
        ignore_value=ignore_value,
        objects=objects,
        workers=workers,
        executor=executor,
        progress=output.progress(),
    )
    output.print_failures(found.failures)
    return found
