"""Solve for alpha with pymatting, under a prior.

The method is that of Levin, Lischinski and Weiss, "A closed-form solution to natural image
matting" (2008): within each small window, alpha is a linear function of colour.
"""

import numpy as np
from scipy import sparse

from pam_seg._util.types import Floats, Mask
from pam_seg.segmentation.images.colours import principal_planes
from pam_seg.segmentation.matting.library import pymatting

_EPSILON = 1e-5
_TOLERANCE = 2e-4  # of a pixel's residual


def closed_form(planes: Floats, start: Floats, unknown: Mask, weights: Floats) -> Floats:
    """Return the alpha (n,) of the n `unknown` pixels.

    Parameters
    ----------
    planes : ndarray, shape (channels, height, width)
    start : ndarray, shape (height, width)
        The alpha of the known pixels, and the prior's mean for the others.
    unknown : ndarray of bool, shape (height, width)
    weights : ndarray, shape (n,)
        The prior's precision, above 0. The image's own is about 8.
    """
    library, chosen = pymatting(), np.flatnonzero(unknown)
    planes = principal_planes(planes, 3) if len(planes) > 3 else planes
    colours = np.zeros((*unknown.shape, 3))
    colours[..., : len(planes)] = np.moveaxis(planes, 0, -1)
    rows = library.cf_laplacian(colours, _EPSILON, is_known=~unknown)[chosen]
    system = rows[:, chosen] + sparse.diags(weights, format="csr", dtype=float)
    limit = _TOLERANCE * len(chosen) ** 0.5
    change = library.cg(system, -(rows @ start.ravel()), atol=limit, M=library.jacobi(system))
    return start[unknown] + change
