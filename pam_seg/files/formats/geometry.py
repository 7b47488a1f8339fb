"""Where an image lies, and how large its pixels are."""

from dataclasses import dataclass, field

import numpy as np

_PREFIXES = {"k": 1e3, "": 1, "d": 0.1, "c": 0.01, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}
#: The length of each unit.
METRES = {f"{prefix}m": length for prefix, length in _PREFIXES.items()} | {
    "fm": 1e-15,
    "\N{LATIN CAPITAL LETTER A WITH RING ABOVE}": 1e-10,
    "in": 0.0254,
    "ft": 0.3048,
}


@dataclass(frozen=True, eq=False)
class Geometry:
    """What a file says of its pixels' size and place. What it does not say is left out.

    Attributes
    ----------
    steps : dict
        The size of a pixel along X, Y and Z, in `unit`.
    unit : str or None
    affine : ndarray of shape (4, 4), or None
        Takes a pixel's indices X, Y, Z to the place of its centre in a scanner or on a map.
    is_placed : bool
        False also if `affine` is only what programs write when they have no place to give.
    crs : int or None
        The EPSG code of a map's coordinate system.
    directions : str
        Where in a patient X, Y and Z point, such as "RAS"; empty unless the file is a scan.
    """

    steps: dict[str, float] = field(default_factory=dict)
    unit: str | None = None
    affine: np.ndarray | None = None
    is_placed: bool = False
    crs: int | None = None
    directions: str = ""

    def spacing(self, axes: str) -> tuple[float, ...] | None:
        """Return the steps along `axes`, or None unless all are known. Time has no length."""
        names = [axis if axis in "XYT" else "Z" for axis in axes]
        return tuple(self.steps[name] for name in names) if {*names} <= {*self.steps} else None


def steps_of(affine: np.ndarray, axes: str) -> dict[str, float]:
    """Return steps whose product is a pixel's size: on a sheared grid, each across the others."""
    lengths = np.abs(np.linalg.qr(affine[:3, : len(axes)]).R.diagonal())
    # Files hold single precision, so the digits beyond it are only the rotation's rounding.
    return {axis: float(f"{length:.7g}") for axis, length in zip(axes, lengths, strict=True)}
