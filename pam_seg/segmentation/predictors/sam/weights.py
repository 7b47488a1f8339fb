"""Find Segment Anything's weights, and make sure that they are those that a model expects."""

import hashlib
import os
from pathlib import Path

HUB_NAME = "facebook/sam2.1-hiera-tiny"
#: The SHA-256 of its model.safetensors.
DIGEST = "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"
#: The environment variable that names a folder to use instead of the hub.
FOLDER_VARIABLE = "PAM_SEG_SAM_WEIGHTS"

_REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
_TENSORS = "model.safetensors"
_FILES = ("config.json", _TENSORS)


def named_folder() -> str | None:
    """Return the folder that the user has named, if any."""
    return os.environ.get(FOLDER_VARIABLE) or None


def checked_folder(named: str | None, digest: str) -> Path:
    """Return the `named` folder or else the hub's copy, if its weights have this `digest`."""
    folder = Path(named).expanduser() if named else _downloaded()
    if lacking := [name for name in _FILES if not (folder / name).is_file()]:
        raise FileNotFoundError(
            f"{folder}, which {FOLDER_VARIABLE} names, holds no {lacking[0]}: "
            f"put that of {HUB_NAME} there"
        )
    with (folder / _TENSORS).open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != digest:
        raise OSError(
            f"{folder / _TENSORS} is not what the model was calibrated with (its SHA-256 starts "
            f"with {found[:12]}, not {digest[:12]}): use that of {HUB_NAME}"
        )
    return folder


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        paths = [hf_hub_download(HUB_NAME, name, revision=_REVISION) for name in _FILES]
    except Exception as error:  # The hub's client raises its own kinds, and those of its transport.
        raise OSError(
            f"cannot download {HUB_NAME} ({type(error).__name__}): go online once, or set "
            f"{FOLDER_VARIABLE} to a folder with its {' and '.join(_FILES)}"
        ) from error
    return Path(paths[0]).parent
