"""Measure soft edges on composites whose matte is known, and time them at 12 megapixels."""

import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import pam_seg as ps

# The number of strands, and their length as a share of the picture's side.
EDGES = {"fur": (1100, 0.045), "hair": (130, 0.15), "plain": (0, 0), "blurred": (0, 0)}
SCENES = "flat", "textured", "grey", "photo"
PHOTO = Path(__file__).parents[1] / "data" / "astronaut.jpg"


def matte(edge: str, side: int, rng: np.random.Generator) -> np.ndarray:
    """Return the opacity of a disc. Its strands are thinner than a pixel in a small picture."""
    finer = 4 if side < 1000 else 2
    size, (count, length) = side * finer, EDGES[edge]
    picture = Image.new("L", (size, size))
    draw = ImageDraw.Draw(picture)
    draw.circle((size / 2, size / 2), 0.27 * size, 255)
    for root in rng.uniform(0, 2 * np.pi, count * side // 256):
        angles = root + rng.normal(0, 0.35) + rng.normal(0, 0.08) * np.arange(10)
        steps = np.exp(1j * angles) * rng.uniform(0.03, 0.12) * length
        path = size * (0.5 + 0.5j + 0.262 * np.exp(1j * root) + np.cumsum([0, *steps]))
        draw.line([(point.real, point.imag) for point in path], 255, 3)
    alpha = np.asarray(picture.reduce(finer), np.float32) / 255
    return ndimage.gaussian_filter(alpha, 2) if edge == "blurred" else alpha


def composite(scene: str, edge: str, side: int = 256) -> tuple[np.ndarray, ...]:
    """Return an 8-bit image (side, side, channels), its true alpha and the object's colours."""
    rng = np.random.default_rng(1)

    def texture(colour: list[int], blotches: int, depth: float) -> np.ndarray:
        coarse = rng.normal(colour, depth, (blotches, blotches, len(colour))).astype(np.float32)
        return np.dstack([Image.fromarray(plane).resize((side, side)) for plane in coarse.T])

    if scene == "photo":
        front = texture([110, 70, 40], 40, 8)
        back = np.asarray(Image.open(PHOTO).crop((256, 0, 512, 256)).resize((side, side)))
    else:
        inner, outer = ([180], [70]) if scene == "grey" else ([180, 125, 70], [65, 110, 110])
        depth = 0 if scene == "flat" else 15
        front, back = texture(inner, 30, depth), texture(outer, 15, depth)
    alpha = matte(edge, side, rng)
    image = back + alpha[..., None] * (front - back) + 2 * rng.standard_normal(front.shape, "f")
    return image.clip(0, 255).round().astype(np.uint8), alpha, front


def segmented(image: np.ndarray, n_samples: int) -> "ps.Segmentation":
    """Segment a composite from a stroke across the disc and a ring round it."""
    side = len(image)
    y, x = np.indices((side, side), sparse=True)
    radius = np.hypot(y - side / 2, x - side / 2) / side
    stroke, ring = (radius < 0.2) & (abs(y / side - 0.5) < 0.01), abs(radius - 0.475) < 0.008
    return ps.segment(image, foreground=stroke, background=ring, n_samples=n_samples)


def error_ratio(result: "ps.Segmentation", alpha: np.ndarray, truth: np.ndarray) -> float:
    """Return the summed absolute error of `alpha` over that of the hard mask."""
    return float(abs(alpha - truth).sum() / abs(result.mask - truth).sum())


def main() -> None:
    print("| Background |", " | ".join(EDGES), "|")
    for scene in SCENES:
        ratios = []
        for edge in EDGES:
            image, truth, _ = composite(scene, edge)
            result = segmented(image, 16)
            ratios.append(f"{error_ratio(result, result.alpha(), truth):.2f}")
        print(f"| {scene} |", " | ".join(ratios), "|")

    for scene, edge in ("photo", "plain"), ("textured", "fur"):
        image, truth, _ = composite(scene, edge, 3464)
        times = [time.process_time()]
        result = segmented(image, 0)
        times.append(time.process_time())
        alpha = result.alpha()
        times.append(time.process_time())
        ps.segmentation.foreground_colours(image, alpha)
        times.append(time.process_time())
        print(
            f"12 megapixels, {scene}, {edge}: error {error_ratio(result, alpha, truth):.2f};",
            "CPU seconds for the mask {:.1f}, alpha {:.1f}, colours {:.1f}".format(*np.diff(times)),
        )


if __name__ == "__main__":
    main()
