"""The convolutional predictor in torch: three stages of ResNet-18, attention, a light decoder."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from pam_seg.segmentation.predictors.convnet.encoding import N_PLANES

PRETRAINED = "timm/resnet18.a1_in1k"
N_HINTS = N_PLANES - 3


def convolution(inputs, outputs, side=3, stride=1):
    return nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)


def layer(inputs, outputs):
    return nn.Sequential(convolution(inputs, outputs), nn.BatchNorm2d(outputs), nn.ReLU(True))


def silent(module):
    """Start a branch at zero, so that it does not upset the pretrained weights."""
    for parameter in module.parameters():
        nn.init.zeros_(parameter)
    return module


def packed(maps):
    """Keep channels last, in the gradient too: mixed layouts make torch several times slower."""
    if maps.requires_grad and torch.is_grad_enabled():
        maps.register_hook(packed)
    return maps.contiguous(memory_format=torch.channels_last)


def doubled(maps):
    return functional.interpolate(maps, scale_factor=2.0, mode="nearest")


class Residual(nn.Module):
    """The names are those of the pretrained weights."""

    def __init__(self, inputs, outputs):
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = convolution(inputs, outputs, 3, stride), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = convolution(outputs, outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity()
        if stride > 1:
            shortcut = convolution(inputs, outputs, 1, stride)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, maps):
        change = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_()))
        return packed((change + self.downsample(maps)).relu_())


class Attention(nn.Module):
    def __init__(self, width, heads=4):
        super().__init__()
        self.heads = heads
        self.position = silent(nn.Conv2d(width, width, 3, padding=1, groups=width))
        self.questions = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answers = silent(nn.Linear(width, width))
        self.mixer = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            silent(nn.Linear(2 * width, width)),
        )

    def forward(self, maps):
        tokens = (maps + self.position(maps)).flatten(2).transpose(1, 2)
        batch, count, width = tokens.shape
        parts = self.questions(tokens).reshape(batch, count, 3, self.heads, width // self.heads)
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        shares = (query @ key.transpose(2, 3) * (width // self.heads) ** -0.5).softmax(-1)
        tokens = tokens + self.answers((shares @ value).transpose(1, 2).flatten(2))
        tokens = tokens + self.mixer(tokens)
        return tokens.reshape(batch, *maps.shape[2:], width).permute(0, 3, 1, 2)


def likeness(maps, regions):
    """Return how much each pixel's features look like their mean over each weighted region.

    This compares the image with itself, and so carries over to kinds of image never seen.
    """
    features, weights = maps.flatten(2).transpose(1, 2), regions.flatten(2).to(maps.dtype)
    features = features * (features.square().sum(2, keepdim=True) + 1e-2).rsqrt()
    means = (weights / (weights.sum(2, keepdim=True) + 1e-2)) @ features
    alike = 4 * features @ means.transpose(1, 2) - 2 * means.square().sum(2)[:, None]
    return alike.reshape(maps.shape[0], *maps.shape[2:], -1).permute(0, 3, 1, 2)


class Network(nn.Module):
    """Maps planes (n, N_PLANES, h, w), with sides that are multiples of 16, to log-odds."""

    def __init__(self):
        super().__init__()
        self.conv1, self.bn1 = convolution(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256), Residual(256, 256))
        self.hints4 = silent(nn.Conv2d(N_HINTS, 64, 4, 4))
        self.hints8 = silent(nn.Conv2d(N_HINTS, 128, 1))
        self.hints16 = silent(nn.Conv2d(N_HINTS, 256, 1))
        self.attention = nn.Sequential(Attention(256), Attention(256))
        self.from16, self.skip8 = nn.Conv2d(256, 96, 1), nn.Conv2d(128, 96, 1)
        self.decode8, self.coarse = layer(96, 96), nn.Conv2d(96, 1, 1)
        self.from8, self.skip4 = nn.Conv2d(96, 64, 1), nn.Conv2d(64, 64, 1)
        self.looks4, self.alike4 = nn.Conv2d(64, 32, 1), nn.Conv2d(4 + N_HINTS, 64, 1)
        self.decode4, self.middle = layer(64, 48), nn.Conv2d(48, 1, 1)
        self.from4, self.skip2 = nn.Conv2d(48, 32, 1), nn.Conv2d(64, 32, 1)
        self.pixels = nn.Conv2d(N_PLANES, 32, 2, 2)
        self.decode2, self.fine = layer(32, 32), silent(nn.Conv2d(32, 4, 1))
        self.quality = nn.Sequential(nn.Linear(2 * 96 + 3, 64), nn.ReLU(), nn.Linear(64, 1))

    def pretrained(self):
        """Load the backbone's weights, and return their names."""
        own = self.state_dict()
        stored = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        shared = {name: values for name, values in stored.items() if name in own}
        self.load_state_dict(shared, strict=False)
        return set(shared)

    def forward(self, planes):
        """Return the log-odds at strides 1, 4 and 8, and that of the mask's IoU, shape (n,)."""
        colours, hints = packed(planes[:, :3]), packed(planes[:, 3:])
        hints4 = functional.avg_pool2d(hints, 4)
        hints8 = functional.avg_pool2d(hints4, 2)
        at2 = packed(self.bn1(self.conv1(colours)).relu_())
        at4 = self.layer1(functional.max_pool2d(at2, 3, 2, 1) + self.hints4(hints))
        at8 = self.layer2(at4) + self.hints8(hints8)
        at16 = self.attention(self.layer3(at8) + self.hints16(functional.avg_pool2d(hints8, 2)))

        up8 = packed(self.decode8(doubled(self.from16(at16)) + self.skip8(at8)))
        coarse = self.coarse(up8)
        belief = doubled(coarse.detach().sigmoid())
        regions = torch.cat([hints4[:, 2:4] ** 4, belief**2, (1 - belief) ** 2], 1)
        alike = packed(torch.cat([likeness(packed(self.looks4(at4)), regions), hints4], 1))
        up4 = packed(self.decode4(doubled(self.from8(up8)) + self.skip4(at4) + self.alike4(alike)))
        middle = self.middle(up4)
        up2 = packed(self.decode2(doubled(self.from4(up4)) + self.skip2(at2) + self.pixels(planes)))
        detail = functional.pixel_shuffle(packed(self.fine(up2)), 2)
        logit = detail.float() + functional.interpolate(
            middle.float(), scale_factor=4.0, mode="bilinear"
        )
        return logit, middle, coarse, self._quality(up8, coarse, middle)

    def _quality(self, features, coarse, middle):
        inside, belief = coarse.detach().sigmoid(), middle.detach().float().sigmoid()
        area = belief.mean((2, 3)) + 1e-4
        sure = belief.square().mean((2, 3)) / area
        own = (features * inside).mean((2, 3)) / (inside.mean((2, 3)) + 1e-3)
        summary = [own, features.mean((2, 3)), area.log() / 3, 4 * sure - 3, (1.01 - sure).log()]
        return self.quality(torch.cat(summary, 1))[:, 0]
