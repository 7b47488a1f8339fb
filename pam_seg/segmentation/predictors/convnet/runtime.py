"""Run the network."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg._util.types import Floats
from pam_seg.segmentation.predictors.convnet.encoding import Crop, encoded
from pam_seg.segmentation.predictors.odds import sigmoid
from pam_seg.segmentation.predictors.sessions import session_of

#: Stored models name this network by its version, so the file must never change once released.
WEIGHTS = Path(__file__).with_name("convnet_1.onnx")


class Answer(NamedTuple):
    """The log-odds (h, w) of a crop, and the IoU that the network expects of their mask."""

    logit: Floats
    quality: float


def answer(crop: Crop, mirrored: bool = False) -> Answer:
    """Return the network's answer; `mirrored` shows it the crop from right to left."""
    raise_if_cancelled()
    way = np.s_[..., :: -1 if mirrored else 1]
    logit, quality = session_of(WEIGHTS).run(None, {"planes": encoded(crop)[way][None].copy()})
    return Answer(logit[0][way], float(sigmoid(quality[0])))
