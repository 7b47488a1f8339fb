"""Scores of each pixel, as weighted sums of its likeness to some of the painted ones."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.parallel import computed_once, raise_if_cancelled
from pam_seg._util.types import Floats
from pam_seg.segmentation.images.grids import sampled_at
from pam_seg.segmentation.predictors.classifier.strokes.backbone import FINEST
from pam_seg.segmentation.predictors.classifier.strokes.sections import Description

#: The first four are near 1 on what looks like the foreground, and near 0 elsewhere: by each basis,
#: by both, and by both after learning from the unpainted pixels too. The next two are near 1 on
#: what looks like any stroke. The last is how far `joint` moves if some strokes are left out.
SCORES = ("fine", "deep", "joint", "spread", "fine known", "deep known", "difference")

_STEPS = 16  # of a landmark's features, to a standard deviation
_AT_ONCE = 2048  # rows, which keeps their likenesses in cache


@dataclass(frozen=True, eq=False)
class Basis:
    """Gaussian kernels around `landmarks` (m, n), in features that are centred and scaled."""

    centre: Floats
    #: Makes each feature's deviation 1.
    gain: Floats
    #: Then makes the deviation of all together 1, and the same in each group.
    share: Floats
    landmarks: NDArray[np.int8]

    @classmethod
    def of(cls, groups: list[Floats], chosen: NDArray[np.intp]) -> "Basis":
        """Return the basis for groups of features (rows, n); the `chosen` rows are landmarks."""
        variances = [group.var(axis=0) for group in groups]
        # A feature that hardly varies holds mostly noise, and one that never does says nothing.
        gains = [(own > 1e-10) / np.sqrt(own + 0.05 * own.mean() + 1e-10) for own in variances]
        shares = [np.full(len(own), (len(own) * len(groups)) ** -0.5) for own in variances]
        centre = np.concatenate([group.mean(axis=0) for group in groups])
        gain, share = (np.concatenate(own, dtype=np.float32) for own in (gains, shares))
        landmarks = (np.hstack([group[chosen] for group in groups]) - centre) * gain * _STEPS
        return cls(centre, gain, share, landmarks.round().clip(-127, 127).astype(np.int8))

    @computed_once
    def _places(self) -> Floats:
        return self.landmarks * (self.share / _STEPS)

    def __call__(self, groups: list[Floats]) -> Floats:
        """Return the likeness (rows, m) of groups of features (rows, n) to each landmark."""
        places = np.hstack(groups)
        places -= self.centre
        places *= self.gain * self.share
        return self._likeness(places)

    def among_landmarks(self) -> Floats:
        """Return the likeness (m, m) of the landmarks to each other."""
        return self._likeness(self._places)

    def _likeness(self, places: Floats) -> Floats:
        exponent = places @ self._places.T
        exponent -= np.einsum("rn,rn->r", places, places)[:, None] / 2
        exponent -= np.square(self._places).sum(axis=1) / 2
        return np.exp(exponent.clip(-30, 0, exponent), exponent)  # denormal numbers are slow

    def state(self) -> dict[str, Any]:
        """Return the basis in types that JSON has."""
        numbers = {name: getattr(self, name).tolist() for name in ("centre", "gain", "share")}
        return numbers | {"landmarks": base64.b64encode(self.landmarks.tobytes()).decode()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Basis":
        """Return the basis with this `state`."""
        centre, gain, share = (np.array(state[name], "f4") for name in ("centre", "gain", "share"))
        landmarks = np.frombuffer(base64.b64decode(state["landmarks"]), np.int8)
        return cls(centre, gain, share, landmarks.reshape(-1, len(centre)))


@dataclass(frozen=True, eq=False)
class Regression:
    """Two bases, and the `weights` (landmarks of both, outputs) of their kernels.

    The outputs are all `SCORES` but the last, and then the changes of `joint` without each fold.
    """

    fine: Basis
    deep: Basis
    weights: Floats

    def scores(self, description: Description) -> Floats:
        """Return the `SCORES` of a section, shape (scores, h, w)."""
        of_fine, of_deep = np.split(self.weights, [len(self.fine.landmarks)])
        shape = description.fine[0].shape[1:]
        # The network's features vary slowly, so its finest cells are enough.
        cells = tuple((length + FINEST - 2) // FINEST + 1 for length in shape)
        points = FINEST * np.indices(cells).reshape(2, -1)
        deep = [self.deep(description.deep_at(points[:, rows])) @ of_deep for rows in _runs(cells)]
        outputs: Floats = np.concatenate(deep).T.reshape(-1, *cells)
        for axis in (2, 1):
            outputs = sampled_at(outputs, np.arange(shape[axis - 1]) / FINEST, axis)
        flat = outputs.reshape(len(outputs), -1)
        groups = [group.reshape(len(group), -1).T for group in description.fine]
        for rows in _runs(shape):
            flat[:, rows] += (self.fine([group[rows] for group in groups]) @ of_fine).T
        plain, changes = np.split(flat, [len(SCORES) - 1])
        return np.vstack([plain, np.linalg.norm(changes, axis=0)]).reshape(-1, *shape)

    def state(self) -> dict[str, Any]:
        """Return the regression in types that JSON has."""
        bases = {"fine": self.fine.state(), "deep": self.deep.state()}
        return bases | {"weights": self.weights.tolist()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Regression":
        """Return the regression with this `state`."""
        fine, deep = (Basis.from_state(state[name]) for name in ("fine", "deep"))
        return cls(fine, deep, np.array(state["weights"], "f4"))


def _runs(shape: tuple[int, ...]) -> Iterator[slice]:
    for start in range(0, shape[0] * shape[1], _AT_ONCE):
        raise_if_cancelled()
        yield slice(start, start + _AT_ONCE)
