"""Find the image among a TIFF file's pages, and make sure that all of it is there."""

import math
import struct
from pathlib import Path
from typing import Any


def choose(tiff: Any, wanted: int | None) -> list[int]:
    """Return the indices of the series that make up the image."""
    found = dict(enumerate(tiff.series))
    if wanted in found:
        return [wanted]
    found = _without_accessories(found)
    first = next(iter(found.values()))
    # A stack that was written a page at a time has a series for each page.
    alike = len({(series.shape, series.dtype) for series in found.values()}) == 1
    is_stack = alike and not tiff.is_ome and first.shape == first.keyframe.shape
    if wanted is None and (len(found) == 1 or is_stack):
        return list(found)
    listing = ", ".join(f"{i}: {series.shape}" for i, series in list(found.items())[:8])
    raise ValueError(
        f"it holds {len(found)} series of pages ({listing}); choose one with `series=`"
    )


def _without_accessories(found: dict[int, Any]) -> dict[int, Any]:
    """Leave out masks and thumbnails, and a slide's label and overview beside its pyramid."""
    if not found:
        raise ValueError("the TIFF file holds no image")
    main = {i: s for i, s in found.items() if not (s.keyframe.is_reduced or s.keyframe.is_mask)}
    pyramid = max((_area(s) for s in main.values() if s.is_pyramidal), default=0)
    return {i: s for i, s in main.items() if s.is_pyramidal or _area(s) >= pyramid} or {0: found[0]}


def _area(series: Any) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength


def require_whole(tiff: Any, chosen: list[int]) -> tuple[Path, ...]:
    """Refuse an image that tifffile would cut short or fill with zeros; return its other files."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    pointer = tiff.filehandle.read(tiff.tiff.offsetsize)
    ends_early = struct.unpack(tiff.tiff.offsetformat, pointer)[0] != 0
    planes = sum(series.size // series.keyframe.size for series in tiff.series)
    if ends_early or planes < (tiff.imagej_metadata or {}).get("images", 1):
        raise ValueError("the TIFF file is cut short: some of its pages are missing")
    files = set()
    for series in (tiff.series[index] for index in chosen):
        if not series.is_multifile and series.dataoffset is not None:
            continue  # One block of bytes, which cannot be read unless it is whole.
        pages = [page for page in series if page is not None]
        expected = math.ceil(series.size / series.keyframe.size)
        if len(pages) < expected:
            raise ValueError(
                f"it has only {len(pages)} of its {expected} planes: it is cut short, or another "
                "file of its series is missing"
            )
        files |= {page.parent.filehandle.path for page in pages}
    return tuple(sorted(map(Path, files - {tiff.filehandle.path})))
