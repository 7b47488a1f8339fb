"""What an image's objects add to its outputs, and to those of its batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pam_seg import segmentation
from pam_seg._util.parallel import computed_once
from pam_seg.files.annotations.listing import Listing
from pam_seg.files.exports.coco import coco_part
from pam_seg.files.exports.geojson import write_geojson
from pam_seg.files.exports.shapes import Shape, shapes_of
from pam_seg.files.exports.yolo import class_names, write_yolo
from pam_seg.files.images import ImageFile
from pam_seg.files.tables.objects import Row, object_rows


@dataclass(frozen=True)
class ObjectOutputs:
    """The objects of an image, with the ids and classes of their hints."""

    found: "segmentation.Objects"
    image: ImageFile
    listing: Listing

    @computed_once
    def rows(self) -> list[Row]:
        """The image's rows of objects.csv."""
        return object_rows(self.found, self.image, self.listing, self.image.size_unit)

    @property
    def label_image(self) -> np.ndarray:
        """The labels in 16 bits, which every viewer opens, if they fit."""
        fits = max(self.found.windows, default=0) < 2**16
        return self.found.labels.astype(np.uint16) if fits else self.found.labels

    def writers(self) -> dict[str, Callable[[Path], None]]:
        """Return what writes each export that is a file for one image."""
        classes, image = self.listing.classes, self.image
        return {
            "geojson": partial(write_geojson, shapes=self._shapes(), rows=self.rows, image=image),
            "yolo": partial(write_yolo, shapes=self._shapes(), classes=classes, image=image),
        }

    def for_batch(self, export: Sequence[str]) -> dict[str, Any]:
        """Return, as plain values, the image's share of the files that cover a whole batch."""
        share: dict[str, Any] = {"rows": self.rows}
        if "coco" in export:
            share["coco"] = coco_part(self._shapes(), self.image, self.listing)
        if "yolo" in export:
            any_without = any(row["class"] is None for row in self.rows)
            share["classes"] = class_names(self.listing.classes, any_without)
        return share

    def _shapes(self) -> Iterator[Shape]:
        return shapes_of(self.found, self.image, self.listing)
