"""Run Segment Anything's encoder and decoder."""

from functools import cache
from typing import Any

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.sam.prompts import Prompt
from pam_seg.segmentation.predictors.sam.weights import checked_folder

try:
    import torch
    from safetensors.torch import load_file
    from transformers import Sam2Config, Sam2Model
except ImportError:
    raise ImportError(
        "Segment Anything needs torch and transformers: install pam_seg with its [sam] extra"
    ) from None

_SIDE = 1024
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Encoding(list):
    """The encoder's maps of a picture."""

    @property
    def nbytes(self) -> int:
        """The memory that they take."""
        return sum(maps.nbytes for maps in self)


class Network:
    """The network with the weights that have `digest`, on a GPU if torch finds one."""

    def __init__(self, folder: str | None, digest: str) -> None:
        found = checked_folder(folder, digest)
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        # Not `from_pretrained`, which prints a bar and a warning; nor may the caller's seed move.
        with torch.random.fork_rng(devices=[]):
            self.model = Sam2Model(Sam2Config.from_json_file(found / "config.json"))
        stored = load_file(found / "model.safetensors")  # it also holds what videos need
        self.model.load_state_dict({name: stored[name] for name in self.model.state_dict()})
        self.model.eval().to(self.device)

    def _tensor(self, values: Any) -> Any:
        return torch.tensor(np.ascontiguousarray(values, np.float32), device=self.device)

    @torch.inference_mode()
    def encode(self, picture: Floats) -> Encoding:
        """Return the encoding of one or three planes (channels, h, w) that run from 0 to 1."""
        raise_if_cancelled()
        planes = torch.nn.functional.interpolate(
            torch.tensor(picture)[None], (_SIDE, _SIDE), mode="bilinear", antialias=True
        ).to(self.device)
        mean, deviation = (self._tensor(own)[:, None, None] for own in (_MEAN, _DEVIATION))
        return Encoding(self.model.get_image_embeddings((planes - mean) / deviation))

    @torch.inference_mode()
    def decode(
        self, encoding: Encoding, prompt: Prompt, several: bool, guess: Floats | None
    ) -> tuple[Floats, Floats]:
        """Return one or three log-odds (n, *CELLS), and the IoU that it expects of each.

        `guess` is the log-odds (*CELLS) of an earlier answer.
        """
        raise_if_cancelled()
        inputs = {}
        if len(prompt.points):
            inputs["input_points"] = self._tensor(_SIDE * prompt.points[None, None, :, ::-1])
            inputs["input_labels"] = self._tensor(prompt.labels[None, None]).int()
        if prompt.box is not None:
            inputs["input_boxes"] = self._tensor(_SIDE * prompt.box[:, ::-1].reshape(1, 1, 4))
        if guess is not None:
            inputs["input_masks"] = self._tensor(guess[None, None])
        answer = self.model(image_embeddings=encoding, multimask_output=several, **inputs)
        return answer.pred_masks[0, 0].cpu().numpy(), answer.iou_scores[0, 0].cpu().numpy()


network = cache(Network)
