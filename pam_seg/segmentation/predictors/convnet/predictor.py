"""The network as a member of the panel."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from pam_seg._util.spare_cores import side_by_side
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.framing import Frame, window_around
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.grids import regridded
from pam_seg.segmentation.images.windows import bounding_window, shape_of, whole
from pam_seg.segmentation.images.working import working_grid
from pam_seg.segmentation.predictors.base import (
    SURE,
    Prediction,
    Predictor,
    Reading,
    register_predictor,
)
from pam_seg.segmentation.predictors.candidates import View, overlap
from pam_seg.segmentation.predictors.convnet.flood import FLOOD_CHANCE, flooded
from pam_seg.segmentation.predictors.convnet.mending import mended
from pam_seg.segmentation.predictors.convnet.runtime import mirrored, transposed
from pam_seg.segmentation.predictors.convnet.search import among_strokes, readings
from pam_seg.segmentation.predictors.convnet.sections import Volume
from pam_seg.segmentation.predictors.convnet.views import SIDE, Plane, fine_side
from pam_seg.segmentation.predictors.correction import Correction
from pam_seg.segmentation.predictors.odds import log_odds, sigmoid

_SETTLED = 0.93  # the IoU of two views from which more would add nothing
_COARSE_MAP = 40  # cells across; a map with detail beyond this is more than the network can judge


def _mean(views: list[View], window: Box, spacing: tuple[float, ...]) -> Prediction:
    """Return the mean of several answers, on the working grid of a window."""
    cells = working_grid(shape_of(window), spacing).coarse
    logit = np.mean([view.on(window, cells) for view in views], axis=0).clip(-SURE, SURE)
    return Prediction(logit, quality=float(np.mean([view.quality for view in views])))


def _mixed(close: View, every: list[tuple[View, float]], spacing: tuple[float, ...]) -> Prediction:
    """Average the chances that a `close` look and all the readings give each cell of its window."""
    cells = working_grid(shape_of(close.window), spacing).coarse
    views, shares = zip((close, 1.0), *every, strict=True)
    chances = [sigmoid(view.on(close.window, cells)) for view in views]
    chance = np.average(chances, axis=0, weights=np.array(shares, np.float32))
    quality = (close.quality + every[0][0].quality) / 2
    return Prediction(log_odds(chance).clip(-SURE, SURE), quality=quality)


def _swept(volume: Volume, box: Box, window: Box) -> Prediction:
    """Return the answer for a box in a volume, on the working grid of a window."""
    logit, quality = volume.on(box, window, working_grid(shape_of(window), volume.spacing).coarse)
    return Prediction(logit, quality=quality)


@register_predictor
class ConvNet(Predictor):
    """A small convolutional network. It knows shape, scale, and what tends to be one object."""

    name = "convnet"

    @property
    def cues(self) -> dict[str, float]:
        """The one cue, with the weight from which `fit` starts."""
        return {self.name: 0.6}

    def search(self, image: CheckedImage, hints: Hints, earlier: list[Reading]) -> list[Reading]:
        """Find what clicks or strokes may mean. Other hints say where the object is."""
        if hints.kind != "scribbles":
            return earlier
        if len(image.shape) == 3:
            volume = Volume(image.pixels, image.spacing, hints)
            box = volume.found()
            window = window_around(box, image.spacing, image.shape, 0.2)
            return [Reading(window, {self.name: _swept(volume, box, window)}, 1.0)]
        plane = Plane(image.pixels, image.spacing, hints)
        if among := among_strokes(plane):
            window, views = among
            return [Reading(window, {self.name: _mean(views, window, image.spacing)}, 1.0)]
        (best, share), *others = every = readings(plane)
        window = plane.around(best.found)
        close = plane.framed(window, fine_side(window), turn=mirrored)
        found = [Reading(window, {self.name: _mixed(close, every, image.spacing)}, share)]
        found += [self._rival(*other) for other in others]
        if flood := flooded(plane, best):
            found = [replace(own, share=own.share * (1 - FLOOD_CHANCE)) for own in found]
            found.append(self._rival(flood, FLOOD_CHANCE))
        return found

    def _rival(self, view: View, share: float) -> Reading:
        prediction = Prediction(view.connected(), quality=view.quality)
        return Reading(view.window, {self.name: prediction}, share)

    def predict(self, frame: Frame, hints: Hints, prepared: Any) -> Prediction:
        """Look at the box, at what a probability map shows, or else at the whole frame."""
        everything, given = whole(frame.shape), hints.probability
        box = hints.box_with_marks()
        if len(frame.shape) == 3:
            if given is not None:
                return Prediction(np.zeros((1, 1, 1), np.float32))
            volume = Volume(frame.pixels, frame.spacing, hints)
            return _swept(volume, box or hints.open_window(frame.shape), everything)
        plane = Plane(frame.pixels, frame.spacing, hints)
        sides = ((SIDE, np.asarray), (fine_side(everything), mirrored))
        if given is not None:
            window = plane.around(bounding_window(given >= min(given.max(), 0.3)) or everything)
            guess = 2 * given[window] - 1
            views = [plane.framed(window, side, guess=guess, turn=turn) for side, turn in sides]
            found = _mean(views, everything, frame.spacing)
            return Prediction(found.logit * _coarseness(given[window]), quality=found.quality)
        if box:
            views = side_by_side(lambda how: plane.in_box(box, how[0], turn=how[1]), sides)
            if overlap(*views) < _SETTLED:
                views.append(plane.refined(plane.around(box), views))
                views.append(plane.in_box(box, turn=transposed))
        else:
            views = [plane.framed(everything, side, turn=turn) for side, turn in sides]
        return _mean(views, everything, frame.spacing)

    def correct(
        self, frame: Frame, hints: Hints, prepared: Any, correction: Correction
    ) -> Prediction:
        """Mend the panel's answer. In a volume, start afresh from the box or from the marks."""
        if len(frame.shape) == 2:
            boxed = self.predict(frame, hints, prepared) if hints.box else None
            return mended(correction, hints, boxed)
        if hints.kind != "scribbles":
            return self.predict(frame, hints, prepared)
        volume = Volume(frame.pixels, frame.spacing, hints)
        return _swept(volume, volume.found(), whole(frame.shape))


def _coarseness(given: Floats) -> np.float32:
    """Return 1 for a map of large shapes, falling to 0 for one of many small or thin things."""
    fine = ndimage.median_filter(
        regridded(given, tuple(min(n, 4 * SIDE) for n in given.shape)) > 0.5, 3
    )
    coarse = regridded(regridded(fine.astype(np.float32), (_COARSE_MAP,) * 2), fine.shape) > 0.5
    kept = min(
        (np.sum(a & b) + 1) / (np.sum(a | b) + 1) for a, b in ((fine, coarse), (~fine, ~coarse))
    )
    return np.float32(np.clip((kept - 0.72) / 0.12, 0, 1))
