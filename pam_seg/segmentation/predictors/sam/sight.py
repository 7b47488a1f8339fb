"""An encoded tile of an image, which answers any number of prompts."""

import threading
from collections import OrderedDict
from typing import Any

import numpy as np

from pam_seg._util.types import Box
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.windows import shape_of
from pam_seg.segmentation.predictors.candidates import View
from pam_seg.segmentation.predictors.sam.prompts import Prompt
from pam_seg.segmentation.predictors.sam.tiles import Picture, tile_for
from pam_seg.segmentation.predictors.sam.weights import named_folder

#: How many encodings, of 17 MB each, are kept.
KEPT_ENCODINGS = 16

_encodings: OrderedDict[tuple[Any, bytes], Any] = OrderedDict()
# One encoding at a time: it takes all cores, and the next caller often wants the same one.
_lock = threading.Lock()


class Sight:
    """The tile of an image that shows a `frame`, given the `hints` within that frame."""

    def __init__(self, digest: str, image: CheckedImage, frame: Box, hints: Hints) -> None:
        self.tile, self.size = tile_for(frame, image.shape, image.spacing), max(shape_of(frame))
        picture = Picture.of(image, self.tile, frame, hints)
        with _lock:
            from pam_seg.segmentation.predictors.sam import runtime

            self._network = runtime.network(named_folder(), digest)
            key = self._network, picture.key()
            self._encoding = _encodings.pop(key, None) or self._network.encode(picture.planes())
            _encodings[key] = self._encoding
            if len(_encodings) > KEPT_ENCODINGS:
                _encodings.popitem(last=False)

    def answers(self, hints: Hints, window: Box, several: bool = False) -> list[View]:
        """Return one answer, or three, to the `hints` within a `window` of the image."""
        prompt = Prompt.of(hints, window, self.tile, self.size)
        logits, qualities = self._network.decode(self._encoding, prompt, several)
        marks = np.zeros(logits.shape[1:], bool)
        marks[*(prompt.points[prompt.labels] * marks.shape).astype(int).T] = True
        qualities = np.clip(qualities, 0.02, 0.98).tolist()
        return [View(self.tile, *own, marks) for own in zip(logits, qualities, strict=True)]
