"""GeoJSON, as QuPath and QGIS read it."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pam_seg.files.exports.shapes import Polygon, Shape, signed_area
from pam_seg.files.images import ImageFile


def write_geojson(
    path: Path, shapes: Iterable[Shape], rows: Sequence[dict[str, Any]], image: ImageFile
) -> None:
    """Write a feature for each object with its row of the table: in pixels, or on a map's grid."""
    geometry = image.header.geometry
    is_map = image.header.format == "TIFF" and geometry.is_placed
    affine = geometry.affine if is_map else None
    content: dict[str, Any] = {"type": "FeatureCollection"}
    if affine is not None and geometry.crs:
        name = f"urn:ogc:def:crs:EPSG::{geometry.crs}"
        content["crs"] = {"type": "name", "properties": {"name": name}}
    content["features"] = [_feature(shape, rows[shape.row], affine) for shape in shapes]
    path.write_text(json.dumps(content, allow_nan=False), "utf-8")


def _feature(shape: Shape, row: dict[str, Any], affine: np.ndarray | None) -> dict[str, Any]:
    polygons = [_placed(polygon, affine) for polygon in shape.polygons()]
    geometry = {"type": "MultiPolygon", "coordinates": polygons}
    if len(polygons) == 1:
        geometry = {"type": "Polygon", "coordinates": polygons[0]}
    numbers = {k: v for k, v in row.items() if isinstance(v, float) and math.isfinite(v)}
    # QGIS shows the plain properties as attributes; QuPath reads the last four.
    properties = {key: row[key] for key in ("label", "id", "class", "unit")}
    properties |= {"score": shape.score, **numbers}
    properties |= {"objectType": "annotation", "name": str(shape.label), "measurements": numbers}
    if shape.annotation.class_name is not None:
        properties["classification"] = {"name": shape.annotation.class_name}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _placed(polygon: Polygon, affine: np.ndarray | None) -> list[Any]:
    """Return the rings as lists: the outer one anticlockwise and the holes clockwise."""
    if affine is not None:  # It places the pixels' centres.
        polygon = [(ring - 0.5) @ affine[:2, :2].T + affine[:2, 3] for ring in polygon]
    return [
        ring[:: 1 if (signed_area(ring) > 0) == (index == 0) else -1].tolist()
        for index, ring in enumerate(polygon)
    ]
