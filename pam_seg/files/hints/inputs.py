"""Say where the hints of some images are, and read them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from pam_seg import segmentation
from pam_seg.files.annotations import open_boxes
from pam_seg.files.annotations.listing import Annotation, Catalogue, Listing
from pam_seg.files.annotations.table import AnnotationTable
from pam_seg.files.folders import PairedFolder, real
from pam_seg.files.hints import marks, places
from pam_seg.files.hints.cues import read_cue
from pam_seg.files.hints.layers import read_layer
from pam_seg.files.hints.numbered import numbered_marks
from pam_seg.files.hints.saved import read_saved_hints, read_saved_markup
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
    "labels": ("labels", "hints", "scribbles", "scribble", "strokes", "marks", "seeds"),
}
_MAY_BE_MASK = ("scribbles", "foreground")
_LISTS = ("boxes", "points")
_CUE = "cue "  # in front of a cue's name, among the kinds of file


def scribbles_folder(folder: Path) -> PairedFolder:
    """Return a folder of scribbles, paired as `Inputs` pairs them."""
    return PairedFolder(folder, _SUFFIXES["scribbles"], "scribbles" in _MAY_BE_MASK)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The hints for one or many images, and how to read the images.

    The attributes are the command line's options of the same names.

    Attributes
    ----------
    scribbles, trimap, foreground, background, probability : path, optional
        A file for all images, or a folder with a file for each, paired by stem.
    labels : path, optional
        The same, of strokes that are painted with each object's number.
    box : sequence of float, or several of those, optional
        X0, Y0, X1, Y1, end-exclusive; a volume's box goes on with Z0, Z1.
    click, not_click : sequence of (X, Y) or (X, Y, Z)
        Pixels of the object, and of the background (``--not``).
    boxes : path, optional
        A table, a COCO file, or a folder of YOLO or Pascal VOC files.
    points : path, optional
        A table with a point in each object.
    cues : mapping from name to path, optional
        The user's cues (``--cue``), each a file or a folder.
    scribble_values : (int, int), optional
        The labels of foreground and background in `scribbles`, if they are not 1 and 2.
    background_label, unmarked_label : int
        The values in `labels` that are no object's. By default none marks background.
    reuse_hints : bool
        Accept a hints file that `annotate` saved for another image of the same shape.
    spacing, channel_axis, series
        As in `read_image`.
    listed : dict
        What `for_image` found in `boxes` and `points`.
    """

    scribbles: PathLike | None = None
    trimap: PathLike | None = None
    foreground: PathLike | None = None
    background: PathLike | None = None
    probability: PathLike | None = None
    labels: PathLike | None = None
    box: Sequence[float] | Sequence[Sequence[float]] | None = None
    click: Sequence[Sequence[float]] = ()
    not_click: Sequence[Sequence[float]] = ()
    boxes: PathLike | None = None
    points: PathLike | None = None
    cues: Mapping[str, PathLike] | None = None
    scribble_values: tuple[int, ...] | None = None
    background_label: int | None = None
    unmarked_label: int = 0
    reuse_hints: bool = False
    spacing: Sequence[float] | None = None
    channel_axis: ChannelAxis = "auto"
    series: int | None = None
    listed: Mapping[str, Listing] = field(default_factory=dict, repr=False, hash=False)

    def __post_init__(self) -> None:
        if self.box is not None and self.boxes is not None:
            raise ValueError("give `box=` or `boxes=`, not both")
        if self.labels is None and (self.background_label is not None or self.unmarked_label):
            raise ValueError("`background_label=` and `unmarked_label=` need `labels=`")
        if self.background_label == self.unmarked_label:
            raise ValueError(
                f"`background_label=` is {self.background_label}, which also stands for unmarked "
                "pixels; name their label with `unmarked_label=`"
            )

    @property
    def paths(self) -> dict[str, Path]:
        """The files and folders that are given: by attribute, or as "cue NAME"."""
        given = {kind: getattr(self, kind) for kind in (*_SUFFIXES, *_LISTS)}
        given |= {_CUE + name: path for name, path in (self.cues or {}).items()}
        return {kind: Path(path) for kind, path in given.items() if path is not None}

    @property
    def has_hints(self) -> bool:
        """Whether any hint is given."""
        files = [kind for kind in self.paths if not kind.startswith(_CUE)]
        return bool(files or self.listings or len(self.click) or len(self.not_click))

    @property
    def names_objects(self) -> bool:
        """Whether the hints are those of several objects, though an image may have fewer."""
        sources: list[Listing | Catalogue] = [*self.listings.values(), *self._catalogues.values()]
        return self.labels is not None or any(source.several for source in sources)

    @property
    def is_one_cut(self) -> bool:
        """Whether the inputs of one image suit `read`, rather than `read_objects`."""
        boxes = self.listings.get("boxes")
        is_one_box = boxes is None or len(boxes.annotations) == 1
        return is_one_box and self.labels is None and "points" not in self.listings

    @cached_property
    def listings(self) -> dict[str, Listing]:
        """One image's "boxes" and "points", if it has any."""
        if self.box is None:
            return dict(self.listed)
        given: Any = self.box if len(self.box) and np.ndim(self.box[0]) else [self.box]
        boxes = tuple(Annotation(tuple(box)) for box in given)
        return {"boxes": Listing(boxes, several=len(boxes) > 1), **self.listed}

    @cached_property
    def _existing(self) -> dict[str, Path]:
        for kind, path in self.paths.items():
            if not path.exists():
                what = f"the {kind}" if kind.startswith(_CUE) else f"`{kind}=`"
                raise FileNotFoundError(f"{path} ({what}) does not exist")
        return self.paths

    @cached_property
    def _folders(self) -> dict[str, PairedFolder]:
        return {
            kind: PairedFolder(
                path, _SUFFIXES.get(kind, (kind.removeprefix(_CUE),)), kind in _MAY_BE_MASK
            )
            for kind, path in self._existing.items()
            if kind not in _LISTS and path.is_dir()
        }

    @cached_property
    def _catalogues(self) -> dict[str, Catalogue]:
        return {
            kind: open_boxes(path) if kind == "boxes" else AnnotationTable(path, points=True)
            for kind, path in self._existing.items()
            if kind in _LISTS
        }

    def require_suited(self, images: Sequence[Path]) -> None:
        """Raise ValueError if the boxes or points cannot be meant for these images together."""
        for catalogue in self._catalogues.values():
            catalogue.require_suited(images)

    def hint_files(self, images: Sequence[Path]) -> set[Path]:
        """Return the absolute path of every file that may give a hint to one of `images`."""
        paired = [path for image in images for path in self._candidates(image)]
        lists = [path for catalogue in self._catalogues.values() for path in catalogue.files]
        return {real(path) for path in (*self.paths.values(), *paired, *lists)}

    def without_hint_files(self, files: Sequence[Path]) -> list[Path]:
        """Return those of `files` that are images, and not just hints to the others."""
        hints = self.hint_files(files)
        return [file for file in files if real(file) not in hints or self._candidates(file)]

    def _candidates(self, image: Path) -> list[Path]:
        return [path for folder in self._folders.values() for path in folder.candidates(image)]

    def for_image(self, image: Path) -> "Inputs":
        """Return the inputs of one image: absolute files for folders, its own boxes and points."""
        paths = self.paths | {kind: folder.find(image) for kind, folder in self._folders.items()}
        found: dict[str, Any] = {kind: path.absolute() for kind, path in paths.items()}
        cues = {name: found.pop(_CUE + name) for name in self.cues or {}}
        listed = {kind: catalogue.find(image) for kind, catalogue in self._catalogues.items()}
        found |= dict.fromkeys(_LISTS) | {"listed": {**self.listed, **listed}, "cues": cues or None}
        return replace(self, **found)

    def read(self, path: PathLike) -> "tuple[ImageFile, segmentation.Hints]":
        """Read an image, with its cues, and its hints. Marks from several files are joined."""
        image, own = self._open(path)
        if not own.is_one_cut:
            raise ValueError(
                f"the hints of {image.path.name} are not those of exactly one object, as they "
                "must be here; only `pam-seg segment` and Inputs.read_objects take several"
            )
        found = own._marks(image)
        if "boxes" in own.listings:
            (found["box"],) = places.listed_boxes(own.listings["boxes"], image)
        return image, segmentation.Hints(**found)

    def read_objects(self, path: PathLike) -> tuple[ImageFile, dict[str, Any]]:
        """Read an image, with its cues, and its objects' hints as keywords of `segment_objects`."""
        image, own = self._open(path)
        found = own._marks(image)
        inner = found.pop("foreground", None)
        if found.keys() & {"box", "probability"} or (inner is not None and inner.any()):
            raise ValueError(
                "among several objects, a foreground mark, a probability map or a saved box could "
                "be any one's; paint each object's number, and give that as `labels=`"
            )
        if "boxes" in own.listings:
            found["boxes"] = places.listed_boxes(own.listings["boxes"], image)
        if "points" in own.listings:
            found["points"] = [
                places.pixel(a.place, image) for a in own.listings["points"].annotations
            ]
        return image, found

    def _open(self, path: PathLike) -> "tuple[ImageFile, Inputs]":
        image = read_image(
            path, spacing=self.spacing, channel_axis=self.channel_axis, series=self.series
        )
        own = self.for_image(image.path)
        cues = {name: read_cue(Path(file), image) for name, file in (own.cues or {}).items()}
        return replace(image, cues=cues), own

    def _marks(self, image: ImageFile) -> dict[str, Any]:
        """Return all hints but the boxes and points, by keyword."""
        parts = [self._read_file(k, p, image) for k, p in self.paths.items() if k in _SUFFIXES]
        clicks = {"foreground": self.click, "background": self.not_click}
        parts += [{name: places.clicked(at, image)} for name, at in clicks.items() if len(at)]
        found: dict[str, Any] = {}
        for name, hint in (item for part in parts for item in part.items() if item[1] is not None):
            is_marks = name in found and name in ("foreground", "background")
            found[name] = found[name] | hint if is_marks else hint
        return found

    def _read_file(self, kind: str, path: Path, image: ImageFile) -> dict[str, Any]:
        if kind == "scribbles" and segmentation.is_hints_file(path):
            return read_saved_hints(path, image, reuse=self.reuse_hints).keywords()
        if kind == "labels" and segmentation.is_hints_file(path):
            saved = read_saved_markup(path, image, reuse=self.reuse_hints).object_keywords()
            if saved["boxes"] and self.listings:
                raise ValueError(f"{path} has boxes of its own, so give no others, and no points")
            return saved | {"boxes": saved["boxes"] or None}
        with naming(path):
            return self._interpret(kind, read_layer(path, image), image)

    def _interpret(self, kind: str, layer: ImageFile, image: ImageFile) -> dict[str, Any]:
        if kind == "probability":
            return {kind: marks.probability_values(layer, image)}
        if kind in ("foreground", "background"):
            return {kind: marks.mask_marks(layer)}
        if kind == "labels":
            labels, outer = numbered_marks(layer, self.background_label, self.unmarked_label)
            return {kind: labels, "background": outer}
        if kind == "trimap":
            foreground, background = marks.trimap_marks(layer)
        else:
            foreground, background = marks.scribble_marks(layer, image, self.scribble_values)
        return {"foreground": foreground, "background": background}
