"""Write the mask, probability, overview and cut-out of a segmentation, and figures."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pam_seg import plots, segmentation
from pam_seg._util.atomic import atomic_path
from pam_seg.files.formats.photo import write_png, write_tiff
from pam_seg.files.images import ImageFile, full_scale

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def result_paths(
    image: ImageFile, folder: Path, stem: str, *, probability: bool, overview: bool, cutout: bool
) -> dict[str, Path]:
    """Return where `write_result` puts each output."""
    if cutout and len(image.shape) != 2:
        raise ValueError(f"a cut-out needs a 2-D image, but the shape is {image.shape}")
    if cutout and image.colours.shape[-1] not in (1, 3):
        raise ValueError(f"a cut-out needs grey or RGB, not {image.colours.shape[-1]} channels")
    own = image.header.extension
    is_photo = len(image.shape) == 2 and image.header.format != "NIfTI"
    outputs = [
        ("mask", ".png" if is_photo else own, True),
        ("probability", ".tif" if is_photo else own, probability),
        ("overview", ".png", overview),
        ("cutout", ".png", cutout),
    ]
    return {kind: folder / f"{stem}_{kind}{ending}" for kind, ending, wanted in outputs if wanted}


def write_result(
    result: "segmentation.Segmentation",
    image: ImageFile,
    folder: str | os.PathLike[str],
    *,
    stem: str | None = None,
    overview: bool = True,
    cutout: bool = False,
) -> dict[str, Path]:
    """Write STEM_mask, STEM_probability and, on request, STEM_overview and STEM_cutout.

    A 2-D image gets a PNG mask of 0 and 255 and a float32 TIFF probability. A volume's outputs
    keep its format and geometry. No file takes its name until all are complete.

    Parameters
    ----------
    result : Segmentation
    image : ImageFile
        The image that was segmented.
    folder : path
        Made if it is missing.
    stem : str, optional
        By default the image's.

    Returns
    -------
    dict
        The path of each output: "mask", "probability", "overview", "cutout".
    """
    paths = result_paths(
        image,
        Path(folder),
        stem or image.stem,
        probability=result.probability is not None,
        overview=overview,
        cutout=cutout,
    )
    contents: dict[str, Callable[[], object]] = {
        "mask": lambda: result.mask,
        "probability": lambda: result.probability,
        "overview": lambda: plots.overview(result, title=image.path.name),
        "cutout": lambda: _cutout(image, result.mask),
    }
    Path(folder).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for kind, path in paths.items():
            _writer(image, path)(stack.enter_context(atomic_path(path)), contents[kind]())
    return paths


def write_figure(path: str | os.PathLike[str], figure: "Figure") -> None:
    """Write a matplotlib figure, in the format of the path's extension."""
    with atomic_path(path) as partial:
        figure.savefig(partial)


def _writer(image: ImageFile, path: Path) -> Callable[..., None]:
    if path.suffix == ".png":
        return write_png
    return image.header.write if path.name.endswith(image.header.extension) else write_tiff


def _cutout(image: ImageFile, mask: np.ndarray) -> np.ndarray:
    """Return the image with the background transparent, in 8 bits or else in 16."""
    colours = image.colours
    if colours.dtype not in (np.uint8, np.uint16):
        low, high = float(colours.min()), float(colours.max())
        if low >= 0 and high <= 1:
            low, high = 0, 1
        colours = np.rint((colours - low) * (65535 / (high - low or 1))).astype(np.uint16)
    alpha = np.full(image.shape, full_scale(colours.dtype), colours.dtype)
    if image.has_alpha and image.pixels.dtype == colours.dtype:
        alpha = image.pixels[..., -1]
    return np.dstack([colours, alpha * mask])
