"""Read the boxes of a Pascal VOC file."""

from pathlib import Path
from xml.etree import ElementTree

from pam_seg.files.annotations.listing import Annotation, Listing


def read_voc(path: Path) -> Listing:
    """Read the objects, but not their parts."""
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotation":
        raise ValueError(f"it is no Pascal VOC file, as it starts with <{root.tag}>")
    width, height = (float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
    annotations = tuple(map(_annotation, root.iterfind("object")))
    return Listing(annotations, size=(width, height) if width and height else None)


def _annotation(entry: ElementTree.Element) -> Annotation:
    name = (entry.findtext("name") or "").strip()
    ends = [entry.findtext(f"bndbox/{end}") or "" for end in ("xmin", "ymin", "xmax", "ymax")]
    try:
        x0, y0, x1, y1 = map(float, ends)
    except ValueError:
        raise ValueError(f"the xmin, ymin, xmax, ymax of its object {name!r} are {ends}") from None
    # VOC counts pixels from 1, and includes the last.
    return Annotation((x0 - 1, y0 - 1, x1, y1), class_name=name or None)
