"""Measure numbered regions, and turn the measurements of samples into a table with intervals."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.jit import kernel
from pam_seg._util.types import Box, Floats
from pam_seg.segmentation.images.grids import as_volume
from pam_seg.segmentation.intervals import require_level, size_interval, value_interval
from pam_seg.segmentation.objects.cuts import Cuts

Table: TypeAlias = dict[str, NDArray[Any]]

# Which of its eight cuts hold a pixel, for each byte from 1 to 255.
_HOLDS = np.unpackbits(np.arange(1, 256, dtype=np.uint8)[None], axis=0, bitorder="little")


def totals(pixels: NDArray[Any], window: Box, regions: NDArray[Any], count: int) -> Floats:
    """Return each region's pixel count, summed position and summed values.

    `regions` numbers the pixels of `window` from 1 to `count`, with 0 for none. The result has
    shape (count, 1 + ndim + channels).
    """
    values = pixels[window]
    if values.dtype not in (np.uint8, np.uint16, np.int16, np.float32):  # each kind is compiled
        values = values.astype(float, copy=False)
    sums = np.zeros((count + 1, 4 + pixels.shape[-1]))
    _add_up(as_volume(regions), values if regions.ndim == 3 else values[None], sums)
    sums = np.delete(sums[1:], np.s_[1 : 4 - regions.ndim], axis=1)
    sums[:, 1 : 1 + regions.ndim] += sums[:, :1] * [side.start for side in window]
    return sums


@kernel
def _add_up(regions: NDArray[Any], values: NDArray[Any], sums: Floats) -> None:
    for z, y in np.ndindex(regions.shape[:2]):
        for x, number in enumerate(regions[z, y]):
            if number:
                for column, term in enumerate((1, z, y, x)):
                    sums[number, column] += term
                for channel in range(values.shape[-1]):
                    sums[number, 4 + channel] += values[z, y, x, channel]


def totals_of_cuts(pixels: NDArray[Any], cuts: Cuts) -> tuple[Floats, Floats]:
    """Return the `totals` of each cut, and how many of its pixels the first cut holds too."""
    first, sums = next(iter(cuts)), []
    for plane in cuts.bits:
        shared = np.bincount(plane[first], minlength=256)[1:]
        by_byte = np.column_stack([totals(pixels, cuts.window, plane, 255), shared])
        sums.append(np.einsum("cb,bk->ck", _HOLDS, by_byte))
    every = np.concatenate(sums)[: cuts.count]
    return every[:, :-1], every[:, -1]


def table_of(
    own: Floats, sampled: Floats, spacing: tuple[float, ...], level: float, most_pixels: int
) -> Table:
    """Return the columns for objects with these `totals`: their `own`, and those `sampled`.

    `sampled` has shape (n_samples, *own.shape). An object's intervals come from the samples that
    hold it, and are widened to hold its own measurements.
    """
    require_level(level)
    estimates, samples, present = _means(own), _means(sampled), sampled[..., 0] > 0
    ends, held = np.full((2, *own.shape), np.nan), present.sum(axis=0)
    if len(sampled):  # what no sample holds may as well be nothing
        ends[:, :, 0] = np.zeros(len(own)), own[:, 0]
    for count in np.unique(held[held > 0]):
        alike = held == count
        values = samples.swapaxes(0, 1)[present.T & alike[:, None]]
        values = values.reshape(-1, count, own.shape[1]).swapaxes(0, 1)
        ends[:, alike, 0] = size_interval(values[..., 0], level)[::2].clip(0, most_pixels)
        ends[:, alike, 1:] = value_interval(values[..., 1:], level)[::2]
    known = np.where(np.isnan(ends) | np.isnan(estimates), ends, estimates)
    columns = estimates, np.minimum(ends[0], known[0]), np.maximum(ends[1], known[1])
    table: Table = {}
    for index, (name, unit) in enumerate(_units(spacing, own.shape[1]).items()):
        for ending, column in zip(("", "_low", "_high"), columns, strict=True):
            table[name + ending] = column[:, index] * unit
        if name == "area":
            table["presence"] = held / (len(sampled) or np.nan)
    return table


def _means(sums: Floats) -> Floats:
    """Divide all `totals` but the pixel count by that."""
    sizes = sums[..., :1]
    return np.concatenate([sizes, sums[..., 1:] / np.where(sizes > 0, sizes, np.nan)], axis=-1)


def _units(spacing: tuple[float, ...], width: int) -> dict[str, float]:
    """Name the measurements as `skimage.measure.regionprops_table` does, each with its unit."""
    channels = width - 1 - len(spacing)
    units = {"area": math.prod(spacing)} | {f"centroid-{a}": step for a, step in enumerate(spacing)}
    return units | {"intensity_mean" + f"-{c}" * (channels > 1): 1 for c in range(channels)}
