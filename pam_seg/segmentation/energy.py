"""The named cues whose weighted sum is the energy of a frame."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Box, Floats
from pam_seg.cut import Offset, edge_ends
from pam_seg.mrf import GridEnergy, LinearEnergy, contrast_edges
from pam_seg.segmentation.framing import Frame
from pam_seg.segmentation.images.windows import embedded
from pam_seg.segmentation.predictors.panel import PanelPrediction

BIAS = "bias"
EDGE_CUES = ("length", "contrast")


def in_order(weights: Mapping[str, float]) -> dict[str, float]:
    """Return the weights in the order of a `LinearEnergy`'s features: the edges' come last."""
    names = [*(name for name in weights if name not in EDGE_CUES), *EDGE_CUES]
    return {name: weights[name] for name in names}


def linear_energy(prediction: PanelPrediction, names: Iterable[str]) -> LinearEnergy:
    """Return the frame's cues called `names`, `in_order`. Missing pixels are background."""
    frame, coupling = prediction.frame, prediction.coupling
    unary_names = [name for name in names if name not in EDGE_CUES]
    unary = np.empty((len(unary_names), *frame.shape), np.float32)
    for plane, name in zip(unary, unary_names, strict=True):
        if name in prediction.logits:
            np.negative(frame.enlarged(prediction.logits[name]), out=plane)
        else:
            plane[...] = 1 if name == BIAS else frame.part.cues[name]
    raise_if_cancelled()
    edges = frame.remember((EDGE_CUES, coupling), lambda: _edge_features(frame, coupling))
    foreground, background = prediction.hints.constraints(frame.shape)
    if frame.part.missing is not None:
        background |= frame.part.missing
    return LinearEnergy(unary, edges, foreground=foreground, background=background)


def weighted_energy(prediction: PanelPrediction, weights: Mapping[str, float]) -> GridEnergy:
    """Return the frame's energy under weights by name."""
    weights, logits, frame = in_order(weights), prediction.logits, prediction.frame
    coarse = [name for name, own in logits.items() if own.shape == frame.grid.coarse != frame.shape]
    if coarse:  # enlarging is linear and costly, so do it once
        logits = logits | {
            coarse[0]: np.sum([weights[name] * logits[name] for name in coarse], axis=0)
        }
        weights = {
            n: 1.0 if n == coarse[0] else w for n, w in weights.items() if n not in coarse[1:]
        }
    return linear_energy(replace(prediction, logits=logits), weights).at(list(weights.values()))


def _edge_features(frame: Frame, coupling: float) -> dict[Offset, Floats]:
    edges = contrast_edges(frame.colours, channel_axis=0, spacing=frame.spacing)
    for offset, contrast in edges.items():
        raise_if_cancelled()
        length = np.linalg.norm(np.multiply(offset, frame.spacing)) / min(frame.spacing)
        features = np.empty((len(EDGE_CUES), *contrast.shape), np.float32)
        features[0] = coupling / length
        np.multiply(contrast, coupling, out=features[1])
        if (missing := frame.part.missing) is not None:  # they pull on no neighbour
            here, there = edge_ends(frame.shape, offset)
            features[:, *here] *= ~(missing[here] | missing[there])
        edges[offset] = features
    return edges


def over_image(energy: GridEnergy, window: Box, shape: tuple[int, ...]) -> GridEnergy:
    """Return a window's energy as one on the whole image, with background all around."""
    edges = _edges_over_image(energy.edges, energy.shape, window, shape)
    return GridEnergy(embedded(energy.unary, window, shape), edges, **_held(energy, window, shape))


def family_over_image(family: LinearEnergy, window: Box, shape: tuple[int, ...]) -> LinearEnergy:
    """Do for a family of energies what `over_image` does for one."""
    edges = _edges_over_image(family.edge_features, family.shape, window, shape)
    unary = embedded(family.unary_features, window, shape)
    return LinearEnergy(unary, edges, **_held(family, window, shape))


def _edges_over_image(
    edges: Mapping[Offset, Floats], own: tuple[int, ...], window: Box, shape: tuple[int, ...]
) -> dict[Offset, Floats]:
    if own == shape:
        return dict(edges)
    enlarged = {}
    for offset, weights in edges.items():
        # An edge that pointed off the window counted for nothing, and must not start to.
        here = (slice(None),) * (weights.ndim - len(own)) + edge_ends(own, offset)[0]
        inner = np.zeros_like(weights)
        inner[here] = weights[here]
        enlarged[offset] = embedded(inner, window, shape)
    return enlarged


def _held(energy: GridEnergy | LinearEnergy, window: Box, shape: tuple[int, ...]) -> dict:
    return {
        "foreground": embedded(energy.foreground, window, shape),
        "background": embedded(energy.background, window, shape, fill=True),
    }
