"""Hints as users might give them, made up from a true mask, so that few examples teach much."""

from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.hints import Hints, Kind
from pam_seg.segmentation.images.grids import smooth_field
from pam_seg.segmentation.images.windows import bounding_window, grown
from pam_seg.segmentation.learning.error_clicks import deepest_errors, depth_of, next_click
from pam_seg.segmentation.predictors.odds import sigmoid


def dab(mask: Mask, truth: Mask, ignore: Mask) -> Mask:
    """Return foreground and background marks (2, *shape): a dab on the deepest error of `mask`."""
    marks = np.zeros((2, *truth.shape), bool)
    # Nobody corrects a sliver along the outline.
    sliver = ~ndimage.binary_erosion(mask != truth, np.ones((3,) * truth.ndim), 2)
    if click := next_click(mask, truth, ignore | sliver):
        near = grown(tuple(slice(at, at + 1) for at in click[0]), 1, truth.shape)
        marks[int(not click[1])][near] = (truth[near] == click[1]) & ~ignore[near]
    return marks


def _pick(weights: NDArray[np.generic], rng: np.random.Generator) -> NDArray[np.intp]:
    """Draw a position with probability proportional to `weights`."""
    running = np.cumsum(weights, dtype=float)
    index = np.searchsorted(running, rng.random() * running[-1], side="right")
    return np.array(np.unravel_index(min(index, weights.size - 1), weights.shape))


class SimulatedUser:
    """Makes hints for an object `truth`, which must hold both classes."""

    def __init__(self, truth: Mask, rng: np.random.Generator) -> None:
        self.truth, self.rng = truth, rng
        self.size = float(truth.sum() ** (1 / truth.ndim))
        pieces = np.bincount(ndimage.label(truth)[0].ravel())[1:]
        #: Whether the truth is many like objects. One stroke would ask for just one of them.
        self.scattered = len(pieces) > 3 and pieces.max() < 0.5 * pieces.sum()

    @computed_once
    def depth(self) -> Floats:
        """The distance to the outline: positive inside the object, negative outside."""
        return depth_of(self.truth) - ndimage.distance_transform_edt(~self.truth).astype(np.float32)

    def hints(self, kind: Kind) -> Hints:
        """Return fresh hints of this kind."""
        makers = {"box": self.box, "trimap": self.trimap, "probability": self.probability}
        return makers.get(kind, self.scribbles)()

    def box(self) -> Hints:
        """Draw a box around the object, from tight to loose."""
        tight = bounding_window(self.truth) or ()
        looseness = self.rng.choice([0.015, 0.05, 0.09, 0.2], p=[0.2, 0.35, 0.3, 0.15])
        sides = []
        for side, length in zip(tight, self.truth.shape, strict=True):
            reach = looseness * (self.size + (side.stop - side.start) / 2)
            before, after = np.round(self.rng.uniform(0.3, 1.2, 2) * reach).astype(int)
            sides.append(slice(max(side.start - before, 0), min(side.stop + after, length)))
        return Hints(box=tuple(sides))

    def _rough_depth(self, slip: float) -> Floats:
        """Return `depth` for an outline that strays from the true one by about `slip` pixels."""
        length = max(self.size * self.rng.uniform(0.04, 0.3), 2)
        return self.depth + slip * smooth_field(self.truth.shape, length, self.rng)

    def trimap(self) -> Hints:
        """Leave a band unmarked along a rough outline, as a brush or a dilation would."""
        width = max(self.size * self.rng.uniform(0.02, 0.1), 2)
        rough = self._rough_depth(width * self.rng.uniform(0.2, 0.8))
        rough += width * float(self.rng.normal(0, 0.25))
        inner = (rough >= min(width, 0.7 * rough.max())) & self.truth
        return Hints(inner, (rough < -width) & ~self.truth)

    def probability(self) -> Hints:
        """Imitate another method: a displaced outline, doubtful patches, any confidence."""
        shape, rng = self.truth.shape, self.rng
        slip = self.size * rng.uniform(0.003, 0.04)
        logit = 4 * np.tanh(self._rough_depth(slip) / (4 * slip * rng.uniform(0.3, 1.2)))
        for length, most in ((self.size / 2, 4.0), (self.size / 10, 2.5), (1.5, 1.5)):
            logit += most * rng.random() ** 2 * smooth_field(shape, max(length, 1), rng)
        return Hints(probability=sigmoid(logit * np.exp(rng.normal(0.2, 0.5))).astype(np.float32))

    def click(self) -> Hints:
        """Mark one pixel, at or near the deepest point of the object."""
        foreground = np.zeros_like(self.truth)
        deep = self.depth >= self.rng.choice([1, 1, 0.6]) * self.depth.max()
        foreground[tuple(_pick(deep, self.rng))] = True
        return Hints(foreground)

    def scribbles(self) -> Hints:
        """Draw a few strokes or many; in a volume, on a few slices."""
        foreground, background = np.zeros((2, *self.truth.shape), bool)
        if self.truth.ndim == 2:
            self._draw(self.depth, foreground, background)
            return Hints(foreground, background)
        axis = int(self.rng.integers(3))
        truth, inner, outer = (
            np.moveaxis(a, axis, 0) for a in (self.truth, foreground, background)
        )
        present = np.flatnonzero(truth.any(axis=(1, 2)))
        count = self.rng.integers(1, 6)
        style = self.rng.choice(["filled", "loops", "strokes"], p=[0.25, 0.25, 0.5])
        places = (np.arange(count) + self.rng.uniform(0.25, 0.75)) / count
        for index in present[(places * len(present)).astype(int)]:
            depth = depth_of(truth[index]) - ndimage.distance_transform_edt(~truth[index])
            if style == "filled":
                margin = self.rng.integers(3)
                inner[index], outer[index] = depth > min(margin, depth.max() - 1), depth < -margin
            else:
                self._draw(depth, inner[index], outer[index], style == "loops")
        return Hints(foreground, background & ~self.truth)

    def _draw(
        self, depth: Floats, foreground: Mask, background: Mask, looped: bool = False
    ) -> None:
        rng, size = self.rng, float(np.sqrt(np.count_nonzero(depth > 0)))
        style = rng.choice(
            ["sparse", "detailed", "object only", "loop"], p=[0.48, 0.27, 0.08, 0.17]
        )
        if style == "loop" or looped:
            rough = depth + 0.03 * size * smooth_field(depth.shape, max(size / 2, 1), rng)
            gap = max(size * rng.uniform(0.05, 0.6), 2)
            foreground |= depth >= depth.max() * rng.uniform(0.4, 0.8)
            background |= (np.abs(rough + gap) < rng.uniform(0.5, 1.5)) & (depth < 0)
            return
        detailed = style == "detailed" or self.scattered
        radius = int(rng.integers(3 if size > 40 else 2))
        inside = depth >= min(depth.max() * rng.uniform(0.1, 0.45), depth.max())
        for _ in range(
            rng.integers(2, 7) + 2 * self.scattered if detailed else rng.choice([1, 1, 1, 2])
        ):
            starts = (depth.clip(0) ** (0.5 if detailed else 3)) * inside
            length = size * rng.uniform(*((0.4, 1.6) if detailed else (0.2, 1.2)))
            self._stroke(foreground, starts, inside, length, radius)
        foreground &= depth > 0
        if style == "object only" or not (depth < 0).any():
            return
        for _ in range(rng.integers(3, 8) if detailed else rng.choice([1, 2, 3, 3, 3, 4])):
            gap = min(size * rng.uniform(*((0.04, 0.25) if detailed else (0.1, 0.7))), -depth.min())
            outside = (depth <= -gap / 2) & (depth >= -2.5 * gap - 1)
            starts = outside * self._far_from(background)
            self._stroke(background, starts, outside, size * rng.uniform(0.4, 1.4), radius)
        background &= depth < 0

    @staticmethod
    def _far_from(marks: Mask) -> Floats:
        """Return weights that favour places away from the strokes so far."""
        weights = np.ones(marks.shape, np.float32)
        if marks.any():
            middle = np.argwhere(marks).mean(axis=0)
            rows, columns = np.ix_(*(np.arange(n, dtype=np.float32) for n in marks.shape))
            weights += (rows - middle[0]) ** 2 + (columns - middle[1]) ** 2
        return weights

    def _stroke(self, marks: Mask, starts: Floats, room: Mask, length: float, radius: int) -> None:
        """Draw the longest of several gentle arcs that stay within `room`."""
        start = _pick(starts, self.rng)
        half = int(length / 2) + 1
        along = np.arange(-half, half + 1)
        heading = (
            self.rng.uniform(0, np.pi, (12, 1)) + self.rng.normal(0, 0.4, (12, 1)) * along / half
        )
        points = np.cumsum([np.sin(heading), np.cos(heading)], axis=-1)
        points = np.round(points - points[..., half, None] + start[:, None, None]).astype(int)
        limit = np.array(marks.shape)[:, None, None] - 1
        fits = room[tuple(points.clip(0, limit))] & ((points >= 0) & (points <= limit)).all(axis=0)
        breaks = np.cumsum(~fits, axis=1)
        kept = fits & (breaks == breaks[:, half, None])
        best = kept.sum(axis=1).argmax()
        brush = np.indices((2 * radius + 1,) * 2).reshape(2, -1, 1) - radius
        marks[tuple((points[:, best, kept[best]][:, None] + brush).clip(0, limit))] = True

    def with_strokes(self, hints: Hints) -> Hints:
        """Add scribbles to a box or to a probability map."""
        strokes = self.scribbles()
        return replace(hints, foreground=strokes.foreground, background=strokes.background)

    def correct(self, hints: Hints, guess: Mask, clicks: int) -> Hints:
        """Add clicks at the deepest points of the largest errors of `guess`."""
        shape = self.truth.shape
        foreground, background = (
            np.zeros(shape, bool) if marks is None else marks.copy()
            for marks in (hints.foreground, hints.background)
        )
        stride = 2 if self.size > 40 else 1
        coarse = (slice(None, None, stride),) * len(shape)
        for deepest in islice(deepest_errors(guess[coarse], self.truth[coarse]), clicks):
            position = tuple(stride * at for at in deepest)
            foreground[position], background[position] = self.truth[position], ~self.truth[position]
        return replace(hints, foreground=foreground, background=background)
