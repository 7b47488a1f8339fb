"""Write a checkpoint of train_network.py as the shipped ONNX file.

Each output channel's weights are stored in 8 bits, and the runtime widens them when it loads.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from pam_seg.segmentation.predictors.convnet.encoding import N_PLANES
from pam_seg.segmentation.predictors.convnet.runtime import WEIGHTS
from scripts.training.architecture import Network

_LEAST_SIZE = 20_000  # smaller tensors take no room, and keep every bit


class Answers(torch.nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, planes):
        logit, *_, quality = self.network(planes)
        return logit[:, 0], quality


def narrowed(graph):
    """Replace each large tensor by 8-bit integers, and the nodes that scale them back."""
    transposed = {node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for tensor in [own for own in graph.initializer if np.prod(own.dims) >= _LEAST_SIZE]:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        axes = 0 if name in transposed else tuple(range(1, values.ndim))
        scale = np.abs(values).max(axis=axes, keepdims=True) / 127 + 1e-20
        graph.initializer.remove(tensor)
        integers = np.round(values / scale).astype(np.int8)
        graph.initializer.append(numpy_helper.from_array(integers, f"{name}/8"))
        graph.initializer.append(numpy_helper.from_array(scale, f"{name}/scale"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}/32", f"{name}/scale"], [name]))
        widening = helper.make_node("Cast", [f"{name}/8"], [f"{name}/32"], to=tensor.data_type)
        graph.node.insert(0, widening)


def as_onnx(module, example, inputs, outputs, free_axes):
    """Return a torch module as a `narrowed` ONNX model."""
    file = io.BytesIO()
    torch.onnx.export(
        module.eval().requires_grad_(False),
        (example,),
        file,
        input_names=inputs,
        output_names=outputs,
        dynamic_axes=free_axes,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(file.getvalue())
    narrowed(model.graph)
    onnx.checker.check_model(model)
    return model


def exported(checkpoint):
    network = Network()
    network.load_state_dict(torch.load(checkpoint)["average"])
    free = {
        "planes": {0: "n", 2: "h", 3: "w"},
        "logit": {0: "n", 1: "h", 2: "w"},
        "quality": {0: "n"},
    }
    example = torch.zeros(2, N_PLANES, 96, 128)
    return as_onnx(Answers(network), example, ["planes"], ["logit", "quality"], free)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    args = parser.parse_args()
    onnx.save(exported(args.checkpoint), args.output)
