"""What foretells the errors of a prediction: features of each place, and of the case as a whole.

Each is about 0 in an ordinary case, and varies by about 1.
"""

import numpy as np
from scipy import ndimage

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.distances import distance_to
from pam_seg.segmentation.images.grids import Coarsening, at_centres, coarse_shape, regridded
from pam_seg.segmentation.images.windows import bounding_window, shape_of
from pam_seg.segmentation.noise.outline import Outline
from pam_seg.segmentation.predictors.base import Parts
from pam_seg.segmentation.predictors.marks import FEW_MARKS
from pam_seg.segmentation.predictors.odds import log_odds, sigmoid
from pam_seg.segmentation.predictors.panel import PanelPrediction

OF_PLACE = (
    "outside",
    "inside",
    "sureness",
    "slope",
    "slope by size",
    "edge",
    "near marks",
    "dispute",
    "near outline",
)
OF_CASE = (
    "size",
    "thinness",
    "few pixels thick",
    "quality",
    "disagreement",
    "softness",
    "edge contrast",
    "plain",
    "marks",
    "drawn",
    "hemmed in",
    "propped up",
    "one click",
    "volume",
    "clicked volume",
    "box filled",
    "box spanned",
    "rivals",
)

_CELLS = {2: 40_000, 3: 120_000}
_CELLS_AT_FIXED_SCALE = 1_000_000
_AGREED = 4.0  # predictors whose log-odds are both beyond this do not differ in what matters
_FURTHEST = 2.5  # no feature of a case counts for more, lest an odd one be taken too far


class Situation:
    """A panel's prediction on a small `grid`. It holds nothing that is as large as the frame."""

    def __init__(self, prediction: PanelPrediction, cells: int | None = None) -> None:
        frame, hints = prediction.frame, prediction.hints
        cells = cells or (_CELLS[len(frame.shape)] if frame.scale_free else _CELLS_AT_FIXED_SCALE)
        self.grid = Coarsening(frame.shape, coarse_shape(frame.shape, frame.spacing, cells))
        shape = self.grid.coarse
        #: A cell's sides, in units of the smallest side of a pixel.
        self.cell = np.multiply(frame.shape, frame.spacing) / shape / min(frame.spacing)
        self.scale_free, self.quality = frame.scale_free, prediction.quality
        #: The first cue of each predictor, shape (predictors, *grid).
        self.opinions = np.stack([regridded(prediction.logits[n], shape) for n in prediction.main])
        self.rivals = [(regridded(logit, shape), share) for logit, share in prediction.rivals]
        self.colours = np.stack([regridded(plane, shape) for plane in frame.colours])
        self.hints = hints.coarsened(self.grid)
        self.parts = None
        if (parts := prediction.parts) is not None:
            self.parts = Parts(at_centres(parts.regions, shape), parts.levels)

    @computed_once
    def belief(self) -> Floats:
        """The predictors' mean log-odds, with the constraints."""
        foreground, background = self.hints.constraints(self.grid.coarse)
        mean = self.opinions.clip(-2 * _AGREED, 2 * _AGREED).mean(axis=0)
        return np.where(foreground, mean.clip(1), np.where(background, mean.clip(None, -1), mean))

    @computed_once
    def departures(self) -> Floats:
        """How far each predictor is from their mean, shape (predictors, *grid)."""
        opinions = self.opinions.clip(-_AGREED, _AGREED)
        return opinions - opinions.mean(axis=0)

    @property
    def shares(self) -> list[float]:
        """The chance of the panel's own reading, and then of each rival."""
        others = [share for _, share in self.rivals]
        return [1 - sum(others), *others]

    @computed_once
    def outline(self) -> Outline:
        """That of the believed object."""
        return Outline(self.belief > 0, self.cell)

    @computed_once
    def radius(self) -> float:
        """The believed object's size in pixels; its thickness where there may be many."""
        size = np.count_nonzero(self.belief > 0) * self.cell.prod()
        ball = (size / (1 + len(self.cell))) ** (1 / len(self.cell))
        return max(ball, self.outline.thickness) if self.scale_free else self.outline.thickness

    def _slope(self, planes: Floats) -> Floats:
        """Return the gradient's length, per pixel, of planes (n, *grid)."""
        squares = np.zeros(self.grid.coarse, np.float32)
        for axis in np.flatnonzero(np.array(self.grid.coarse) > 1):
            squares += np.square(np.gradient(planes, self.cell[axis], axis=axis + 1)).sum(axis=0)
        return np.sqrt(squares)

    @computed_once
    def _edges(self) -> Floats:
        """The strength of the image's edges, relative to what is usual in the frame."""
        blurred = ndimage.gaussian_filter(self.colours, (0, *self.cell.min() / self.cell))
        slope = self._slope(blurred)
        return slope / (slope.mean() + 1e-9)

    @computed_once
    def _marks(self) -> Mask:
        marks = [own for own in (self.hints.foreground, self.hints.background) if own is not None]
        return np.any(marks, axis=0) if marks else np.zeros(self.grid.coarse, bool)

    def _separation(self) -> float:
        """Return by how many of their deviations the object and its surroundings differ."""
        rim = min(1.5 * self.cell.max(), self.outline.depth.max() / 2)
        near = (self.outline.depth < -rim) & (self.outline.depth > -rim - self.radius)
        inner, outer = self.colours[:, self.outline.depth > rim], self.colours[:, near]
        if min(inner.shape[1], outer.shape[1]) < 8:
            return 0.0
        gap = inner.mean(axis=1) - outer.mean(axis=1)
        spread = np.sqrt((gap @ inner).var() + (gap @ outer).var())
        return float(gap @ gap / (spread + 1e-9))

    def _nearness(self, marks: Mask | None, outline: Mask) -> float:
        """Return how near the `outline` runs to the marks, from 0 to 3."""
        if marks is None or not marks.any() or not outline.any():
            return 0.0
        return 3 * float(np.exp(-distance_to(marks, self.cell)[outline] / self.radius).mean())

    def of_places(self) -> Floats:
        """Return the features `OF_PLACE`, shape (features, *grid)."""
        depth = self.outline.depth / (0.25 * self.radius)
        slope = ndimage.maximum_filter(self._slope(self.belief[None]), 3)
        near = np.zeros_like(depth)
        if self._marks.any():
            near = np.exp(-distance_to(self._marks, self.cell) / (0.5 * self.radius))
        features = {
            "outside": np.log1p((-depth).clip(0, 30)),
            "inside": np.log1p(depth.clip(0, 30)),
            "sureness": np.log1p(np.abs(self.belief)) - 1,
            "slope": np.log1p(slope) - 0.5,
            "slope by size": np.log1p(slope * self.radius / 10) - 1,
            "edge": np.log(ndimage.maximum_filter(self._edges, 3) + 0.3) - 0.7,
            "near outline": 2 * np.exp(-np.abs(self.outline.depth) / 2),
            "near marks": 2 * near,
            "dispute": np.log1p(np.abs(self.departures).mean(axis=0)),
        }
        return np.array([features[name] for name in OF_PLACE], np.float32)

    @computed_once
    def of_case(self) -> Floats:
        """The features `OF_CASE`, shape (features,)."""
        allowed = ~self.hints.constraints(self.grid.coarse)[1]
        inside, share = self.outline.inside, sigmoid(self.belief)
        overlap = (share[inside].sum() + 1) / (np.maximum(share, inside)[allowed].sum() + 1)
        votes = (self.opinions > 0) & allowed
        agreement = (votes.all(axis=0).sum() + 1) / (votes.any(axis=0).sum() + 1)
        outline, box = np.abs(self.outline.depth) <= self.cell.max(), self.hints.box
        found = bounding_window(inside) or (slice(0, 0),) * inside.ndim
        features = {
            "size": np.log(self.radius / (30 if self.scale_free else 8)),
            "thinness": 2 * np.log(self.radius / self.outline.thickness),
            "few pixels thick": 10 / self.outline.thickness - 1,
            "quality": 0 if self.quality is None else log_odds(np.array(self.quality)) - 1.2,
            "disagreement": np.log((1.02 - agreement) / 0.2) * (len(votes) > 1),
            "softness": 1.5 * np.log((1.02 - overlap) / 0.2),
            "edge contrast": 2 * np.log(self._edges[outline].mean() / 2 + 0.1)
            if outline.any()
            else 0,
            "marks": np.log1p(ndimage.label(self._marks, np.ones((3,) * inside.ndim))[1]),
            "drawn": np.log1p(self._marks.sum() * self.cell.min() / self.radius),
            "hemmed in": self._nearness(self.hints.background, outline),
            "propped up": self._nearness(self.hints.foreground, outline),
            "one click": self._marks.sum() == 1,
            "volume": inside.ndim == 3,
            "clicked volume": inside.ndim == 3 and 0 < self._marks.sum() <= FEW_MARKS,
            "plain": 2 * np.log(max(self._separation() / 2, 1)),
            "box filled": 2 * np.log((inside.sum() + 1) / np.prod(shape_of(box))) + 1.5
            if box
            else 0,
            "box spanned": 5 * np.min(np.divide(shape_of(found), shape_of(box))) - 4 if box else 0,
            "rivals": 3 * (1 - self.shares[0]),
        }
        return np.clip([float(features[name]) for name in OF_CASE], -_FURTHEST, _FURTHEST)
