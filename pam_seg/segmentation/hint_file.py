"""Hints on disk: a label image that any viewer opens, with the rest in its metadata.

Pixels are 0 (unmarked), 1 (foreground) or 2 (background), under a green and red palette. A JSON
record sits in the PNG text chunk "Description", or in the TIFF tag ImageDescription:

    {"pam_seg_hints": {"version": 1, "box": [[start, stop], ...] or null}}

Beside "box" there may be an "image", with texts that tell which image the hints were drawn on.
A probability map is kept in the private TIFF tag 65100, as deflated little-endian float32.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from pam_seg._util.atomic import atomic_path
from pam_seg.segmentation.hints import Hints, hinted_shape

FOREGROUND, BACKGROUND = 1, 2

_KEY = "pam_seg_hints"
_VERSION = 1
_PROBABILITY_TAG = 65100
_PALETTE = np.array([[0, 0, 0], [0, 255, 0], [255, 0, 0]], np.uint8)
_TIFF = ".tif", ".tiff"


def to_labels(hints: Hints, shape: tuple[int, ...]) -> np.ndarray:
    """Return the marks of checked hints as a uint8 label image."""
    labels = np.zeros(shape, np.uint8)
    for label, marks in ((FOREGROUND, hints.foreground), (BACKGROUND, hints.background)):
        if marks is not None:
            labels[marks] = label
    return labels


def from_labels(labels: np.ndarray, **others: Any) -> Hints:
    """Return the hints of a label image; a class without marks is None."""
    foreground, background = labels == FOREGROUND, labels == BACKGROUND
    return Hints(
        foreground if foreground.any() else None, background if background.any() else None, **others
    )


def save_hints(
    path: str | os.PathLike[str],
    hints: Hints,
    *,
    shape: tuple[int, ...] | None = None,
    image: Mapping[str, str] | None = None,
) -> None:
    """Write hints atomically, as .png (2-D, without a probability map) or as .tif (anything).

    `shape`, the image's spatial shape, is needed only if the hints hold no array. `image`
    identifies the image, and `drawn_on` returns it.
    """
    shape = shape or hinted_shape(hints)
    if shape is None:
        raise ValueError("these hints hold no array, so pass the image's spatial shape as shape=")
    hints = hints.checked(tuple(shape))
    suffix = Path(path).suffix.lower()
    allowed = (".png", *_TIFF) if len(shape) == 2 and hints.probability is None else _TIFF
    if suffix not in allowed:
        raise ValueError(f"cannot save these hints as {path}: use {' or '.join(allowed[:-1])}")
    box = None if hints.box is None else [[side.start, side.stop] for side in hints.box]
    record = {_KEY: {"version": _VERSION, "box": box} | ({"image": dict(image)} if image else {})}
    labels = to_labels(hints, shape)
    with atomic_path(path) as partial:
        if suffix in _TIFF:
            _write_tiff(partial, labels, record, hints.probability)
        else:
            _write_png(partial, labels, record)


def load_hints(path: str | os.PathLike[str], *, shape: tuple[int, ...] | None = None) -> Hints:
    """Read what `save_hints` wrote; with `shape`, refuse hints for an image of another shape."""
    with _reading(path):
        record = _record(path)
        if record is None:
            raise ValueError("it is not a hints file")
        if record["version"] != _VERSION:
            raise ValueError(f"it has version {record['version']}; update pam_seg to read it")
        labels, probability = _read_arrays(path, shape)
        if labels.dtype != np.uint8 or labels.max() > BACKGROUND:
            raise ValueError("it holds other labels than 0, 1 and 2")
        box = None if record["box"] is None else tuple(slice(a, b) for a, b in record["box"])
        return from_labels(labels, box=box, probability=probability).checked(labels.shape)


def is_hints_file(path: str | os.PathLike[str]) -> bool:
    """Tell, from its header, whether a file was written by `save_hints`."""
    try:
        with _reading(path):
            return _record(path) is not None
    except (ValueError, OSError):
        return False


def drawn_on(path: str | os.PathLike[str]) -> dict[str, str]:
    """Return the `image` that `save_hints` was given; it is empty if there was none."""
    with _reading(path):
        return dict((_record(path) or {}).get("image", {}))


@contextmanager
def _reading(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # Decoders raise all sorts on damaged files.
        raise ValueError(f"cannot load hints from {path}: {error}") from error


def _record(path: str | os.PathLike[str]) -> dict[str, Any] | None:
    if Path(path).suffix.lower() in _TIFF:
        import tifffile

        with tifffile.TiffFile(path) as file:
            text = file.pages.first.description
    else:
        with PngImagePlugin.PngImageFile(path) as picture:
            text = picture.info.get("Description", "")
    return json.loads(text)[_KEY] if _KEY in text else None


def _require_shape(found: tuple[int, ...], shape: tuple[int, ...] | None) -> None:
    if shape is not None and found != tuple(shape):
        raise ValueError(f"it has shape {found}, but the image has {tuple(shape)}")


def _read_arrays(
    path: str | os.PathLike[str], shape: tuple[int, ...] | None
) -> tuple[np.ndarray, np.ndarray | None]:
    if Path(path).suffix.lower() not in _TIFF:
        # `Image.open` would refuse the hints of a 200-megapixel photo.
        with PngImagePlugin.PngImageFile(path) as picture:
            _require_shape(picture.size[::-1], shape)
            if picture.mode not in ("P", "L"):
                raise ValueError("an editor has turned its labels into colours")
            return np.asarray(picture), None
    import tifffile

    with tifffile.TiffFile(path) as file:
        stored = tuple(json.loads(file.pages.first.description)["shape"])
        _require_shape(stored, shape)
        labels = file.asarray()
        if labels.shape != stored:
            raise ValueError("some of its slices are missing")
        packed = file.pages.first.tags.valueof(_PROBABILITY_TAG)
    if packed is None:
        return labels, None
    return labels, np.frombuffer(zlib.decompress(packed), "<f4").reshape(labels.shape)


def _write_png(path: Path, labels: np.ndarray, record: dict[str, Any]) -> None:
    picture = Image.fromarray(labels)
    picture.putpalette(_PALETTE.tobytes())
    text = PngImagePlugin.PngInfo()
    text.add_text("Description", json.dumps(record))
    picture.save(path, pnginfo=text, bits=8, compress_level=1)


def _write_tiff(
    path: Path, labels: np.ndarray, record: dict[str, Any], probability: np.ndarray | None
) -> None:
    import tifffile

    colormap = np.zeros((3, 256), np.uint16)
    colormap[:, : len(_PALETTE)] = _PALETTE.T * np.uint16(257)
    tags = []
    if probability is not None:
        packed = zlib.compress(probability.astype("<f4").tobytes(), 1)
        tags.append((_PROBABILITY_TAG, tifffile.DATATYPE.UNDEFINED, len(packed), packed, True))
    tifffile.imwrite(
        path,
        labels,
        photometric="palette",
        colormap=colormap,
        compression="zlib",
        metadata=record | {"axes": "ZYX"[-labels.ndim :]},
        extratags=tags,
    )
