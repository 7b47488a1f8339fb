"""Read the boxes of YOLO's label files."""

from pathlib import Path

from pam_seg.files.annotations.listing import Annotation, Listing
from pam_seg.files.images import naming

# A detector's fractions can stick out of the image a little.
FRACTIONS_END = 1.5
_MOST_CLASSES = 100_000


def read_yolo(path: Path) -> Listing:
    """Read lines of a class and a box's centre and size, or of a class and a polygon."""
    lines = enumerate(path.read_text("utf-8-sig").splitlines(), 1)
    annotations = tuple(_annotation(line, number) for number, line in lines if line.strip())
    return Listing(annotations, in_fractions=True)


def yolo_classes(folder: Path) -> tuple[dict[int, str], list[Path]]:
    """Return the names in the classes.txt in or beside a folder of labels, and that file."""
    for path in folder / "classes.txt", folder.absolute().parent / "classes.txt":
        if path.is_file():
            with naming(path):
                lines = path.read_text("utf-8-sig").splitlines()
            return {n: name.strip() for n, name in enumerate(lines) if name.strip()}, [path]
    return {}, []


def _annotation(line: str, number: int) -> Annotation:
    try:
        kind, *values = map(float, line.split())
    except ValueError:
        kind, values = -1.0, []
    values = values[: len(values) // 2 * 2]  # An odd one out is a detector's confidence.
    if len(values) < 4 or not (kind.is_integer() and 0 <= kind < _MOST_CLASSES):
        raise ValueError(f"line {number} is not YOLO's class, x, y, width, height: {line[:60]!r}")
    if not all(abs(value) < FRACTIONS_END for value in values):
        raise ValueError(
            f"line {number} is not in fractions of the image, as YOLO's are: {line[:60]!r}"
        )
    if len(values) > 4:
        xs, ys = values[::2], values[1::2]
        return Annotation((min(xs), min(ys), max(xs), max(ys)), class_id=int(kind))
    x, y, width, height = values
    corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return Annotation(corners, class_id=int(kind))
