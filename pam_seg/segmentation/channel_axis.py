"""Tell which axis of an array holds channels."""

from typing import Any, Literal, TypeAlias

from pam_seg._util.channels import USUAL_CHANNELS, ends_in_channels
from pam_seg.segmentation.hints import require_slices

ChannelAxis: TypeAlias = int | Literal["auto"] | None


def resolve_channel_axis(
    shape: tuple[int, ...],
    channel_axis: ChannelAxis,
    *,
    spatial_shape: tuple[int, ...] | None = None,
    box: Any = None,
    ndim: int | None = None,
) -> int | None:
    """Turn "auto" into an axis or None, going by a mask's shape, a box or a model's `ndim`."""
    if channel_axis != "auto":
        if isinstance(channel_axis, str):
            raise ValueError(f"channel_axis must be an axis, None or 'auto'; got {channel_axis!r}")
        return channel_axis
    if len(shape) not in (3, 4):
        return None
    if spatial_shape is not None:
        # A mask that fits no reading is reported later, with both shapes.
        ndim, is_doubtful = len(spatial_shape), shape[1:] == spatial_shape != shape[:-1]
    else:
        ndim = ndim if box is None else len(require_slices(box))
        is_doubtful = _is_doubtful(shape, ndim)
    if not is_doubtful:
        return -1 if ends_in_channels(shape, ndim) else None
    raise ValueError(
        f"cannot tell which axis of an image of shape {shape} holds channels: pass "
        "`channel_axis=0` or `channel_axis=-1`, or, for a volume, `channel_axis=None` and hints "
        "with every axis"
    )


def _is_doubtful(shape: tuple[int, ...], ndim: int | None) -> bool:
    """Tell whether the channels may as well come first, or the last axis be one of space."""
    if not ends_in_channels(shape, ndim):
        return ndim != len(shape) and shape[0] <= USUAL_CHANNELS
    is_shortest_by_far = ndim == len(shape) - 1 and 2 * shape[-1] <= min(shape[:-1])
    return shape[-1] > USUAL_CHANNELS and not is_shortest_by_far
