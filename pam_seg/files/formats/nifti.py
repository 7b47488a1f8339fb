"""NIfTI volumes, by nibabel. Arrays keep its axis order: X, Y, Z."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from pam_seg.files.formats.geometry import Geometry, steps_of
from pam_seg.files.formats.header import Decoded, Header

try:
    import nibabel
except ImportError:
    raise ImportError("NIfTI needs nibabel: install pam_seg with its [nifti] extra") from None

_SPATIAL_UNIT_BITS = 0b111
_UNITS = {1: "m", 2: "mm", 3: "um"}
_PLACE_FIELDS = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z"),
)


def read_header(path: Path) -> Header:
    volume = _load(path)
    colours = volume.get_data_dtype().names
    axes = "XYZCCCC"[: volume.ndim] + ("C" if colours else "")
    shape = volume.shape + ((len(colours),) if colours else ())

    def decode() -> Decoded:
        values = np.asarray(volume.dataobj)
        return Decoded(structured_to_unstructured(values) if colours else values)

    extension = ".nii.gz" if path.suffix.lower() == ".gz" else ".nii"
    write = partial(_write, volume)
    return Header("NIfTI", shape, axes, decode, extension, write, _geometry(volume))


def _load(path: Path) -> Any:
    """Open a file by its content; `nibabel.load` goes by its name, and not in every letter case."""
    with nibabel.openers.ImageOpener(str(path)) as file:
        start = file.read(nibabel.Nifti2Header.sizeof_hdr)
    kinds: tuple[Any, ...] = nibabel.Nifti1Image, nibabel.Nifti2Image
    for kind in kinds:
        if kind.header_class.may_contain_header(start):
            return kind.from_file_map(kind.make_file_map({"image": str(path)}), mmap=False)
    raise ValueError("it is damaged, or is not a NIfTI file")


def _geometry(volume: Any) -> Geometry:
    header, affine = volume.header, volume.affine
    unit = _UNITS.get(int(header["xyzt_units"]) & _SPATIAL_UNIT_BITS)
    steps = steps_of(affine, "XYZ"[: volume.ndim]) if np.isfinite(affine).all() else {}
    if not steps or not all(steps.values()):  # An affine that was never filled in.
        return Geometry(dict(zip("XYZ", map(float, header.get_zooms()), strict=False)), unit)
    # Scripts save arrays under the identity when they have no geometry to give.
    is_placed = (header["qform_code"] or header["sform_code"]) and np.any(affine != np.eye(4))
    codes = nibabel.aff2axcodes(affine)[: volume.ndim]
    directions = "".join(map(str, codes)) if all(codes) else ""
    return Geometry(steps, unit, affine, bool(is_placed), directions=directions)


def _write(source: Any, path: Path, values: np.ndarray, comment: bytes = b"") -> None:
    if values.dtype == bool:
        values = values.astype(np.uint8)
    # A new header, as the source's may name the patient, and its intent is not the result's.
    volume = type(source)(values, None)
    header = volume.header
    for name in _PLACE_FIELDS:
        header[name] = source.header[name]
    header["pixdim"][:4] = source.header["pixdim"][:4]
    header["xyzt_units"] = source.header["xyzt_units"] & _SPATIAL_UNIT_BITS
    header["cal_max"] = max(values.max(), 1)
    if comment:
        header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", comment))
    nibabel.save(volume, path)
