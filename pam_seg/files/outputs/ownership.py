"""The one rule on replacing and deleting files.

A file is ours to replace only if we wrote it, for the same source, and it has not changed since.
Each file written leaves a receipt, named by the file's name and content, that holds its source.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from pam_seg._util.atomic import atomic_path
from pam_seg.files.digests import file_digest
from pam_seg.files.folders import fold, real
from pam_seg.files.outputs import legacy
from pam_seg.files.outputs.source import RECORDS, Source


@dataclass(frozen=True)
class OutputFolder:
    """A folder in which nothing is lost. Get one from `open`.

    Attributes
    ----------
    path : Path
    overwrite : bool
        Replace files that are not ours, too. Inputs are never replaced.
    inputs : frozenset of str
        The names in the folder, case-folded, under which an input lies.
    """

    path: Path
    overwrite: bool
    inputs: frozenset[str]

    @classmethod
    def open(
        cls, path: Path, inputs: Iterable[Path | None] = (), *, overwrite: bool = False
    ) -> "OutputFolder":
        """Make the folder, and raise OSError now, before any work, if it cannot be written."""
        try:
            path.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=path).close()
        except OSError as error:
            raise OSError(f"cannot write in {path} ({error.strerror}); choose another") from None
        # Names, not inodes, are kept: a cluster's workers see other device numbers.
        read = {_inode(file) for file in inputs if file is not None} - {None}
        names = (fold(file.name) for file in path.iterdir() if _inode(file) in read) if read else ()
        return cls(path, overwrite, frozenset(names))

    def is_ours(self, name: str, source: Source) -> bool:
        """Tell whether a file is as we wrote it for `source`, and is no input."""
        return fold(name) not in self.inputs and self._written_for(name) == source

    def require_free(self, names: Iterable[str], source: Source) -> None:
        """Raise FileExistsError unless each of these files is missing or may be replaced."""
        for name in names:
            path = self.path / name
            if fold(name) in self.inputs:
                raise FileExistsError(f"{path} is an input of this run; choose another output")
            if path.is_dir():
                raise FileExistsError(f"{path} is a folder; choose another output")
            if self.overwrite or not os.path.lexists(path):
                continue
            if (other := self._written_for(name)) != source:
                why = "was not written by pam_seg, or has changed since"
                raise FileExistsError(
                    f"{path} {why if other is None else f'was made from {other.unlike(source)}'}; "
                    "to replace it, pass `overwrite=True`, or else choose another output"
                )

    def write(
        self,
        writers: Mapping[str, Callable[[Path], object]],
        source: Source,
        outdated: Iterable[str] = (),
    ) -> None:
        """Write each named file with its function. None takes its name until all are complete.

        Those of `outdated` that are ours are then deleted, lest they pass for current.
        """
        with ExitStack() as stack:
            partials = {n: stack.enter_context(atomic_path(self.path / n)) for n in writers}
            for name, writer in writers.items():
                writer(partials[name])
            self.require_free(writers, source)
            spent = {self._receipt(name, self.path / name) for name in writers}
            # Receipts come first, so that a run which is killed leaves no file without one.
            spent -= {self._sign(name, partial, source) for name, partial in partials.items()}
        for name in set(outdated) - set(writers):
            other = None if fold(name) in self.inputs else self._written_for(name)
            if other == source or (other is not None and self.overwrite):
                spent.add(self._receipt(name, self.path / name))
                (self.path / name).unlink()
        for receipt in filter(None, spent):
            receipt.unlink(missing_ok=True)

    def adopt(self, name: str, source: Source) -> None:
        """Take over a file as it is now, because the caller has read all that it holds."""
        self._sign(name, self.path / name, source)

    def _written_for(self, name: str) -> Source | None:
        path = self.path / name
        if (receipt := self._receipt(name, path)) is None:
            return None
        with suppress(OSError, ValueError, TypeError):
            return Source(**json.loads(receipt.read_bytes()))
        if (source := legacy.written_for(path)) is not None:
            self.adopt(name, source)  # What vouches for it now is about to be rewritten.
        return source

    def _receipt(self, name: str, content: Path) -> Path | None:
        """Return where the receipt lies for a file of this name and content, if it is a file."""
        if not content.is_file():
            return None
        key = hashlib.sha256(os.fsencode(fold(name) + file_digest(content))).hexdigest()
        return self.path / RECORDS / "receipts" / key[:32]

    def _sign(self, name: str, content: Path, source: Source) -> Path | None:
        if (receipt := self._receipt(name, content)) is not None:
            receipt.parent.mkdir(parents=True, exist_ok=True)
            with atomic_path(receipt) as partial:
                partial.write_text(json.dumps(vars(source)))
        return receipt


def _inode(path: Path) -> tuple[int, int] | Path | None:
    """Return what is the same for all of a file's names and links."""
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else real(path)
