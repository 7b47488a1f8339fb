import numpy as np
import pytest

import pam_seg as ps


@pytest.fixture(scope="session")
def pymaxflow():
    """Return a function that gives PyMaxflow's smallest minimum of an energy."""
    maxflow = pytest.importorskip("maxflow")

    def minimize(energy):
        graph = energy.to_graph() if isinstance(energy, ps.GridEnergy) else energy
        costs = np.select([graph.foreground, graph.background], [-np.inf, np.inf], graph.unary)
        joined = graph.pairs[:, 0] != graph.pairs[:, 1]
        network = maxflow.GraphFloat()
        nodes = network.add_nodes(len(costs))
        network.add_edges(*graph.pairs[joined].T, graph.weights[joined], graph.weights[joined])
        network.add_grid_tedges(nodes, costs.clip(min=0), -costs.clip(max=0))
        network.maxflow()
        return network.get_grid_segments(nodes).reshape(energy.shape)

    return minimize
