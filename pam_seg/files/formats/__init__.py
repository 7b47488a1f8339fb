"""One module per family of image files. Each reads a header first, and pixels on demand."""

import re
from pathlib import Path

from pam_seg.files.formats.header import Header

#: The endings that make a file in a folder count as an image.
EXTENSION = re.compile(
    r"\.(png|jpe?g|jfif|bmp|webp|gif|p[bgpn]m|hei[cf]|hif|avif|npy|(ome\.)?(tiff?|btf)|nii(\.gz)?)$",
    re.IGNORECASE,
)
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_header(path: Path, series: int | None = None) -> Header:
    """Describe an image file without decoding its pixels."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature in _TIFF_SIGNATURES:
        from pam_seg.files.formats.tiff import reading

        return reading.read_header(path, series)
    if path.name.lower().endswith((".nii", ".nii.gz")):
        from pam_seg.files.formats import nifti

        return nifti.read_header(path)
    from pam_seg.files.formats import npy, photo

    return (npy if signature == b"\x93NUM" else photo).read_header(path)
