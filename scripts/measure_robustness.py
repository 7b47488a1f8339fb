"""Score one model on photos at half and four times their size, and in grey.

FOLDER holds images/, truth/ and scribbles/. Use a model that was not trained on it.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import pam_seg as ps


def variant(read, zoom, mode):
    example = read()
    size = [round(zoom * side) for side in example.truth.shape[::-1]]

    def resized(mask):
        return np.array(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))

    photo = Image.fromarray(example.image.squeeze()).convert(mode)
    return ps.Example(
        np.array(photo.resize(size, Image.Resampling.BICUBIC)),
        resized(example.truth),
        ignore=resized(example.ignore),
        **{name: resized(marks) for name, marks in example.hints.keywords().items()},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", type=ps.Model.load, nargs="?", help="by default the shipped one")
    args = parser.parse_args()
    found = ps.files.read_examples(
        args.folder, ps.files.Inputs(scribbles=args.folder / "scribbles")
    )
    for name, zoom, mode in [
        ("as they are", 1, "RGB"),
        ("half size", 0.5, "RGB"),
        ("four times the size", 4, "RGB"),
        ("grey", 1, "L"),
    ]:
        examples = [partial(variant, read, zoom, mode) for read in found.examples]
        overall = ps.evaluate(examples, model=args.model, n_samples=0).overall
        print(f"{name:20} IoU {overall['iou']:.3f}")


if __name__ == "__main__":
    main()
