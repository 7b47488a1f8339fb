"""TIFF, with ImageJ's and OME's axes and calibration, by tifffile."""

import re
import struct
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from pam_seg.files.formats.header import Decoded, Header, upright

_MICROMETRES = {"m": 1e6, "cm": 1e4, "mm": 1e3, "um": 1.0, "nm": 1e-3, "Å": 1e-4}
_GREY_OR_RGB = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)

_Calibration = tuple[dict[str, float], str | None]


def read_header(path: Path, series: int | None) -> Header:
    with tifffile.TiffFile(path) as tiff:
        _require_all_pages(tiff)
        chosen = _choose_series(tiff, series)
        first = tiff.series[chosen[0]]
        shape, axes, page = first.shape, first.axes, first.keyframe
        if len(chosen) > 1:
            shape, axes = (len(chosen), *shape), "Z" + axes
        steps, unit = _ome_steps(tiff, chosen[0]) if tiff.is_ome else _imagej_steps(tiff)
        resolution = page.resolution
        orientation = page.tags.valueof("Orientation", 1) if "YX" in axes else 1
        if orientation > 4:
            resolution = resolution[::-1]
            steps = {{"X": "Y", "Y": "X"}.get(axis, axis): step for axis, step in steps.items()}
        tags = {"resolution": resolution, "resolutionunit": page.resolutionunit}
        write = partial(_write, steps, unit, tiff.is_ome, tags if all(resolution) else {})
    decode = partial(_decode, path, chosen, axes, orientation)
    letters = re.sub("[^XYZCQ]", "Z", axes.replace("S", "C"))
    return Header("TIFF", shape, letters, decode, ".tif", write, steps, unit)


def _require_all_pages(tiff: Any) -> None:
    """Refuse a stack that was cut short, of which tifffile would return the first pages."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    pointer = tiff.filehandle.read(tiff.tiff.offsetsize)
    ends_early = struct.unpack(tiff.tiff.offsetformat, pointer)[0] != 0
    planes = sum(series.size // series.keyframe.size for series in tiff.series)
    if ends_early or planes < (tiff.imagej_metadata or {}).get("images", 1):
        raise ValueError("the TIFF file is cut short: some of its pages are missing")


def _choose_series(tiff: Any, wanted: int | None) -> list[int]:
    found = {i: s for i, s in enumerate(tiff.series) if i == 0 or not s.keyframe.is_reduced}
    if wanted in found:
        return [wanted]
    # A stack that was written a page at a time has a series for each page.
    alike = len({(s.shape, s.dtype) for s in found.values()}) == 1
    is_stack = alike and not tiff.is_ome and found[0].shape == found[0].keyframe.shape
    if wanted is None and (len(found) == 1 or is_stack):
        return list(found)
    listing = ", ".join(f"{i}: {series.shape}" for i, series in list(found.items())[:8])
    raise ValueError(f"it holds {len(found)} series of pages ({listing}); choose one with --series")


def _imagej_steps(tiff: Any) -> _Calibration:
    """Read ImageJ's calibration. The resolution alone is a size for printing, not a spacing."""
    metadata = tiff.imagej_metadata or {}
    unit = _unit(metadata.get("unit"))
    x, y = tiff.pages.first.resolution
    if not (x and y) or (unit is None and "spacing" not in metadata):
        return {}, None
    steps = {"X": 1 / x, "Y": 1 / y, "Z": abs(float(metadata.get("spacing", 1))) or 1.0}
    units = {axis: _unit(metadata.get(f"{axis.lower()}unit")) or unit for axis in steps}
    return _in_one_unit(steps, units)


def _ome_steps(tiff: Any, index: int) -> _Calibration:
    images = tifffile.xml2dict(tiff.ome_metadata)["OME"].get("Image", {})
    pixels = (images[index] if isinstance(images, list) else images).get("Pixels", {})
    if "PhysicalSizeX" not in pixels:
        return {}, None
    steps = {a: float(pixels.get(f"PhysicalSize{a}", pixels["PhysicalSizeX"])) for a in "XYZ"}
    given = {a: a if f"PhysicalSize{a}" in pixels else "X" for a in steps}
    units = {a: _unit(pixels.get(f"PhysicalSize{given[a]}Unit", "um")) for a in steps}
    return _in_one_unit(steps, units)


def _unit(name: object) -> str | None:
    if name in (None, "", "pixel", "pixels"):
        return None
    return re.sub(r"^(microns?|micrometers?|(\u00b5|\u03bc|\\u00B5)m)$", "um", str(name))


def _in_one_unit(steps: dict[str, float], units: dict[str, str | None]) -> _Calibration:
    unit = units["X"]
    for axis, other in units.items():
        if unit in _MICROMETRES and other in _MICROMETRES:
            steps[axis] *= _MICROMETRES[other] / _MICROMETRES[unit]
    return steps, unit


def _decode(path: Path, chosen: list[int], axes: str, orientation: int) -> Decoded:
    with tifffile.TiffFile(path) as tiff:
        parts = [tiff.series[index].asarray(maxworkers=1) for index in chosen]
        values = np.stack(parts) if len(parts) > 1 else parts[0]
        values = upright(values, orientation, axes.find("Y"), axes.find("X"))
        return _as_shown(values, tiff.series[chosen[0]].keyframe, axes, tiff.is_imagej)


def _as_shown(values: np.ndarray, page: Any, axes: str, is_imagej: bool) -> Decoded:
    has_alpha = bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED
    kind = page.tags.valueof("PhotometricInterpretation", PHOTOMETRIC.MINISBLACK)
    is_indexed = values.dtype.kind in "bu" and page.bitspersample <= 16 and "S" not in axes
    if is_imagej and kind in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.MINISWHITE):
        return Decoded(values)  # ImageJ's lookup tables colour the display, not the data.
    if kind == PHOTOMETRIC.PALETTE:
        palette = page.colormap.T
        return Decoded(values, palette if palette.max() > 255 else palette.astype(np.uint8))
    if kind == PHOTOMETRIC.MINISWHITE and is_indexed:
        greys = np.arange(2**page.bitspersample)[::-1, None]
        return Decoded(values, greys.astype(values.dtype))
    if kind == PHOTOMETRIC.SEPARATED and values.dtype.kind == "u" and page.samplesperpixel == 4:
        top = np.iinfo(values.dtype).max
        paper, black = np.split(top - values, [3], axes.index("S"))
        return Decoded(np.rint(paper * (black / np.float32(top))).astype(values.dtype))
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if kind in _GREY_OR_RGB or (kind == PHOTOMETRIC.YCBCR and is_jpeg):
        return Decoded(values, has_alpha=has_alpha)
    raise ValueError(f"its colours are {getattr(kind, 'name', kind)}; save it as RGB or grey")


def _write(
    steps: dict[str, float],
    unit: str | None,
    is_ome: bool,
    tags: dict[str, Any],
    path: Path,
    values: np.ndarray,
) -> None:
    if values.dtype == bool:
        values = values * np.uint8(255)
    metadata: dict[str, Any] = {"axes": "ZYX"[-values.ndim :]}
    if is_ome:
        for axis, step in steps.items():
            metadata[f"PhysicalSize{axis}"] = step
            metadata[f"PhysicalSize{axis}Unit"] = "\u00b5m" if unit == "um" else unit
    elif steps:
        metadata |= {"spacing": steps["Z"], "unit": ascii(unit or "pixel")[1:-1]}
        tags = {"resolution": (1 / steps["X"], 1 / steps["Y"]), "imagej": True}
    tifffile.imwrite(path, values, photometric="minisblack", ome=is_ome, metadata=metadata, **tags)
