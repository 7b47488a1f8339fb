"""Colours and picture-making shared by the overview, the charts and the window."""

import numpy as np

from pam_seg.segmentation.images.windows import bounding_window, shape_of
from pam_seg.segmentation.images.windows import grown as grown_window

FOREGROUND = "#19d15a"
BACKGROUND = "#ff3b47"
BOX = "#35c3ff"
OUTLINE = "#ffe11a"
SUGGESTION = "#ff4df0"
MISSING = "#7d7396"
INK = "#20242b"
FAINT_INK = "#69717d"
RULE = "#d5d9df"
PAPER = "#ffffff"


def _ramp(*anchors: str) -> np.ndarray:
    """Return a (256, 3) uint8 colour table through evenly spaced colours."""
    colours = np.array([list(bytes.fromhex(anchor)) for anchor in anchors])
    steps = np.linspace(0, len(anchors) - 1, 256)
    channels = [np.interp(steps, np.arange(len(anchors)), channel) for channel in colours.T]
    return np.stack(channels, axis=1).round().astype(np.uint8)


# Lightness rises along both, so they read in grey and with any colour vision.
PROBABILITY_RAMP = _ramp("141d3d", "23568f", "2b9a9c", "93d07a", "fdf3b0")
UNCERTAINTY_RAMP = _ramp("0d0b14", "4d1670", "b3367a", "f8855f", "fdf5c4")


def value_range(image: np.ndarray) -> tuple[float, float]:
    """Return the values to show as black and white, for an image with channels last."""
    if _is_photo(image):
        return 0.0, 255.0
    shown = image[..., :3]
    values = shown[_lattice(shown.shape[:-1])].astype(float)
    low, high = np.percentile(values, [0.2, 99.8])
    if low == high:  # a few specks on a flat ground
        low, high = float(shown.min()), float(shown.max())
    return (low, high) if low < high else (low - abs(low) - 1, low + abs(low) + 1)


def object_range(image: np.ndarray, mask: np.ndarray) -> tuple[float, float]:
    """Return `value_range`, or a narrower one if that would flatten the object in `mask`.

    Air and bone would leave an organ of a CT a few greys away from its neighbours.
    """
    low, high = value_range(image)
    if _is_photo(image) or (tight := bounding_window(mask)) is None:
        return low, high
    window = grown_window(tight, np.array(shape_of(tight)) // 4 + 2, mask.shape)
    lattice = _lattice(shape_of(window))
    values, inside = image[window][lattice][..., :3], mask[window][lattice]
    if inside.all() or not inside.any():
        return low, high
    # All of the object, but only what is usual around it.
    ends = [
        *np.percentile(values[inside].astype(float), [2, 98]),
        *np.percentile(values[~inside].astype(float), [35, 65]),
    ]
    margin = np.ptp(ends) / 2
    own = float(min(ends) - margin), float(max(ends) + margin)
    is_flattened = 2 * (own[1] - own[0]) < high - low
    is_clipped = max(ends) > high + margin or min(ends) < low - margin  # a speck, far brighter
    if margin and is_clipped:
        return float(min(low, *ends)), float(max(high, *ends))
    return own if margin and is_flattened else (low, high)


def _is_photo(image: np.ndarray) -> bool:
    return image.dtype == np.uint8 and image.shape[-1] in (3, 4)


def _lattice(shape: tuple[int, ...]) -> tuple[slice, ...]:
    """Return the index of some 30,000 pixels, evenly spread."""
    stride = max(1, round((np.prod(shape) / 30_000) ** (1 / len(shape))))
    return (slice(None, None, stride),) * len(shape)


def to_rgb(plane: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """Return (height, width, channels) values as uint8 RGB, with `limits` black and white."""
    shown = plane[..., :3]
    if shown.dtype != np.uint8 or limits != (0, 255):
        low, high = limits
        shown = np.clip((shown.astype(float) - low) * (255 / (high - low)), 0, 255).astype(np.uint8)
    # One channel is grey, and two are magenta and green.
    return shown if shown.shape[-1] == 3 else shown[..., [0, shown.shape[-1] - 1, 0]]


def pooled(mask: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Resize a boolean plane so that no True pixel is lost."""
    mask = np.ascontiguousarray(mask)  # or each `take` would copy it
    for axis in (0, 1):
        starts = np.arange(shape[axis]) * mask.shape[axis] // shape[axis]
        lasts = np.maximum(np.append(starts[1:], mask.shape[axis]) - 1, starts)
        fewer = mask.take(starts, axis)
        for step in range(1, (lasts - starts).max() + 1):  # far quicker than `reduceat`
            fewer |= mask.take(np.minimum(starts + step, lasts), axis)
        mask = fewer
    return mask


def grown(mask: np.ndarray) -> np.ndarray:
    """Return a boolean plane dilated by one pixel towards its four neighbours."""
    wider = mask.copy()
    wider[1:] |= mask[:-1]
    wider[:-1] |= mask[1:]
    wider[:, 1:] |= mask[:, :-1]
    wider[:, :-1] |= mask[:, 1:]
    return wider


def rim(mask: np.ndarray) -> np.ndarray:
    """Return the pixels of a boolean plane that touch its outside."""
    return mask & grown(~mask)


def slicing_axis(shape: tuple[int, ...], spacing: tuple[float, ...]) -> int:
    """Return the axis along which a volume was most likely acquired, slice by slice."""
    return min(range(len(shape)), key=lambda axis: (-spacing[axis], shape[axis]))
