"""What an annotation file says of one image, whatever its format."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Protocol

from pam_seg.files.folders import ByName, fold, image_stem, shares_stem


@dataclass(frozen=True)
class Annotation:
    """A box (X0, Y0, X1, Y1[, Z0, Z1]) or a point (X, Y[, Z]), with what its file calls it."""

    place: tuple[float, ...]
    id: int | str | None = None
    class_id: int | None = None
    class_name: str | None = None


@dataclass(frozen=True)
class Listing:
    """The annotations of one image.

    Attributes
    ----------
    annotations : tuple of Annotation
    several : bool
        Whether the source is one of several objects, even if this image has just one.
    classes : dict
        The name of every class of the source, by id.
    in_fractions : bool
        Whether places are in fractions of the image's width and height, rather than pixels.
    size : (width, height) or None
        Of the image that was annotated.
    image_id, file_name
        What a COCO file calls the image.
    """

    annotations: tuple[Annotation, ...] = ()
    several: bool = True
    classes: Mapping[int, str] = field(default_factory=dict)
    in_fractions: bool = False
    size: tuple[float, float] | None = None
    image_id: int | str | None = None
    file_name: str | None = None

    def of_object(self, label: int) -> Annotation:
        """Return the annotation from which an object was found, or else one that says nothing."""
        return self.annotations[label - 1] if self.annotations else Annotation(())


class Catalogue(Protocol):
    """The annotations of many images."""

    several: bool  # as in `Listing`
    files: list[Path]

    def require_suited(self, images: Sequence[Path]) -> None:
        """Raise ValueError if it cannot be meant for these images together."""

    def find(self, image: Path) -> Listing:
        """Return an image's annotations, or raise ValueError."""


def numbered(names: Iterable[str | None]) -> dict[int, str]:
    """Give ids, from 1, to classes that have only names."""
    return dict(enumerate(sorted({name for name in names if name}), 1))


class ImageNames:
    """Finds the entries that name an image: by its stem, its file name or its path."""

    def __init__(self, names: Iterable[str], source: Path) -> None:
        # Spreadsheets made on Windows hold paths with backslashes.
        self._paths = [PurePosixPath(name.replace("\\", "/")) for name in names]
        self._by_name = ByName((path.name, row) for row, path in enumerate(self._paths))
        self._by_stem = ByName((image_stem(path.name), row) for row, path in enumerate(self._paths))
        self._source = source

    def find(self, image: Path) -> list[int]:
        """Return the indices of an image's entries. Namesakes are told apart by their folders."""
        stem = image_stem(image)
        rows = self._by_name.find(image.name) or self._by_stem.find(stem)
        if not rows and stem.isdecimal():  # Spreadsheets drop leading zeros.
            rows = self._by_name.find(str(int(stem)))
        # Rows that spell its name otherwise must not be lost, unless they can be a neighbour's.
        alike = {row for name in (image.name, stem) for row in self._by_name.in_any_case(name)}
        if alike - {*rows} and not shares_stem(image):
            rows = sorted({*rows, *alike})
        fits = {path: _shared_folders(path, image) for path in {self._paths[row] for row in rows}}
        best = sorted(path for path, fit in fits.items() if fit == max(fits.values()))
        if len({(fold(str(path.parent)), path.name) for path in best}) > 1:
            raise ValueError(
                f"{self._source} names both {str(best[0])!r} and {str(best[1])!r}, and either "
                f"may be {image.name}; give each image one name"
            )
        return [row for row in rows if self._paths[row] in best]


def _shared_folders(named: PurePosixPath, image: Path) -> int:
    pairs = zip(named.parts[-2::-1], image.absolute().parts[-2::-1], strict=False)
    return len(list(takewhile(lambda pair: fold(pair[0]) == fold(pair[1]), pairs)))
