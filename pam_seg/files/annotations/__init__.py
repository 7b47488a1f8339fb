"""Boxes and points as other programs save them: tables, COCO, YOLO and Pascal VOC."""

import re
from pathlib import Path

from pam_seg.files.annotations.coco import CocoFile
from pam_seg.files.annotations.listing import Catalogue
from pam_seg.files.annotations.sidecars import Sidecars
from pam_seg.files.annotations.table import AnnotationTable
from pam_seg.files.annotations.voc import read_voc
from pam_seg.files.annotations.yolo import read_yolo, yolo_classes

# Spreadsheets save tables as .txt too, but those start with names.
_ONLY_NUMBERS = re.compile(rb"(\xef\xbb\xbf)?[-+.\deE\s]*")


def open_boxes(path: Path) -> Catalogue:
    """Open a table, a COCO file, or a YOLO or Pascal VOC file or folder of them."""
    if path.is_dir():
        files = sorted(p for p in path.iterdir() if not p.name.startswith(".") and p.is_file())
    elif path.suffix.lower() == ".json":
        return CocoFile(path)
    elif path.suffix.lower() == ".xml" or (path.suffix.lower() == ".txt" and _is_yolo(path)):
        files = [path]
    else:
        return AnnotationTable(path, points=False)
    if voc := [file for file in files if file.suffix.lower() == ".xml"]:
        return Sidecars(path, voc, read_voc)
    yolo = [f for f in files if f.suffix.lower() == ".txt" and f.name.lower() != "classes.txt"]
    if not yolo:
        raise ValueError(f"{path} holds no boxes: no YOLO .txt files, and no Pascal VOC .xml files")
    return Sidecars(path, yolo, read_yolo, *yolo_classes(yolo[0].parent))


def _is_yolo(path: Path) -> bool:
    with path.open("rb") as file:
        return _ONLY_NUMBERS.fullmatch(file.read(1000)) is not None
