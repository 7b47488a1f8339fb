"""Hints on disk: a label image that any viewer opens, with the rest in its metadata.

Pixels are the labels of a `Markup`, in 2-D under a palette that starts with green and red. A JSON
record sits in the PNG text chunk "Description", the TIFF tag ImageDescription, or a NIfTI's
comment:

    {"pam_seg_hints": {"version": 1, "box": [[start, stop], ...] or null}}

Version 2 is written only if a label is above 2, and has "boxes", by label, in place of "box".
Either may have "clicks", which lists the marked pixels that are no strokes, and "image", with texts
that tell which image the hints were drawn on. A probability map is deflated little-endian float32:
in the private TIFF tag 65100, or in base 64 as "probability" in a NIfTI's record.
"""

import base64
import colorsys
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
from pam_seg.segmentation.markup import BACKGROUND, FOREGROUND, LAST_LABEL, Markup

# Further objects take hues a golden step apart, from cyan to yellow, but leap over red.
_HUES = 0.48 + 0.52 * ((0.15 + 0.618034 * np.arange(LAST_LABEL - BACKGROUND)) % 1)
_HUES = (_HUES + 0.17 * (_HUES > 0.9)) % 1
#: The colour of each label, shape (256, 3).
PALETTE = np.array(
    [(0, 0, 0), (0, 255, 0), (255, 0, 0), *(colorsys.hsv_to_rgb(hue, 0.8, 255) for hue in _HUES)]
).astype(np.uint8)

_KEY = "pam_seg_hints"
_VERSIONS = 1, 2
_PROBABILITY_TAG = 65100
_COMMENT = 6  # the code of that extension of a NIfTI header
_TIFF = ".tif", ".tiff"
_NIFTI = ".nii", ".nii.gz"


def save_hints(
    path: str | os.PathLike[str],
    hints: Hints | Markup,
    *,
    shape: tuple[int, ...] | None = None,
    image: Mapping[str, str] | None = None,
    tiff_options: Mapping[str, Any] | None = None,
) -> None:
    """Write hints atomically, as .png (2-D, without a probability map) or as .tif (anything).

    `shape`, the image's spatial shape, is needed only if the hints hold no array. `image`
    identifies the image, and `drawn_on` returns it. `tiff_options`, such as a resolution, go to
    `tifffile.imwrite`.
    """
    if isinstance(hints, Hints):
        shape = shape or hinted_shape(hints)
        if shape is None:
            raise ValueError(
                "these hints hold no array, so pass the image's spatial shape as shape="
            )
        hints = Markup.of(hints, tuple(shape))
    suffix = Path(path).suffix.lower()
    allowed = (".png", *_TIFF) if hints.marks.ndim == 2 and hints.probability is None else _TIFF
    if suffix not in allowed:
        raise ValueError(f"cannot save these hints as {path}: use {' or '.join(allowed[:-1])}")
    record = {_KEY: _described(hints, image)}
    with atomic_path(path) as partial:
        if suffix in _TIFF:
            _write_tiff(partial, hints, record, tiff_options or {})
        else:
            _write_png(partial, hints.marks, record)


def nifti_comment(markup: Markup, image: Mapping[str, str]) -> bytes:
    """Return the comment that makes a NIfTI of `markup.marks` a hints file."""
    record = _described(markup, image)
    if markup.probability is not None:
        record["probability"] = base64.b64encode(_packed(markup.probability)).decode()
    return json.dumps({_KEY: record}).encode()


def load_hints(path: str | os.PathLike[str], *, shape: tuple[int, ...] | None = None) -> Hints:
    """Read the hints of one object; with `shape`, refuse those for an image of another shape."""
    markup = load_markup(path, shape=shape)
    with _reading(path):
        return markup.hints().checked(markup.strokes.shape)


def load_markup(path: str | os.PathLike[str], *, shape: tuple[int, ...] | None = None) -> Markup:
    """Read a hints file for any number of objects; `shape` is as in `load_hints`."""
    with _reading(path):
        record = _record(path)
        if record is None:
            raise ValueError("it is not a hints file")
        if record["version"] not in _VERSIONS:
            raise ValueError(f"it has version {record['version']}; update pam_seg to read it")
        strokes, packed = _read_arrays(path, shape, record)
        if strokes.dtype != np.uint8:
            raise ValueError(f"its labels are {strokes.dtype}, not 8-bit")
        if record["version"] == 1 and strokes.max() > BACKGROUND:
            raise ValueError("it holds other labels than 0, 1 and 2")
        clicks = {at: int(strokes[at]) for at in map(tuple, record.get("clicks", ()))}
        for position in clicks:
            strokes[position] = 0
        ends = record["boxes"] if record["version"] > 1 else {FOREGROUND: record["box"]}
        boxes: dict[int, Any] = {
            int(label): Hints(box=tuple(slice(a, b) for a, b in box)).checked(strokes.shape).box
            for label, box in ends.items()
            if box is not None
        }
        given = packed and np.frombuffer(zlib.decompress(packed), "<f4").reshape(strokes.shape)
        return Markup(strokes, {at: k for at, k in clicks.items() if k}, boxes, given)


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


def _described(markup: Markup, image: Mapping[str, str] | None) -> dict[str, Any]:
    boxes = {int(k): [[side.start, side.stop] for side in box] for k, box in markup.boxes.items()}
    record: dict[str, Any] = {"version": 2, "boxes": boxes}
    if set(markup.objects) <= {FOREGROUND}:  # so that earlier releases read it
        record = {"version": 1, "box": boxes.get(FOREGROUND)}
    others = {"clicks": np.array(list(markup.clicks)).tolist(), "image": dict(image or {})}
    return record | {name: part for name, part in others.items() if part}


def _packed(probability: np.ndarray) -> bytes:
    return zlib.compress(probability.astype("<f4").tobytes(), 1)


def _nifti(path: str | os.PathLike[str]) -> Any:
    """Open a NIfTI without reading its pixels; return None for any other kind of file."""
    if not Path(path).name.endswith(_NIFTI):
        return None
    import nibabel

    return nibabel.load(path)


def _record(path: str | os.PathLike[str]) -> dict[str, Any] | None:
    if (volume := _nifti(path)) is not None:
        comments = (
            part.get_content() for part in volume.header.extensions if part.get_code() == _COMMENT
        )
        text = next((comment.decode() for comment in comments if _KEY.encode() in comment), "")
    elif Path(path).suffix.lower() in _TIFF:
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
    path: str | os.PathLike[str], shape: tuple[int, ...] | None, record: dict[str, Any]
) -> tuple[np.ndarray, Any]:
    """Return the labels, and the deflated probability map or None."""
    if (volume := _nifti(path)) is not None:
        _require_shape(volume.shape, shape)
        labels = np.asarray(volume.dataobj).copy(order="C")
        return labels, base64.b64decode(record.get("probability", "")) or None
    if Path(path).suffix.lower() not in _TIFF:
        # `Image.open` would refuse the hints of a 200-megapixel photo.
        with PngImagePlugin.PngImageFile(path) as picture:
            _require_shape(picture.size[::-1], shape)
            if picture.mode not in ("P", "L"):
                raise ValueError("an editor has turned its labels into colours")
            return np.array(picture), None
    import tifffile

    with tifffile.TiffFile(path) as file:
        stored = tuple(json.loads(file.pages.first.description)["shape"])
        _require_shape(stored, shape)
        labels = file.asarray()
        if labels.shape != stored:
            raise ValueError("some of its slices are missing")
        return labels, file.pages.first.tags.valueof(_PROBABILITY_TAG)


def _write_png(path: Path, labels: np.ndarray, record: dict[str, Any]) -> None:
    picture = Image.fromarray(labels)
    picture.putpalette(PALETTE.tobytes())
    text = PngImagePlugin.PngInfo()
    text.add_text("Description", json.dumps(record))
    picture.save(path, pnginfo=text, bits=8, compress_level=1)


def _write_tiff(
    path: Path, markup: Markup, record: dict[str, Any], options: Mapping[str, Any]
) -> None:
    import tifffile

    labels, tags = markup.marks, []
    if markup.probability is not None:
        packed = _packed(markup.probability)
        tags.append((_PROBABILITY_TAG, tifffile.DATATYPE.UNDEFINED, len(packed), packed, True))
    tifffile.imwrite(
        path,
        labels,
        # Slicer and ITK-SNAP would take a volume with a palette for colours, not for labels.
        photometric="palette" if labels.ndim == 2 else "minisblack",
        colormap=PALETTE.T * np.uint16(257) if labels.ndim == 2 else None,
        compression="zlib",
        metadata=record | {"axes": "ZYX"[-labels.ndim :]},
        extratags=tags,
        **options,
    )
