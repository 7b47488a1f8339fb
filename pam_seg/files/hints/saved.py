"""Hints files that remember which image they were drawn on, and lie over it in other viewers."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pam_seg import segmentation
from pam_seg.files.folders import image_stem, list_images
from pam_seg.files.formats import read_header
from pam_seg.files.images import ImageFile, naming
from pam_seg.segmentation.hint_file import drawn_on, nifti_comment


def fingerprint(image: ImageFile) -> dict[str, str]:
    """Return two digests, of which either shows that an image is the same.

    The pixels' outlasts a change of metadata, and the file's a change of JPEG decoder.
    """
    pixels = hashlib.sha256(np.ascontiguousarray(image.pixels).data).hexdigest()
    return {"file": image.digest, "pixels": pixels}


def hints_writer(image: ImageFile) -> Callable[..., None]:
    """Return what writes a `markup` of this image to a path; as a NIfTI, if the image is one."""
    known_by, tiff_options = fingerprint(image), {}
    write_like_image: Any = image.header.write
    if image.header.format == "TIFF":
        import tifffile

        # These tags are all that Slicer and ITK-SNAP take from a TIFF to place it.
        with tifffile.TiffFile(image.path) as file:
            page = file.pages.first
            if page.resolutionunit in list(tifffile.RESUNIT):
                tiff_options = {
                    "resolution": page.resolution,
                    "resolutionunit": page.resolutionunit,
                }

    def write(path: Path, markup: "segmentation.Markup") -> None:
        if image.header.format == "NIfTI":
            write_like_image(path, markup.marks, comment=nifti_comment(markup, known_by))
        else:
            segmentation.save_hints(path, markup, image=known_by, tiff_options=tiff_options)

    return write


def hints_files(folder: Path, images: Iterable[Path]) -> dict[Path, Path]:
    """Return the hints file in `folder` of each image that has one."""
    saved = {image_stem(path): path for path in list_images(folder)}
    # The longer name comes last, and wins: it is taken where two images share a stem.
    stems = ((i, stem) for i in images for stem in (image_stem(i), i.name.replace(".", "_")))
    found = {image: saved[name] for image, stem in stems if (name := f"{stem}_hints") in saved}
    return {image: path for image, path in found.items() if segmentation.is_hints_file(path)}


def read_saved_markup(path: Path, image: ImageFile, *, reuse: bool) -> "segmentation.Markup":
    """Read a hints file, which unless `reuse` must not belong to another image."""
    markup, stored = segmentation.load_markup(path, shape=image.shape), drawn_on(path)
    if not reuse and stored and not stored.items() & fingerprint(image).items():
        raise ValueError(
            f"{path} was drawn on another image, or {image.path.name} has changed since; "
            "if the hints still fit, pass `reuse_hints=True`"
        )
    if path.name.endswith((".nii", ".nii.gz")):
        # A program may turn a NIfTI and keep its comment, whose boxes are then on the old axes.
        ours, theirs = read_header(path).geometry.directions, image.header.geometry.directions
        if ours and theirs and not theirs.startswith(ours):
            raise ValueError(f"{path} has the axes {ours}, but {image.path.name} has {theirs}")
    return markup


def read_saved_hints(path: Path, image: ImageFile, *, reuse: bool) -> "segmentation.Hints":
    """Read the hints of one object, as `read_saved_markup` does."""
    markup = read_saved_markup(path, image, reuse=reuse)
    with naming(path):
        return markup.hints()
