"""The exports, as the programs that they are for read them."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import tifffile
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from scipy import ndimage
from skimage.measure import points_in_poly

from pam_seg.files import read_image
from pam_seg.files.annotations.listing import Annotation, Listing
from pam_seg.files.exports.coco import coco_part, write_coco
from pam_seg.files.exports.geojson import write_geojson
from pam_seg.files.exports.shapes import shapes_of
from pam_seg.files.exports.yolo import write_yolo

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

# Ragged objects with holes and islands; a ring; whole columns; and the first and the last pixel.
LABELS = np.random.default_rng(0).choice(3, (23, 50), p=[0.2, 0.6, 0.2])
LABELS[2:11, 2:11], LABELS[4:9, 4:9], LABELS[6, 6] = 3, 0, 3
LABELS[:, 47:], LABELS[0, 0] = 4, 5
CLASSES = {3: "=cat", 18: "dog", 90: "unused"}
LISTING = Listing(
    tuple(Annotation((), 100 + k, c, CLASSES[c]) for k, c in enumerate([18, 3, 3, 18, 3])),
    classes=CLASSES,
    image_id=42,
)
ROWS = [{"label": k, "id": None, "class": None, "unit": "m^2", "area": 1.5} for k in range(1, 6)]
Y, X = np.indices(LABELS.shape) + 0.5


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(listing=LISTING, **options):
    tifffile.imwrite("a.tif", LABELS.astype(np.uint8), **options)
    windows = dict(enumerate(ndimage.find_objects(LABELS), 1))
    table = {"expected_iou": np.linspace(0.5, 0.9, 5)}
    image, found = read_image("a.tif"), SimpleNamespace(labels=LABELS, windows=windows, table=table)
    return list(shapes_of(found, image, listing)), image


def test_coco_keeps_pixels_ids_and_classes():
    parts = [coco_part(*exported(own), own) for own in (LISTING, LISTING, Listing())]
    write_coco(Path("o.json"), json.loads(json.dumps(parts)))
    coco = COCO("o.json")
    assert (len(coco.imgs), len(coco.anns)) == (3, 15)
    assert [category["name"] for category in coco.cats.values()] == [*CLASSES.values(), "object"]
    for label, entry in enumerate(coco.loadAnns(coco.getAnnIds(42)), 1):
        np.testing.assert_array_equal(coco.annToMask(entry), label == LABELS)
        theirs = coco_mask.encode(np.asfortranarray(label == LABELS, np.uint8))
        assert entry["segmentation"]["counts"] == theirs["counts"].decode()
        assert entry["bbox"] == coco_mask.toBbox(theirs).tolist()
        assert entry["area"] == coco_mask.area(theirs)
        source = LISTING.annotations[label - 1]
        assert (entry["id"], entry["category_id"]) == (source.id, source.class_id)
        assert entry["score"] == pytest.approx(0.4 + label / 10)


@pytest.mark.parametrize("is_map", [False, True])
def test_geojson_is_valid_and_holds_just_the_objects_pixels(is_map):
    keys = 1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633
    tags = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
    shapes, image = exported(extratags=[*tags, (34735, "H", 12, keys)] * is_map)
    write_geojson(Path("o.geojson"), shapes, ROWS, image)
    content = json.loads(Path("o.geojson").read_bytes())
    assert ("EPSG::32633" in str(content.get("crs"))) == is_map
    places = (5e5 + 10 * X, 4e6 - 10 * Y) if is_map else (X, Y)
    geometries = shapely.from_geojson(Path("o.geojson").read_bytes()).geoms
    assert len(geometries) == 5
    for label, geometry in enumerate(geometries, 1):
        assert geometry.is_valid
        assert all(part.exterior.is_ccw for part in shapely.get_parts(geometry))
        np.testing.assert_array_equal(shapely.contains_xy(geometry, *places), label == LABELS)
    properties = content["features"][0]["properties"]
    assert properties["classification"] == {"name": "dog"}
    assert (properties["score"], properties["measurements"]) == (0.5, {"area": 1.5})


def test_yolo_joins_holes_and_islands_into_one_polygon():
    shapes, image = exported()
    write_yolo(Path("a.txt"), shapes, CLASSES, image)
    lines = [np.array(line.split(), float) for line in Path("a.txt").read_text().splitlines()]
    assert [line[0] for line in lines] == [1, 0, 0, 1, 0]
    centres = np.stack([X.ravel() + 0.0113, Y.ravel() + 0.0071], 1)  # off the bridges
    for label, line in enumerate(lines, 1):
        assert 0 <= line[1:].min() <= line[1:].max() <= 1
        inside = points_in_poly(centres, line[1:].reshape(-1, 2) * (50, 23))
        np.testing.assert_array_equal(inside, LABELS.ravel() == label)
