"""Make the pictures in docs/images.

The one named napari needs that extra and a display, such as that of xvfb-run.
"""

import argparse
import tempfile
from pathlib import Path

from pam_seg import files
from scripts.pictures import experts, segmenting

FOLDER = Path(__file__).parents[2] / "docs" / "images"
CHARTS = {"experts_bounded": experts.bounded, "experts_unbounded": experts.unbounded}
PHOTOS = {
    "overview": segmenting.overview,
    "annotate": segmenting.annotate,
    "cutout": segmenting.cutout,
    "napari": segmenting.napari,
}


def main() -> None:
    known = [*CHARTS, *PHOTOS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=known, help=f"by default {', '.join(known)}")
    names = parser.parse_args().names
    if unknown := set(names) - set(known):
        parser.error(f"there is no picture {min(unknown)}; choose from {', '.join(known)}")
    for name in names:
        if name in CHARTS:
            files.write_figure(FOLDER / f"{name}.png", CHARTS[name]())
        else:
            with tempfile.TemporaryDirectory() as scratch:
                picture = PHOTOS[name](Path(scratch)).convert("RGB")
            picture.save(FOLDER / f"{name}.jpg", quality=88, subsampling=0)
        print(name)


if __name__ == "__main__":
    main()
