"""Score OpenCV's grabCut, and the probability maps as given, on the tasks of docs/accuracy.md.

DATA holds grabcut/ and voc/. Needs the `benchmark` extra.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from pam_seg.files import Inputs, read_examples
from pam_seg.segmentation.scoring.metrics import iou, share

TASKS = [
    ("grabcut", "scribbles", "scribbles"),
    ("grabcut", "scribbles", "scribbles2"),
    ("voc", "scribbles", "scribbles"),
    ("grabcut", "boxes", "boxes.csv"),
    ("grabcut", "trimap", "trimaps"),
    ("grabcut", "probability", "probability"),
]


def peer_scores(example):
    hints, truth, scored = example.hints, example.truth, ~example.ignore
    foreground, background = hints.constraints(truth.shape)
    probability = hints.probability
    if probability is None:
        if not background.any():
            return None  # grabCut refuses a box around the whole image
        marks = np.full(truth.shape, cv2.GC_PR_FGD if hints.box else cv2.GC_PR_BGD, np.uint8)
        marks[foreground], marks[background] = cv2.GC_FGD, cv2.GC_BGD
        photo = np.ascontiguousarray(np.broadcast_to(example.image, (*truth.shape, 3)))
        cv2.setRNGSeed(0)
        cv2.grabCut(photo, marks, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
        probability = (marks & 1).astype(float)
    mask = probability > 0.5
    unmarked = scored if hints.box else scored & ~foreground & ~background
    brier = np.mean((probability - truth)[scored] ** 2)
    return iou(mask, truth, example.ignore), brier, share(mask != truth, unmarked)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    for folder, option, name in TASKS:
        found = read_examples(data / folder, Inputs(**{option: data / folder / name}))
        rows = [row for read in found.examples if (row := peer_scores(read()))]
        overlap, brier, error = np.mean(rows, axis=0)
        print(
            f"{folder}/{name}: {len(rows)} photos, IoU {overlap:.3f}, Brier {brier:.4f}, "
            f"error among unmarked pixels {error:.2%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
