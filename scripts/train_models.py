"""Train the shipped models: train_models.py DATA [KIND...] [-o FOLDER].

DATA holds grabcut/, voc/, hippocampus/ and membranes/, as docs/accuracy.md describes. Only the
first five volumes and ten slices are used, so that the others can measure the result.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from synthetic_scenes import synthetic_scene

import pam_seg as ps
from pam_seg.files import Inputs, read_examples
from pam_seg.segmentation import load_example
from pam_seg.segmentation.learning.simulation import SimulatedUser

KINDS = ("scribbles", "box", "trimap", "probability")
SHIPPED = Path(ps.__file__).parent / "segmentation" / "models"
N_VOLUMES = 5
N_SLICES = 10
N_SYNTHETIC = {2: 64, 3: 18}


def read(folder, **hints):
    paths = {kind: folder / name for kind, name in hints.items()}
    found = read_examples(folder, Inputs(**paths))
    if found.failures:
        raise SystemExit(f"cannot read {folder}: {found.failures[0]}")
    return [load_example(source) for source in found.examples]


def with_simulated_hints(examples, kind, rng):
    """Give examples made-up hints; leave out the few whose hints come out as another kind."""
    for example in examples:
        hints = SimulatedUser(example.truth, rng).hints(kind)
        if hints.kind == kind:
            yield ps.Example(
                example.image,
                example.truth,
                ignore=example.ignore,
                spacing=example.spacing,
                name=example.name,
                **hints.keywords(),
            )


def one_cell(example, seed):
    """Return a crop of a micrograph, whose object is one of its larger cells."""
    cells = ndimage.label(example.truth)[0]
    rng = np.random.default_rng(seed)
    chosen = rng.choice(np.flatnonzero(np.bincount(cells.ravel())[1:] > 600))
    sides = ndimage.find_objects(cells)[chosen]
    crop = tuple(slice(max(side.start - 70, 0), side.stop + 70) for side in sides)
    return ps.Example(example.image[crop], cells[crop] == chosen + 1, name=example.name)


def training_set(data, kind):
    grabcut, voc = data / "grabcut", data / "voc"
    unhinted = read(data / "hippocampus")[:N_VOLUMES] * 3
    unhinted += map(one_cell, read(data / "membranes")[:N_SLICES], range(N_SLICES))
    for ndim, count in N_SYNTHETIC.items():
        for seed in range(count):
            image, truth, spacing = synthetic_scene(seed, ndim)
            unhinted.append(ps.Example(image, truth, spacing=spacing, name=f"{ndim}-D {seed}"))
    if kind == "scribbles":
        hinted = read(grabcut, scribbles="scribbles") + read(voc, scribbles="scribbles")
        hinted += read(grabcut, scribbles="scribbles2")
    elif kind == "box":
        hinted = read(grabcut, boxes="boxes.csv") + read(voc, boxes="boxes.csv")
    else:
        folder = {"trimap": "trimaps", "probability": "probability"}[kind]
        hinted = read(grabcut, **{kind: folder})
        unhinted += read(voc)
    return [*hinted, *with_simulated_hints(unhinted, kind, np.random.default_rng(0))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("kinds", nargs="*", default=KINDS, metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    args = parser.parse_args()
    if unknown := set(args.kinds) - set(KINDS):
        parser.error(f"unknown kind {unknown.pop()!r}")
    for kind in args.kinds:
        model = ps.fit(training_set(args.data, kind), progress=True)
        model.save(args.output / f"{kind}.json")
        print(model)


if __name__ == "__main__":
    main()
