"""An encoded tile of an image, which answers any number of prompts."""

import threading

import numpy as np

from pam_seg._util.recent import Recent
from pam_seg._util.types import Box
from pam_seg.segmentation.hints import Hints
from pam_seg.segmentation.images.checked import CheckedImage
from pam_seg.segmentation.images.grids import resampled
from pam_seg.segmentation.images.windows import intersection, placed, shape_of, whole, within
from pam_seg.segmentation.predictors.candidates import View
from pam_seg.segmentation.predictors.sam.prompts import CELLS, Prompt
from pam_seg.segmentation.predictors.sam.tiles import Picture, tile_for
from pam_seg.segmentation.predictors.sam.weights import named_folder

#: The latest encodings, of 17 MB each.
ENCODINGS = Recent(2**28)
# One encoding at a time: it takes all cores, and the next caller often wants the same one.
_lock = threading.Lock()


class Sight:
    """The `tile` of an image that shows a `frame`, given the `hints` within that frame.

    If the image is a crop, the tile is one of its source, so that other crops can share it. It may
    then reach beyond the crop, and `seen` is the part within.
    """

    def __init__(self, digest: str, image: CheckedImage, frame: Box, hints: Hints) -> None:
        source, crop = image.source or (image, whole(image.shape))
        frame, self.size = placed(frame, crop), max(shape_of(frame))
        tile = tile_for(frame, source.shape, source.spacing)
        picture = Picture.of(source, tile, frame, hints)
        self.tile = placed(tile, tuple(slice(-side.start, 0) for side in crop))
        self.seen = intersection(self.tile, whole(image.shape))
        with _lock:
            from pam_seg.segmentation.predictors.sam import runtime

            self._network = runtime.network(named_folder(), digest)
            key = self._network, picture.key()
            self._encoding = ENCODINGS.get(key, lambda: self._network.encode(picture.planes()))

    def answers(
        self, hints: Hints, window: Box, several: bool = False, guess: View | None = None
    ) -> list[View]:
        """Return one answer, or three, to the `hints` within a `window` of the image.

        It mends a `guess` better than it starts afresh from the same marks.
        """
        prompt = Prompt.of(hints, window, self.tile, self.size)
        earlier = None if guess is None else guess.on(self.tile, CELLS)
        logits, qualities = self._network.decode(self._encoding, prompt, several, earlier)
        cells = np.ceil(np.multiply(logits.shape[1:], shape_of(self.seen)) / shape_of(self.tile))
        marks = np.zeros(cells.astype(int), bool)
        places = prompt.points[prompt.labels] * shape_of(self.tile)
        places -= [side.start for side in within(self.seen, self.tile)]
        marks[*(places * cells / shape_of(self.seen)).astype(int).T] = True
        return [
            View(self.seen, resampled(logit, self.tile, self.seen, marks.shape, 0), quality, marks)
            for logit, quality in zip(logits, np.clip(qualities, 0.02, 0.98).tolist(), strict=True)
        ]
