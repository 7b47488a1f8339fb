"""Find the images that a command is given."""

import os
from collections.abc import Iterable
from pathlib import Path

from pam_seg.files.batch.records import finished_reports
from pam_seg.files.folders import list_images
from pam_seg.files.hints.inputs import Inputs, PathLike


def image_files(images: PathLike | Iterable[PathLike], inputs: Inputs) -> list[Path]:
    """Expand folders, leaving out the hints and the earlier outputs that lie among the images."""
    given = [images] if isinstance(images, str | os.PathLike) else images
    paths = []
    for path in (Path(path).absolute() for path in given):
        if not path.is_dir():
            paths.append(path)
            continue
        earlier = {
            output for report in finished_reports(path) for output in report.outputs.values()
        }
        listed = [image for image in list_images(path) if image not in earlier]
        found = inputs.without_hint_files(listed)
        if not found:
            advice = f"; did you mean {path / 'images'}?" * (path / "images").is_dir()
            raise ValueError(f"{path} holds no images{advice}")
        paths += found
    if not paths:
        raise ValueError("no images were given")
    return list(dict.fromkeys(paths))
