"""Examples with the panel's prediction on them, made small for calibration."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.types import Floats, Mask
from pam_seg.mrf import LinearEnergy
from pam_seg.segmentation.energy import linear_energy
from pam_seg.segmentation.example import Example, ExampleSource, load_example
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.grids import at_centres, regridded
from pam_seg.segmentation.images.windows import tile_at, whole
from pam_seg.segmentation.learning.simulation import dab
from pam_seg.segmentation.model import Model
from pam_seg.segmentation.noise.situation import Situation
from pam_seg.segmentation.predictors.panel import PanelPrediction

_CELLS = {2: 128**2, 3: 32**3}
_TILE = {2: 256, 3: 40}


@dataclass(frozen=True, eq=False)
class CalibrationCase:
    """One frame of an example. Every map is on the grid of `situation`."""

    family: LinearEnergy
    truth: Mask
    ignore: Mask
    #: How many cells' worth of the true foreground lie beyond the frame.
    beyond: float
    situation: Situation
    #: `situation.of_places()`
    places: Floats

    @property
    def size(self) -> float:
        """The number of cells by which errors are divided, so that small objects count in full."""
        known = ~self.ignore
        found = np.count_nonzero((self.truth | (self.situation.belief > 0)) & known)
        return found + 0.02 * np.count_nonzero(known) + 1


def cases_of(job: tuple[ExampleSource, Model, int, int]) -> list[CalibrationCase]:
    """Predict an example with a model: its frame or, without hints, up to so many tiles of it."""
    source, model, n_tiles, seed = job
    example, rng = load_example(source), np.random.default_rng(seed)
    if model.needs_hints:
        return [_case(example, model.predict(example.checked, example.hints), model)]
    known = np.flatnonzero(~example.ignore)
    cases: list[CalibrationCase] = []
    shape, side = example.truth.shape, _TILE[example.truth.ndim]
    enough = math.ceil(len(known) / side ** len(shape)) + 1 if len(known) else 0
    for _ in range(min(n_tiles, enough)):
        middle = np.unravel_index(rng.choice(known), shape)
        window = tile_at(np.subtract(middle, side // 2), side, shape)
        found = model.predict(example.checked, example.hints, window=window)
        if len(cases) % 2:  # so that the cue for correcting strokes gets a weight
            guess = found.logits[found.main[0]] > 0
            marks = np.zeros((2, *example.truth.shape), bool)
            marks[:, *window] = dab(guess, example.truth[window], example.ignore[window])
            found = model.predict(example.checked, Hints(*marks), found.earlier, window)
        cases.append(_case(example, found, model))
    return cases


def _case(example: Example, prediction: PanelPrediction, model: Model) -> CalibrationCase:
    frame = prediction.frame
    situation = Situation(prediction, _CELLS[len(frame.shape)] if frame.scale_free else None)
    shape, known = situation.grid.coarse, ~example.ignore[frame.window]

    def shrunk(values: NDArray[Any]) -> NDArray[Any]:
        # Averaging would blur thin things out of the truth, and teach that they are false.
        return (
            at_centres(values, shape) if values.shape == frame.shape else regridded(values, shape)
        )

    image = CheckedImage(
        np.moveaxis(situation.colours, 0, -1),
        tuple(situation.cell),
        None if frame.part.missing is None else shrunk(frame.part.missing),
        {name: shrunk(cue) for name, cue in frame.part.cues.items()},
    )
    small = replace(
        prediction,
        frame=Frame(image, whole(shape), scale_free=False, colours=situation.colours),
        hints=situation.hints,
        logits={name: shrunk(logit) for name, logit in prediction.logits.items()},
        # A cell's unary stands for all its pixels, but its edges only for those along its side.
        coupling=prediction.coupling / situation.grid.ratio,
    )
    inside = example.truth[frame.window] & known
    beyond = np.count_nonzero(example.truth & ~example.ignore) - np.count_nonzero(inside)
    return CalibrationCase(
        linear_energy(small, model.weights),
        shrunk(inside),
        shrunk(~known),
        model.needs_hints * beyond * math.prod(shape) / known.size,
        situation,
        situation.of_places(),
    )
