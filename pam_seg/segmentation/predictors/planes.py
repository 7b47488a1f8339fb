"""Show any number of channels to a network that knows grey and colour."""

import numpy as np

from pam_seg._util.types import Floats
from pam_seg.segmentation.images.colours import principal_planes


def one_or_three(planes: Floats) -> Floats:
    """Return planes (channels, *shape) as one, or else as three."""
    if len(planes) == 2:
        return np.stack([planes[0], planes.mean(axis=0), planes[1]])
    return principal_planes(planes, 3) if len(planes) > 3 else planes
