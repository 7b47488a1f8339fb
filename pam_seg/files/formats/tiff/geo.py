"""GeoTIFF: a raster's place on the map, and its pixels without data."""

from functools import reduce
from typing import Any

import numpy as np
from tifffile import DATATYPE, PHOTOMETRIC

from pam_seg.files.formats.geometry import Geometry, steps_of

_SCALE, _TIE_POINTS, _TRANSFORMATION, _SENSOR_MODEL = 33550, 33922, 34264, 50844
_PLACE_TAGS = _SCALE, _TIE_POINTS, _TRANSFORMATION, _SENSOR_MODEL
_KEY_TAGS = 34735, 34736, 34737
_NO_DATA = 42113
_LINEAR_UNITS = {9001: "m", 9002: "ft", 9003: "US ft", 9036: "km"}
# Web and World Mercator. Their square metre is one only at the equator, and a quarter in Oslo.
_MERCATOR = 3857, 3395
_IN_DEGREES, _PIXEL_IS_POINT, _USER_DEFINED = 2, 2, 32767


def is_map(page: Any) -> bool:
    """Tell whether a page says where on Earth it lies."""
    return any(code in page.tags for code in _PLACE_TAGS)


def read(page: Any) -> tuple[Geometry, dict[str, Any]]:
    """Return a page's geometry, and the options with which tifffile writes the same again."""
    tags = [_copy(page.tags[code]) for code in _PLACE_TAGS + _KEY_TAGS if code in page.tags]
    keys = page.geotiff_tags or {}
    affine = _affine(page)
    if affine is None:  # Control points alone give no grid.
        return Geometry(is_placed=True), {"extratags": tags}
    if keys.get("GTRasterTypeGeoKey") != _PIXEL_IS_POINT:
        affine[:, 3] += affine @ (0.5, 0.5, 0, 0)
    # A square degree is no area: it shrinks towards the poles.
    in_degrees = keys.get("GTModelTypeGeoKey") == _IN_DEGREES
    crs = int(keys.get("GeographicTypeGeoKey" if in_degrees else "ProjectedCSTypeGeoKey", 0))
    unit = _LINEAR_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 0))
    geometry = Geometry(
        {} if in_degrees else steps_of(affine, "XY"),
        None if in_degrees or crs in _MERCATOR else unit,
        affine,
        is_placed=True,
        crs=None if crs in (0, _USER_DEFINED) else crs,
    )
    return geometry, {"extratags": tags}


def _copy(tag: Any) -> tuple[Any, ...]:
    """Text is copied as bytes, as keys point into it; numbers are not, for their byte order."""
    if tag.dtype == DATATYPE.ASCII:
        return tag.astuple()
    return tag.code, tag.dtype, tag.count, tag.value, True


def _affine(page: Any) -> np.ndarray | None:
    affine = np.eye(4)
    scale, ties = page.tags.valueof(_SCALE), page.tags.valueof(_TIE_POINTS)
    if _TRANSFORMATION in page.tags:
        affine[:2] = np.reshape(page.tags.valueof(_TRANSFORMATION), (4, 4))[:2]
    elif scale is not None and ties is not None:
        column, row, _, east, north, _ = ties[:6]
        affine[0] = scale[0], 0, 0, east - column * scale[0]
        affine[1] = 0, -scale[1], 0, north + row * scale[1]
    else:
        return None
    return affine if np.linalg.det(affine) else None


def missing_pixels(tiff: Any, page: Any, values: np.ndarray, axes: str) -> np.ndarray | None:
    """Return where a file says it has no data: by a value, by a mask, or by a map's alpha."""
    found = []
    if declared := page.tags.valueof(_NO_DATA):
        equal = _holds(values, float(declared.replace(",", ".")))
        if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and values.dtype == np.uint8:
            # In a photo, pure red is a colour, though its other bands hold the no-data value 0.
            equal = np.all(equal.take(range(3), axes.index("S")), axes.index("S"), keepdims=True)
        found.append(equal)
    if is_map(page) and any(page.extrasamples[-1:]):
        found.append(values.take([-1], axes.index("S")) == 0)
    size = page.imagelength, page.imagewidth
    others = [axis for axis, letter in enumerate(axes) if letter not in "YX"]
    for mask in (series.keyframe for series in tiff.series):
        if mask.is_mask and mask.shape == size and mask is not page:
            found.append(np.expand_dims(mask.asarray() == 0, others))
    return reduce(np.logical_or, found) if found else None


def _holds(values: np.ndarray, no_data: float) -> Any:
    if values.dtype.kind != "f":
        return values == no_data
    if np.isnan(no_data):
        return np.isnan(values)
    # Writers print the largest float32 with too few digits to tell it exactly.
    if abs(no_data) > 0.9999 * float(np.finfo(values.dtype).max):
        return values * values.dtype.type(np.sign(no_data)) > 0.9999 * np.finfo(values.dtype).max
    return values == values.dtype.type(no_data)
