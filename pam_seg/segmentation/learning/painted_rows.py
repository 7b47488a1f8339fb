"""The features of painted pixels. Recent ones are kept, so that learning again is quick."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.recent import Recent, digest_of
from pam_seg._util.types import Floats
from pam_seg.segmentation.example import Example
from pam_seg.segmentation.images.colours import Range
from pam_seg.segmentation.images.windows import embedded, shape_of, whole
from pam_seg.segmentation.predictors.classifier.strokes.sections import (
    Description,
    Planes,
    Section,
    map_sections,
    sections,
)

BACKGROUND, FOREGROUND, UNPAINTED = range(3)

_ROWS = (600, 600, 1200)  # of each kind, from one section
_PIECE = 64  # pixels; a longer stroke counts as several
_KEPT_BYTES = 128 * 2**20  # in each store

# Apart, or a few large descriptions would push out the rows of every other image.
_kept_rows, _kept_descriptions = Recent(_KEPT_BYTES), Recent(_KEPT_BYTES)


@dataclass(frozen=True, eq=False)
class PaintedRows:
    """Groups of features (rows, n) of some pixels, the `kinds` of those, and their `strokes`."""

    fine: list[Floats]
    deep: list[Floats]
    kinds: NDArray[np.int8]
    #: A number that the pixels of one piece of a stroke share.
    strokes: NDArray[np.intp]

    @property
    def nbytes(self) -> int:
        """The memory that the features take."""
        return sum(group.nbytes for group in (*self.fine, *self.deep))

    def __getitem__(self, rows: NDArray[Any]) -> "PaintedRows":
        fine, deep = ([group[rows] for group in groups] for groups in (self.fine, self.deep))
        return PaintedRows(fine, deep, self.kinds[rows], self.strokes[rows])

    @classmethod
    def joined(cls, parts: list["PaintedRows"]) -> "PaintedRows":
        """Return the rows of several sections as one set, keeping their strokes apart."""
        fine = [np.concatenate(own) for own in zip(*(part.fine for part in parts), strict=True)]
        deep = [np.concatenate(own) for own in zip(*(part.deep for part in parts), strict=True)]
        firsts = np.cumsum([0, *(part.strokes.max(initial=0) + 1 for part in parts[:-1])])
        strokes = [part.strokes + first for part, first in zip(parts, firsts, strict=True)]
        return cls(fine, deep, np.concatenate([p.kinds for p in parts]), np.concatenate(strokes))

    def thinned(self, most: float, rng: np.random.Generator) -> "PaintedRows":
        """Return at most so many rows of each painted kind, and twice as many unpainted ones."""
        return self[_drawn(self.kinds, self.strokes, (most, most, 2 * most), rng)]


def painted_rows(example: Example, scale: Range, most: float) -> list[PaintedRows]:
    """Return the rows of each painted section of an example: about `most` of a class in all."""
    image = example.checked
    every = sections(image, whole(image.shape))
    painted = [own for own in every if not example.ignore[own.plane][own.core].all()]

    def rows_of(section: Section) -> PaintedRows:
        planes = Planes.of(image, section, scale)
        truth, unknown = (
            own[section.plane][section.core] for own in (example.truth, example.ignore)
        )
        kinds = np.where(unknown, UNPAINTED, truth).astype(np.int8)
        if image.missing is not None:
            kinds[image.missing[section.plane][section.core]] = -1
        kinds = embedded(kinds, section.inner, shape_of(section.wide), fill=-1)
        key = digest_of(*planes)
        rows = _kept_rows.get(key + digest_of(kinds), partial(_rows_of, planes, key, kinds))
        rng = np.random.default_rng(painted.index(section))
        return rows.thinned(max(most / len(painted), 8), rng)

    return map_sections(rows_of, painted)


def _rows_of(planes: Planes, key: bytes, kinds: NDArray[np.int8]) -> PaintedRows:
    rng, numbers = np.random.default_rng(0), np.zeros(kinds.shape, np.intp)
    for kind in (BACKGROUND, FOREGROUND):
        numbers += ndimage.label(kinds == kind, np.ones((3, 3)))[0]
    pixels = np.union1d(np.flatnonzero(numbers), rng.integers(kinds.size, size=_ROWS[UNPAINTED]))
    points, own = np.array(np.unravel_index(pixels, kinds.shape)), kinds.take(pixels)
    # A piece is named by its kind, its stroke and its place on a coarse grid.
    names = np.array([own + 1, numbers.take(pixels), *(points // _PIECE * (own != UNPAINTED))])
    codes = np.ravel_multi_index(tuple(names), names.max(axis=1) + 1)
    strokes = np.unique(codes, return_inverse=True)[1]
    chosen = _drawn(own, strokes, _ROWS, rng)
    description = _kept_descriptions.get(key, partial(Description.of, planes))
    features = description.fine_at(points[:, chosen]), description.deep_at(points[:, chosen])
    return PaintedRows(*features, own[chosen], strokes[chosen])


def _drawn(
    kinds: NDArray[Any], strokes: NDArray[Any], most: tuple[float, ...], rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draw up to `most` rows of each kind, sparing small strokes, so that a dab still counts."""
    _, stroke, sizes = np.unique(strokes, return_inverse=True, return_counts=True)
    order = np.argsort(rng.random(len(kinds)) * np.sqrt(sizes)[stroke])
    return np.concatenate([order[kinds[order] == k][: int(n)] for k, n in enumerate(most)])
