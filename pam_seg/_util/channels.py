"""The one guess at whether an array has channels."""

#: A last axis no longer than this reads as channels when nothing else tells.
USUAL_CHANNELS = 4


def ends_in_channels(shape: tuple[int, ...], ndim: int | None = None) -> bool:
    """Tell whether the last axis holds channels, going by `ndim` spatial axes if those fit."""
    if ndim in (len(shape), len(shape) - 1):
        return ndim != len(shape)
    return len(shape) > 3 or (len(shape) == 3 and shape[-1] <= USUAL_CHANNELS)
