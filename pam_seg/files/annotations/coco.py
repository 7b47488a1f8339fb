"""Read the boxes of a COCO file."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pam_seg._util.memory import require_memory
from pam_seg.files.annotations.listing import Annotation, ImageNames, Listing
from pam_seg.files.images import naming

_PARSED_BYTES = 8  # for each byte of JSON


def _number(text: str) -> float:
    """Read 9.0 as 9: an id that has been through a data frame must still match."""
    return int(value) if (value := float(text)).is_integer() else value


class CocoFile:
    """A file of "images", "annotations" and "categories". Crowds are left out."""

    several = True

    def __init__(self, path: Path) -> None:
        self.files, self._path = [path], path
        require_memory(_PARSED_BYTES * path.stat().st_size, f"reading {path}")
        self._entries: dict[Any, list[dict[str, Any]]] = defaultdict(list)
        with naming(path):
            try:
                self._load(json.loads(path.read_bytes(), parse_float=_number))
            except json.JSONDecodeError as error:
                raise ValueError(f"it is not valid JSON: {error}") from None
            except KeyError as error:
                raise ValueError(f"it is no COCO file, as an entry lacks {error}") from None

    def _load(self, content: Any) -> None:
        if not isinstance(content, dict) or "images" not in content:
            raise ValueError(
                'it is no COCO file, which lists "images" and their "annotations". '
                'To a detector\'s list of results, add the "images" of its data set'
            )
        self._images = content["images"]
        if len({image["id"] for image in self._images}) < len(self._images):
            raise ValueError("two of its images have the same id")
        self._names = ImageNames((image["file_name"] for image in self._images), self._path)
        categories = content.get("categories") or ()
        self._classes = {int(c["id"]): str(c.get("name") or c["id"]) for c in categories}
        for entry in content["annotations"]:
            if (number := entry.get("category_id")) is not None:
                self._classes.setdefault(int(number), str(number))
            if entry.get("iscrowd") not in (1, "1"):
                kept = {key: entry.get(key) for key in ("id", "bbox", "category_id")}
                self._entries[str(entry["image_id"])].append(kept)

    def require_suited(self, images: Sequence[Path]) -> None:
        """It names its images, so any may be asked for."""

    def find(self, image: Path) -> Listing:
        found = [self._images[row] for row in self._names.find(image)]
        if len(found) != 1:
            raise ValueError(f"{self._path} lists {len(found) or 'no'} images named {image.name!r}")
        (own,) = found
        annotations = tuple(map(self._annotation, self._entries.get(str(own["id"]), ())))
        size = own.get("width"), own.get("height")
        return Listing(
            annotations,
            classes=self._classes,
            size=(float(size[0]), float(size[1])) if all(size) else None,
            image_id=own["id"],
            file_name=own["file_name"],
        )

    def _annotation(self, entry: dict[str, Any]) -> Annotation:
        try:
            x, y, width, height = map(float, entry["bbox"])
        except (TypeError, ValueError):
            width = height = math.nan
        if not (width >= 0 and height >= 0):
            raise ValueError(
                f"{self._path}: the bbox of annotation {entry['id']!r} is {entry['bbox']!r}, "
                "not x, y, width, height"
            )
        number = None if entry["category_id"] is None else int(entry["category_id"])
        name = None if number is None else self._classes[number]
        # Published data sets hold a few boxes without width or height.
        return Annotation((x, y, x + (width or 1), y + (height or 1)), entry["id"], number, name)
