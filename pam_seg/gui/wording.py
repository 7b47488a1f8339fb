"""A result in words and rows, for either window."""

import math
from typing import TYPE_CHECKING

from pam_seg.gui.refresher import Update
from pam_seg.plots.object_panels import counted

if TYPE_CHECKING:
    from pam_seg.segmentation import Objects

#: The columns of `Objects.table` that a window has room for, and their headings.
COLUMNS = {
    "label": "Label",
    "area": "Size",
    "area_low": "Low",
    "area_high": "High",
    "expected_iou": "IoU",
}


def size(update: Update, unit: str) -> str:
    """Return the area or volume with its interval; empty until there are samples."""
    result = update.result
    if result is None or result.probability is None:
        return ""
    area = result.area(0.95)
    low, estimate, high = (format(end, ",.0f" if area.high >= 100 else ".3g") for end in area)
    what = "Area" if result.probability.ndim == 2 else "Volume"
    unit = unit.replace("^2", "\N{SUPERSCRIPT TWO}").replace("^3", "\N{SUPERSCRIPT THREE}")
    return f"{what} {estimate} {unit} (95%: {low} to {high})."


def count(found: "Objects") -> str:
    """Return the number of objects, with its interval and expected IoU once there are samples."""
    forecast = "" if found.probability is None else f" Expected IoU {found.expected_iou:.2f}."
    return f"{counted(found)}.{forecast}"


def rows(found: "Objects") -> list[tuple[float | None, ...]]:
    """Return the `COLUMNS` of each object, rounded for reading; None is not known yet."""

    def rounded(value: float) -> float | None:
        if math.isnan(value):
            return None
        return round(value) if value >= 100 or value == int(value) else float(f"{value:.3g}")

    return list(zip(*(map(rounded, found.table[name].tolist()) for name in COLUMNS), strict=True))
