"""Superpixels: merge neighbouring pixels, round by round, where that adds the least variance.

No choice goes by a count or a running index, so a change in one corner redraws nothing elsewhere.
"""

import numpy as np
from numpy.typing import NDArray

from pam_seg._util.jit import inline, kernel
from pam_seg._util.types import Floats, Mask

Labels = NDArray[np.uint32]

# Added to every squared colour distance, so that flat areas split into compact, even regions.
_COMPACTNESS = 1e-4


def _scrambled(count: int) -> Labels:
    """Return a random-looking number for each pixel, the same in every NumPy."""
    tags = np.arange(count, dtype=np.uint32)
    for factor in (0x9E3779B1, 0x85EBCA6B):
        tags *= np.uint32(factor)
        tags ^= tags >> 15
    return tags


def _adjacent_pairs(labels: Labels) -> Labels:
    """Return the labels on the two sides of every face between cells, shape (2, faces)."""
    sides = [np.moveaxis(labels, axis, 0) for axis in range(labels.ndim)]
    return np.stack(
        [
            np.concatenate([side[:-1].ravel("K") for side in sides]),
            np.concatenate([side[1:].ravel("K") for side in sides]),
        ]
    )


@inline
def _apart(means: Floats, a: int, b: int, channels: int) -> np.float32:
    distance = np.float32(0)
    for channel in range(channels):
        step = means[a, channel] - means[b, channel]
        distance += step * step
    return distance


@kernel
def _ward_costs(means: Floats, sizes: Floats, tags: Labels, pairs: Labels, costs: Floats) -> None:
    channels = means.shape[1]
    for pair in range(len(costs)):
        a, b = pairs[0, pair], pairs[1, pair]
        # A loop of known length is unrolled.
        distance = _apart(means, a, b, 3) if channels == 3 else _apart(means, a, b, channels)
        # A scrambled tie-break: equal costs would chain a flat area into one region.
        jitter = np.float32(1 + ((tags[a] ^ tags[b]) & 1023) / 2048)
        total = sizes[a] + sizes[b]
        costs[pair] = (distance + np.float32(_COMPACTNESS) * jitter) * sizes[a] * sizes[b] / total


@kernel
def _cheapest_neighbours(pairs: Labels, cost_bits: Labels, best: NDArray[np.uint64]) -> None:
    # Positive floats order as their bits do, so cost and neighbour pack into one branchless min.
    for pair in range(len(cost_bits)):
        a, b = pairs[0, pair], pairs[1, pair]
        cost = np.uint64(cost_bits[pair]) << np.uint64(32)
        best[a] = min(best[a], cost | np.uint64(b))
        best[b] = min(best[b], cost | np.uint64(a))


@kernel
def _number_groups(partner: Labels, groups: Labels) -> int:
    """Follow each node's partner to a root, and number the roots. Cycles are cut on the way."""
    for node in range(len(partner)):
        groups[node] = node
    for node in range(len(partner)):
        a, b = np.uint32(node), partner[node]
        while groups[a] != a:
            a = groups[a]
        while groups[b] != b:
            b = groups[b]
        groups[max(a, b)] = min(a, b)
    count = 0
    for node in range(len(partner)):
        if groups[node] == node:
            groups[node] = count
            count += 1
        else:
            groups[node] = groups[groups[node]]
    return count


@kernel
def _contract(
    groups: Labels, means: Floats, sizes: Floats, pairs: Labels, sums: Floats, totals: Floats
) -> int:
    """Sum each group's members, and move the pairs between groups to the front of `pairs`."""
    for node in range(len(groups)):
        totals[groups[node]] += sizes[node]
        for channel in range(means.shape[1]):
            sums[groups[node], channel] += means[node, channel] * sizes[node]
    kept, latest = 0, np.arange(len(totals), dtype=np.uint32)
    for pair in range(pairs.shape[1]):
        a, b = groups[pairs[0, pair]], groups[pairs[1, pair]]
        pairs[0, kept], pairs[1, kept] = a, b
        kept += (a != b) & (latest[a] != b)  # most repeats follow each other
        latest[a] = b if a != b else latest[a]
    return kept


def cheapest_pairs(count: int, pairs: Labels, costs: Floats) -> tuple[Labels, NDArray[np.intp]]:
    """Return each node's cheapest neighbour, and the logarithm of that cost in steps of 4%."""
    best = np.full(count, np.iinfo(np.uint64).max, np.uint64)
    _cheapest_neighbours(pairs, costs.view(np.uint32), best)
    return best.astype(np.uint32), (best >> np.uint64(32 + 19)).astype(np.intp)


def merged_with(neighbours: Labels, chosen: Mask) -> tuple[Labels, int]:
    """Join the `chosen` nodes to their neighbours; return each node's group, and their number."""
    groups = np.empty_like(neighbours)
    partner = np.where(chosen, neighbours, np.arange(len(chosen), dtype=np.uint32))
    return groups, _number_groups(partner, groups)


def superpixels(colours: Floats, counts: list[int]) -> list[tuple[Labels, Floats]]:
    """Partition colour planes (channels, *shape) into about each of the falling `counts`.

    Returns, for each count, the cells' labels and the regions' mean colours (n, channels).
    The regions come in a scrambled order, so the first few are a fair sample of them.
    """
    count = colours[0].size
    labels = np.arange(count, dtype=np.uint32).reshape(colours.shape[1:])
    pairs = _adjacent_pairs(labels)
    means = np.ascontiguousarray(colours.reshape(len(colours), count).T)
    sizes, tags = np.ones(count, np.float32), _scrambled(count)
    n_pairs = pairs.shape[1]
    partitions = []
    for target in counts:
        merged = np.arange(count, dtype=np.uint32)
        while count > 1.1 * target:
            costs = np.empty(n_pairs, np.float32)
            _ward_costs(means, sizes, tags, pairs, costs)
            share = min(0.65, 1.3 * (1 - target / count))
            neighbours, steps = cheapest_pairs(count, pairs, costs)
            # The limit is a whole step, so that one node more or less does not move it.
            limit = np.searchsorted(np.bincount(steps).cumsum(), share * count)
            groups, count = merged_with(neighbours, steps <= limit)
            sums, totals = np.zeros((count, len(colours)), np.float32), np.zeros(count, np.float32)
            n_pairs = _contract(groups, means, sizes, pairs, sums, totals)
            pairs = pairs[:, :n_pairs].copy()
            means, sizes, merged = sums / totals[:, None], totals, groups.take(merged)
            members, tags = tags, np.full(count, np.iinfo(np.uint32).max, np.uint32)
            np.minimum.at(tags, groups, members)
        labels = merged.take(labels)
        order = np.argsort(tags * np.uint32(0x9E3779B1))  # large regions have small tags
        partitions.append((np.argsort(order).astype(np.uint32).take(labels), means[order]))
    return partitions
