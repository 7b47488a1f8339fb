"""Ask each predictor about one frame, and then let each review the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pam_seg._util.spare_cores import side_by_side
from pam_seg._util.types import Floats
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checks import require_finite
from pam_seg.segmentation.images.grids import regridded
from pam_seg.segmentation.images.windows import grown, whole
from pam_seg.segmentation.predictors.base import SURE, Parts, Prediction, Predictor, Reading
from pam_seg.segmentation.predictors.correction import Correction
from pam_seg.segmentation.predictors.odds import log_odds, sigmoid

_RIM = 0.04  # of each side


@dataclass(frozen=True, eq=False)
class Poll:
    """The predictors' answers. Every map is on a grid that spans the `frame`."""

    frame: Frame
    #: The log-odds of every cue, by name.
    logits: dict[str, Floats]
    #: The name of each predictor's first cue, leaving out those that only review.
    main: tuple[str, ...]
    parts: Parts | None
    quality: float | None
    #: The readings that were passed over.
    others: Sequence[Reading]

    @classmethod
    def of(
        cls,
        predictors: Sequence[Predictor],
        frame: Frame,
        hints: Hints,
        readings: Sequence[Reading] = (),
        correction: Correction | None = None,
    ) -> "Poll":
        """Ask about the image's `hints`, unless the first reading holds the answer already."""
        hints = given = hints.cropped(frame.window)
        if hints.box == whole(frame.shape) and not np.any(hints.background):
            # With no background in sight, the backdrop itself would pass for the object.
            rim = np.floor(_RIM * np.array(frame.shape) + 0.7)
            hints = replace(hints, box=grown(hints.box, -rim, frame.shape))

        def ask(predictor: Predictor) -> Prediction | None:
            if readings and predictor.name in readings[0].predictions:
                return readings[0].predictions[predictor.name]
            # By identity, as a user's dataclass has no hash; holding it keeps that unique.
            kept = frame.remember(id(predictor), lambda: (predictor, predictor.prepare(frame)))
            if correction:
                return predictor.correct(frame, hints, kept[1], correction)
            return predictor.predict(frame, hints, kept[1])

        answers = zip(predictors, side_by_side(ask, predictors), strict=True)
        found = {next(iter(predictor.cues)): own for predictor, own in answers if own is not None}
        logits = {
            name: _checked(values, name, frame)
            for first, own in found.items()
            for name, values in ((first, own.logit), *own.further.items())
        }
        qualities = [own.quality for own in found.values() if own.quality is not None]
        poll = cls(
            frame,
            logits,
            tuple(found),
            next((own.parts for own in found.values() if own.parts), None),
            float(sigmoid(log_odds(np.array(qualities)).mean())) if qualities else None,
            readings[1:],
        )
        belief, nothing = poll.belief(), np.zeros((1,) * len(frame.shape), np.float32)
        for predictor in predictors:
            reviewed = predictor.review(frame, given, belief)
            for name in (name for name in predictor.cues if name not in logits):
                logits[name] = _checked(reviewed.get(name, nothing), name, frame)
        return poll

    def belief(self) -> Floats:
        """Return the predictors' mean log-odds, on the frame's grid."""
        cells = self.frame.grid.coarse
        return np.mean([regridded(self.logits[name], cells) for name in self.main], axis=0)

    def beyond(self, name: str) -> float:
        """Return what a cue is taken to be outside the frame."""
        return -SURE * (name in self.main)


def _checked(values: Floats, name: str, frame: Frame) -> Floats:
    """Return a predictor's cue as float32, or say what is wrong with it."""
    logit = np.asarray(values, np.float32)
    if logit.ndim != len(frame.shape) or not logit.size:
        raise ValueError(
            f"the prediction {name!r} has shape {logit.shape}, for a frame of shape {frame.shape}"
        )
    require_finite(logit, f"the prediction {name!r}")
    return logit
