"""YOLO's segmentation labels: a line of a class and one polygon for each object."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from pam_seg.files.exports.shapes import Shape
from pam_seg.files.images import ImageFile


def write_yolo(
    path: Path, shapes: Iterable[Shape], classes: Mapping[int, str], image: ImageFile
) -> None:
    """Write the objects in fractions of the image. Classes are in the order of `class_names`."""
    indices = {number: index for index, number in enumerate(sorted(classes))}
    lines = []
    for shape in shapes:
        outline = _joined([ring[:-1] for polygon in shape.polygons() for ring in polygon])
        fractions = (outline / image.xyz(image.shape)).ravel()
        number = shape.annotation.class_id
        index = len(indices) if number is None else indices[number]
        lines.append(f"{index} {' '.join(f'{value:.7g}' for value in fractions)}\n")
    path.write_text("".join(lines), "utf-8")


def class_names(classes: Mapping[int, str], any_without: bool) -> list[str]:
    """Return the lines of classes.txt. Objects without a class get one more."""
    names = [" ".join(classes[number].splitlines()) for number in sorted(classes)]
    return names + ["object"] * (any_without or not names)


def _joined(rings: list[np.ndarray]) -> np.ndarray:
    """Make one outline of several, by bridges of no width from the nearest points of the first."""
    first, *others = rings
    tree, detours = KDTree(first), []
    for ring in others:
        distances, nearest = tree.query(ring)
        start = int(distances.argmin())
        at = int(nearest[start])
        detours.append((at, np.concatenate([ring[start:], ring[: start + 1], first[at : at + 1]])))
    pieces, done = [], 0
    for at, detour in sorted(detours, key=lambda pair: pair[0]):
        pieces += [first[done : at + 1], detour]
        done = at + 1
    return np.concatenate([*pieces, first[done:]])
