"""The labelled sets that the shipped models learn from, and the part of them that is held out.

The predictors never see the held-out part. It chooses constants, the weights and the noise.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

import pam_seg as ps

UNSCORED = 255
_LEAST_PIXELS = 40


class DataSet(NamedTuple):
    share: float  # of the training crops; 0 holds the whole set out
    photos: bool = False
    pieces: bool = False  # whether each connected piece of a label is an object
    fine: bool = False  # whether its outlines are right to a pixel or two
    first: int | None = None  # use only so many images: the others measure the result


SETS = {
    "train/coco": DataSet(27, photos=True),
    "train/ecssd": DataSet(18, photos=True, fine=True),
    "train/pedestrians": DataSet(2, photos=True),
    "train/horses": DataSet(1.2, photos=True, fine=True),
    "train/clothes": DataSet(1.8, photos=True),
    "train/polyps": DataSet(1.8, pieces=True),
    "train/chest_xray": DataSet(0.8),
    "train/nuclei_dsb": DataSet(5, fine=True),
    "nuclei": DataSet(0.4, fine=True),
    "train/glands": DataSet(2.2),
    "train/blood_cells": DataSet(1, pieces=True, fine=True),
    "train/cracks": DataSet(2, pieces=True, fine=True),
    "train/water": DataSet(2, pieces=True, fine=True),
    "membranes": DataSet(2, pieces=True, fine=True, first=10),
    "train/heart_cine": DataSet(2),
    "train/lungs_ct": DataSet(0.8, pieces=True),
    "train/gliomas_mri": DataSet(2.2),
    "hippocampus": DataSet(0.8, first=5),
    "train/fetal_head": DataSet(0),
    "train/brain_tumour": DataSet(0),
}


@dataclass(frozen=True, eq=False)
class Labelled:
    """An image (*shape, channels) whose objects are numbered from 1; -1 is unscored."""

    name: str
    image: np.ndarray
    labels: np.ndarray
    spacing: tuple[float, ...]


def is_held_out(name, index, count):
    """Hold out the last eighth of a set, as neighbouring images often show the same thing."""
    return not SETS[name].share or (count > 3 and index >= count - max(count // 8, 1))


def read_folder(folder, chosen=None):
    """Yield the labelled images of a folder; `chosen(paths)` narrows them down.

    Truth is 0 for background, 1 to 254 for objects and 255 for unscored pixels. But in a file of
    just 0, 128 and 255 the last is the object and 128 is unscored, and 16 bits hold only objects.
    """
    truths = {path.name.split(".")[0]: path for path in (folder / "truth").iterdir()}
    for path in (chosen or list)(sorted((folder / "images").iterdir())):
        stem = path.name.split(".")[0]
        image, truth = (ps.files.read_image(file) for file in (path, truths[stem]))
        labels = (truth.pixels[..., 0] if truth.indices is None else truth.indices).astype(np.int16)
        if np.isin(labels, (0, 128, UNSCORED)).all():
            labels = np.select([labels == UNSCORED, labels == 128], [1, -1]).astype(np.int16)
        elif truth.pixels.dtype == np.uint8:
            labels[labels == UNSCORED] = -1
        spacing = image.spacing or (1.0,) * labels.ndim
        yield Labelled(f"{folder.name}/{stem}", np.asarray(image.pixels), labels, spacing)


def read_set(data, name, held_out):
    """Yield the images of one set that are held out, or those that are not."""

    def chosen(paths):
        used = paths[: SETS[name].first]
        return [path for k, path in enumerate(used) if is_held_out(name, k, len(used)) == held_out]

    for item in read_folder(data / name, chosen):
        labels = (
            item.labels.clip(None, 1) if name == "hippocampus" else item.labels
        )  # its two halves
        if SETS[name].pieces:
            joined = np.ones((3,) * labels.ndim) if name != "membranes" else None
            labels = np.where(labels < 0, -1, ndimage.label(labels > 0, joined)[0]).astype(np.int16)
        yield replace(item, labels=labels)


def one_piece(item, number):
    """Return an example of an object's largest piece. The others may or may not belong to it."""
    whole = item.labels == number
    pieces = ndimage.label(whole, np.ones((3,) * whole.ndim))[0]
    truth = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    unscored = (item.labels < 0) | (whole & ~truth)
    return ps.Example(
        item.image, truth, ignore=unscored, spacing=item.spacing, name=item.name, channel_axis=-1
    )


def objects_of(labels):
    """Return the number, bounding box and size of each object that is not tiny."""
    sizes = np.bincount(labels.clip(0).ravel())
    boxes = enumerate(ndimage.find_objects(labels.clip(0)), 1)
    return [(number, box, sizes[number]) for number, box in boxes if sizes[number] >= _LEAST_PIXELS]
