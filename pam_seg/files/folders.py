"""List the images of a folder, and pair files by their stems."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from pam_seg.files.formats import EXTENSION

T = TypeVar("T")


def image_stem(path: Path | str) -> str:
    """Return a file's name without an image extension, which may be double, as .nii.gz is."""
    return EXTENSION.sub("", Path(path).name)


def list_images(folder: Path) -> list[Path]:
    """Return the image files directly in a folder, by name, without hidden ones."""
    return sorted(
        path
        for path in folder.iterdir()
        if EXTENSION.search(path.name) and not path.name.startswith(".") and not path.is_dir()
    )


def shares_stem(image: Path) -> bool:
    """Tell whether another image in the same folder has this one's stem, in any letter case."""
    stems = [fold(image_stem(other)) for other in list_images(image.parent)]
    return stems.count(fold(image_stem(image))) > 1


def real(path: Path) -> Path:
    """Return a path without links. Unlike `resolve`, this leaves a loop for its reader to name."""
    return Path(os.path.realpath(path))


def fold(name: str) -> str:
    """Return a name as the file systems of Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


class ByName(Generic[T]):
    """Values filed under names, found in any letter case unless one is spelled just so."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._entries: dict[str, list[tuple[str, T]]] = defaultdict(list)
        for name, value in entries:
            self._entries[fold(name)].append((name, value))

    def find(self, name: str) -> list[T]:
        """Return every value of that name."""
        entries = self._entries.get(fold(name), [])
        return [v for spelled, v in entries if spelled == name] or self.in_any_case(name)

    def in_any_case(self, name: str) -> list[T]:
        """Return every value of that name, even if some are spelled just so."""
        return [value for _, value in self._entries.get(fold(name), [])]


class PairedFolder:
    """A folder with one file for each image: STEM.*, or else STEM_SUFFIX.*."""

    def __init__(self, folder: Path, suffixes: tuple[str, ...], or_mask: bool) -> None:
        self._folder = folder
        self._suffixes = suffixes
        self._or_mask = or_mask
        self._files = ByName((image_stem(path), path) for path in list_images(folder))

    def candidates(self, image: Path) -> list[Path]:
        """Return the files whose names fit `image` best."""
        stem = image_stem(image)
        # `annotate` saves a_png_hints.png for an a.png that lies beside an a.jpg.
        own = _suffixed([image.name, image.name.replace(".", "_")], self._suffixes)
        # STEM_mask comes last, as a result of that name often lies beside the hints it came from.
        masks = _suffixed([stem], ["mask"] * self._or_mask)
        for names in [image.name], own, [stem], _suffixed([stem], self._suffixes), masks:
            found = [path for name in names for path in self._files.find(name)]
            if any(image_stem(path).endswith("_hints") for path in found):
                # `annotate` saves STEM_labels beside the hints that they came from.
                found = [path for path in found if not image_stem(path).endswith("_labels")]
            if found := [path for path in found if real(path) != real(image)]:
                return found
        return []

    def find(self, image: Path) -> Path:
        """Return the one file that belongs to `image`."""
        found = self.candidates(image)
        if not found:
            stem = image_stem(image)
            raise ValueError(f"{self._folder} has no {stem}.* or {stem}_{self._suffixes[0]}.*")
        if len(found) > 1:
            names = " and ".join(path.name for path in found)
            raise ValueError(f"{names} in {self._folder} both fit {image.name}; keep one")
        return found[0]


def _suffixed(starts: list[str], ends: Sequence[str]) -> list[str]:
    return sorted({start + joint + end for start in starts for end in ends for joint in "_-."})
