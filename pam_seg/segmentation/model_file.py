"""The JSON form of a model. docs/learning.md describes it."""

import json
import math
import zlib
from functools import lru_cache
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from pam_seg.segmentation.cues.canvas import CUE_VERSIONS, EDGE_CUES
from pam_seg.segmentation.cues.cascade import Cascade
from pam_seg.segmentation.cues.classifier import PixelClassifier
from pam_seg.segmentation.cues.network import Committee, Network, Stages
from pam_seg.segmentation.cues.noise import INITIAL_SCALES
from pam_seg.segmentation.hints import Kind

if TYPE_CHECKING:
    from pam_seg.segmentation.model import Model

FORMAT = "pam_seg model"
VERSION = 1


class _TooNewError(Exception):
    """The file is sound, but uses something that this version lacks."""


def _checksum(kind: str, networks: Stages) -> int:
    total = zlib.crc32(kind.encode())
    for stage in networks.stages:
        for member in stage.members:
            for array in (array for layer in member.layers for array in layer):
                total = zlib.crc32(
                    repr(array.shape).encode() + array.astype("<f4").tobytes(), total
                )
    return total


@lru_cache(maxsize=8)
def _networks_text(networks: Stages) -> str:
    def numbers(array: np.ndarray) -> list[Any]:
        return array.astype(str).astype(float).tolist()  # the shortest digits that keep every bit

    stages = [
        [
            [[numbers(array) for array in layer] for layer in member.layers]
            for member in stage.members
        ]
        for stage in networks.stages
    ]
    return json.dumps(stages, separators=(",", ":"), allow_nan=False)


def encode(model: "Model") -> str:
    """Return a model's file: a readable head, then the networks on one line."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "kind": model.kind,
        "ndim": model.ndim,
        "channels": model.channels,
        "converged": model.converged,
        "cues": {
            name: {"version": CUE_VERSIONS.get(name), "weight": weight}
            for name, weight in model.weights.items()
        },
        "noise": model.noise_scales,
        "checksum": _checksum(model.kind, model.networks),
    }
    opening = json.dumps(head, indent=2, allow_nan=False).removesuffix("\n}")
    return f'{opening},\n  "networks": {_networks_text(model.networks)}\n}}\n'


def decode(content: bytes, name: str) -> dict[str, Any]:
    """Return the fields of the `Model` in a file's `content`, or say what is wrong with `name`."""
    try:
        return _fields(json.loads(content))
    except _TooNewError as error:
        raise ValueError(
            f"{name} comes from a newer pam_seg ({error}); upgrade to read it"
        ) from None
    except KeyError as error:
        raise ValueError(f"{name} is damaged or not a model file: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{name} is damaged or not a model file: {error}") from None


def _fields(stored: Any) -> dict[str, Any]:
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    if stored["version"] > VERSION:
        raise _TooNewError(f"format version {stored['version']}; this one reads {VERSION}")
    if stored["version"] != VERSION or stored["kind"] not in get_args(Kind):
        raise ValueError(f"unknown version {stored['version']!r} or kind {stored['kind']!r}")
    cues = stored["cues"]
    for name, cue in cues.items():
        if cue["version"] != CUE_VERSIONS.get(name):
            raise _TooNewError(f"version {cue['version']} of the cue {name!r}")
    order = ("object", *sorted(cues.keys() - {"object", *EDGE_CUES}), *EDGE_CUES)
    automatic = stored["kind"] == "automatic"
    networks = (PixelClassifier if automatic else Cascade)(
        tuple(map(_committee, stored["networks"]))
    )
    if (
        len(networks.stages) != networks.COUNT
        or _checksum(stored["kind"], networks) != stored["checksum"]
    ):
        raise ValueError("its networks do not match their checksum")
    return {
        "kind": stored["kind"],
        "networks": networks,
        "weights": {
            name: _number(cues[name]["weight"], name, name not in EDGE_CUES) for name in order
        },
        "noise_scales": {
            name: _number(stored["noise"][name], name, False) for name in INITIAL_SCALES
        },
        "ndim": int(stored["ndim"]) if automatic else None,
        "channels": int(stored["channels"]) if automatic else None,
        "converged": bool(stored["converged"]),
    }


def _committee(members: Any) -> Committee:
    return Committee(
        tuple(
            Network(tuple((np.array(w, np.float32), np.array(b, np.float32)) for w, b in layers))
            for layers in members
        )
    )


def _number(value: Any, name: str, signed: bool) -> float:
    if not math.isfinite(value) or (value < 0 and not signed):
        raise ValueError(f"{name} is {value}")
    return float(value)
