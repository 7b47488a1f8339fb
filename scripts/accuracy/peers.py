"""What users would pick instead. Each takes an example, and returns hints -> P(foreground)."""

from functools import cache, partial

import numpy as np
from scipy.special import expit

from scripts.benchmarks.grabcut import grabcut as five_iterations

SAM = "facebook/sam2.1-hiera-tiny"
_SIDE, _MEAN, _DEVIATION = 1024, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _photo(example):
    return np.ascontiguousarray(np.broadcast_to(example.image, (*example.truth.shape, 3)), np.uint8)


def grabcut(example):
    def probability(hints):
        foreground, background = hints.constraints(example.truth.shape)
        if not background.any():  # it needs some, so a box round everything loses its rim
            background = np.pad(background[1:-1, 1:-1], 1, constant_values=True)
        return five_iterations(_photo(example), foreground + 2 * background, bool(hints.box)) * 1.0

    return probability


@cache
def _sam():
    from transformers import Sam2Model

    return Sam2Model.from_pretrained(SAM).requires_grad_(False)


def sam(example):
    """Segment Anything 2.1 on the whole image; after one click, its favourite of three masks."""
    import torch

    resized = partial(torch.nn.functional.interpolate, mode="bilinear", antialias=True)
    planes = np.moveaxis((_photo(example) / 255 - _MEAN) / _DEVIATION, -1, 0)
    encoded = _sam().get_image_embeddings(resized(torch.Tensor(planes)[None], (_SIDE, _SIDE)))
    shape = example.truth.shape

    def places(positions):
        return torch.Tensor((np.multiply(positions, _SIDE) / shape)[:, ::-1].copy())

    def probability(hints):
        if hints.box:
            corners = np.transpose([(side.start, side.stop) for side in hints.box])
            prompt = {"input_boxes": places(corners).reshape(1, 1, 4), "multimask_output": False}
        else:
            clicks = np.argwhere(hints.foreground | hints.background)
            prompt = {
                "input_points": places(clicks)[None, None],
                "input_labels": torch.tensor(hints.foreground[*clicks.T]).int()[None, None],
                "multimask_output": len(clicks) == 1,
            }
        answer = _sam()(image_embeddings=encoded, **prompt)
        return expit(resized(answer.pred_masks[0], shape)[0, answer.iou_scores.argmax()].numpy())

    return probability
