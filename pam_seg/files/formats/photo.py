"""PNG, JPEG, HEIC, AVIF, BMP, WebP, GIF and PNM, by Pillow."""

import pkgutil
import re
import struct
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile

from pam_seg.files.formats.header import Decoded, Header, upright

# How each format's files begin, and Pillow's class for them. `Image.open` would refuse a
# 200-megapixel photo, and needs plugins to be registered for the whole process.
_PLUGINS = {
    rb"\x89PNG": "PIL.PngImagePlugin:PngImageFile",
    rb"\xff\xd8\xff": "PIL.JpegImagePlugin:JpegImageFile",
    rb"BM": "PIL.BmpImagePlugin:BmpImageFile",
    rb"GIF8": "PIL.GifImagePlugin:GifImageFile",
    rb"P[1-6fy]": "PIL.PpmImagePlugin:PpmImageFile",
    rb"RIFF....WEBP": "PIL.WebPImagePlugin:WebPImageFile",
    rb"....ftyp(....)*avi[fs]": "PIL.AvifImagePlugin:AvifImageFile",
    rb"....ftyp(he..|m[is]f1)": "pillow_heif:HeifImageFile",
}
_PILLOWS_DEFAULT_LIMIT = 2**30 // 4 // 3
_PNG_HEADER_BYTES = 33


def read_header(path: Path) -> Header:
    with _open(path) as image:
        name, profile = str(image.format), image.info.get("icc_profile") or None
        # A phone's HEIC may carry other shots beside its main one, which is what opens.
        if name != "HEIF" and getattr(image, "is_animated", False):
            raise ValueError("it is an animation; save one frame, or the frames as a TIFF stack")
        bands = len(image.getbands())
        shape = (image.height, image.width, *([bands] if bands > 1 else []))
        if bands == 1 and image.mode != "P" and "transparency" in image.info:
            shape += (2,)
    axes, decode = "YXC"[: len(shape)], partial(_decode, path)
    return Header(name, shape, axes, decode, ".tif", write_tiff, icc_profile=profile)


def _open(path: Path) -> ImageFile.ImageFile:
    with path.open("rb") as file:
        start = file.read(64)
    plugin = next((p for magic, p in _PLUGINS.items() if re.match(magic, start, re.DOTALL)), None)
    if plugin is None:
        kinds = "PNG, JPEG, HEIC, AVIF, TIFF, BMP, WebP, GIF, PNM, NIfTI or .npy"
        raise ValueError(f"it is damaged, or is not a {kinds} image")
    try:
        image = pkgutil.resolve_name(plugin)(str(path))
    except SyntaxError as error:
        raise ValueError(f"it is damaged: {error}") from None
    limit, pixels = Image.MAX_IMAGE_PIXELS, image.width * image.height
    if limit not in (None, _PILLOWS_DEFAULT_LIMIT) and pixels > limit:
        image.close()
        raise ValueError(
            f"its {pixels:,} pixels are over this program's PIL.Image.MAX_IMAGE_PIXELS, {limit:,}"
        )
    return image


def _decode(path: Path) -> Decoded:
    with _open(path) as image:
        decoded = _beyond_pillow(path, image) or _by_pillow(image)
        try:
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        except Exception:  # Viewers show a photo with damaged EXIF as it is stored.
            orientation = 1
    return decoded._replace(values=upright(decoded.values, orientation))


def _beyond_pillow(path: Path, image: ImageFile.ImageFile) -> Decoded | None:
    """Decode what Pillow would not keep: 16-bit colour, and a grey that stands for nothing."""
    if image.format not in ("PNG", "PPM") or image.mode == "P":
        return None
    layout: Any = image.tile[0][3]
    is_colour = image.mode in ("RGB", "RGBA")
    if image.format == "PPM":
        if is_colour and isinstance(layout, tuple) and layout[1] > 255:
            raise ValueError("16-bit colour PNM is not supported; save it as PNG or TIFF")
        return None
    if not (";16" in layout if is_colour else "transparency" in image.info):
        return None
    import imagecodecs

    values = imagecodecs.png_decode(path.read_bytes())
    return Decoded(values, has_alpha=values.shape[-1] != 3)


def _by_pillow(image: Image.Image) -> Decoded:
    if image.mode == "P":
        # Converting a strip of every index leaves the forms of transparency to Pillow.
        strip = image.crop((0, 0, 256, 1))
        strip.frombytes(bytes(range(256)))
        return Decoded(np.asarray(image), np.asarray(strip.convert("RGBA"))[0], has_alpha=True)
    if image.mode == "CMYK":
        image = image.convert("RGB")
    elif image.mode == "RGBa" or (image.mode == "RGB" and "transparency" in image.info):
        image = image.convert("RGBA")
    elif image.mode == "La" or (image.mode == "L" and "transparency" in image.info):
        image = image.convert("LA")
    return Decoded(np.asarray(image), has_alpha=image.mode in ("LA", "RGBA"))


def write_tiff(path: Path, values: np.ndarray) -> None:
    """Write a 2-D array as a plain TIFF."""
    Image.fromarray(values).save(path)


def write_png(
    path: Path, picture: np.ndarray | Image.Image, icc_profile: bytes | None = None
) -> None:
    """Write a picture or a mask with light compression, keeping 16 bits."""
    if isinstance(picture, np.ndarray):
        if picture.dtype == np.uint16:
            path.write_bytes(_deep_png(picture, icc_profile))
            return
        picture = Image.fromarray(picture * np.uint8(255) if picture.dtype == bool else picture)
    picture.save(path, compress_level=1, icc_profile=icc_profile)


def _deep_png(picture: np.ndarray, icc_profile: bytes | None) -> bytes:
    """Pillow writes no 16-bit colour and imagecodecs no profile, so its chunk is added here."""
    import imagecodecs

    png = bytes(imagecodecs.png_encode(picture, level=1))
    if icc_profile is None:
        return png
    body = b"iCCP" + b"ICC profile\0\0" + zlib.compress(icc_profile)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]
