"""One window of an image, and the named cues whose weighted sum is its energy."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pam_seg._util.blas import single_threaded
from pam_seg._util.parallel import computed_once, raise_if_cancelled
from pam_seg.cut import Offset
from pam_seg.mrf import LinearEnergy, contrast_edges
from pam_seg.segmentation.cues.colours import Floats
from pam_seg.segmentation.cues.grids import interpolate
from pam_seg.segmentation.cues.network import log_odds
from pam_seg.segmentation.cues.noise import NoiseLayout, embedded
from pam_seg.segmentation.cues.scene import Scene
from pam_seg.segmentation.hints import Box, Hints

T = TypeVar("T")

EDGE_CUES = ("length", "contrast")
#: A cue that changes its meaning gets a new number here, and the old one stays computable.
CUE_VERSIONS = {"bias": 1, "object": 1, "length": 1, "contrast": 1}

# Cells this many pixels wide hide detail that is worth restoring from the pixels' colours.
_GUIDED_FROM = 1.5


@dataclass(frozen=True, eq=False)
class Verdict:
    """The networks' log-odds of foreground on a grid over a window, and where noise goes."""

    logit: Floats
    #: The factor on the edge cues that makes their weights hold for an image of any size.
    coupling: float
    layout: NoiseLayout


class Canvas:
    """The work on `window` of an image (*shape, channels) that needs no hints."""

    def __init__(self, image: NDArray[Any], spacing: tuple[float, ...], window: Box) -> None:
        self.image, self.spacing, self.window = image, spacing, window
        self.shape = image.shape[:-1]
        self._remembered: dict[object, Any] = {}

    @computed_once
    def scene(self) -> Scene:
        """The window's colours, working grid and superpixels."""
        with single_threaded():
            return Scene(self.image[self.window], self.spacing)

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, calling it only the first time that `key` is seen."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    def linear_energy(
        self, verdict: Verdict, hints: Hints, cues: Mapping[str, Floats], names: Iterable[str]
    ) -> LinearEnergy:
        """Return the cues called `names`, built in or among `cues`. `EDGE_CUES` come last."""
        unary_names = [name for name in names if name not in EDGE_CUES]
        unary = np.zeros((len(unary_names), *self.shape), np.float32)
        for plane, name in zip(unary, unary_names, strict=True):
            if name == "object":
                np.negative(self._enlarged(verdict.logit, hints), out=plane[self.window])
            else:
                plane[...] = 1 if name == "bias" else cues[name]
        raise_if_cancelled()
        edges = self.remember(verdict.coupling, lambda: self._edge_features(verdict.coupling))
        foreground, background = hints.constraints(self.shape)
        return LinearEnergy(unary, edges, foreground=foreground, background=background)

    def _edge_features(self, coupling: float) -> dict[Offset, Floats]:
        edges = contrast_edges(self.scene.pixel_colours, channel_axis=0, spacing=self.spacing)
        for offset, contrast in edges.items():
            raise_if_cancelled()
            length = np.linalg.norm(np.multiply(offset, self.spacing)) / min(self.spacing)
            features = np.empty((len(EDGE_CUES), *contrast.shape), np.float32)
            features[0] = coupling / length
            np.multiply(contrast, coupling, out=features[1])
            edges[offset] = embedded(features, self.window, self.shape)
        return edges

    def _enlarged(self, logit: Floats, hints: Hints) -> Floats:
        """Bring the cells' log-odds to the pixels, restoring detail finer than a cell."""
        scene, fine = self.scene, self.scene.grid.fine
        if logit.shape == fine:
            return logit
        if hints.probability is not None:
            given = hints.probability[self.window]
            return interpolate(logit - log_odds(scene.grid.mean(given)), fine) + log_odds(given)
        if scene.grid.ratio < _GUIDED_FROM:
            return interpolate(logit, fine)

        # A guided filter (He, Sun and Tang 2010): locally, the log-odds is linear in the colour.
        def around(values: Floats) -> Floats:
            return ndimage.uniform_filter(values, 3, axes=range(-logit.ndim, 0))

        colours, mean = scene.raw_colours, around(scene.raw_colours)
        variance = (around(colours**2) - mean**2).sum(axis=0)
        slopes = (around(colours * logit) - mean * around(logit)) / (variance.clip(0) + 2e-3)
        enlarged = interpolate(logit - (slopes * colours).sum(axis=0), fine)
        for slope, plane in zip(slopes, scene.pixel_colours, strict=True):
            raise_if_cancelled()
            enlarged += interpolate(slope, fine) * plane
        return enlarged
