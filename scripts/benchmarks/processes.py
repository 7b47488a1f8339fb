"""Whole processes, from start to exit."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from scripts.benchmarks.inputs import Photo
from scripts.benchmarks.measuring import Rows, duration, geometric_mean, wall_seconds

PAM_SEG = Path(sys.executable).with_name("pam-seg")
SEGMENT = PAM_SEG, "segment", "photo.png", "--scribbles", "marks.png", "-o", "out", "--overwrite"
GRABCUT = (
    sys.executable,
    Path(__file__).with_name("grabcut.py"),
    "photo.png",
    "marks.png",
    "mask.png",
)


def whole_processes(photos: list[Photo]) -> Rows:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}

        def run(*command: object) -> float:
            options = {"cwd": folder, "env": environment, "capture_output": True, "check": True}
            return wall_seconds(subprocess.run, command, **options)

        first, times = None, []
        for photo in photos:
            Image.fromarray(photo.image).save(folder / "photo.png")
            Image.fromarray(photo.scribbles).save(folder / "marks.png")
            first = first or run(*SEGMENT)
            times.append((run(*SEGMENT), run(*GRABCUT)))
        ours, peer = geometric_mean(times)
        for process, elapsed in {
            "`pam-seg segment`": ours,
            "A script that reads the photo, runs grabCut and writes a PNG": peer,
            "The first `pam-seg segment`, which compiles": first,
            "`pam-seg --help`": run(PAM_SEG, "--help"),
        }.items():
            yield {"Process": process, "Time": duration(elapsed)}
