"""The pixel sizes of ImageJ's and OME's TIFF files."""

import math
import re
import unicodedata
from typing import Any

import tifffile

from pam_seg.files.formats.geometry import METRES, Geometry

_IMAGEJ_KEYS = re.compile("spacing|[yzt]?unit|finterval|fps|[xyz]origin")
_OME_KEYS = re.compile("(PhysicalSize[XYZ]|TimeIncrement)(Unit)?")
_UNIT_SPELLINGS = {
    "microns?|micromet(er|re)s?|\N{GREEK SMALL LETTER MU}m": "um",
    "nanomet(er|re)s?": "nm",
    "millimet(er|re)s?": "mm",
    "centimet(er|re)s?": "cm",
    "met(er|re)s?": "m",
    "inch(es)?": "in",
    "[a\xe5]|[a\xe5]ngstr[o\xf6]ms?": "\N{LATIN CAPITAL LETTER A WITH RING ABOVE}",
    "|pixels?|reference frame": None,
}

_Sizes = dict[str, tuple[float, str | None]]  # a step and its unit, by axis


def read(tiff: Any, index: int, axes: str, on_its_side: bool) -> tuple[Geometry, dict[str, Any]]:
    """Return a series' geometry, and the options with which tifffile writes the same again."""
    page = tiff.series[index].keyframe
    resolution = page.resolution[:: -1 if on_its_side else 1]
    options: dict[str, Any] = {}
    if all(resolution):
        options = {"resolution": resolution, "resolutionunit": page.resolutionunit}
    if tiff.is_ome:
        metadata = _matching(_OME_KEYS, ome_pixels(tiff, index))
        if on_its_side:
            metadata = {k.translate(str.maketrans("XY", "YX")): v for k, v in metadata.items()}
        return _in_one_unit(_ome_sizes(metadata)), options | {"ome": True, "metadata": metadata}
    if tiff.is_imagej and all(resolution):
        metadata = _matching(_IMAGEJ_KEYS, tiff.imagej_metadata)
        geometry = _imagej_geometry(metadata, resolution, is_stack="Z" in axes or "Q" in axes)
        escaped = {key: _escaped(value) for key, value in metadata.items()}
        return geometry, options | {"imagej": True, "metadata": escaped}
    return Geometry(), options  # The resolution alone is a size for printing, not a spacing.


def ome_pixels(tiff: Any, index: int) -> dict[str, Any]:
    """Return the attributes of an OME image's Pixels element."""
    images = tifffile.xml2dict(tiff.ome_metadata)["OME"].get("Image", {})
    return (images[index] if isinstance(images, list) else images).get("Pixels", {})


def _matching(keys: re.Pattern[str], metadata: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if keys.fullmatch(key)}


def _ome_sizes(pixels: dict[str, Any]) -> _Sizes:
    keys = {axis: f"PhysicalSize{axis}" for axis in "XYZ"}
    return {
        axis: (float(pixels[key]), _unit(pixels.get(f"{key}Unit", "um")))  # the schema's default
        for axis, key in keys.items()
        if key in pixels
    }


def _imagej_geometry(metadata: dict[str, Any], resolution: Any, is_stack: bool) -> Geometry:
    unit = metadata.get("unit", "")
    if _unit(unit) is None and "spacing" not in metadata:
        return Geometry()
    steps = {"X": 1 / resolution[0], "Y": 1 / resolution[1]}
    if "spacing" in metadata:
        steps["Z"] = abs(float(metadata["spacing"]))
    sizes = {a: (step, _unit(metadata.get(f"{a.lower()}unit", unit))) for a, step in steps.items()}
    geometry = _in_one_unit(sizes)
    if is_stack and "spacing" not in metadata:
        # ImageJ leaves out a depth of 1, measured or not: good for proportions, but no unit.
        return Geometry(geometry.steps | {"Z": 1.0})
    return geometry


def _in_one_unit(sizes: _Sizes) -> Geometry:
    """Convert steps to the unit of X, leaving out any that cannot be."""
    unit = sizes["X"][1] if "X" in sizes else None
    steps = {}
    for axis, (step, own) in sizes.items():
        if own == unit:
            steps[axis] = step
        elif own in METRES and unit in METRES:
            steps[axis] = float(f"{step * METRES[own] / METRES[unit]:.12g}")
    return Geometry({axis: step for axis, step in steps.items() if 0 < step < math.inf}, unit)


def _unit(name: object) -> str | None:
    text = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda escape: chr(int(escape[1], 16)), str(name))
    text = unicodedata.normalize("NFKC", text)
    for spellings, unit in _UNIT_SPELLINGS.items():
        if re.fullmatch(spellings, text, re.IGNORECASE):
            return unit
    return text


def _escaped(value: Any) -> Any:
    """Spell text in ASCII, as ImageJ does."""
    if not isinstance(value, str):
        return value
    return re.sub(r"[^\x00-\x7f]", lambda letter: f"\\u{ord(letter[0]):04X}", value)
