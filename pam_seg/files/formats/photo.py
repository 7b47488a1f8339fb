"""PNG, JPEG, BMP, WebP, GIF and PNM, by Pillow."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from pam_seg.files.formats.header import Decoded, Header, upright
from pam_seg.files.formats.limits import MAX_PIXELS

# Pillow's own limit would refuse a 200-megapixel photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP")


def read_header(path: Path) -> Header:
    try:
        image = Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        kinds = "PNG, JPEG, TIFF, BMP, WebP, GIF, PNM, NIfTI or .npy"
        raise ValueError(f"it is damaged, or is not a {kinds} image") from None
    except Image.DecompressionBombError:
        raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels") from None
    with image:
        # A phone's JPEG may carry previews and depth maps after the photo.
        name = "JPEG" if image.format == "MPO" else str(image.format)
        if name != "JPEG" and getattr(image, "is_animated", False):
            raise ValueError("it is an animation; save one frame, or the frames as a TIFF stack")
        bands = len(image.getbands())
        shape = (image.height, image.width, *([bands] if bands > 1 else []))
    return Header(name, shape, "YXC"[: len(shape)], partial(_decode, path), ".tif", write_tiff)


def _decode(path: Path) -> Decoded:
    with Image.open(path, formats=_FORMATS) as image:
        decoded = _deep_colour(path, image) or _by_pillow(image)
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return decoded._replace(values=upright(decoded.values, orientation))


def _deep_colour(path: Path, image: ImageFile.ImageFile) -> Decoded | None:
    """Decode the files of which Pillow would keep only 8 bits a channel."""
    if image.format not in ("PNG", "PPM") or image.mode not in ("RGB", "RGBA"):
        return None
    layout: Any = image.tile[0][3]
    if image.format == "PPM" and isinstance(layout, tuple) and layout[1] > 255:
        raise ValueError("16-bit colour PNM is not supported; save it as PNG or TIFF")
    if ";16" not in layout:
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
    elif image.mode == "RGB" and "transparency" in image.info:
        image = image.convert("RGBA")
    return Decoded(np.asarray(image), has_alpha=image.mode in ("LA", "RGBA"))


def write_tiff(path: Path, values: np.ndarray) -> None:
    """Write a 2-D array as a plain TIFF."""
    Image.fromarray(values).save(path)


def write_png(path: Path, picture: np.ndarray | Image.Image) -> None:
    """Write a picture or a mask with light compression, keeping 16 bits."""
    if isinstance(picture, np.ndarray):
        if picture.dtype == np.uint16:
            import imagecodecs

            path.write_bytes(imagecodecs.png_encode(picture, level=1))
            return
        picture = Image.fromarray(picture * np.uint8(255) if picture.dtype == bool else picture)
    picture.save(path, compress_level=1)
