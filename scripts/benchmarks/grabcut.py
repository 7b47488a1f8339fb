"""The peer for whole masks."""

import sys

import cv2
import numpy as np


def grabcut(image: np.ndarray, scribbles: np.ndarray, boxed: bool = False) -> np.ndarray:
    """Return the mask after five iterations, from labels 1 (foreground) and 2.

    If `boxed`, the unmarked pixels start as foreground.
    """
    cv2.setRNGSeed(0)
    labels = np.array(
        [cv2.GC_PR_FGD if boxed else cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8
    )[scribbles]
    labels, _, _ = cv2.grabCut(image, labels, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return np.isin(labels, [cv2.GC_FGD, cv2.GC_PR_FGD])


if __name__ == "__main__":
    mask = grabcut(cv2.imread(sys.argv[1]), cv2.imread(sys.argv[2], cv2.IMREAD_GRAYSCALE))
    cv2.imwrite(sys.argv[3], np.uint8(255) * mask)
