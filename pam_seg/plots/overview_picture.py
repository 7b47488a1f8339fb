"""One picture of a result. It is drawn with Pillow, because importing matplotlib takes longer
than segmenting a photo."""

from __future__ import annotations

import importlib.util
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pam_seg import segmentation
from pam_seg.plots import look, object_panels, panels
from pam_seg.plots.panels import Plane, Size

if TYPE_CHECKING:
    from pam_seg.segmentation import Hints, Objects, Segmentation

_PAGE = 1120, 900  # the most room that the panels take together
_MARGIN, _GAP, _HEADER, _CAPTION = 20, 16, 58, 46
_LEAST_WIDTH, _LEAST_SIDE = 250, 16  # room for a caption; a 1 x N image stays visible


@dataclass(frozen=True)
class _Panel:
    label: str
    picture: Image.Image
    keys: tuple[tuple[str, str], ...] = ()  # names and their colours
    ramp: np.ndarray | None = None
    ramp_top: str = "1"


def overview(
    result: Segmentation | Objects, title: str | None = None, *, directions: str = ""
) -> Image.Image:
    """Draw the hints, the outline, the probability and the uncertainty of a result.

    A result without samples gets the first two. Of a volume, the slice with the most foreground
    is shown, and the hints are shown on the slice that has the most marks.

    Parameters
    ----------
    result : Segmentation or Objects
        Objects are shown in colours, with their numbers.
    title : str, optional
        Plain text above the panels.
    directions : str, optional
        Where a scan's axes point, such as "RAS", from `ImageFile.directions`. Its slice is then
        shown upright, with the patient's right on the left.

    Returns
    -------
    PIL.Image.Image
        RGB, at most about 1200 pixels a side.
    """
    shape = result.mask.shape
    spacing = result.spacing
    planes = _planes(result.mask, result.hints, spacing)
    plane, hint_plane = (replace(p, directions=directions) for p in planes)
    height, width = (shape[axis] * spacing[axis] for axis in plane.layout.axes)
    columns, size = _layout(width, height, 2 if result.probability is None else 4)

    limits = look.object_range(plane.of(result.image), plane.of(result.mask))
    photo, hint_photo = (
        panels.photo(p.of(result.image), limits, size) for p in (plane, hint_plane)
    )
    with_data, outline_keys = result.mask.size, [("mask", look.OUTLINE)]
    if result.missing is not None:
        photo = panels.without_missing(photo, plane.of(result.missing))
        hint_photo = panels.without_missing(hint_photo, hint_plane.of(result.missing))
        with_data -= int(np.count_nonzero(result.missing))
        outline_keys.append(("no data", look.MISSING))
    keys = _hint_keys(result.hints)
    hints_label = "Hints" if result.hints.keywords() else "Image (no hints)"
    shown = [
        _Panel(
            hints_label if hint_plane == plane else f"Hints, on slice {hint_plane.index}",
            panels.hinted(hint_photo, result.hints, hint_plane, shape),
            keys,
            None if keys or result.hints.probability is None else look.PROBABILITY_RAMP,
        ),
        _Panel(
            "Outline",
            panels.outlined(photo, plane.of(result.mask), dim=True),
            tuple(outline_keys),
        ),
    ]
    for label, values, ramp, top in (
        ("Probability of foreground", result.probability, look.PROBABILITY_RAMP, "1"),
        ("Uncertainty", result.uncertainty, look.UNCERTAINTY_RAMP, "1 bit"),
    ):
        if values is not None:
            shown.append(
                _Panel(label, panels.heat_map(plane.of(values), ramp, size), (), ramp, top)
            )

    facts = [
        " \N{MULTIPLICATION SIGN} ".join(map(str, shape)),
        f"{np.count_nonzero(result.mask) / max(with_data, 1):.1%} foreground",
    ]
    if isinstance(result, segmentation.Objects):
        shown[:2] = _with_objects(shown[0], shown[1], result, photo, plane, hint_plane)
        facts.append(object_panels.counted(result))
    if result.expected_iou is not None:
        facts.append(f"expected IoU {result.expected_iou:.2f}")
    if plane.axis is not None:
        facts.append(f"slice {plane.index} along axis {plane.axis}")
    if directions:
        facts.append(plane.layout.words)
    return _page(shown, columns, title or "Segmentation", "  \N{MIDDLE DOT}  ".join(facts))


def _with_objects(
    hints: _Panel, outline: _Panel, found: Objects, photo: Image.Image, plane: Plane, hinted: Plane
) -> list[_Panel]:
    if found.boxes:
        picture = object_panels.boxed(hints.picture, found.boxes, hinted, found.labels.shape)
        label = hints.label if hints.keys else "Hints"
        hints = replace(hints, label=label, picture=picture, keys=(*hints.keys, ("box", look.BOX)))
    picture = object_panels.coloured(photo, plane.of(found.labels), _font(11))
    return [hints, _Panel("Objects", picture, outline.keys[1:])]


def _planes(mask: np.ndarray, hints: Hints, spacing: tuple[float, ...]) -> tuple[Plane, Plane]:
    """Return the plane on which to show the result, and the one for the hints."""
    if mask.ndim == 2:
        return Plane(), Plane()

    def profile(array: np.ndarray, axis: int) -> np.ndarray:
        return np.array([np.count_nonzero(layer) for layer in np.moveaxis(array, axis, 0)])

    axis = look.slicing_axis(mask.shape, spacing)
    marks = next(
        (m for m in (hints.foreground, hints.background) if m is not None and m.any()), None
    )
    if marks is not None:
        # Marks drawn on a few slices tell along which axis the user looks at the volume.
        used = [marks.any(axis=tuple({0, 1, 2} - {a})).sum() for a in range(3)]
        if 2 * min(used) <= used[axis]:
            axis = int(np.argmin(used))
    areas = profile(mask, axis)
    largest = np.flatnonzero(areas == areas.max())
    plane = Plane(axis, int(largest[len(largest) // 2]))
    if marks is None or plane.of(marks).any():
        return plane, plane
    return plane, Plane(axis, int(profile(marks, axis).argmax()))


def _layout(width: float, height: float, count: int) -> tuple[int, Size]:
    """Return the number of columns that makes the panels largest, and their size."""

    def scale(columns: int) -> float:
        rows = count // columns
        return min(_PAGE[0] / columns / width, _PAGE[1] / rows / height)

    columns = max((c for c in (2, 4, 1) if c <= count), key=scale)
    zoom = min(scale(columns), (_PAGE[0] * _PAGE[1] / 4 / width / height) ** 0.5)
    return columns, (max(_LEAST_SIDE, round(width * zoom)), max(_LEAST_SIDE, round(height * zoom)))


def _hint_keys(hints: Hints) -> tuple[tuple[str, str], ...]:
    colours = {"foreground": look.FOREGROUND, "background": look.BACKGROUND, "box": look.BOX}
    return tuple((name, colour) for name, colour in colours.items() if name in hints.keywords())


def _page(shown: list[_Panel], columns: int, title: str, subtitle: str) -> Image.Image:
    width, height = shown[0].picture.size
    cell = max(width, _LEAST_WIDTH)
    pitch = cell + _GAP, height + _CAPTION + _GAP
    room = columns * pitch[0] - _GAP
    rows = len(shown) // columns
    page = Image.new(
        "RGB", (room + 2 * _MARGIN, _HEADER + rows * pitch[1] - _GAP + 2 * _MARGIN), look.PAPER
    )
    draw = ImageDraw.Draw(page)
    draw.text((_MARGIN, _MARGIN - 4), _shortened(title, _font(21), room), look.INK, _font(21))
    size = next((n for n in (13, 12, 11, 10) if _font(n).getlength(subtitle) <= room), 9)
    draw.text((_MARGIN, _MARGIN + 25), subtitle, look.FAINT_INK, _font(size))
    for number, panel in enumerate(shown):
        row, column = divmod(number, columns)
        x, y = _MARGIN + column * pitch[0], _MARGIN + _HEADER + row * pitch[1]
        draw.text((x, y), panel.label, look.INK, _font(15))
        draw.rectangle((x - 1, y + 22, x + width, y + 23 + height), outline=look.RULE)
        page.paste(panel.picture, (x, y + 23))
        _legend(page, panel, x, y + 23 + height + 13)
    return page


def _legend(page: Image.Image, panel: _Panel, x: int, middle: int) -> None:
    """Draw a panel's colour keys or its colour bar, from `x` rightwards."""
    draw = ImageDraw.Draw(page)

    def write(text: str, left: int) -> int:
        draw.text((left, middle), text, look.FAINT_INK, _font(12), anchor="lm")
        return left + round(_font(12).getlength(text))

    for name, colour in panel.keys:
        draw.rounded_rectangle((x, middle - 5, x + 10, middle + 5), 2, colour)
        x = write(name, x + 15) + 12
    if panel.ramp is not None:
        x = write("0", x) + 6
        page.paste(Image.fromarray(panel.ramp[np.newaxis]).resize((180, 10)), (x, middle - 5))
        write(panel.ramp_top, x + 186)


def _shortened(text: str, font: ImageFont.FreeTypeFont, room: int) -> str:
    """Return `text` on one line, with its middle cut out until it fits."""
    line = text = " ".join(text.encode(errors="replace").decode().split())
    keep = min(len(text) // 2, 100)
    while len(line) > 200 or font.getlength(line) > room:
        keep -= 1
        line = f"{text[:keep]}\N{HORIZONTAL ELLIPSIS}{text[-keep:]}"
    return line


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Return DejaVu Sans from matplotlib's files: Pillow's own font has no accented letters."""
    package = importlib.util.find_spec("matplotlib")
    assert package is not None and package.origin is not None
    path = Path(package.origin).with_name("mpl-data") / "fonts" / "ttf" / "DejaVuSans.ttf"
    # Where a distribution has moved the file, Pillow looks for its name among the system's fonts.
    return ImageFont.truetype(str(path), size, layout_engine=ImageFont.Layout.BASIC)
