"""Tell which axis of an array holds channels."""

from typing import Any, Literal, TypeAlias

from pam_seg.segmentation.hints import require_slices

ChannelAxis: TypeAlias = int | Literal["auto"] | None

# A last axis no longer than this reads as channels when nothing else tells.
_USUAL_CHANNELS = 4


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
        if spatial_shape == shape:
            return None
        if spatial_shape == shape[:-1] or spatial_shape != shape[1:]:
            # A mismatch is reported later, with both shapes.
            return None if len(spatial_shape) == len(shape) == 3 else -1
    else:
        ndim = ndim if box is None else len(require_slices(box))
        if ndim == len(shape):
            return None
        if shape[-1] <= _USUAL_CHANNELS:
            return -1
        if ndim is None and len(shape) == 3 and shape[0] > _USUAL_CHANNELS:
            return None
        if ndim == len(shape) - 1 and 2 * shape[-1] <= min(shape[:-1]):
            return -1
    raise ValueError(
        f"cannot tell which axis of an image of shape {shape} holds channels: pass "
        "`channel_axis=0` or `channel_axis=-1`, or, for a volume, `channel_axis=None` and hints "
        "with every axis"
    )
