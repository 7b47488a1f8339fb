"""Describe and decode a TIFF file."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from pam_seg.files.formats.header import Decoded, Header, upright
from pam_seg.files.formats.tiff import calibration, colours, geo, series


def read_header(path: Path, wanted: int | None) -> Header:
    with tifffile.TiffFile(path) as tiff:
        chosen = series.choose(tiff, wanted)
        other_files = series.require_whole(tiff, chosen)
        first = tiff.series[chosen[0]]
        shape, axes, page = first.shape, first.axes, first.keyframe
        if len(chosen) > 1:
            shape, axes = (len(chosen), *shape), "I" + axes
        letters = re.sub("[^XYZCQ]", "T", axes.replace("S", "C").replace("I", "Q"))
        if geo.is_map(page):  # Its tags place the pixels as they are stored.
            orientation, (geometry, options) = 1, geo.read(page)
        else:
            orientation = page.tags.valueof("Orientation", 1) if "YX" in axes else 1
            geometry, options = calibration.read(tiff, chosen[0], letters, orientation > 4)
        return Header(
            "TIFF",
            shape,
            letters,
            partial(_decode, path, chosen, axes, orientation),
            ".tif",
            partial(_write, "TYX" if "T" in letters else "ZYX", options),
            geometry,
            _bits(tiff, chosen[0]),
            page.iccprofile,
            other_files,
        )


def _bits(tiff: Any, index: int) -> int | None:
    page = tiff.series[index].keyframe
    if page.dtype is None or page.dtype.kind != "u" or not isinstance(page.bitspersample, int):
        return None
    bits = page.bitspersample
    if tiff.is_ome:
        bits = min(bits, calibration.ome_pixels(tiff, index).get("SignificantBits", bits))
    return bits if 1 < bits < 8 * page.dtype.itemsize else None


def _decode(path: Path, chosen: list[int], axes: str, orientation: int) -> Decoded:
    with tifffile.TiffFile(path) as tiff:
        parts = [tiff.series[index].asarray(maxworkers=1) for index in chosen]
        values = np.stack(parts) if len(parts) > 1 else parts[0]
        page = tiff.series[chosen[0]].keyframe
        turned = partial(upright, orientation=orientation, y=axes.find("Y"), x=axes.find("X"))
        missing = geo.missing_pixels(tiff, page, values, axes)
        shown = colours.as_shown(turned(values), page, axes)
        return shown._replace(missing=None if missing is None else turned(missing))


def _write(axes: str, options: dict[str, Any], path: Path, values: np.ndarray) -> None:
    if values.dtype == bool:
        values = values * np.uint8(255)
    if values.dtype == np.int32 and options.get("imagej"):  # its only type of 32 bits
        values = values.astype(np.float32)
    metadata = options.get("metadata", {}) | {"axes": axes[-values.ndim :]}
    options = {"ome": False} | options | {"metadata": metadata}
    tifffile.imwrite(path, values, photometric="minisblack", **options)
