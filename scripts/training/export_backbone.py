"""Write three stages of an ImageNet ResNet-18 as the stroke classifier's compressed ONNX file.

Each output channel's weights keep 63 levels, which compress to about four bits each.
"""

import argparse
import gzip
from pathlib import Path

import torch

from pam_seg.segmentation.predictors.classifier.strokes.backbone import WEIGHTS
from scripts.training.architecture import Network
from scripts.training.export_network import as_onnx


class EarlyLayers(torch.nn.Module):
    """Maps colours (1, 3, h, w) to features at strides 4, 8 and 16, with channels last."""

    def __init__(self):
        super().__init__()
        self.network = Network()
        self.network.pretrained()
        for weights in (own.data for own in self.network.parameters() if own.ndim == 4):
            step = weights.abs().amax((1, 2, 3), keepdim=True) / 31 + 1e-20
            weights.copy_((weights / step).round() * step)

    def forward(self, colours):
        network = self.network
        at2 = network.bn1(network.conv1(colours)).relu()
        at4 = network.layer1(torch.nn.functional.max_pool2d(at2, 3, 2, 1))
        at8 = network.layer2(at4)
        return [maps[0].permute(1, 2, 0) for maps in (at4, at8, network.layer3(at8))]


def exported():
    names = ["at4", "at8", "at16"]
    free = {"colours": {2: "h", 3: "w"}} | {own: {0: f"h {own}", 1: f"w {own}"} for own in names}
    return as_onnx(EarlyLayers(), torch.zeros(1, 3, 96, 128), ["colours"], names, free)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=WEIGHTS)
    parser.parse_args().output.write_bytes(gzip.compress(exported().SerializeToString(), mtime=0))
