"""Random 2-D scenes with what micrographs and scans have: crowds, walls, holes, threads, grain."""

import cv2
import numpy as np
from scipy.spatial import cKDTree

SIDE = 224
_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blurred(values, sigma):
    return cv2.GaussianBlur(values, (0, 0), sigma).reshape(values.shape)


def field(rng, length, shape=(SIDE, SIDE)):
    """Return a random field of about unit size that varies over `length` pixels."""
    knots = rng.standard_normal([int(side / max(length, 1)) + 2 for side in shape], np.float32)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


class Painter:
    """Draws scenes, taking some textures from `photos` and some outlines from `silhouettes`."""

    def __init__(self, photos, silhouettes, rng):
        self.photos, self.silhouettes, self.rng = photos, silhouettes, rng

    @classmethod
    def of(cls, photos, masks, rng):
        """Return a painter that draws on two lists of labelled photos."""
        silhouettes = []
        for item in masks:
            found = cv2.findContours((item.labels > 0).view(np.uint8), 0, cv2.CHAIN_APPROX_SIMPLE)
            points = max(found[0], key=len)[:, 0] @ [1, 1j]
            silhouettes.append((points - points.mean()) / np.abs(points - points.mean()).max())
        return cls([item.image for item in photos if item.image.shape[2] == 3], silhouettes, rng)

    def texture(self):
        """Return a pattern (SIDE, SIDE, 3) of about unit size."""
        rng = self.rng
        style = rng.choice(["photo", "clouds", "specks", "stripes"], p=[0.42, 0.33, 0.15, 0.1])
        if style == "photo":
            photo = self.photos[rng.integers(len(self.photos))]
            side = int(min(photo.shape[:2]) * rng.uniform(0.25, 1))
            y, x = (rng.integers(length - side + 1) for length in photo.shape[:2])
            pattern = cv2.resize(photo[y : y + side, x : x + side], (SIDE, SIDE)).astype("f4")
            pattern -= blurred(pattern, 5) if rng.random() < 0.5 else cv2.mean(pattern)[:3]
            return (pattern / (pattern[::4, ::4].std() + 2)).astype(np.float32)
        length = log_uniform(rng, 1.3, 10)
        if style == "clouds":
            plane = 0.8 * field(rng, length) + rng.random() * field(rng, 4 * length)
        elif style == "specks":
            plane = 4 * (field(rng, 1.5 + length / 2) - rng.uniform(0.5, 1.5)).clip(0, 0.8)
        else:
            plane = field(rng, length / 2, (SIDE, int(log_uniform(rng, 8, 60))))
            turn = cv2.getRotationMatrix2D((SIDE / 2,) * 2, rng.uniform(0, 180), 1)
            plane = cv2.resize(plane, (SIDE, SIDE))
            plane = cv2.warpAffine(plane, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
        return plane[..., None] * (rng.choice([-1, 1]) + rng.normal(0, 0.3, 3)).astype("f4")

    def _outline(self, radius, stretch, dents):
        rng = self.rng
        waves = np.arange(2, 8)[:, None]
        wobble = (
            rng.normal(0, dents, (6, 1)) / waves * np.cos(waves * _TURN + 7 * rng.random((6, 1)))
        )
        points = radius * np.exp(wobble.sum(axis=0) + 1j * _TURN)
        aspect = np.exp(rng.normal(0, stretch))
        return (points.real * aspect + 1j * points.imag / aspect) * np.exp(7j * rng.random())

    @staticmethod
    def _corners(points):
        return np.stack([points.real, points.imag], axis=1).round().astype(np.int32)

    def _thread(self, canvas, start, length, width, value, branches):
        rng = self.rng
        heading = 7 * rng.random() + np.cumsum(rng.normal(0, rng.choice([0.02, 0.12, 0.3]), 20))
        points = start + np.cumsum(np.exp(1j * heading)) * length / 20
        points = np.append(start, points)
        cv2.polylines(canvas, [self._corners(points)], False, value, max(round(width), 1))
        for _ in range(branches):
            self._thread(canvas, rng.choice(points), length * rng.random(), 0.7 * width, value, 0)

    def _tree(self, canvas, start, step, width, depth, tips):
        """Draw a branching thing, such as a vessel or a neuron, perhaps with swollen tips."""
        rng, end = self.rng, start + step
        cv2.polylines(
            canvas, [self._corners(np.array([start, end]))], False, 1, max(round(width), 1)
        )
        if depth:
            for turn in (rng.normal(0, 0.25), *rng.normal(0, 0.9, rng.integers(1, 3))):
                shorter = step * rng.uniform(0.5, 0.85) * np.exp(1j * turn)
                self._tree(canvas, end, shorter, 0.8 * width, depth - 1, tips)
        elif tips:
            cv2.fillPoly(
                canvas, [self._corners(end + self._outline(tips * width + 1, 0.4, 0.2))], 1
            )

    def _shape(self, style, centre, radius, stretch, dents):
        rng, canvas = self.rng, np.zeros((SIDE, SIDE), np.uint8)
        outline = self._outline(radius, stretch, dents)
        if style == "thread":
            width = log_uniform(rng, 1, max(radius / 3, 2))
            self._thread(canvas, centre, 4 * radius, width, 1, rng.choice([0, 0, 1, 4]))
        elif style == "tree":
            depth, tips, width = (
                rng.integers(1, 4),
                rng.choice([0, 1.2, 2.5]),
                log_uniform(rng, 2, 3 + radius / 7),
            )
            for _ in range(rng.integers(1, 5)):
                self._tree(
                    canvas, centre, 0.7 * radius * np.exp(7j * rng.random()), width, depth, tips
                )
        elif style == "silhouette":
            contour = self.silhouettes[rng.integers(len(self.silhouettes))]
            points = centre + 1.4 * radius * contour * np.exp(7j * rng.random())
            cv2.fillPoly(canvas, [self._corners(points)], 1)
        elif style == "lobed":
            for _ in range(rng.integers(2, 9)):
                tip = centre + radius * rng.uniform(0.4, 1.1) * np.exp(7j * rng.random())
                lobe = tip + self._outline(radius * rng.uniform(0.12, 0.45), 0.4, 2 * dents)
                cv2.fillPoly(canvas, [self._corners(lobe)], 1)
                ends = self._corners(np.array([centre, tip]))
                cv2.polylines(canvas, [ends], False, 1, int(rng.integers(1, 3 + radius / 10)))
        else:
            step = rng.choice([8, 12, 12, 16]) if style == "angular" else 1
            cv2.fillPoly(canvas, [self._corners(centre + outline[::step])], 1)
        if style == "ring":
            hole = centre + outline * rng.uniform(0.35, 0.85) + radius * rng.normal(0, 0.04)
            cv2.fillPoly(canvas, [self._corners(hole)], 0)
        elif style == "holed":
            canvas[field(rng, radius / 2) > rng.uniform(0.6, 1.3)] = 0
        elif style == "tailed":
            self._thread(canvas, centre, 3 * radius, rng.uniform(1, 3), 1, rng.integers(3))
        return canvas.view(bool)

    def _scattered(self, count, radius, styles):
        rng, labels = self.rng, np.zeros((SIDE, SIDE), np.int16)
        stretch, dents = rng.uniform(0, 0.45), rng.uniform(0, 0.35)
        overlap, variety = rng.choice([0, 0.03, 0.15, 0.4]), rng.uniform(0.05, 0.4)
        for number in range(1, count + 1):
            centre = complex(*rng.uniform(*((0, 1) if count > 3 else (0.25, 0.75)), 2) * SIDE)
            own = radius * np.exp(rng.normal(0, variety))
            shape = self._shape(rng.choice(styles), centre, own, stretch, dents)
            beneath = labels[shape]
            if np.count_nonzero(beneath) <= overlap * len(beneath):
                labels[shape] = number
        return labels

    def _tissue(self):
        rng = self.rng
        length = log_uniform(rng, 16, 70)
        places = np.indices((SIDE // 2,) * 2) * 2.0
        places += [0.15 * length * field(rng, length / 3, places.shape[1:]) for _ in range(2)]
        seeds = rng.uniform(0, SIDE, (int((SIDE / length) ** 2), 2))
        cells = cKDTree(seeds).query(np.moveaxis(places, 0, -1))[1].astype(np.int16) + 1
        cells = cells.repeat(2, 0).repeat(2, 1)
        walls = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((rng.integers(2, 5),) * 2))
        return np.where(cv2.medianBlur((walls > 0).view(np.uint8), 3), 0, cells)

    def _layout(self):
        rng = self.rng
        layout = rng.choice(["crowd", "few", "faint", "tissue"], p=[0.36, 0.4, 0.19, 0.05])
        styles = [
            "blob",
            "angular",
            "silhouette",
            "lobed",
            "ring",
            "holed",
            "tailed",
            "thread",
            "tree",
        ]
        if layout == "tissue":
            return layout, self._tissue()
        if layout == "crowd":
            radius = log_uniform(rng, 4.5, 24)
            count = int(np.clip(log_uniform(rng, 0.04, 0.9) * (SIDE / radius) ** 2 / 3, 4, 130))
            style = rng.choice(styles, p=[0.66, 0.04, 0.04, 0.07, 0.03, 0.02, 0.02, 0.05, 0.07])
            return layout, self._scattered(count, radius, [style])
        chosen = rng.choice(styles, 2, p=[0.2, 0.06, 0.1, 0.14, 0.07, 0.06, 0.05, 0.12, 0.2])
        return layout, self._scattered(rng.choice([1, 1, 2, 3, 6]), log_uniform(rng, 7, 60), chosen)

    def scene(self):
        """Return an image (SIDE, SIDE, 3) and its objects' numbers."""
        rng = self.rng
        layout, labels = self._layout()
        count = labels.max() + 1
        tint = rng.choice([-1, 1]) + rng.normal(0, rng.choice([0.2, 0.6]), 3)
        shades = tint * np.exp(rng.normal(0, rng.choice([0.05, 0.25]), (count, 1)))
        shades += rng.normal(0, rng.choice([0.03, 0.15, 0.6], p=[0.5, 0.3, 0.2]), (count, 3))
        rough = log_uniform(rng, 0.03, 0.7) * (rng.random() < 0.88)
        backdrop = rough * self.texture()
        inside = shades.astype(np.float32)[labels]
        cover = (labels > 0).astype(np.float32)[..., None]
        if layout == "faint":  # a stain or a flaw, through which the surface shows
            inside *= (rough + 0.1) * rng.uniform(1.2, 3) * (1 + 0.3 * field(rng, 9)[..., None])
            image = backdrop + inside * blurred(cover, log_uniform(rng, 0.5, 3))
        else:
            own = log_uniform(rng, 0.04, 0.55) * (rng.random() < 0.85)
            if own > 0.2 and rng.random() < 0.25:  # only texture and rim tell the object
                inside *= 0.3
            image = backdrop + self._clutter(tint)
            image += (inside + own * self.texture() - image) * cover
            image += self._rims(labels, tint)
        image = blurred(image, log_uniform(rng, 0.3, 1.5))
        image += rng.choice([0, 0.15, 0.4]) * field(rng, SIDE / 2)[..., None]
        grain = log_uniform(rng, 0.01, 0.15 if layout == "faint" else 0.6)
        image += grain * field(rng, rng.choice([1, 1, 1.6]))[..., None]
        if rng.random() < 0.12:  # air, bone and padding
            room = cv2.dilate(cover, np.ones((rng.choice([1, 9, 25]),) * 2)) == 0
            for _ in range(rng.integers(1, 4)):
                extreme = room & (field(rng, log_uniform(rng, 30, 200)) > rng.uniform(0, 1.3))
                image[extreme] += rng.choice([-1, 1]) * log_uniform(rng, 3, 60)
        return image, labels

    def plain_scene(self):
        """Return a few sharp objects on an even ground, with some grain, and their numbers."""
        rng = self.rng
        style = rng.choice(["blob", "blob", "angular", "silhouette"])
        labels = self._scattered(rng.integers(1, 4), log_uniform(rng, 5, 45), [style])
        image = blurred((labels > 0).astype(np.float32), log_uniform(rng, 0.2, 1))
        image += log_uniform(rng, 0.01, 0.25) * field(rng, 1)
        return rng.choice([-1, 1]) * image[..., None], labels

    def _clutter(self, tint):
        """Return threads and specks that are no objects."""
        rng, canvas = self.rng, np.zeros((SIDE, SIDE), np.float32)
        for _ in range(rng.choice([0, 0, 4, 20])):
            start = complex(*rng.uniform(0, SIDE, 2))
            self._thread(canvas, start, log_uniform(rng, 3, 200), rng.uniform(1, 3.5), 1, 0)
        return canvas[..., None] * (tint * rng.normal(0.5, 0.6)).astype(np.float32)

    def _rims(self, labels, tint):
        """Return a membrane or a halo round each object, or a faint seam where two touch."""
        rng = self.rng
        brush = np.ones((3, 3))
        edge = cv2.erode(labels, brush, iterations=int(rng.integers(1, 3))) != labels
        if rng.random() < 0.35:
            strength = rng.normal(0.4, 0.7) * (1 + 0.4 * field(rng, 12))
        else:
            strength = -rng.uniform(0, 0.5) * (cv2.erode(labels, brush) > 0)
        return (edge * strength).astype(np.float32)[..., None] * tint.astype(np.float32)
