"""Photos and volumes with strokes, and energies made from them. The solver was tuned on none."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, spatial, stats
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

    @property
    def box(self) -> tuple[slice, ...]:
        """The foreground's strokes with some room around them, short of the image's rim."""
        (strokes,) = ndimage.find_objects(np.uint8(self.scribbles == FOREGROUND))
        return tuple(
            slice(max(side.start - n // 8, n // 50), min(side.stop + n // 8, n - n // 50))
            for side, n in zip(strokes, self.scribbles.shape, strict=True)
        )

    def square(self, side: int) -> "Photo":
        """Return evenly spaced pixels, marked wherever a stroke is near."""
        rows, columns = (np.arange(side) * n // side for n in self.scribbles.shape)
        marks = np.maximum.reduceat(np.maximum.reduceat(self.scribbles, rows), columns, axis=1)
        return Photo(self.image[np.ix_(rows, columns)], marks)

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
    """Return three of scikit-image's photos, with model-labelled strokes (x0, y0, x1, y1)."""
    return [
        _scribbled(
            np.dstack([data.camera()] * 3),
            [(210, 100, 50, 260), (50, 260, 80, 450), (130, 220, 230, 260)],
            [(30, 30, 480, 30), (480, 30, 480, 480), (200, 370, 200, 480)],
        ),
        _scribbled(
            data.chelsea(),
            [(110, 60, 340, 60), (240, 30, 250, 260)],
            [(435, 20, 435, 280), (12, 10, 12, 70)],
        ),
        _scribbled(
            data.immunohistochemistry(),
            [(40, 80, 220, 200), (300, 60, 420, 240)],
            [(490, 30, 490, 480), (200, 300, 200, 490), (200, 280, 420, 310)],
        ),
    ]


def _scribbled(image: np.ndarray, inside: list, outside: list) -> Photo:
    layer = Image.new("L", image.shape[1::-1])
    for label, strokes in ((FOREGROUND, inside), (BACKGROUND, outside)):
        for stroke in strokes:
            ImageDraw.Draw(layer).line(stroke, fill=label, width=3)
    return Photo(image, np.array(layer))


def scan(shape: tuple[int, int, int]) -> Photo:
    """Return a synthetic scan: a lumpy organ among fainter tissue, marked on three slices."""
    rng = np.random.default_rng(7)

    def lumps(knots: int) -> np.ndarray:
        values = rng.standard_normal((knots,) * 3, np.float32)
        return ndimage.zoom(values, np.divide(shape, knots), order=1)

    squares = sum(np.ix_(*(np.linspace(-1, 1, n, dtype=np.float32) ** 2 for n in shape)))
    organ = squares + 0.1 * lumps(7) < 0.45
    image = organ + 0.3 * lumps(12) + 0.3 * rng.standard_normal(shape, np.float32)
    marked = np.s_[np.arange(1, 4) * shape[0] // 4, :: shape[1] // 16]
    scribbles = np.zeros(shape, np.uint8)
    scribbles[marked] = np.where(organ[marked], FOREGROUND, BACKGROUND)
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


def mesh_terms(photo: Photo, regime: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the unary, pairs and weights of 100,000 random places, joined into triangles."""
    _, constant, contrast = REGIMES[regime]
    places = np.random.default_rng(0).random((100_000, 2)) * photo.scribbles.shape
    triangles = spatial.Delaunay(places).simplices
    pairs = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    pixels = tuple(places.astype(int).T)
    steps = np.square(np.subtract(*photo.image[pixels].astype(float)[pairs.T])).sum(axis=1)
    weights = constant + contrast * np.exp(-steps / (2 * steps.mean()))
    return terms(photo, regime)[0][pixels], pairs, weights
