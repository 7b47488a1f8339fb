"""NumPy's .npy files."""

from pathlib import Path

import numpy as np

from pam_seg.files.formats.header import Decoded, Header


def read_header(path: Path) -> Header:
    shape = np.load(path, mmap_mode="r").shape
    return Header("NumPy", shape, "Q" * len(shape), lambda: Decoded(np.load(path)), ".npy", np.save)
