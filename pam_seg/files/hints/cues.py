"""Read a user's cue, such as a depth map, from a file that lies over the image."""

import math
from pathlib import Path

import numpy as np

from pam_seg.files.hints.layers import filled, read_layer, require_data
from pam_seg.files.images import ImageFile, naming


def read_cue(path: Path, image: ImageFile) -> np.ndarray:
    """Return the values as they are stored: shape (*shape), or (*shape, k) for k channels."""
    with naming(path):
        layer = read_layer(path, image, most_leading=math.inf)
        require_data(layer, image)
        values = filled(layer).colours
    is_grey = values.shape[-1] in (1, 3) and np.all(values == values[..., :1])
    return values[..., 0] if is_grey else values
