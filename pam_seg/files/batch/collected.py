"""The files that cover the objects of every result in a folder."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from pam_seg.files.batch.records import load_share
from pam_seg.files.batch.reports import ImageReport
from pam_seg.files.tables.objects import write_objects

#: Their names, by kind.
COLLECTED = {"objects": "objects.csv", "coco": "objects.json", "classes": "classes.txt"}


def collected_writers(
    folder: Path, reports: Iterable[ImageReport]
) -> dict[str, Callable[[Path], None]]:
    """Return what writes each of those files to which any result gives something, by kind."""
    names = sorted(report.name for report in reports if report.count is not None)
    shares = {name: share for name in names if (share := load_share(folder, name))}
    writers: dict[str, Callable[[Path], None]] = {}
    if shares:
        rows = {name: share["rows"] for name, share in shares.items()}
        writers["objects"] = partial(write_objects, rows_by_name=rows)
    if parts := [share["coco"] for share in shares.values() if "coco" in share]:
        from pam_seg.files.exports.coco import write_coco

        writers["coco"] = partial(write_coco, parts=parts)
    if classes := {name: share["classes"] for name, share in shares.items() if "classes" in share}:
        writers["classes"] = partial(_write_classes, classes)
    return writers


def _write_classes(by_image: dict[str, list[str]], path: Path) -> None:
    fullest = max(by_image, key=lambda name: len(by_image[name]))
    for name, classes in by_image.items():
        if classes != by_image[fullest][: len(classes)]:
            raise ValueError(
                f"the YOLO files of {name} and {fullest} number their classes differently; "
                "segment both from the same boxes, or into different folders"
            )
    path.write_text("".join(f"{name}\n" for name in by_image[fullest]), "utf-8")
