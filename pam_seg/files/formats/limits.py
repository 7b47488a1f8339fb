"""How large a file may be. Limits are checked on the header, before any pixel is decoded."""

MAX_PIXELS = 300_000_000
MAX_VALUES = 4 * MAX_PIXELS


def require_within_limits(pixels: int, channels: int) -> None:
    """Raise ValueError for an image that is too large to read."""
    if pixels > MAX_PIXELS:
        raise ValueError(f"its {pixels:,} pixels are over the limit of {MAX_PIXELS:,} pixels")
    if pixels * channels > MAX_VALUES:
        raise ValueError(
            f"its {channels:,} channels of {pixels:,} pixels are over the limit of "
            f"{MAX_VALUES:,} values"
        )
