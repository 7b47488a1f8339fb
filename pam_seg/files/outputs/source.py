"""What an output was made from."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pam_seg.files.folders import real

#: The hidden folder, beside the outputs, in which pam_seg remembers what it wrote.
RECORDS = ".pam-seg"


@dataclass(frozen=True)
class Source:
    """An image, known by its digest, or a folder of examples, known by its place.

    Attributes
    ----------
    key : str
        Equal for the same source.
    path : str
        For messages.
    """

    key: str
    path: str = field(compare=False)

    @classmethod
    def of_image(cls, digest: str, path: Path) -> "Source":
        return cls(digest, str(path.absolute()))

    @classmethod
    def of_folder(cls, folder: Path, outputs: Path) -> "Source":
        """Know a folder by the way to it from its outputs, which lasts when a project moves."""
        folder, outputs = real(folder), real(outputs)
        way = os.path.relpath(folder, outputs) if folder.anchor == outputs.anchor else folder
        return cls(Path(way).as_posix(), str(folder))

    def unlike(self, other: "Source") -> str:
        """Describe this source to someone who has `other` in hand."""
        if self.path == other.path:
            return f"another image, which was also at {self.path}"
        return f"another source, {self.path}"


#: The source of summary.csv and of the other files that cover every result in their folder.
WHOLE_FOLDER = Source("summary", "the results in its folder")
