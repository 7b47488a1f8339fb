"""Say where the hints of some images are, and read them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from pam_seg import segmentation
from pam_seg.files.folders import PairedFolder, real
from pam_seg.files.hints import marks
from pam_seg.files.hints.boxes import BoxTable, box_slices
from pam_seg.files.hints.layers import read_layer
from pam_seg.files.hints.saved import read_saved_hints
from pam_seg.files.images import ImageFile, naming, read_image
from pam_seg.segmentation.channel_axis import ChannelAxis

PathLike: TypeAlias = str | os.PathLike[str]

# Each kind of hint file, and what may follow the image's stem in its name.
_SUFFIXES = {
    "scribbles": ("scribbles", "hints", "scribble", "strokes", "marks", "labels", "seeds"),
    "trimap": ("trimap",),
    "foreground": ("foreground", "fg"),
    "background": ("background", "bg"),
    "probability": ("probability", "probabilities", "prob"),
}
_MAY_BE_MASK = ("scribbles", "foreground")


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The hints for one or many images, and how to read the images.

    The attributes are the command line's options of the same names.

    Attributes
    ----------
    scribbles, trimap, foreground, background, probability : path, optional
        A file for all images, or a folder with a file for each, paired by stem.
    box : sequence of float, optional
        X0, Y0, X1, Y1, end-exclusive; a volume's box goes on with Z0, Z1.
    boxes : path, optional
        A table with a box for each image.
    scribble_values : (int, int), optional
        The labels of foreground and background in `scribbles`, if they are not 1 and 2.
    reuse_hints : bool
        Accept a hints file that `annotate` saved for another image of the same shape.
    spacing, channel_axis, series
        As in `read_image`.
    """

    scribbles: PathLike | None = None
    trimap: PathLike | None = None
    foreground: PathLike | None = None
    background: PathLike | None = None
    probability: PathLike | None = None
    box: Sequence[float] | None = None
    boxes: PathLike | None = None
    scribble_values: tuple[int, ...] | None = None
    reuse_hints: bool = False
    spacing: Sequence[float] | None = None
    channel_axis: ChannelAxis = "auto"
    series: int | None = None

    def __post_init__(self) -> None:
        if self.box is not None and self.boxes is not None:
            raise ValueError("give `box=` or `boxes=`, not both")

    @property
    def paths(self) -> dict[str, Path]:
        """The files and folders that are given, by attribute."""
        given = {kind: getattr(self, kind) for kind in (*_SUFFIXES, "boxes")}
        return {kind: Path(path) for kind, path in given.items() if path is not None}

    @property
    def has_hints(self) -> bool:
        """Whether any hint is given."""
        return self.box is not None or bool(self.paths)

    @cached_property
    def _finders(self) -> dict[str, PairedFolder | BoxTable]:
        finders: dict[str, PairedFolder | BoxTable] = {}
        for kind, path in self.paths.items():
            if not path.exists():
                raise FileNotFoundError(f"{path} (`{kind}=`) does not exist")
            if kind == "boxes":
                finders["box"] = BoxTable(path)
            elif path.is_dir():
                finders[kind] = PairedFolder(path, _SUFFIXES[kind], kind in _MAY_BE_MASK)
        return finders

    def hint_files(self, images: Sequence[Path]) -> set[Path]:
        """Return the absolute path of every file that may give a hint to one of `images`."""
        paired = [path for image in images for path in self._candidates(image)]
        return {real(path) for path in (*self.paths.values(), *paired)}

    def without_hint_files(self, files: Sequence[Path]) -> list[Path]:
        """Return those of `files` that are images, and not just hints to the others."""
        hints = self.hint_files(files)
        return [file for file in files if real(file) not in hints or self._candidates(file)]

    def _candidates(self, image: Path) -> list[Path]:
        folders = [f for f in self._finders.values() if isinstance(f, PairedFolder)]
        return [path for folder in folders for path in folder.candidates(image)]

    def for_image(self, image: Path) -> "Inputs":
        """Return the inputs of one image: absolute files for folders, a box for the table."""
        found: dict[str, Any] = self.paths | {"boxes": None}
        found |= {kind: finder.find(image) for kind, finder in self._finders.items()}
        found |= {kind: path.absolute() for kind, path in found.items() if isinstance(path, Path)}
        return replace(self, **found)

    def read(self, path: PathLike) -> "tuple[ImageFile, segmentation.Hints]":
        """Read an image and its hints. Marks from several files are joined."""
        image = read_image(
            path, spacing=self.spacing, channel_axis=self.channel_axis, series=self.series
        )
        own = self.for_image(image.path)
        found: dict[str, Any] = {}
        for kind, file in own.paths.items():
            for name, hint in self._read_file(kind, file, image).items():
                is_marks = name in found and name in ("foreground", "background")
                found[name] = found[name] | hint if is_marks else hint
        if own.box is not None:
            found["box"] = box_slices(tuple(own.box), image)
        return image, segmentation.Hints(**found)

    def _read_file(self, kind: str, path: Path, image: ImageFile) -> dict[str, Any]:
        if kind == "scribbles" and segmentation.is_hints_file(path):
            return read_saved_hints(path, image, reuse=self.reuse_hints).keywords()
        with naming(path):
            return self._interpret(kind, read_layer(path, image), image)

    def _interpret(self, kind: str, layer: ImageFile, image: ImageFile) -> dict[str, Any]:
        if kind == "probability":
            return {kind: marks.probability_values(layer, image)}
        if kind in ("foreground", "background"):
            return {kind: marks.mask_marks(layer)}
        if kind == "trimap":
            foreground, background = marks.trimap_marks(layer)
        else:
            foreground, background = marks.scribble_marks(layer, image, self.scribble_values)
        return {"foreground": foreground, "background": background}
