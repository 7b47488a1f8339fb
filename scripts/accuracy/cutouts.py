"""Measure soft edges on composites whose matte is known, and time them at 12 megapixels.

    python -m scripts.accuracy.cutouts [FOLDER]

With a folder of photos, measure random shapes, colours and sizes in front of those instead.
"""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import pam_seg as ps

# The number of strands, and their length as a share of the picture's side.
EDGES = {"fur": (1100, 0.045), "hair": (130, 0.15), "plain": (0, 0), "blurred": (0, 0)}
SCENES = "flat", "textured", "grey", "photo"
PHOTO = Path(__file__).parents[2] / "data" / "astronaut.jpg"
RANDOM_CASES = 12  # of each edge


def matte(edge: str, side: int, rng: np.random.Generator, lobes: float = 0) -> np.ndarray:
    """Return the opacity of a disc. Its strands are thinner than a pixel in a small picture."""
    finer = 4 if side < 1000 else 2
    size, (count, length) = side * finer, EDGES[edge]

    def rim(angle: np.ndarray, radius: float) -> np.ndarray:
        return 0.5 + 0.5j + (radius + lobes * np.sin(3 * angle)) * np.exp(1j * angle)

    def points(path: np.ndarray) -> list[tuple[float, float]]:
        return [(size * point.real, size * point.imag) for point in path]

    picture = Image.new("L", (size, size))
    draw = ImageDraw.Draw(picture)
    draw.polygon(points(rim(np.linspace(0, 2 * np.pi, 1000), 0.27)), 255)
    for root in rng.uniform(0, 2 * np.pi, count * side // 256):
        angles = root + rng.normal(0, 0.35) + rng.normal(0, 0.08) * np.arange(10)
        steps = np.exp(1j * angles) * rng.uniform(0.03, 0.12) * length
        draw.line(points(rim(root, 0.262) + np.cumsum([0, *steps])), 255, 3)
    alpha = np.asarray(picture.reduce(finer), np.float32) / 255
    return ndimage.gaussian_filter(alpha, 2) if edge == "blurred" else alpha


def texture(
    colour: list[int], blotches: int, depth: float, side: int, rng: np.random.Generator
) -> np.ndarray:
    coarse = rng.normal(colour, depth, (blotches, blotches, len(colour))).astype(np.float32)
    return np.dstack([Image.fromarray(plane).resize((side, side)) for plane in coarse.T])


def blended(
    alpha: np.ndarray, front: np.ndarray, back: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    image = back + alpha[..., None] * (front - back) + 2 * rng.standard_normal(front.shape, "f")
    return image.clip(0, 255).round().astype(np.uint8)


def composite(scene: str, edge: str, side: int = 256) -> tuple[np.ndarray, ...]:
    """Return an 8-bit image (side, side, channels), its true alpha and the object's colours."""
    rng = np.random.default_rng(1)
    if scene == "photo":
        front = texture([110, 70, 40], 40, 8, side, rng)
        back = np.asarray(Image.open(PHOTO).crop((256, 0, 512, 256)).resize((side, side)))
    else:
        inner, outer = ([180], [70]) if scene == "grey" else ([180, 125, 70], [65, 110, 110])
        depth = 0 if scene == "flat" else 15
        front, back = texture(inner, 30, depth, side, rng), texture(outer, 15, depth, side, rng)
    alpha = matte(edge, side, rng)
    return blended(alpha, front, back, rng), alpha, front


def segmented(image: np.ndarray) -> "ps.Segmentation":
    """Segment a composite from a stroke across the disc and a ring round it."""
    side = len(image)
    y, x = np.indices((side, side), sparse=True)
    radius = np.hypot(y - side / 2, x - side / 2) / side
    stroke, ring = (radius < 0.2) & (abs(y / side - 0.5) < 0.01), abs(radius - 0.475) < 0.008
    return ps.segment(image, foreground=stroke, background=ring, workers=1)


def error_ratio(result: "ps.Segmentation", alpha: np.ndarray, truth: np.ndarray) -> float:
    """Return the summed absolute error of `alpha` over that of the hard mask."""
    return float(abs(alpha - truth).sum() / abs(result.mask - truth).sum())


def measure_scenes() -> None:
    print("| Background |", " | ".join(EDGES), "|")
    for scene in SCENES:
        ratios = []
        for edge in EDGES:
            image, truth, _ = composite(scene, edge)
            result = segmented(image)
            ratios.append(f"{error_ratio(result, result.alpha(), truth):.2f}")
        print(f"| {scene} |", " | ".join(ratios), "|")

    for scene, edge in ("photo", "plain"), ("textured", "fur"):
        image, truth, _ = composite(scene, edge, 3464)
        times = [time.process_time()]
        result = segmented(image)
        times.append(time.process_time())
        alpha = result.alpha()
        times.append(time.process_time())
        ps.segmentation.foreground_colours(image, alpha)
        times.append(time.process_time())
        print(
            f"12 megapixels, {scene}, {edge}: error {error_ratio(result, alpha, truth):.2f};",
            "CPU seconds: segment {:.1f}, alpha {:.1f}, colours {:.1f}".format(*np.diff(times)),
        )


def measure_photos(photos: list[Path]) -> None:
    rng = np.random.default_rng(0)
    for edge in EDGES:
        ratios = []
        for photo in rng.choice(np.array(photos), RANDOM_CASES):
            side = int(rng.integers(250, 700))
            back = np.asarray(Image.open(photo).convert("RGB").resize((side, side)))
            front = texture(rng.integers(30, 225, 3).tolist(), 40, 8, side, rng)
            truth = matte(edge, side, rng, rng.uniform(0, 0.03))
            result = segmented(blended(truth, front, back, rng))
            ratios.append(error_ratio(result, result.alpha(), truth))
        each = " ".join(f"{ratio:.2f}" for ratio in sorted(ratios))
        print(f"{edge}: median {np.median(ratios):.2f} of {each}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure_photos(sorted(Path(sys.argv[1]).iterdir()))
    else:
        measure_scenes()
