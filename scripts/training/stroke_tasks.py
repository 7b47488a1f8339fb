"""Tasks of learning from strokes: a few alike images, some to paint on and one to segment.

Roads and water, which the figures in docs/learning.md are measured on, are left out.
"""

from functools import cache

import cv2
import numpy as np
from scipy import ndimage

import pam_seg as ps
from scripts.training.datasets import SETS, read_folder
from scripts.training.scenes import blurred, field, log_uniform
from scripts.training.strokes import painted

SIDE = 224
#: Each source's share of the tasks, and the least and the greatest factor on its images' size.
SOURCES = {
    "made up": (36, 1, 1),
    "train/nuclei_dsb": (9, 0.5, 1.5),
    "train/glands": (6, 0.12, 0.8),
    "train/blood_cells": (5, 0.2, 1),
    "train/polyps": (3, 0.2, 0.8),
    "membranes": (7, 0.5, 1.5),
    "train/chest_xray": (2, 0.1, 0.4),
    "train/brain_tumour": (3, 0.25, 0.8),
    "train/fetal_head": (2, 0.1, 0.4),
    "train/horses": (3, 0.2, 0.6),
    "train/pedestrians": (3, 0.2, 0.7),
    "train/clothes": (2, 0.3, 0.7),
    "train/heart_cine": (4, 0.5, 1.5),
    "train/lungs_ct": (2, 0.3, 0.8),
    "train/gliomas_mri": (4, 0.5, 1.4),
    "train/ecssd": (7, 0.6, 1),
}
_MOST_IMAGES = 60


@cache
def _planes(data, name):
    """Return a set's flat images (h, w, channels) with their labels."""
    found = []
    for item in read_folder(data / name, lambda paths: paths[: SETS[name].first or _MOST_IMAGES]):
        image, labels = item.image.astype(np.float32), item.labels
        if name == "membranes":
            labels = (labels == 0).astype(np.int16)
        if labels.ndim == 2:
            found.append((image, labels))
            continue
        axis = int(np.argmin(labels.shape))
        image, labels = np.moveaxis(image, axis, 0), np.moveaxis(labels, axis, 0)
        shown = np.flatnonzero((labels > 0).sum(axis=(1, 2)) > 150)
        found += [(image[z].copy(), labels[z].copy()) for z in shown[:: len(shown) // 8 + 1]]
    return found


def _view(planes, factor, channels, rng):
    """Return a crop of a resized image, or a mosaic of several if they come out small."""
    image, labels = np.zeros((SIDE, SIDE, channels), np.float32), np.zeros((SIDE, SIDE), np.int16)
    across = max(round(SIDE / (factor * min(planes[0][1].shape)) + 0.3), 1)
    ends = np.linspace(0, SIDE, across + 1).astype(int)
    for row, column in np.ndindex(across, across):
        pixels, truth = planes[rng.integers(len(planes))]
        if pixels.shape[-1] != channels:
            pixels = pixels.mean(axis=-1, keepdims=True).repeat(channels, axis=-1)
        place = np.s_[ends[row] : ends[row + 1], ends[column] : ends[column + 1]]
        shape = np.array(labels[place].shape)
        sides = np.minimum(shape / factor, min(truth.shape)).astype(int)
        shown = np.argwhere(truth > 0)
        middle = rng.choice(shown) + rng.uniform(-0.4, 0.4, 2) * sides if len(shown) else sides / 2
        top, left = (middle - sides / 2).clip(0, truth.shape - sides).astype(int)
        crop, size = np.s_[top : top + sides[0], left : left + sides[1]], shape[::-1].tolist()
        way = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
        image[place] = cv2.resize(pixels[crop], size, interpolation=way).reshape(*shape, -1)
        labels[place] = cv2.resize(truth[crop], size, interpolation=cv2.INTER_NEAREST_EXACT)
    return image, labels


def _real_images(data, name, count, rng):
    planes, factor = _planes(data, name), log_uniform(rng, *SOURCES[name][1:])
    if name == "train/ecssd":  # its photos have nothing in common
        planes = [planes[rng.integers(len(planes))]]
    channels = planes[0][0].shape[-1] if rng.random() < 0.75 else 1
    wanted = rng.integers(1, 4) if name == "train/heart_cine" and rng.random() < 0.7 else None
    for _ in range(count):
        image, labels = _view(planes, factor, channels, rng)
        yield image, labels if wanted is None else np.where(labels < 0, -1, labels == wanted)


def _shapes(rng):
    """Return a function that draws masks of one style: grains, patches, lines or a network."""
    style, size = rng.choice(4, p=[0.42, 0.25, 0.23, 0.1]), log_uniform(rng, 3.5, 24)
    share, width = log_uniform(rng, 0.03, 0.35), log_uniform(rng, 0.7, 3.5)
    ragged, long = rng.uniform(0, 0.4), rng.uniform(0, 0.5)

    def draw():
        covered = share * log_uniform(rng, 0.5, 1.6)
        if style == 0:
            mask = np.zeros((SIDE, SIDE), np.uint8)
            for _ in range(int(covered * SIDE**2 / (3 * size**2)) + 1):
                axes = size * np.exp(rng.normal(0, 0.2) + np.array([1, -1]) * rng.uniform(0, long))
                place, turn = rng.integers(SIDE, size=2).tolist(), rng.uniform(0, 180)
                cv2.ellipse(mask, place, axes.round().astype(int).tolist(), turn, 0, 360, 1, -1)
            soft = blurred(mask.astype(np.float32), size / 5)
            return soft * (1 + ragged * field(rng, size / 1.5, mask.shape)) > 0.5
        length = 4 * size if style == 1 else 25 + 4 * size if style == 3 else 150
        height = field(rng, length, (SIDE, SIDE)) + 0.5 * ragged * field(
            rng, length / 5, (SIDE, SIDE)
        )
        if style == 1:
            return height > np.quantile(height, 1 - covered)
        side = height > np.median(height)
        away = ndimage.distance_transform_edt(side == ndimage.minimum_filter(side, 2))
        return away < width * np.exp(0.3 * field(rng, 25, side.shape))

    return draw


def _material(photos, channels, rng):
    """Return a function that draws textures of one look, whose colour drifts between images."""
    colour, drift = rng.normal(0, 0.6) + rng.normal(0, 0.35, channels), log_uniform(rng, 0.02, 0.3)
    layers = [(log_uniform(rng, *span), log_uniform(rng, 0.03, 0.5)) for span in ((1, 4), (4, 60))]
    tints = 1 + rng.normal(0, 0.35, (2, channels))
    photo = photos[rng.integers(len(photos))][0] / 255 if rng.random() < 0.35 else None
    strength = log_uniform(rng, 0.5, 3)

    def draw():
        texture = colour + drift * (rng.normal() + rng.normal(0, 0.4, channels))
        for (length, size), tint in zip(layers, tints, strict=True):
            texture = texture + size * tint * field(rng, length, (SIDE, SIDE))[..., None]
        if photo is not None:
            crop = _view([(photo, np.ones(photo.shape[:2], np.int16))], 1.4, channels, rng)[0]
            texture += strength * (crop - photo.mean())
        return texture

    return draw


def _made_up_images(data, count, rng, empty=0):
    """Yield objects of one material on another, among things of a third that may look like them."""
    channels, photos = rng.choice([1, 3]), _planes(data, "train/ecssd")
    ground, own, other = (_material(photos, channels, rng) for _ in range(3))
    objects, others = _shapes(rng), _shapes(rng)
    likeness = rng.choice([0, 0.5, 0.8]) if rng.random() < 0.7 else None
    blur, grain = log_uniform(rng, 0.5, 1.8), log_uniform(rng, 0.02, 0.35)
    fading, rim = rng.uniform(0, 0.5), rng.normal(0, 1) * (rng.random() < 0.3)
    for number in range(count):
        image, truth = ground(), objects() & (number < count - empty)
        if likeness is not None:
            cover = blurred(others().astype(np.float32), blur)[..., None]
            image += cover * (likeness * own() + (1 - likeness) * other() - image)
        cover = blurred(truth.astype(np.float32), blur)[..., None]
        faded = np.exp(fading * (field(rng, 40, truth.shape) - 1)).clip(0, 1)[..., None]
        image += cover * faded * (own() - image) + 3 * rim * cover * (1 - cover)
        yield (image + rng.normal(0, grain, image.shape)).astype(np.float32), truth.astype(np.int16)


def empty_task(data, seed):
    """Return what `task` does, but for two fields that hold no object."""
    rng = np.random.default_rng(seed)
    *images, first, second = _made_up_images(data, rng.integers(3, 5), rng, empty=2)
    taught = [_taught(image, painted(labels, rng, length=0.2)) for image, labels in images]
    return "empty", taught, [ps.Example(*own, channel_axis=-1) for own in (first, second)]


def _taught(image, strokes):
    inner, outer = strokes
    return ps.Example.from_strokes(image, foreground=inner, background=outer, channel_axis=-1)


def task(data, seed):
    """Return a source's name, examples with strokes, and examples with the whole truth."""
    rng = np.random.default_rng(seed)
    shares = np.array([share for share, *_ in SOURCES.values()])
    while True:
        name, count = rng.choice(list(SOURCES), p=shares / shares.sum()), rng.choice([1, 2, 3, 3])
        if name == "made up":
            images = list(_made_up_images(data, count + 2, rng))
        else:
            images = list(_real_images(data, name, count + 2, rng))
        if rng.random() < (0.3 if name == "membranes" else 0.06):
            images = [(image, np.where(labels < 0, -1, labels == 0)) for image, labels in images]
        manner = {
            "count": round(log_uniform(rng, 4, 16)),
            "length": log_uniform(rng, 0.06, 0.3),
            "margin": rng.uniform(1, 4),
            "careful": rng.uniform(0, 0.8),
            "width": rng.integers(1, 5),
        }
        strokes = [painted(labels, rng, **manner) for _, labels in images[:count]]
        # People also segment the very image that they paint on.
        unseen = (
            images[count:]
            if rng.random() < (0.5 if count == 1 else 0.9)
            else [images[0], images[-1]]
        )
        if np.any(strokes, axis=(0, 2, 3)).all() and all((own > 0).any() for _, own in unseen):
            break
    taught = [_taught(image, own) for (image, _), own in zip(images, strokes, strict=False)]
    return (
        name,
        taught,
        [ps.Example(i, own > 0, ignore=own < 0, channel_axis=-1) for i, own in unseen],
    )
