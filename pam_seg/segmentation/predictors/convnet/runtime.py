"""Run the network."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.convnet.encoding import Crop, encoded
from pam_seg.segmentation.predictors.odds import sigmoid
from pam_seg.segmentation.predictors.sessions import session_of

#: Stored models name this network by its version, so the file must never change once released.
WEIGHTS = Path(__file__).with_name("convnet_1.onnx")
#: A change to planes (..., h, w) that undoes itself.
Turn: TypeAlias = Callable[[Floats], Floats]


def mirrored(planes: Floats) -> Floats:
    """Swap left and right."""
    return planes[..., ::-1]


def transposed(planes: Floats) -> Floats:
    """Swap rows and columns."""
    return planes.swapaxes(-1, -2)


class Answer(NamedTuple):
    """The log-odds (h, w) of a crop, and the IoU that the network expects of their mask."""

    logit: Floats
    quality: float


def answer(crop: Crop, turn: Turn = np.asarray) -> Answer:
    """Return the network's answer, when it is shown the crop after a `turn`."""
    raise_if_cancelled()
    logit, quality = session_of(WEIGHTS).run(None, {"planes": turn(encoded(crop))[None].copy()})
    return Answer(turn(logit[0]), float(sigmoid(quality[0])))
