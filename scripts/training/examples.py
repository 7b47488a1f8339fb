"""Examples with made-up hints, for the cascade and for the weights and the noise."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

import pam_seg as ps
from pam_seg.segmentation import Segmenter
from pam_seg.segmentation.images.grids import smooth_field
from pam_seg.segmentation.images.morphology import dilated
from pam_seg.segmentation.images.windows import bounding_window, grown, shape_of
from pam_seg.segmentation.learning.simulation import SimulatedUser
from scripts.training.datasets import SETS, Labelled, objects_of, one_piece, read_set
from scripts.training.scenes import Painter
from scripts.training.volumes import synthetic_volume


def around_object(image, truth, unscored, spacing, name, margin):
    """Return an example without hints, cut down to so many of the object's sizes round it."""
    tight = bounding_window(truth)
    reach = margin * np.max(np.multiply(shape_of(tight), spacing)) / np.array(spacing) + 16
    window = grown(tight, reach, truth.shape)
    ignore = None if unscored is None else unscored[window]
    return ps.Example(
        image[window], truth[window], ignore=ignore, spacing=spacing, name=name, channel_axis=-1
    )


def with_hints(example, hints):
    return ps.Example(
        example.image,
        example.truth,
        ignore=example.ignore,
        spacing=example.spacing,
        name=example.name,
        channel_axis=-1,
        **hints.keywords(),
    )


def cascade_examples(subjects, count, rng):
    """Yield images and volumes in the network's mix, with boxes, strokes and trimaps."""
    volumes = [
        (item, number)
        for items in subjects.sets.values()
        for item, found in items
        if item.labels.ndim == 3
        for number, _, _ in found
    ]
    while count:
        name, chance = str(count), rng.random()
        if chance < 0.04:
            item, number = volumes[rng.integers(len(volumes))]
            found = item.image, item.labels == number, None, item.spacing
        elif chance < 0.09:
            image, truth, spacing = synthetic_volume(rng)
            found = image, truth, None, spacing
        else:
            subject = subjects.draw()
            # Coarse polygons would teach the cascade to distrust the image's edges.
            if subject.photo and not subject.fine and rng.random() < 0.5:
                continue
            found = subject.image, subject.mask, subject.unscored, (1, 1)
        if not 40 <= np.count_nonzero(found[1]) < 0.95 * found[1].size:
            continue
        example = around_object(*found, name, 0.6)
        kind = rng.choice(["box", "scribbles", "trimap"], p=[0.5, 0.42, 0.08])
        hints = SimulatedUser(example.truth, rng).hints(kind)
        if hints.kind == kind:
            count -= 1
            yield with_hints(example, hints)


# Photos are most of the data, but not of what users bring.
_HELD_OUT_SHARES = {
    "train/coco": 22,
    "train/ecssd": 18,
    "train/pedestrians": 2,
    "train/horses": 1,
    "train/clothes": 3,
    "train/polyps": 4,
    "train/chest_xray": 1,
    "train/nuclei_dsb": 8,
    "train/glands": 5,
    "train/blood_cells": 2,
    "train/cracks": 4,
    "train/water": 4,
    "train/fetal_head": 2,
    "train/brain_tumour": 4,
    "membranes": 2,
    "train/heart_cine": 2.5,
    "train/lungs_ct": 0.7,
    "train/gliomas_mri": 1.2,
    "hippocampus": 1.2,
    "scenes": 12,
    "volumes": 4,
}
_MERGED = 0.15


def held_out_objects(data, rng, images=None, merged=_MERGED):
    """Yield, without end, examples of single objects that no predictor has seen.

    With `images`, they come from about so many images, and from no volume. The share `merged` of
    them include all that touches them.
    """
    names = list(_HELD_OUT_SHARES)
    sets = {name: list(read_set(data, name, held_out=True)) for name in names if name in SETS}
    painter = Painter.of(sets["train/coco"], sets["train/ecssd"], rng)
    shares = np.array(list(_HELD_OUT_SHARES.values())) / sum(_HELD_OUT_SHARES.values())

    def drawn(name):
        if name == "volumes":
            image, labels, spacing = synthetic_volume(rng)
            return Labelled(name, image, labels.astype(np.int16), spacing)
        if name == "scenes":
            return Labelled(name, *painter.scene(), (1, 1))
        return sets[name][rng.integers(len(sets[name]))]

    if images:
        counts = dict(zip(names, np.ceil(images * shares).astype(int), strict=True))
        few = {name: items[: counts[name]] for name, items in sets.items()}
        few["scenes"] = [drawn("scenes") for _ in range(counts["scenes"])]
    while True:
        name = names[rng.choice(len(names), p=shares)]
        item = few[name][rng.integers(len(few[name]))] if images and name in few else drawn(name)
        found = [number for number, _, size in objects_of(item.labels) if size >= 80]
        if found and not (images and item.labels.ndim == 3):
            number = rng.choice(found)
            yield one_piece(
                _merged(item, number) if merged and rng.random() < merged else item, number
            )


def _merged(item, number):
    """Give an object all that touches it, as do people for whom a clump is one thing."""
    touching = np.unique(item.labels[dilated(item.labels == number, 1)])
    taken = np.isin(item.labels, touching[touching > 0])
    return replace(item, labels=np.where(taken, number, item.labels))


def _corrected(example, user, model, hints, rounds):
    """Add rounds of so many clicks, each on the worst errors that `model` then makes."""
    segmenter = Segmenter(example.checked, model=model)
    for count in rounds:
        mask = np.where(example.ignore, example.truth, segmenter.cut(hints).mask)
        hints = user.correct(hints, mask, count)
    return hints


def _given_map(example, user, rng):
    """Return a map as from a coarse method, from a classifier of pixels, or from a person."""
    fine = user.depth.max() < 0.2 * user.size  # a coarse method would miss it altogether
    style = rng.choice(
        ["coarse", "pixels", "exact"], p=[0, 0.7, 0.3] if fine else [0.65, 0.22, 0.13]
    )
    if style == "coarse":
        if rng.random() < 0.45:  # as from a large network: sharp, and now and then far off
            box = user.box().box
            mask = ps.segment(
                example.image, box=box, spacing=example.spacing, channel_axis=-1, n_samples=0
            ).mask
            return ps.Hints(
                probability=expit(ndimage.gaussian_filter(14.0 * mask - 7, rng.uniform(1, 3)))
            )
        return user.probability()
    logit = np.where(example.truth, 1, -1) * rng.uniform(1.5, 6)
    if style == "pixels":
        logit = ndimage.gaussian_filter(logit, rng.uniform(0.3, 1.5))
        logit += (
            np.abs(logit).max()
            * rng.uniform(0.2, 0.7)
            * smooth_field(logit.shape, rng.uniform(1, 4), rng)
        )
    return ps.Hints(probability=expit(logit))


def _thin_examples(data, rng):
    """Yield, without end, small crops in which all membranes, cracks or nuclei are the object."""
    sets = [
        list(read_set(data, name, held_out=True))
        for name in ("membranes", "train/cracks", "train/nuclei_dsb")
    ]
    while True:
        items = sets[rng.integers(len(sets))]
        item = items[rng.integers(len(items))]
        truth = (item.labels > 0) != item.name.startswith("membranes")
        middle = rng.choice(np.argwhere(truth))
        window = grown(tuple(slice(at, at) for at in middle), 60, truth.shape)
        yield ps.Example(item.image[window], truth[window], name=item.name, channel_axis=-1)


def _hinted(example, model, seed):
    rng = np.random.default_rng(seed)
    user = SimulatedUser(example.truth, rng)
    if model.kind == "probability":
        return _given_map(example, user, rng)
    if model.kind == "scribbles" and rng.random() < (0.65 if example.truth.ndim == 2 else 0.3):
        rounds = rng.choice([0, 1, 2], p=[0.55, 0.1, 0.35]) * [1 if rng.random() < 0.85 else 2]
        return _corrected(example, user, model, user.click(), rounds)
    hints = user.hints(model.kind)
    if hints.kind == "scribbles" and example.truth.ndim == 2 and rng.random() < 0.2:
        return _corrected(example, user, model, hints, [rng.integers(1, 6)])
    return hints


def plain_examples(rng):
    """Yield, without end, examples whose answer is plain, which research data lack."""
    painter = Painter([], [np.exp(2j * np.pi * np.arange(10) / 10) * np.resize([1, 0.6], 10)], rng)
    while True:
        item = Labelled("plain", *painter.plain_scene(), (1, 1))
        if found := objects_of(item.labels):
            yield one_piece(item, found[-1][0])


def hinted(examples, model, rng):
    """Yield the examples with the hints that `model` takes."""
    for example in (own for own in examples if not own.truth.all()):
        if (hints := _hinted(example, model, rng.integers(2**63))).kind == model.kind:
            yield with_hints(example, hints)


def held_out_examples(data, kind, rng):
    """Yield, without end, examples for a kind of hints, from images that no predictor has seen."""
    thin = _thin_examples(data, rng)
    # Other hints leave no doubt whether a clump is meant.
    for example in held_out_objects(data, rng, merged=_MERGED * (kind == "scribbles")):
        if kind == "probability" and rng.random() < 0.35:
            example = next(thin)
        if kind != "scribbles":  # under other hints the rest of the image plays no part
            parts = example.image, example.truth, example.ignore, example.spacing, example.name
            example = around_object(*parts, 0.6)
        yield example
