"""Hints files that remember which image they were drawn on."""

import hashlib
from pathlib import Path

import numpy as np

from pam_seg import segmentation
from pam_seg.files.images import ImageFile
from pam_seg.segmentation.hint_file import drawn_on


def fingerprint(image: ImageFile) -> dict[str, str]:
    """Return two digests, of which either shows that an image is the same.

    The pixels' outlasts a change of metadata, and the file's a change of JPEG decoder.
    """
    pixels = hashlib.sha256(np.ascontiguousarray(image.pixels).data).hexdigest()
    return {"file": image.digest, "pixels": pixels}


def drawn_on_another(path: Path, image: ImageFile) -> bool:
    """Tell whether a hints file says that it belongs to another image than `image`."""
    stored = drawn_on(path)
    return bool(stored) and not stored.items() & fingerprint(image).items()


def read_saved_hints(path: Path, image: ImageFile, *, reuse: bool) -> "segmentation.Hints":
    """Read a hints file, which unless `reuse` must not belong to another image."""
    hints = segmentation.load_hints(path, shape=image.shape)
    if not reuse and drawn_on_another(path, image):
        raise ValueError(
            f"{path} was drawn on another image, or {image.path.name} has changed since; "
            "if the hints still fit, pass `reuse_hints=True`"
        )
    return hints
