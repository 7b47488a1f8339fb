"""Between an `ImageFile` and napari's image layers."""

import contextlib
import hashlib
import re
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils.colormaps import DirectLabelColormap

from pam_seg import files
from pam_seg._util.attempts import EXPECTED_ERRORS
from pam_seg.files.formats.geometry import METRES
from pam_seg.files.formats.header import Decoded, Header
from pam_seg.files.formats.limits import require_within_limits
from pam_seg.plots import look
from pam_seg.plots.upright import layout

_PLACEMENT = "scale", "translate", "rotate", "shear", "affine", "units"


def placement(layer: Image) -> dict[str, Any]:
    """Return the keywords that lay another layer exactly over this one."""
    return {name: getattr(layer, name) for name in _PLACEMENT}


def spacing_of(layer: Image) -> tuple[tuple[float, ...], str | None]:
    """Return a layer's spacing, which is its scale, and the unit if all axes have the same."""
    symbols = {re.sub("^[µμ]", "u", f"{unit:~}") for unit in layer.units}
    unit = symbols.pop() if len(symbols) == 1 else None
    return tuple(np.abs(layer.scale).tolist()), unit if unit in METRES else None


def add_image(viewer: Any, image: "files.ImageFile") -> list[Any]:
    """Show an image as one layer, or one for each channel, and then one for any missing pixels.

    A scan is turned upright.
    """
    ndim, pixels = len(image.shape), image.colours
    spacing = image.spacing or (1.0,) * ndim
    # Mirrored where an axis runs against the way in which it is viewed.
    signs = [-1 if letter in "SAR" else 1 for letter in image.directions or "I" * ndim]
    affine = np.diag([*signs, 1.0])
    affine[:-1, -1] = (np.array(signs) < 0) * (np.array(image.shape) - 1) * spacing
    options = {"name": image.path.name, "scale": spacing, "affine": affine}
    options["units"] = (image.unit if image.unit in METRES else "pixel",) * ndim
    if pixels.shape[-1] == 3 and pixels.dtype == np.uint8:
        layers = [viewer.add_image(pixels, rgb=True, **options)]
    elif pixels.shape[-1] == 1:
        layers = [viewer.add_image(pixels[..., 0], rgb=False, **options)]
    else:
        del options["name"]
        names = [f"{image.path.name} [{channel}]" for channel in range(pixels.shape[-1])]
        colours = ["red", "green", "blue"] if len(names) == 3 else None
        layers = viewer.add_image(pixels, channel_axis=-1, name=names, colormap=colours, **options)
    missing = image.missing
    known = pixels if missing is None else pixels[~missing]
    for channel, layer in enumerate(layer for layer in layers if not layer.rgb):
        layer.contrast_limits = look.value_range(known[..., channel, np.newaxis])
    if missing is not None:
        layers.append(_add_missing(viewer, missing, placement(layers[0])))
    look_along(viewer, image, look.slicing_axis(image.shape, spacing) if ndim == 3 else None)
    return layers


def _add_missing(viewer: Any, missing: np.ndarray, place: dict[str, Any]) -> Labels:
    """Cover missing pixels, which would otherwise look like the darkest or the brightest."""
    colours = DirectLabelColormap(color_dict={1: look.MISSING, None: "transparent"})
    layer = Labels(missing.view(np.uint8), name="missing", colormap=colours, opacity=1, **place)
    viewer.add_layer(layer)
    layer.editable = False
    return layer


def look_along(viewer: Any, image: "files.ImageFile", axis: int | None) -> None:
    """Show the slices across `axis`, with a scan's upright."""
    if viewer.dims.ndim == len(image.shape):
        axes = layout(len(image.shape), axis, image.directions).axes
        viewer.dims.order = axes if axis is None else (axis, *axes)


def image_of(layer: Image) -> "files.ImageFile":
    """Return a layer's image: its file, if that holds just what it shows, or else a stand-in."""
    data = layer.data[0] if layer.multiscale else layer.data
    if layer.ndim not in (2, 3):
        raise ValueError(
            f"the layer {layer.name!r} has {layer.ndim} axes, but an image has 2 or 3; split it, "
            "or open its file with the Open buttons"
        )
    require_within_limits(int(np.prod(data.shape[: layer.ndim])), 4 if layer.rgb else 1)
    pixels = np.ascontiguousarray(data)
    pixels = pixels if layer.rgb else pixels[..., np.newaxis]
    if layer.source.path is not None:
        with contextlib.suppress(*EXPECTED_ERRORS):
            image = files.read_image(layer.source.path, channel_axis="auto" if layer.rgb else None)
            shown = pixels[..., : image.pixels.shape[-1]]
            if np.array_equal(image.pixels, shown, equal_nan=shown.dtype.kind == "f"):
                return image
    return _stand_in(layer, pixels[..., :3])


def _stand_in(layer: Image, pixels: np.ndarray) -> "files.ImageFile":
    """Name pixels that no file holds after their digest, so that their hints are found again."""
    digest = hashlib.sha256(np.ascontiguousarray(pixels).data).hexdigest()
    name = re.sub(r"\W+", "_", layer.name)[:40]
    source = Path(layer.source.path) if layer.source.path else None
    beside = source.parent if source and source.exists() else Path.home() / "pam_seg"
    beside.mkdir(exist_ok=True)
    axes = "ZYX"[-layer.ndim :]
    header = Header("NumPy", pixels.shape, axes + "C", lambda: Decoded(pixels), ".npy", np.save)
    path = beside / f"{name}_{digest[:8]}.npy"
    return files.ImageFile(path, pixels, False, None, None, None, axes, header, digest)
