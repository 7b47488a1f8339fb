"""Push excess downhill, and raise the pixels that have no way down."""

from typing import Any

from pam_seg._util.jit import inline, lean_kernel
from pam_seg.cut.blocks import NONE, add, add_lanes, advance, start
from pam_seg.cut.heights import UNREACHED, Search
from pam_seg.cut.lanes import LANES, bits, filled, load, reverse, shift, store, where
from pam_seg.cut.network import Network, room, send


@lean_kernel
def push(network: Network, search: Search, horizon: int, budget: int) -> None:
    """Push the excess within `horizon`, in about `budget` visits to a block."""
    block, sweep = start(search.active)
    while block != NONE:
        budget -= 1
        add(search.touched, block, True)
        add(search.active, block, _discharge(network, search, block * LANES, horizon))
        block, sweep = advance(search.active, block, sweep, budget > 0)


@inline
def _discharge(network: Network, search: Search, p: int, horizon: int) -> bool:
    """Push from the block at p in every direction, and return whether excess is left."""
    own, before = load(search.height, p), load(network.excess, p)
    level = where(own <= horizon, own, 0)  # nothing is below 0, so nothing leaves those lanes
    lowest = filled(UNREACHED - 1)
    along_rows = int(network.strides[0] == 1)
    if along_rows:
        lowest = _push_through(network, search, p, 1, level, lowest)
        lowest = _push_through(network, search, p, -1, level, lowest)
    left = held = where(own <= horizon, max(load(network.excess, p), 0), 0)
    level = max(level, 1)  # a deficit that has just been filled passes the rest on at once
    for k in range(along_rows, len(network.strides)):
        left, lowest = _push_across(network, search, k, p, 1, level, left, lowest)
        left, lowest = _push_across(network, search, k, p, -1, level, left, lowest)
    after = load(network.excess, p)
    store(network.excess, p, after - held + left)
    # A lane that received from another has gained an outlet that `lowest` may have missed.
    lowest = where(max(after, held) > before, min(lowest, own + 1), lowest)
    store(search.height, p, where(after >= 0, max(own, lowest + 1), own))
    return bits(left > 0) != 0


@inline
def _push_across(
    network: Network, search: Search, k: int, p: int, sign: int, level: Any, left: Any, lowest: Any
) -> tuple[Any, Any]:
    """Push to the pixels ``sign * strides[k]`` away that lie below `level`.

    Returns the excess still `left`, and the `lowest` neighbour so far that can take more.
    """
    q = p + sign * network.strides[k]
    other, spare = load(search.height, q), room(network, k, p, sign)
    amount = where(other < level, min(left, spare), 0)
    send(network, k, p, sign, amount)  # even if that is nothing: a branch would be guessed wrong
    _receive(network, search, q, amount)
    return left - amount, where(spare > amount, min(lowest, other), lowest)


@inline
def _push_through(
    network: Network, search: Search, p: int, sign: int, level: Any, lowest: Any
) -> Any:
    """Push along the block's own row, each lane passing on what it receives; return `lowest`."""
    other, spare = load(search.height, p + sign), room(network, 0, p, sign)
    excess = load(network.excess, p)
    limit = where(other < level, spare, 0)
    amount = min(max(excess, 0), limit)
    if bits(amount > 0):
        if sign > 0:
            amount = _carry(amount, limit)
            inside, outside = shift(amount, 1, 0), shift(amount, -15, 0)
        else:
            amount = reverse(_carry(reverse(amount), reverse(limit)))
            inside, outside = shift(amount, -1, 0), shift(amount, 15, 0)
        send(network, 0, p, sign, amount)
        # Rounding in floating point must not make a deficit.
        store(network.excess, p, max(excess + inside - amount, min(excess, 0)))
        _receive(network, search, p + sign * LANES, outside)
    return where(spare > amount, min(lowest, other), lowest)


@inline
def _carry(out: Any, limit: Any) -> Any:
    """Add to each lane what the lane before passes on, up to `limit`, in four doubling steps."""
    out, limit = min(limit, out + shift(out, 1, 0)), min(limit, out + shift(limit, 1, 0))
    out, limit = min(limit, out + shift(out, 2, 0)), min(limit, out + shift(limit, 2, 0))
    out, limit = min(limit, out + shift(out, 4, 0)), min(limit, out + shift(limit, 4, 0))
    return min(limit, out + shift(out, 8, 0))


@inline
def _receive(network: Network, search: Search, q: int, amount: Any) -> None:
    excess = load(network.excess, q) + amount
    store(network.excess, q, excess)
    add_lanes(search.active, q, bits((amount > 0) & (excess >= 0)))
