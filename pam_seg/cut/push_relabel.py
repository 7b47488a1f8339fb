"""Finish any flow to a minimum cut, by push-relabel on blocks of 16 pixels.

Once no excess can reach a deficit, the pixels that can are the smallest foreground of least energy.
"""

import numpy as np

from pam_seg._util.parallel import raise_if_cancelled
from pam_seg.cut.blocks import empty_set
from pam_seg.cut.heights import UNREACHED, Search, find_frontier, forget_all, forget_touched, lower
from pam_seg.cut.network import Network
from pam_seg.cut.pushes import push

# Blocks visited in one call, between which Ctrl-C is heard.
_VISITS_PER_CALL = 2**21
# Excess far from every deficit is seldom needed, so the search widens step by step.
_FIRST_HORIZON = 28
_GROWTH_WHILE_BUSY = 1.15
_GROWTH_WHEN_IDLE = 2


def find_cut(network: Network, height: np.ndarray) -> None:
    """Complete the flow, and leave `height` below UNREACHED exactly on the foreground."""
    search = Search(height, empty_set(len(height)), empty_set(len(height)), empty_set(len(height)))
    forget_all(network, search)
    find_frontier(network, search)
    horizon, visits = _FIRST_HORIZON, 0
    while True:
        count, cut_short = _measure(network, search, horizon)
        visits += count
        if np.count_nonzero(search.active):
            # Pushing works from ever staler heights, so it gets as many visits as measuring took.
            busy = _push(network, search, horizon, visits)
            forget_touched(network, search)
            visits = 0
        elif cut_short:
            find_frontier(network, search)
            busy = False
        else:
            return
        growth = _GROWTH_WHILE_BUSY if busy else _GROWTH_WHEN_IDLE
        horizon = min(int(growth * horizon), UNREACHED - 1)


def _measure(network: Network, search: Search, horizon: int) -> tuple[int, bool]:
    """Run `lower` to its end."""
    visits, cut_short = 0, False
    while np.count_nonzero(search.pending):
        raise_if_cancelled()
        count, at_horizon = lower(network, search, horizon, _VISITS_PER_CALL)
        visits += count
        cut_short |= at_horizon
    return visits, cut_short


def _push(network: Network, search: Search, horizon: int, budget: int) -> bool:
    """Push for `budget` visits; retire the blocks still active, and return whether any were."""
    for spent in range(0, budget, _VISITS_PER_CALL):
        raise_if_cancelled()
        push(network, search, horizon, min(budget - spent, _VISITS_PER_CALL))
    busy = bool(np.count_nonzero(search.active))
    search.touched[:] |= search.active
    search.active[:] = 0
    return busy
