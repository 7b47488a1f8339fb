"""Annotations that come as one file for each image."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pam_seg.files.annotations.listing import Annotation, Listing, numbered
from pam_seg.files.folders import ByName, image_stem
from pam_seg.files.images import naming


class Sidecars:
    """The `files` at `path`, paired by stem. An image without one has no objects.

    All are read at once, so that a class has the same id in every image. Where the files give ids,
    `names` says what they stand for, and `other_files` are where that was read.
    """

    several = True

    def __init__(
        self,
        path: Path,
        files: Sequence[Path],
        read: Callable[[Path], Listing],
        names: Mapping[int, str] | None = None,
        other_files: Sequence[Path] = (),
    ) -> None:
        self.files, self._path = [*files, *other_files], path
        self._by_stem = ByName((file.stem, file) for file in files)
        self._listings: dict[Path, Listing] = {}
        self._faults: dict[Path, str] = {}
        for file in files:
            try:
                with naming(file):
                    self._listings[file] = read(file)
            except (ValueError, OSError) as error:  # It fails its own image, and no other.
                self._faults[file] = str(error)
        every = [each for listing in self._listings.values() for each in listing.annotations]
        if names is None:
            self._classes = numbered(each.class_name for each in every)
        else:
            last = max([-1, *names, *(each.class_id or 0 for each in every)])
            self._classes = {number: names.get(number, str(number)) for number in range(last + 1)}
        self._ids = {name: number for number, name in self._classes.items()}

    def require_suited(self, images: Sequence[Path]) -> None:
        if len(images) > 1 and not self._path.is_dir():
            raise ValueError(f"{self._path} holds the boxes of one image; give the folder of them")
        if images and not any(map(self._files_of, images)):
            raise ValueError(
                f"no file in {self._path} is named after one of the images, as "
                f"{image_stem(images[0])}{self.files[0].suffix} would be"
            )

    def find(self, image: Path) -> Listing:
        found = self._files_of(image)
        if len(found) > 1:
            raise ValueError(f"{found[0]} and {found[1]} both fit {image.name}; keep one")
        if found and found[0] in self._faults:
            raise ValueError(self._faults[found[0]])
        listing = self._listings[found[0]] if found else Listing()
        annotations = tuple(map(self._completed, listing.annotations))
        return replace(listing, annotations=annotations, classes=self._classes)

    def _files_of(self, image: Path) -> list[Path]:
        if not self._path.is_dir():
            return [self._path]
        return self._by_stem.find(image.name) or self._by_stem.find(image_stem(image))

    def _completed(self, annotation: Annotation) -> Annotation:
        if annotation.class_id is None:
            return replace(annotation, class_id=self._ids.get(annotation.class_name or ""))
        return replace(annotation, class_name=self._classes[annotation.class_id])
