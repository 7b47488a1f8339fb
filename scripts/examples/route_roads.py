"""Choose a route day after day on road networks in TNTP format, and report the regret.

FOLDER holds NAME_net.tntp and NAME_flow.tntp, as published by the Transportation Networks for
Research Core Team. The networks are real; the day-to-day changes are simulated.
"""

import argparse
import re
import time
from pathlib import Path

import numpy as np

from pam_seg import experts


def read_network(path: Path) -> tuple[experts.PathOracle, np.ndarray, np.ndarray]:
    """Return the routes from zone 1 to the farthest zone, and each link's free time and delay."""
    header = dict(re.findall(r"<([A-Z ]+)> *(\d+)", path.read_text()))
    links = np.loadtxt(path, comments=["<", "~"], usecols=(0, 1, 2, 4, 5, 6))
    flows = np.loadtxt(path.with_name(path.name.replace("_net", "_flow")), skiprows=1)
    edges = links[:, :2].astype(int)
    np.testing.assert_array_equal(edges, flows[:, :2], "the files list different links")
    capacity, free_time, factor, power = links[:, 2:].T
    delay = free_time * factor * (flows[:, 2] / capacity) ** power
    usable = (edges[:, 0] == 1) | (edges[:, 0] >= int(header["FIRST THRU NODE"]))
    zones = range(2, int(header["NUMBER OF ZONES"]) + 1)
    graphs = [experts.PathOracle(edges.tolist(), 1, zone, usable=usable) for zone in zones]
    return max(graphs, key=lambda graph: free_time @ graph(free_time)), free_time, delay


def jam_the_leader(graph: experts.PathOracle, times: np.ndarray) -> np.ndarray:
    """Double, each day, the times on the route that has been fastest so far."""
    jammed, totals = times.copy(), np.zeros(graph.shape)
    for day in jammed:
        day[graph(totals)] *= 2
        totals += day
    return jammed


def report(graph: experts.PathOracle, dag: experts.PathOracle, times: np.ndarray) -> None:
    days = len(times)
    longest = max(day @ dag(-day) for day in times)
    norm = times.sum(axis=1).max()
    cost = min(norm, graph.max_size * times.max())
    scale = times.mean() * days**0.5
    learners = {
        "leader": experts.OracleLeader(graph, experts.Uniform(0)),
        "FPL, tuned": experts.OracleLeader.additive(
            graph, days, max_cost=cost, max_norm=norm, rng=0
        ),
        "FPL, mean link time x sqrt(days)": experts.OracleLeader(
            graph, experts.Uniform(scale), rng=0
        ),
        "weight pushing": experts.PathHedge.tuned(dag, days, max_loss=longest, rng=0),
    }
    best = times.sum(axis=0) @ graph(times.sum(axis=0))
    print(f"    best fixed route: {best / days:.2f} a day")
    for name, learner in learners.items():
        start = time.process_time()
        result = experts.play_decisions(learner, times)
        step = (time.process_time() - start) / days
        bound = "-" if result.bound is None else f"{result.bound / days:.2f}"
        print(
            f"    {name:<33} {result.loss / days:6.2f} a day, regret among its routes "
            f"{result.realised_regret / days:5.2f} (bound {bound}), {step * 1e6:.0f} us a step"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--days", type=int, default=2000)
    arguments = parser.parse_args()
    networks = sorted(arguments.folder.glob("*_net.tntp"))
    if not networks:
        parser.error(f"{arguments.folder} holds no *_net.tntp file")
    for path in networks:
        graph, free_time, delay = read_network(path)
        dag = graph.toward_target(free_time)
        n_paths = experts.PathHedge(dag, 1.0).n_paths
        print(f"{path.name}: {len(delay)} links, zone 1 to {graph.target}, {n_paths} direct routes")
        traffic = np.random.default_rng(0).lognormal(0, 0.5, (arguments.days, len(delay)))
        times = free_time + delay * traffic
        for name, game in [("random delays", times), ("jams", jam_the_leader(graph, times))]:
            print(f"  {name}")
            report(graph, dag, game)


if __name__ == "__main__":
    main()
