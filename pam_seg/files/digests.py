"""Tell files and images apart by their content."""

import hashlib
from pathlib import Path


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def image_digest(of_file: str, series: int | None) -> str:
    """Return what identifies an image, given its file's digest: a file can hold several."""
    return f"{of_file}:{series}" if series else of_file
