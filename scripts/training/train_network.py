"""Train the convolutional predictor.

DATA holds the sets named in training/datasets.py. The run goes on from CHECKPOINT if that exists.
It needs the extra `train`. export_network.py ships the result.
"""

import argparse
import copy
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from pam_seg._util.atomic import atomic_path
from pam_seg.segmentation.predictors.convnet.encoding import encoded
from scripts.training.architecture import Network
from scripts.training.crops import Lessons, Subjects

SIDE = 128
BATCH = 16
BACKBONE_RATE, OTHER_RATE = 2e-3, 8e-4  # the pretrained weights are large
#: How often a lesson comes again with corrections.
CORRECTED = {"click": 0.42, "strokes": 0.15, "box": 0.1, "guess": 0.15}


def losses(outputs, truth, known, beyond):
    """Return the loss and each crop's IoU."""
    logit, middle, coarse, quality = (output.float() for output in outputs)
    area = (truth * known).sum((1, 2, 3))
    weight = 0.5 / (area / SIDE**2 + 0.03).sqrt()  # so that small objects count too
    total = 0
    for values, stride, share in ((logit, 1, 1), (middle, 4, 0.25), (coarse, 8, 0.25)):
        target, scored = (functional.avg_pool2d(maps, stride) for maps in (truth, known))
        miss = functional.binary_cross_entropy_with_logits(values, target, scored, reduction="none")
        total = total + share * 2 * weight * miss.mean((1, 2, 3))

    def overlap(mask, extra):
        both = (mask * truth * known).sum((1, 2, 3))
        return (both + 8) / ((mask * known).sum((1, 2, 3)) + area - both + extra + 8)

    iou = overlap((logit.detach() > 0).float(), beyond)
    total = total + 1 - overlap(logit.sigmoid(), 0)
    return total.mean() + 0.7 * functional.binary_cross_entropy_with_logits(quality, iou), iou


def optimiser_of(network, pretrained):
    groups = defaultdict(list)
    for name, parameter in network.named_parameters():
        matrix = parameter.ndim > 1
        rate = BACKBONE_RATE if name in pretrained and matrix else OTHER_RATE
        groups[rate, 0.05 * matrix].append(parameter)
    return torch.optim.AdamW(
        [{"params": own, "peak": key[0], "weight_decay": key[1]} for key, own in groups.items()],
        betas=(0.9, 0.99),
        fused=True,
    )


def tensors(batch):
    planes = torch.from_numpy(np.stack([encoded(lesson.crop) for lesson in batch]))
    truth, known, beyond = (
        torch.from_numpy(np.array([getattr(lesson, name) for lesson in batch], np.float32))
        for name in ("truth", "known", "beyond")
    )
    planes = planes.to(torch.bfloat16, memory_format=torch.channels_last)
    return planes, truth[:, None], known[:, None], beyond


def train(data, checkpoint, minutes):
    torch.manual_seed(0)
    network = Network()
    pretrained = network.pretrained()
    network.to(memory_format=torch.channels_last)
    optimiser = optimiser_of(network, pretrained)
    step, spent = 0, 0.0
    if checkpoint.exists():
        stored = torch.load(checkpoint)
        network.load_state_dict(stored["network"])
        optimiser.load_state_dict(stored["optimiser"])
        step, spent = stored["step"], stored["seconds"]
    # What ships is a running mean of the weights, which is steadier than any one step.
    average = copy.deepcopy(network.state_dict())
    if checkpoint.exists():
        average = stored.get("average", average)
    lessons = Lessons(Subjects(data, np.random.default_rng(step)))

    def forward(planes, *answers):
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(planes)
        return outputs[0].detach(), *losses(outputs, *answers)

    again, scores, clock = [], defaultdict(list), None
    while (done := spent / 60 / minutes) < 1:
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min((step + 1) / 200, 1, ((1 - done) / 0.7) ** 1.5)
        batch = again + [lessons.draw(SIDE) for _ in range(BATCH - len(again))]
        logit, loss, iou = forward(*tensors(batch))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2, error_if_nonfinite=True)
        optimiser.step()
        optimiser.zero_grad()
        if step % 8 == 0:
            for name, values in network.state_dict().items():
                if values.is_floating_point():
                    average[name].lerp_(values, 0.02)
        for place, lesson in enumerate(batch):
            scores[lesson.mode + "+" * (place < len(again))].append(float(iou[place]))
        again = [
            corrected
            for lesson, answer in zip(batch, logit[:, 0].numpy(), strict=True)
            if lessons.rng.random() < CORRECTED.get(lesson.mode, 0)
            and (corrected := lessons.corrected(lesson, answer))
        ]
        now = time.process_time()
        step, spent, clock = step + 1, spent + now - (clock or now), now
        if step % 500 == 0 or spent >= 60 * minutes:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with atomic_path(checkpoint) as partial:
                torch.save(state | {"average": average, "step": step, "seconds": spent}, partial)
            means = (f"{mode} {np.mean(own):.3f}" for mode, own in sorted(scores.items()))
            print(f"{spent / 60:.1f} min, {step * BATCH} crops:", *means, flush=True)
            scores.clear()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--minutes", type=float, default=120, help="of processor time, in all")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    train(args.data, args.checkpoint, args.minutes)
