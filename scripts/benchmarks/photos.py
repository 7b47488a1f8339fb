"""Photos with scribbles, and energies made from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, stats
from skimage import data

import pam_seg as ps

FOREGROUND, BACKGROUND = 1, 2
# The weights of the unary, of constant coupling and of contrast coupling.
REGIMES = {"weak": (0.2, 0.4, 1.0), "medium": (1.2, 1.0, 5.0), "strong": (5.0, 0.0, 50.0)}


class Photo(NamedTuple):
    image: np.ndarray
    scribbles: np.ndarray

    @property
    def hints(self) -> dict[str, np.ndarray]:
        return {
            "foreground": self.scribbles == FOREGROUND,
            "background": self.scribbles == BACKGROUND,
        }

    def resized(self, pixels: float) -> "Photo":
        zoom = np.sqrt(pixels / self.scribbles.size)
        size = [round(side * zoom) for side in self.scribbles.shape[::-1]]
        image = Image.fromarray(self.image).resize(size, Image.Resampling.BICUBIC)
        scribbles = Image.fromarray(self.scribbles).resize(size, Image.Resampling.NEAREST)
        return Photo(np.array(image), np.array(scribbles))


def read(folder: Path) -> list[Photo]:
    return [
        Photo(
            np.array(Image.open(path).convert("RGB")),
            np.array(Image.open(folder / "scribbles" / f"{path.stem}.png")),
        )
        for path in sorted((folder / "images").iterdir())
    ]


def bundled() -> list[Photo]:
    """Return four of scikit-image's photos, with model-labelled strokes (x0, y0, x1, y1)."""
    return [
        _scribbled(
            data.astronaut(),
            [(220, 70, 200, 450), (100, 330, 320, 330)],
            [(40, 30, 40, 180), (330, 20, 490, 20), (490, 20, 490, 300)],
        ),
        _scribbled(
            data.coffee(),
            [(290, 60, 290, 330), (130, 280, 440, 280)],
            [(20, 20, 20, 380), (570, 20, 570, 380)],
        ),
        _scribbled(
            data.rocket(),
            [(322, 150, 322, 390)],
            [(150, 30, 500, 30), (250, 100, 250, 380), (400, 100, 400, 380)],
        ),
        _scribbled(
            data.stereo_motorcycle()[0],
            [(200, 250, 600, 250), (400, 180, 400, 350)],
            [(30, 30, 700, 30), (30, 480, 700, 480)],
        ),
    ]


def _scribbled(image: np.ndarray, inside: list, outside: list) -> Photo:
    layer = Image.new("L", image.shape[1::-1])
    for label, strokes in ((FOREGROUND, inside), (BACKGROUND, outside)):
        for stroke in strokes:
            ImageDraw.Draw(layer).line(stroke, fill=label, width=3)
    return Photo(image, np.array(layer))


def volume(side: int) -> Photo:
    """Return a grainy volume of blobs, with a few voxels marked on three of its slices."""
    rng = np.random.default_rng(0)
    blobs = ndimage.zoom(rng.normal(size=(6, 6, 6)), side / 6, output=np.float32) > 0.3
    image = blobs + 0.5 * rng.standard_normal(blobs.shape, np.float32)
    marked = np.s_[side // 4 :: side // 4, :: side // 16, :: side // 16]
    scribbles = np.zeros(blobs.shape, np.uint8)
    scribbles[marked] = np.where(blobs[marked], FOREGROUND, BACKGROUND)
    return Photo(image[..., None], scribbles)


def terms(photo: Photo, regime: str, neighbours: int | None = None) -> tuple[np.ndarray, dict]:
    """Return the unary and edges of a colour model and a distance cue; scribbles cost 1e6."""
    weight, constant, contrast = REGIMES[regime]
    colours = photo.image.astype(float)
    fits, distances = [], []
    for marks in photo.hints.values():
        spread = np.cov(colours[marks].T) + 0.05 * colours.var() * np.eye(colours.shape[-1])
        fits.append(stats.multivariate_normal(colours[marks].mean(axis=0), spread).logpdf(colours))
        distances.append(ndimage.distance_transform_edt(~marks))
    unary = weight * (np.tanh((fits[1] - fits[0]) / 4) + np.subtract(*distances) / sum(distances))
    unary[photo.scribbles == FOREGROUND], unary[photo.scribbles == BACKGROUND] = -1e6, 1e6
    return unary, ps.contrast_edges(
        photo.image, neighbours=neighbours, channel_axis=-1, constant=constant, contrast=contrast
    )
