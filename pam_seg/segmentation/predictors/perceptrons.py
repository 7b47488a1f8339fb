"""Small multilayer perceptrons that turn rows of features into log-odds."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from pam_seg._util.parallel import computed_once
from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.base import Predictor
from pam_seg.segmentation.predictors.odds import sigmoid

_BATCH = 512
_STEPS = (200, 25_000)
_ROWS_AT_ONCE = 4096  # keeps the activations in cache
_PEAK_RATE = 0.01


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Dense layers (weights (outputs, inputs), biases (outputs,)) with ReLU between them."""

    layers: tuple[tuple[Floats, Floats], ...]

    def activations(self, features: Floats) -> list[Floats]:
        """Return the input (features, n) and the output of every layer."""
        values = [features]
        for depth, (weights, biases) in enumerate(self.layers, 1):
            output = weights @ values[-1]
            output += biases[:, None]
            if depth < len(self.layers):
                np.maximum(output, 0, out=output)
            values.append(output)
        return values

    def __call__(self, features: Floats) -> Floats:
        """Return the log-odds (n,) of features (features, n)."""
        logit = np.empty(features.shape[1], np.float32)
        for start in range(0, len(logit), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            logit[rows] = self.activations(features[:, rows])[-1][0]
        return logit


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Perceptrons whose log-odds are averaged. Member k never saw the examples of fold k."""

    members: tuple[Perceptron, ...]

    def __call__(self, features: Floats) -> Floats:
        """Return the mean log-odds (n,) of features (features, n)."""
        return np.mean([member(features) for member in self.members], axis=0)

    def held_out(self, fold: int) -> "Ensemble":
        """Return the part of the ensemble that predicts an example of `fold` afresh."""
        return Ensemble((self.members[fold % len(self.members)],))

    def state(self) -> list[Any]:
        """Return the members, of layers, each ``[weights, biases]``."""

        def numbers(array: Floats) -> list[Any]:
            return array.astype(str).astype(float).tolist()  # the fewest digits that keep every bit

        return [[list(map(numbers, layer)) for layer in member.layers] for member in self.members]

    @classmethod
    def from_state(cls, state: Any) -> "Ensemble":
        """Return the ensemble with this `state`."""

        def member(layers: Any) -> Perceptron:
            return Perceptron(tuple((np.array(w, "f4"), np.array(b, "f4")) for w, b in layers))

        return cls(tuple(map(member, state)))


@dataclass(frozen=True, eq=False, repr=False)
class Chain(Predictor):
    """A predictor made of ensembles, each of which sees the prediction of the one before.

    During training the later ones are still missing.
    """

    N_STAGES: ClassVar[int]

    stages: tuple[Ensemble, ...] = ()

    def held_out(self, fold: int) -> Self:
        """Return the chain as it predicts an example of `fold` without having seen it."""
        return replace(self, stages=tuple(stage.held_out(fold) for stage in self.stages))

    @computed_once
    def _numbers(self) -> list[Any]:
        return [stage.state() for stage in self.stages]

    def state(self) -> Any:
        """Return the stages, of members, of layers, each ``[weights, biases]``."""
        return self._numbers

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Return the chain with this `state`."""
        if len(state) != cls.N_STAGES:
            raise ValueError(f"its {cls.name} has {len(state)} stages, not {cls.N_STAGES}")
        return cls(tuple(map(Ensemble.from_state, state)))


def train_perceptron(
    rows: np.ndarray, targets: Floats, *, epochs: float, decay: float, seed: int, width: int = 32
) -> Perceptron:
    """Minimise the log loss of `rows` (n, features) against `targets` (n,) in [0, 1] by AdamW."""
    rng = np.random.default_rng(seed)
    steps = int(np.clip(epochs * len(rows) / _BATCH, *_STEPS))
    probe = rows[rng.integers(len(rows), size=20_000)].astype(np.float32)
    centre, spread = probe.mean(axis=0), probe.std(axis=0)
    # A feature that never varied says nothing, whatever value it takes later.
    gain = np.where(spread > 1e-3, 1 / np.maximum(spread, 0.05), 0).astype(np.float32)

    shapes = list(itertools.pairwise((rows.shape[1], width, width // 2, 1)))
    parameters = np.zeros(sum((inputs + 1) * outputs for inputs, outputs in shapes), np.float32)
    gradient, momentum, power = np.zeros((3, len(parameters)), np.float32)
    network, slopes = Perceptron(_as_layers(parameters, shapes)), _as_layers(gradient, shapes)
    for weights, _ in network.layers:
        weights[:] = rng.normal(0, weights.shape[1] ** -0.5, weights.shape)

    for step in range(1, steps + 1):
        batch = rng.integers(len(rows), size=_BATCH)
        values = network.activations(((rows.take(batch, axis=0) - centre) * gain).T)
        error = (sigmoid(values.pop()) - targets[batch]) / _BATCH
        for (weights, _), (weight_slope, bias_slope) in zip(
            network.layers[::-1], slopes[::-1], strict=True
        ):
            inputs = values.pop()
            np.matmul(error, inputs.T, out=weight_slope)
            error.sum(axis=1, out=bias_slope)
            if values:
                error = (weights.T @ error) * (inputs > 0)
        momentum += 0.1 * (gradient - momentum)
        power += max(0.01, 1 / step) * (gradient * gradient - power)
        rate = _PEAK_RATE * min(step / 50, 1) * (1 - (step - 1) / steps)
        parameters -= rate * (momentum / (np.sqrt(power) + 1e-8) + decay * parameters)

    (weights, biases), *rest = network.layers
    return Perceptron(((weights * gain, biases - weights @ (gain * centre)), *rest))


def _as_layers(flat: Floats, shapes: list[tuple[int, int]]) -> tuple[tuple[Floats, Floats], ...]:
    """View one vector as each layer's weights and biases, so that Adam is a single update."""
    layers = []
    for inputs, outputs in shapes:
        weights, biases, flat = np.split(flat, [inputs * outputs, (inputs + 1) * outputs])
        layers.append((weights.reshape(outputs, inputs), biases))
    return tuple(layers)
