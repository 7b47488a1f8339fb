"""Resize planes as Pillow does, on whose crops the network was trained, but faster."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.jit import frozen, kernel
from pam_seg._util.types import Floats


def squared(planes: Floats, side: int) -> Floats:
    """Return planes (n, h, w) as (n, side, side): by Hamming's filter if smaller, else linearly."""
    shrinking = planes[0].size > side**2
    for _ in range(2):
        turned = np.empty((len(planes), planes.shape[2], side), np.float32)
        _filter(frozen(planes, np.float32), *_taps(planes.shape[1], side, shrinking), turned)
        planes = turned
    return planes


@lru_cache(32)
def _taps(length: int, side: int, hamming: bool) -> tuple[NDArray[np.intp], Floats]:
    """Return the rows (side, taps) that each new row mixes, and their weights."""
    reach, centres = max(length / side, 1), (np.arange(side)[:, None] + 0.5) * length / side
    rows = (centres - reach + 0.5).clip(0).astype(np.intp) + np.arange(math.ceil(2 * reach))
    away = np.abs(rows + 0.5 - centres) / reach
    weights = np.sinc(away) * (0.54 + 0.46 * np.cos(np.pi * away)) if hamming else 1 - away
    weights *= (away < 1) & (rows < length)
    weights /= weights.sum(axis=1, keepdims=True)
    return rows.clip(0, length - 1), weights.astype(np.float32)


@kernel
def _filter(planes: Floats, rows: NDArray[np.intp], weights: Floats, turned: Floats) -> None:
    """Mix whole rows, which add up as vectors, and write each result as a column."""
    line = np.zeros(planes.shape[2], np.float32)
    for plane in range(len(planes)):
        for new in range(len(rows)):
            for tap in range(rows.shape[1]):
                row, weight = planes[plane, rows[new, tap]], weights[new, tap]
                for k in range(len(line)):
                    line[k] += weight * row[k]
            for k in range(len(line)):
                turned[plane, k, new], line[k] = line[k], 0
