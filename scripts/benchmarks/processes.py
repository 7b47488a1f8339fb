"""Whole processes, from start to exit."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import Rows, duration, seconds
from benchmarks.photos import Photo

PAM_SEG = Path(sys.executable).with_name("pam-seg")
GRABCUT = Path(__file__).with_name("grabcut.py")


def whole_processes(photos: list[Photo]) -> Rows:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}

        def run(*command: object, repeats: int = 3) -> float:
            options = {"cwd": folder, "env": environment, "capture_output": True, "check": True}
            return seconds(subprocess.run, command, repeats=repeats, **options)

        segment = (
            PAM_SEG,
            "segment",
            "photo.png",
            "--scribbles",
            "marks.png",
            "-o",
            "out",
            "--overwrite",
        )
        first, times = None, []
        for photo in photos:
            Image.fromarray(photo.image).save(folder / "photo.png")
            Image.fromarray(photo.scribbles).save(folder / "marks.png")
            first = first or run(*segment, repeats=1)
            peer = run(sys.executable, GRABCUT, "photo.png", "marks.png", "mask.png", repeats=2)
            times.append((run(*segment, repeats=2), peer))
        ours, peer = np.exp(np.log(times).mean(axis=0))
        for measure, value in {
            "`pam-seg segment`": f"{duration(ours)}: {ours / peer:.2f} times the script's",
            "A script that reads the photo, runs grabCut and writes a PNG": duration(peer),
            "The first `pam-seg segment`, which compiles": duration(first),
            "`import pam_seg`": duration(run(sys.executable, "-c", "import pam_seg")),
            "`pam-seg --help`": duration(run(PAM_SEG, "--help")),
        }.items():
            yield {"Process": measure, "Time": value}
