"""The planes that the network reads. Training and use share this code."""

from dataclasses import dataclass

import numpy as np

from pam_seg._util.jit import kernel
from pam_seg._util.types import Box, Floats, Mask
from pam_seg.segmentation.images.windows import whole

N_PLANES = 10
#: The `tightness` of a crop that was laid round an earlier answer.
FRAMED = 0.5

_MARK_REACH = 3.0  # pixels
_STRIDE = 3  # of the pixels that set the contrast
_SATURATION = 5.0


@dataclass(frozen=True, eq=False)
class Crop:
    """A part of a 2-D image and of its hints, at the network's resolution (h, w)."""

    #: One or three planes (channels, h, w), in any units.
    colours: Floats
    foreground: Mask
    background: Mask
    box: Box | None = None
    #: About how much of the box's side the object spans: less than 1 on a volume's slices.
    tightness: float = 1.0
    #: An earlier answer, from -1 (background) through 0 (unknown) to 1.
    guess: Floats | None = None
    #: Which of the top, bottom, left and right sides are the image's own.
    rim: tuple[bool, ...] = (False,) * 4


def tightness_at(place: float) -> float:
    """Return the `tightness` of a slice whose place in a volume's box runs from -1 to 1."""
    return 0.05 + 0.7 * max(1 - place**2, 0) ** 0.5


@kernel
def _chamfer(distance: Floats) -> None:
    """Turn zeros among large values into distances to them, but for a border of one pixel."""
    rows, columns = distance.shape
    straight, diagonal = np.float32(1), np.float32(1.4)
    for step in (1, -1):
        for y in range(1, rows - 1):
            row = y if step > 0 else rows - 1 - y
            before, here = distance[row - step], distance[row]
            for x in range(1, columns - 1):
                across = min(before[x - 1], before[x + 1]) + diagonal
                here[x] = min(here[x], min(before[x] + straight, across))
            for x in range(1, columns - 1):
                at = x if step > 0 else columns - 1 - x
                here[at] = min(here[at], here[at - step] + straight)


def _nearness(marks: Mask) -> Floats:
    """Return 1 on the marks, falling slowly enough that far pixels still know their distance."""
    if not marks.any():
        return np.zeros(marks.shape, np.float32)
    distance = np.full(np.add(marks.shape, 2), 1e4, np.float32)
    distance[1:-1, 1:-1][marks] = 0
    _chamfer(distance)
    return _MARK_REACH / (_MARK_REACH + distance[1:-1, 1:-1])


def _focus(crop: Crop, nearness: Floats) -> Mask:
    """Return the pixels that are likeliest to show the object."""
    if crop.foreground.any():
        return nearness > 0.4
    if crop.guess is not None and np.count_nonzero(crop.guess > 0.2) > 8:
        return crop.guess > 0.2
    middle = np.zeros(nearness.shape, bool)
    sides = crop.box or whole(middle.shape)
    quarters = [(side.stop - side.start) // 4 for side in sides]
    middle[*(slice(s.start + q, s.stop - q) for s, q in zip(sides, quarters, strict=True))] = True
    return middle


def _rank(values: Floats, share: float) -> Floats:
    place = int(share * values.shape[-1])
    return np.partition(values, place)[..., place]


def _contrasted(colours: Floats, focus: Mask, out: Floats) -> None:
    """Fill five planes with the colours' differences from the object's, at two contrasts.

    Both go by ranks, and saturate, so that air, bone, padding or a hot pixel flattens nothing.
    """
    chosen = np.flatnonzero(focus)
    chosen = chosen[:: len(chosen) // 400 + 1]
    offset = colours - _rank(colours.reshape(len(colours), -1)[:, chosen], 0.5)[:, None, None]
    offset /= max(np.abs(offset).max(), np.finfo(np.float32).tiny)
    distance = np.sqrt(np.einsum("chw,chw->hw", offset, offset) / len(offset)) + 1e-9
    wide = _rank(distance[::_STRIDE, ::_STRIDE].ravel(), 0.55) + 1e-6
    narrow = 5 * _rank(distance.take(chosen), 0.5) + 0.05 * wide
    squashed = np.minimum(2.5 * np.arcsinh(distance / (3 * wide)), _SATURATION)
    out[:3] = offset * (squashed / distance)
    out[:3] -= out[:3].mean(axis=(1, 2), keepdims=True)
    out[:3] /= np.clip(out[:3].std(), 0.2, 1)
    out[3] = np.tanh(offset.mean(axis=0) / narrow)
    out[4] = 1 - 2 * np.tanh(distance / narrow)


def encoded(crop: Crop) -> Floats:
    """Return the network's input, shape (N_PLANES, h, w)."""
    planes = np.zeros((N_PLANES, *crop.foreground.shape), np.float32)
    foreground, background, box, guess, rim = planes[5:]
    foreground[:], background[:] = _nearness(crop.foreground), _nearness(crop.background)
    _contrasted(crop.colours, _focus(crop, foreground), planes[:5])
    if crop.box is not None:
        box[:] = -1
        box[crop.box] = crop.tightness
    if crop.guess is not None:
        guess[:] = crop.guess
    for side, own in zip((rim[:4], rim[-4:], rim[:, :4], rim[:, -4:]), crop.rim, strict=True):
        side += own
    return planes
