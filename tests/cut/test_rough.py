"""A wrong rough flow could cost exactness, and a poor one only time, which no other test sees."""

import numpy as np
import pytest

import pam_seg as ps
from pam_seg.cut import grid
from pam_seg.mrf import neighbour_offsets


def contested(network):
    """Count the edges with room from an excess to a deficit."""
    count = 0
    for stride, flow, capacity in zip(network.strides, network.flow, network.capacity, strict=True):
        here, there = np.sign(network.excess[:-stride]), np.sign(network.excess[stride:])
        count += np.count_nonzero((here * there < 0) & (here * flow[:-stride] < capacity[:-stride]))
    return count


@pytest.mark.parametrize("outlier", [1, 300])
@pytest.mark.parametrize("shape", [(9000,), (150, 40), (70, 130), (9, 30, 70)])
def test_the_search_starts_from_a_true_flow_that_leaves_little_contested(
    monkeypatch, shape, outlier
):
    rng = np.random.default_rng(0)
    edges = {offset: 0.5 + rng.random(shape) for offset in neighbour_offsets(len(shape))}
    next(iter(edges.values())).flat[5] *= outlier
    find_cut, counts = grid.find_cut, []

    def inspect(network, height):
        assert (abs(network.flow) <= network.capacity).all()
        costs = network.excess + network.flow.sum(axis=0)
        for stride, flow in zip(network.strides, network.flow, strict=True):
            costs[stride:] -= flow[:-stride]
        assert np.corrcoef(costs[costs != 0], terms.ravel())[0, 1] == pytest.approx(1, abs=1e-9)
        before = network._replace(flow=0 * network.flow, excess=costs)
        counts.append(contested(network) / contested(before))
        find_cut(network, height)

    monkeypatch.setattr(grid, "find_cut", inspect)
    terms = rng.uniform(-1.5, 2, shape)
    ps.minimize(ps.GridEnergy(terms, edges))
    ps.sample(
        ps.GridEnergy(np.full(shape, 0.25), edges), 2, noise=lambda *_: 0.25 - terms, workers=1
    )
    assert len(counts) == 3
    assert max(counts) < 0.02
