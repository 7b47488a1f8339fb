"""The JSON form of a model, in every version. docs/models.md describes it."""

import json
import math
import zlib
from typing import Any, get_args

import numpy as np

from pam_seg.segmentation.energy import BIAS, EDGE_CUES
from pam_seg.segmentation.hints import Kind
from pam_seg.segmentation.noise.models import SHARED, SLOPES, VERSIONS, NoiseModel
from pam_seg.segmentation.predictors import built_in  # noqa: F401  (registers them)
from pam_seg.segmentation.predictors.base import Predictor, registered

FORMAT = "pam_seg model"
VERSION = 2

_DAMAGE = (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError)


class _UnknownError(Exception):
    """The file is sound, but uses something that this program lacks."""


def _checksum(stored: dict[str, Any]) -> int:
    """Sum what the file says, however an editor or a formatter may have laid it out."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return [item if type(item) is float else plain(item) for item in value]
        return float(value) if type(value) is int else value

    content = {key: value for key, value in stored.items() if key != "checksum"}
    return zlib.crc32(json.dumps(plain(content), sort_keys=True).encode())


def encode(fields: dict[str, Any]) -> str:
    """Return the file of a model with these fields: a readable head, then a line a predictor."""
    predictors = list(map(_stored_predictor, fields["predictors"]))
    head = {"format": FORMAT, "version": VERSION, **_calibration(fields)}
    if fields["variants"]:
        head["variants"] = [_stored_variant(vars(own), predictors) for own in fields["variants"]]
    lines = [json.dumps(own, separators=(",", ":"), allow_nan=False) for own in predictors]
    read_back = list(map(json.loads, lines))  # with lists for tuples, and texts for keys
    head["checksum"] = _checksum(json.loads(json.dumps(head)) | {"predictors": read_back})
    opening = json.dumps(head, indent=2, allow_nan=False).removesuffix("\n}")
    return f'{opening},\n  "predictors": [\n    ' + ",\n    ".join(lines) + "\n  ]\n}\n"


def _stored_predictor(predictor: Predictor) -> dict[str, Any]:
    if registered(predictor.name, predictor.version) is None:
        raise ValueError(
            f"the file could not be opened again: decorate {type(predictor).__name__} "
            "with register_predictor"
        )
    return {"name": predictor.name, "version": predictor.version, "state": predictor.state()}


def _calibration(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        **{key: fields[key] for key in ("kind", "ndim", "channels", "converged")},
        "weights": {name: float(weight) for name, weight in fields["weights"].items()},
        "noise": {"version": fields["noise"].version, **vars(fields["noise"])},
    }


def _stored_variant(fields: dict[str, Any], shared: list[dict[str, Any]]) -> dict[str, Any]:
    """A predictor that the main model has too is stored as its place there."""
    stored = map(_stored_predictor, fields["predictors"])
    places = [shared.index(own) if own in shared else own for own in stored]
    return _calibration(fields) | {"predictors": places}


def decode(content: bytes, name: str) -> dict[str, Any]:
    """Return the fields of the `Model` in a file's `content`, or say what is wrong with `name`."""
    try:
        return _fields(_current(json.loads(content)))
    except _UnknownError as error:
        raise ValueError(f"{name} {error}") from None
    except KeyError as error:
        raise ValueError(f"{name} is damaged or not a model file: it lacks {error}") from None
    except _DAMAGE as error:
        raise ValueError(f"{name} is damaged or not a model file: {error}") from None


def _newer(what: str) -> _UnknownError:
    return _UnknownError(f"comes from a newer pam_seg ({what}); upgrade to read it")


def _current(stored: Any) -> dict[str, Any]:
    """Check a file's content as a whole, and return it in the current version."""
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    if stored["version"] > VERSION:
        raise _newer(f"format version {stored['version']}; this one reads up to {VERSION}")
    if stored["version"] not in (1, VERSION) or stored["kind"] not in get_args(Kind):
        raise ValueError(f"unknown version {stored['version']!r} or kind {stored['kind']!r}")
    if stored["version"] == 1:
        return _from_version_1(stored)
    if stored["checksum"] != _checksum(stored):
        raise ValueError("its content does not match its checksum")
    return stored


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held one predictor, implied by the kind, and summed only the kind and that."""
    total = zlib.crc32(stored["kind"].encode())
    layers = (layer for stage in stored["networks"] for member in stage for layer in member)
    for array in (np.array(numbers, "<f4") for layer in layers for numbers in layer):
        total = zlib.crc32(repr(array.shape).encode() + array.tobytes(), total)
    if total != stored["checksum"]:
        raise ValueError("its networks do not match their checksum")
    for name, cue in stored["cues"].items():
        if cue["version"] != (1 if name in ("object", BIAS, *EDGE_CUES) else None):
            raise ValueError(f"its cue {name!r} has the unknown version {cue['version']!r}")
    automatic = stored["kind"] == "automatic"
    name = "pixel_classifier" if automatic else "cascade"
    return stored | {
        **{key: int(stored[key]) if automatic else None for key in ("ndim", "channels")},
        "weights": {name: cue["weight"] for name, cue in stored["cues"].items()},
        "noise": {"version": 1, "scales": stored["noise"], "slopes": {}},
        "predictors": [{"name": name, "version": 1, "state": stored["networks"]}],
    }


def _fields(stored: dict[str, Any], shared: tuple[Predictor, ...] = ()) -> dict[str, Any]:
    predictors = tuple(
        shared[own] if isinstance(own, int) else _predictor(own) for own in stored["predictors"]
    )
    own = [name for predictor in predictors for name in predictor.cues]
    names = [*own, *sorted(stored["weights"].keys() - {*own, *EDGE_CUES}), *EDGE_CUES]
    return {
        "kind": stored["kind"],
        "predictors": predictors,
        "weights": {
            name: _number(stored["weights"][name], name, name not in EDGE_CUES) for name in names
        },
        "noise": _noise(stored["noise"]),
        **{key: None if stored[key] is None else int(stored[key]) for key in ("ndim", "channels")},
        "converged": bool(stored["converged"]),
        "variants": [_fields(own, predictors) for own in stored.get("variants", ())],
    }


def _predictor(stored: dict[str, Any]) -> Predictor:
    found = registered(stored["name"], stored["version"])
    if found is None:
        raise _UnknownError(
            f"needs version {stored['version']} of the predictor {stored['name']!r}: import the "
            "code that registers it or, if it comes from a newer pam_seg, upgrade"
        )
    return found.from_state(stored["state"])


def _noise(stored: dict[str, Any]) -> NoiseModel:
    if stored["version"] not in VERSIONS or stored["slopes"].keys() - set(SLOPES).union(
        *SHARED.values()
    ):
        raise _newer(f"version {stored['version']} of the noise")
    noise, scales = VERSIONS[stored["version"]], stored["scales"]
    names = [*noise.COMPONENTS, *(name for name in noise.OPTIONAL if name in scales)]
    return noise(
        {name: _number(scales[name], name, False) for name in names},
        {name: _number(slope, name, True) for name, slope in sorted(stored["slopes"].items())},
    )


def _number(value: Any, name: str, signed: bool) -> float:
    if not math.isfinite(value) or (value < 0 and not signed):
        raise ValueError(f"{name} is {value}")
    return float(value)
