"""Turn a scan's slices as radiologists view them."""

from typing import NamedTuple

# The letter at which each anatomical axis ends on screen, in order of running down it.
_ENDS = {"S": "I", "I": "I", "A": "P", "P": "P", "R": "L", "L": "L"}
_DOWNWARDS = "IPL"
_VIEWS = {"I": "axial", "P": "coronal", "L": "sagittal"}
_STARTS = {"I": "superior", "P": "anterior", "L": "right"}


class Layout(NamedTuple):
    """The array's axes that run down and across a picture, and whether each is reversed."""

    axes: tuple[int, int]
    flips: tuple[bool, bool] = (False, False)
    words: str = ""


def layout(ndim: int, axis: int | None, directions: str = "") -> Layout:
    """Return how to show the slices across `axis`, or a 2-D image if that is None.

    `directions` says where each axis of a scan points, such as "RAS". Without, rows run down.
    """
    first, second = (other for other in range(ndim) if other != axis)
    if not directions:
        return Layout((first, second))
    ends = [_ENDS.get(letter) for letter in directions]
    if len(ends) != ndim or len(set(ends) - {None}) != ndim:
        raise ValueError(
            f'directions must name {ndim} anatomical axes, as "RAS" or "LPI" do; got {directions!r}'
        )
    down, across = sorted((first, second), key=lambda a: _DOWNWARDS.index(_ENDS[directions[a]]))
    bottom, right = _ENDS[directions[down]], _ENDS[directions[across]]
    (normal,) = set(_DOWNWARDS) - {bottom, right}
    words = f"{_VIEWS[normal]}: {_STARTS[bottom]} at the top, {_STARTS[right]} on the left"
    return Layout((down, across), (directions[down] != bottom, directions[across] != right), words)
