"""Find the images that a command is given, and a distinct name for each."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pam_seg.files.batch.records import finished_reports
from pam_seg.files.folders import fold, image_stem, list_images
from pam_seg.files.hints.inputs import Inputs, PathLike


def images_in(folder: Path, inputs: Inputs) -> list[Path]:
    """List a folder's images, without the hints and the earlier outputs that lie among them."""
    earlier = {path for report in finished_reports(folder) for path in report.outputs.values()}
    return inputs.without_hint_files([path for path in list_images(folder) if path not in earlier])


def image_files(images: PathLike | Iterable[PathLike], inputs: Inputs) -> list[Path]:
    """Return the absolute path of each image, once, with folders expanded by `images_in`."""
    given = [images] if isinstance(images, str | os.PathLike) else images
    paths = []
    for path in (Path(path).absolute() for path in given):
        if not path.is_dir():
            paths.append(path)
            continue
        found = images_in(path, inputs)
        if not found:
            advice = f"; did you mean {path / 'images'}?" * (path / "images").is_dir()
            raise ValueError(f"{path} holds no images{advice}")
        paths += found
    if not paths:
        raise ValueError("no images were given")
    return list(dict.fromkeys(paths))


def distinct_stems(images: list[Path]) -> list[str]:
    """Name each image's outputs by its stem, or by as much more of its path as tells it apart."""
    options = []
    for image in images:
        stem = image_stem(image)
        flat = stem + image.name[len(stem) :].replace(".", "_")
        mark = hashlib.sha256(os.fsencode(image)).hexdigest()[:8]
        options.append((stem, flat, f"{image.parent.name}_{stem}", f"{stem}_{mark}"))
    # An image keeps its own stem even if another's longer name would be the same.
    own = Counter(fold(names[0]) for names in options)
    anyone = Counter(name for names in options for name in set(map(fold, names)))
    return [
        names[0] if own[fold(names[0])] == 1 else next(n for n in names if anyone[fold(n)] == 1)
        for names in options
    ]
