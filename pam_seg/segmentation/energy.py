"""The named cues whose weighted sum is the energy of a frame."""

from collections.abc import Iterable, Mapping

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
    unary = _unary_features(frame, prediction.logits, [n for n in names if n not in EDGE_CUES])
    edges = {
        offset: np.stack([np.full_like(contrast, coupling / _length(frame, offset)), contrast])
        for offset, contrast in _contrasts(frame, coupling).items()
    }
    _detach_missing(frame, edges)
    return LinearEnergy(unary, edges, **_constraints(prediction))


def weighted_energy(prediction: PanelPrediction, weights: Mapping[str, float]) -> GridEnergy:
    """Return the frame's energy under weights by name, without holding every cue at every pixel."""
    frame, logits = prediction.frame, prediction.logits
    terms = {name: weight for name, weight in weights.items() if name not in EDGE_CUES}
    if frame.grid.coarse != frame.shape:  # enlarging is linear and costly, so do it once
        coarse = [n for n, own in logits.items() if own.shape == frame.grid.coarse or own.size == 1]
        if coarse:
            total = sum(np.float32(terms.pop(name)) * logits[name] for name in coarse)
            logits, terms = logits | {coarse[0]: np.asarray(total)}, {coarse[0]: 1.0} | terms
    factors = np.array(list(terms.values()), np.float32)
    unary = np.einsum("k,k...->...", factors, _unary_features(frame, logits, list(terms)))
    scales = tuple(prediction.coupling * weights[name] for name in EDGE_CUES)
    edges = frame.remember((EDGE_CUES, scales), lambda: _edges(frame, *scales))
    return GridEnergy(unary, edges, **_constraints(prediction))


def _unary_features(frame: Frame, logits: Mapping[str, Floats], names: list[str]) -> Floats:
    features = np.empty((len(names), *frame.shape), np.float32)
    for plane, name in zip(features, names, strict=True):
        if name in logits:
            np.negative(frame.enlarged(logits[name]), out=plane)
        else:
            plane[...] = 1 if name == BIAS else frame.part.cues[name]
    return features


def _edges(frame: Frame, length: float, contrast: float) -> dict[Offset, Floats]:
    edges = _contrasts(frame, contrast)
    for offset, weights in edges.items():
        weights += np.float32(length / _length(frame, offset))
    _detach_missing(frame, edges)
    return edges


def _contrasts(frame: Frame, weight: float) -> dict[Offset, Floats]:
    raise_if_cancelled()
    return contrast_edges(frame.colours, channel_axis=0, spacing=frame.spacing, contrast=weight)


def _length(frame: Frame, offset: Offset) -> float:
    return float(np.linalg.norm(np.multiply(offset, frame.spacing))) / min(frame.spacing)


def _detach_missing(frame: Frame, edges: Mapping[Offset, Floats]) -> None:
    """Set the edges of missing pixels to 0, so that they pull on no neighbour."""
    if (missing := frame.part.missing) is not None:
        for offset, weights in edges.items():
            here, there = edge_ends(frame.shape, offset)
            attached = np.ones(frame.shape, bool)
            attached[here] = ~(missing[here] | missing[there])
            weights *= attached


def _constraints(prediction: PanelPrediction) -> dict:
    foreground, background = prediction.hints.constraints(prediction.frame.shape)
    if (missing := prediction.frame.part.missing) is not None:
        background |= missing
    return {"foreground": foreground, "background": background}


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
