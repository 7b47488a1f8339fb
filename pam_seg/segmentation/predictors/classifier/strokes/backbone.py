"""Features from the first three stages of a ResNet-18 that was trained on ImageNet."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.sessions import session_of

#: Stored models rest on these features, so the file must never change once released.
WEIGHTS = Path(__file__).with_name("backbone_1.onnx.gz")
#: The side in pixels of the finest cells, and of the coarsest.
FINEST, COARSEST = 4, 32


class FeatureMap(NamedTuple):
    """Features (h, w, n) of cells that lie `stride` pixels apart, the first at `origin`."""

    values: Floats
    stride: int
    origin: float

    def at(self, points: NDArray[Any]) -> Floats:
        """Return the features (points, n) at pixel positions (2, points), interpolated."""
        *shape, depth = self.values.shape
        last = np.subtract(shape, 1)[:, None]
        places = ((points - self.origin) / self.stride).clip(0, last)
        below = places.astype(np.intp)
        rows, columns = np.stack([below, np.minimum(below + 1, last)], axis=-1)
        down, across = np.stack([1 - (places - below), places - below], axis=-1, dtype=np.float32)
        cells = rows[:, :, None] * shape[1] + columns[:, None]
        shares = down[:, :, None] * across[:, None]
        mixing = shares.ravel(), cells.ravel(), np.arange(0, shares.size + 1, 4)
        values = self.values.reshape(-1, depth)
        return sparse.csr_array(mixing, shape=(len(shares), len(values))) @ values


def _halved(planes: Floats) -> Floats:
    even = np.pad(planes, [(0, 0), (0, planes.shape[1] % 2), (0, planes.shape[2] % 2)], "edge")
    return (even[:, ::2, ::2] + even[:, 1::2, ::2] + even[:, ::2, 1::2] + even[:, 1::2, 1::2]) / 4


def _layers(colours: Floats) -> list[Floats]:
    raise_if_cancelled()
    return session_of(WEIGHTS, keep_memory=False).run(None, {"colours": 4 * (colours[None] - 0.5)})


def pooled(planes: Floats) -> FeatureMap:
    """Return the means of planes (n, h, w) over the finest cells."""
    return FeatureMap(np.moveaxis(_halved(_halved(planes)), 0, -1).copy(), FINEST, 1.5)


def feature_maps(colours: Floats) -> list[FeatureMap]:
    """Return three layers for colours (3, h, w) from 0 to 1, and the last again at half size."""
    maps = [FeatureMap(own, FINEST << depth, 0) for depth, own in enumerate(_layers(colours))]
    return [*maps, FeatureMap(_layers(_halved(colours))[-1], COARSEST, 0.5)]
