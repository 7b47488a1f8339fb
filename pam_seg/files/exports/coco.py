"""COCO: each image gives its part, and the parts make one file for the batch."""

import json
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from pam_seg.files.annotations.listing import Listing
from pam_seg.files.exports.shapes import Shape
from pam_seg.files.images import ImageFile


def coco_part(shapes: Iterable[Shape], image: ImageFile, listing: Listing) -> dict[str, Any]:
    """Return an image's entry, annotations and categories. An id that is not known yet is None."""
    width, height = image.xyz(image.shape)
    name = listing.file_name or image.path.name
    return {
        "image": {"id": listing.image_id, "file_name": name, "width": width, "height": height},
        "annotations": [_annotation(shape, width, height) for shape in shapes],
        "categories": list(listing.classes.items()),
    }


def write_coco(path: Path, parts: Sequence[dict[str, Any]]) -> None:
    """Write the parts as one file. An id is kept unless it is missing, or an earlier one has it."""
    annotations = [(index, a) for index, part in enumerate(parts) for a in part["annotations"]]
    listed = [tuple(category) for part in parts for category in part["categories"]]
    categories = list(dict.fromkeys([*listed, *(tuple(a["category_id"]) for _, a in annotations)]))
    category_ids = dict(zip(categories, _distinct([c[0] for c in categories]), strict=True))
    image_ids = _distinct([part["image"]["id"] for part in parts])
    ids = _distinct([annotation["id"] for _, annotation in annotations])
    content = {
        "info": {"description": "Segmented by pam_seg; score is the expected IoU"},
        "images": [p["image"] | {"id": id_} for p, id_ in zip(parts, image_ids, strict=True)],
        "categories": [{"id": id_, "name": name} for (_, name), id_ in category_ids.items()],
        "annotations": [
            a
            | {"id": id_, "image_id": image_ids[index]}
            | {"category_id": category_ids[tuple(a["category_id"])]}
            for (index, a), id_ in zip(annotations, ids, strict=True)
        ],
    }
    path.write_text(json.dumps(content, allow_nan=False), "utf-8")


def _distinct(wanted: list[Any]) -> list[Any]:
    fresh = count(max((id_ for id_ in wanted if isinstance(id_, int)), default=0) + 1)
    given: dict[Any, None] = {}
    for id_ in wanted:
        given[next(fresh) if id_ is None or id_ in given else id_] = None
    return list(given)


def _annotation(shape: Shape, width: int, height: int) -> dict[str, Any]:
    source = shape.annotation
    entry = {
        "id": source.id,
        "category_id": [source.class_id, source.class_name or "object"],  # until `write_coco`
        "segmentation": {"size": [height, width], "counts": _packed(_runs(shape, width, height))},
        "area": int(np.count_nonzero(shape.mask)),
        "bbox": [shape.left, shape.top, *shape.mask.shape[::-1]],
        "iscrowd": 0,
    }
    return entry if shape.score is None else entry | {"score": shape.score}


def _runs(shape: Shape, width: int, height: int) -> list[int]:
    """Return the lengths of the runs of background and object in turn, down the image's columns."""
    columns, rows = np.nonzero(np.diff(np.pad(shape.mask.T, ((0, 0), (1, 1))), axis=1))
    changes = (columns + shape.left) * height + rows + shape.top
    # A run that reaches the foot of a column goes on at the head of the next.
    places, times = np.unique(changes, return_counts=True)
    ends = places[(times == 1) & (places < width * height)]
    return np.diff([0, *ends, width * height]).tolist()


def _packed(runs: list[int]) -> str:
    """Spell runs as COCO does: from the fourth on as a change, five signed bits to a letter."""
    letters = []
    for index, run in enumerate(runs):
        value = run - runs[index - 2] if index > 2 else run
        while not -16 <= value < 16:
            letters.append(80 + (value & 31))
            value >>= 5
        letters.append(48 + (value & 31))
    return bytes(letters).decode("ascii")
