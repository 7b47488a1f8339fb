"""What a batch is to do about objects."""

from dataclasses import dataclass

from pam_seg.files.hints.inputs import Inputs

_EXPORTS = "coco", "yolo", "geojson"


@dataclass(frozen=True)
class ObjectOptions:
    """`pieces` takes each image's one mask apart. Otherwise the hints say what the objects are."""

    pieces: bool
    split: bool
    min_area: float
    export: tuple[str, ...]

    @classmethod
    def of(
        cls, inputs: Inputs, objects: bool, split: bool, min_area: float, export: tuple[str, ...]
    ) -> "ObjectOptions | None":
        """Check the keywords of `segment_files`; None means that no objects are wanted."""
        export = tuple(sorted({name.lower() for name in export}))
        if unknown := [name for name in export if name not in _EXPORTS]:
            raise ValueError(f"`export=` takes {', '.join(_EXPORTS)}; got {unknown[0]!r}")
        if not min_area >= 0:
            raise ValueError(f"`min_area=` must be at least 0; got {min_area}")
        shapes_pieces = min_area > 0 or not split
        if inputs.names_objects:
            if shapes_pieces:
                raise ValueError(
                    "the hints say what the objects are, so there are no pieces to leave whole, "
                    "nor to drop by `min_area=`"
                )
            return cls(False, split, min_area, export)
        pieces = objects or shapes_pieces or (bool(export) and not inputs.has_hints)
        return cls(pieces, split, min_area, export) if pieces or export else None
