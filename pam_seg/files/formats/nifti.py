"""NIfTI volumes, by nibabel. Arrays keep its axis order: X, Y, Z."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from pam_seg.files.formats.header import Decoded, Header

try:
    import nibabel
except ImportError:
    raise ImportError("NIfTI needs nibabel: install pam_seg with its [nifti] extra") from None


def read_header(path: Path) -> Header:
    volume: Any = nibabel.load(path, mmap=False)
    colours = volume.get_data_dtype().names
    axes = "XYZCQQQ"[: volume.ndim] + ("C" if colours else "")
    shape = volume.shape + ((len(colours),) if colours else ())
    unit = volume.header.get_xyzt_units()[0]
    # Scripts save arrays under the identity when they have no geometry to give.
    is_placed = not np.allclose(volume.affine, np.eye(4))

    def decode() -> Decoded:
        values = np.asarray(volume.dataobj)
        return Decoded(structured_to_unstructured(values) if colours else values)

    return Header(
        "NIfTI",
        shape,
        axes,
        decode,
        extension=".nii.gz" if path.suffix.lower() == ".gz" else ".nii",
        write=partial(_write, volume),
        steps=dict(zip("XYZ", map(float, volume.header.get_zooms()), strict=False)),
        unit={"unknown": "mm", "micron": "um", "meter": "m"}.get(unit, unit),
        directions="".join(map(str, nibabel.aff2axcodes(volume.affine))) if is_placed else None,
    )


def _write(source: Any, path: Path, values: np.ndarray) -> None:
    if values.dtype == bool:
        values = values.astype(np.uint8)
    # With no affine given, the header's qform, sform and their codes are kept as they are.
    volume = type(source)(values, None, source.header, dtype=values.dtype)
    volume.header["cal_min"], volume.header["cal_max"] = 0, 1
    nibabel.save(volume, path)
