"""Objects to segment, and the hints for them."""

import numpy as np
from PIL import Image

import pam_seg as ps
from pam_seg.segmentation import load_example, next_click
from pam_seg.segmentation.images.windows import bounding_window
from pam_seg.segmentation.learning.simulation import SimulatedUser
from scripts.training.datasets import objects_of, one_piece, read_folder
from scripts.training.examples import with_hints

_LEAST_PIXELS = 100


def objects_in(folder, count):
    """Return up to `count` examples without hints, spread evenly over a labelled folder."""
    rng, every = np.random.default_rng(0), []
    for item in read_folder(folder):
        numbers = [number for number, _, size in objects_of(item.labels) if size >= _LEAST_PIXELS]
        few = 1 if item.labels.ndim == 2 else 3
        every += [(item, number) for number in rng.permutation(numbers)[:few]]
    chosen = np.unique(np.linspace(0, len(every) - 1, count).round().astype(int))
    return [one_piece(*every[index]) for index in chosen]


def loosened(tight, rng):
    """Return a box with each side up to 12% of its extent further out."""
    ends = np.array([(side.start, side.stop) for side in tight])
    ends += np.ceil(rng.uniform(0, 0.12, ends.shape) * np.diff(ends)).astype(int) * (-1, 1)
    return tuple(slice(max(start, 0), stop) for start, stop in ends.tolist())


def hints_for(example, kind, mask_of):
    """Return a box, one click, three clicks or marks on slices. `mask_of(hints)` is the method."""
    rng, truth = np.random.default_rng(np.count_nonzero(example.truth)), example.truth
    if kind == "box":
        return ps.Hints(box=loosened(bounding_window(truth), rng)).checked(truth.shape)
    if kind == "slices":
        return SimulatedUser(truth, rng).scribbles()
    marks, mask = np.zeros((2, *truth.shape), bool), np.zeros_like(truth)
    for left in reversed(range(3 if kind == "three clicks" else 1)):
        if click := next_click(mask, truth, example.ignore, example.spacing):
            marks[int(not click[1])][click[0]] = True
        mask = mask_of(ps.Hints(*marks)) if left else mask
    return ps.Hints(*marks)


def with_published_hints(folder, option, name):
    """Return the examples of a folder with the hints that come with it."""
    found = ps.files.read_examples(folder, ps.files.Inputs(**{option: folder / name}))
    if found.failures:
        raise SystemExit(f"cannot read {folder}: {found.failures[0]}")
    return [load_example(source) for source in found.examples]


def altered(example, zoom=1, mode="RGB"):
    """Return a photo with marks at another size, or in grey."""
    size = [round(zoom * side) for side in example.truth.shape[::-1]]

    def resized(mask):
        return np.array(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))

    photo = Image.fromarray(example.image.squeeze()).convert(mode)
    image = np.atleast_3d(photo.resize(size, Image.Resampling.BICUBIC))
    plain = ps.Example(image, resized(example.truth), ignore=resized(example.ignore))
    marks = {name: resized(own) for name, own in example.hints.keywords().items()}
    return with_hints(plain, ps.Hints(**marks))
