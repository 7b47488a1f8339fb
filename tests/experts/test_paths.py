import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pam_seg import experts as ex

EDGES = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=14).map(
    lambda extra: [(0, 2), (2, 3), (3, 5), *extra]
)
DAGS = EDGES.map(lambda edges: [(min(edge), max(edge)) for edge in edges])
SEEDS = st.integers(0, 99)


def all_paths(edges, source, target):
    def extend(node, seen, taken):
        if node == target:
            yield np.isin(np.arange(len(edges)), taken)
        for k, (tail, head) in enumerate(edges):
            if tail == node != target and head not in seen:
                yield from extend(head, seen | {head}, [*taken, k])

    return np.array(list(extend(source, {source}, [])))


def two_way_grid(side):
    nodes = itertools.product(range(side), repeat=2)
    return [(a, b) for a, b in itertools.permutations(nodes, 2) if math.dist(a, b) == 1]


@given(EDGES | DAGS, SEEDS)
def test_the_oracle_finds_a_shortest_path(edges, seed):
    graph, paths = ex.PathOracle(edges, 0, 5), all_paths(edges, 0, 5)
    costs = np.random.default_rng(seed).integers(-3 if graph.dag else 0, 4, len(edges))
    path = graph(costs)
    assert (paths == path).all(axis=1).any()
    assert costs @ path == (paths @ costs).min()
    assert graph.max_size >= paths.sum(axis=1).max()
    assert len(graph.nodes(path)) == path.sum() + 1


@given(DAGS, SEEDS, st.sampled_from([0.3, 2000]))
def test_weight_pushing_is_hedge_over_the_listed_paths(edges, seed, rate):
    paths = all_paths(edges, 0, 5)
    game = np.random.default_rng(seed).random((8, len(edges))) / 5
    learner, hedge = ex.PathHedge(ex.PathOracle(edges, 0, 5), rate), ex.Hedge(len(paths), rate)
    report, listed = ex.play_decisions(learner, game), ex.play(hedge, game @ paths.T)
    assert learner.n_paths == len(paths)
    assert learner.marginals() == pytest.approx(hedge.probabilities() @ paths, abs=1e-9)
    assert learner.expected_loss == pytest.approx(listed.expected_loss)
    assert (report.best_loss, report.bound) == pytest.approx((listed.best_loss, listed.bound))


def test_drawn_paths_follow_the_marginals():
    graph = ex.PathOracle(two_way_grid(3), (0, 0), (2, 2)).toward_target(np.ones(24))
    learner = ex.PathHedge(graph, 2.0, rng=0)
    learner.update(np.random.default_rng(0).random(24))
    assert learner.n_paths == 6
    drawn = np.mean([learner.choose() for _ in range(3000)], axis=0)
    assert drawn == pytest.approx(learner.marginals(), abs=0.03)
    assert learner.guarantee().bound is None


def test_gumbel_noise_on_edges_is_not_hedge_over_paths():
    graph = ex.PathOracle(["st", "sm", "mt"], "s", "t")
    assert ex.PathHedge(graph, 1.0).marginals()[0] == pytest.approx(0.5)
    # One Gumbel beats the sum of two with probability 1 - (the Gompertz constant).
    learner = ex.OracleLeader(graph, ex.Gumbel(), rng=0)
    share = np.mean([learner.choose()[0] for _ in range(10_000)])
    assert share == pytest.approx(0.403653, abs=0.015)


def test_perturbation_beats_the_leader_on_a_graph_with_cycles():
    edges = two_way_grid(3)
    graph = ex.PathOracle(edges, (0, 0), (2, 2))
    game = np.zeros((600, 24))
    game[:, [edges.index(((0, 0), head)) for head in [(0, 1), (1, 0)]]] = ex.alternating_game(600)
    learner = ex.OracleLeader.additive(graph, 600, max_cost=1, max_norm=1, rng=0)
    report = ex.play_decisions(pickle.loads(pickle.dumps(learner)), iter(game))
    assert report.best_loss == (game.sum(axis=0) @ all_paths(edges, (0, 0), (2, 2)).T).min()
    assert report.bound == pytest.approx(2 * math.sqrt(16 * 600))
    assert report.realised_regret < report.bound
    leader = ex.play_decisions(ex.OracleLeader(graph, ex.Uniform(0)), game)
    assert leader.realised_regret > 295
    assert leader.bound is None


def test_laplace_noise_on_a_dag_has_its_bound_only_for_non_negative_losses():
    learner = ex.OracleLeader(ex.PathOracle(["st", "st"], "s", "t"), ex.Laplace(20), rng=0)
    report = ex.play_decisions(learner, ex.alternating_game(1000))
    assert report.bound == pytest.approx(49.95 + 80 * (1 + math.log(2)))
    assert report.realised_regret < report.bound
    learner.update([-0.5, 0])
    assert learner.guarantee().bound is None


def test_a_huge_number_of_paths():
    graph = ex.PathOracle([(k // 2, k // 2 + 1) for k in range(2400)], 0, 1200)
    learner = ex.PathHedge.tuned(graph, 10)
    assert learner.n_paths == 2**1200
    assert learner.marginals() == pytest.approx(0.5)


def test_faults_are_named():
    cyclic = ex.PathOracle(two_way_grid(3), (0, 0), (2, 2))
    learner = ex.OracleLeader(cyclic, ex.Uniform())
    for call, message in [
        (lambda: ex.OracleLeader(cyclic, ex.Gumbel()), "cycle negative"),
        (lambda: ex.PathHedge(cyclic, 1.0), "without cycles"),
        (lambda: learner.update(-np.ones(24)), "non-negative"),
        (lambda: learner.update(np.ones(3)), r"shape \(24,\)"),
        (lambda: learner.update(np.full(24, 1e308)), "overflow"),
        (lambda: ex.PathOracle(["ab"], "b", "a"), "no path leads from 'b' to 'a'"),
        (lambda: ex.PathOracle([], "a", "b"), "no path"),
        (lambda: ex.PathOracle(["ab"], "a", "a"), "same node"),
        (lambda: ex.PathOracle([(0, 1, 5.0)], 0, 1), "pair of nodes"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not learner.cumulative_losses.any()
