import itertools
import multiprocessing
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy.special import expit, logsumexp

import pam_seg as ps
from pam_seg import experts
from pam_seg.mrf import neighbour_offsets

COSTS = np.array([-6, -2, -0.5, 0, 1, 3, 6])


def random_energy(shape, coupling=0.5):
    rng = np.random.default_rng(0)
    edges = {offset: coupling * rng.random(shape) for offset in neighbour_offsets(len(shape))}
    return ps.GridEnergy(rng.normal(size=shape), edges)


@pytest.mark.parametrize(
    ("noise", "law"),
    [
        (None, lambda cost: expit(-cost)),
        (experts.Gumbel(2), lambda cost: expit(-cost / 2)),
        (experts.Exponential(), lambda cost: 0.5 + np.sign(cost) * np.expm1(-abs(cost)) / 2),
        (lambda rng, shape: rng.uniform(0, 4, shape), lambda cost: np.clip(1 - cost / 4, 0, 1)),
    ],
)
def test_marginals_without_coupling_have_a_closed_form(noise, law):
    energy = ps.GridEnergy(np.tile(COSTS, (2000, 1)), {})
    found = ps.marginals(energy, 100, noise=noise, rng=0).mean(axis=0, dtype=float)
    expected = law(COSTS)
    assert (abs(found - expected) <= 4 * np.sqrt(expected * (1 - expected) / 200_000)).all()


def test_log_partition_without_coupling_is_the_softplus_and_its_error_is_honest():
    unary = np.tile(COSTS, 20)
    energy = ps.GridEnergy([*unary, -np.inf, np.inf], {})
    exact = np.logaddexp(0, -unary).sum()
    estimates = [ps.log_partition(energy, 30, rng=seed, workers=1) for seed in range(100)]
    scores = [(value - exact) / error for value, error in estimates]
    assert abs(np.mean(scores)) < 0.4
    assert 0.8 < np.std(scores) < 1.3
    assert ps.log_partition(energy, 1).standard_error == np.inf


def test_log_partition_bounds_enumeration_from_above():
    energy = random_energy((3, 3), coupling=1.5)
    labellings = np.reshape(list(itertools.product([0, 1], repeat=9)), (-1, 3, 3))
    exact = logsumexp([-energy(labels) for labels in labellings])
    value, error = ps.log_partition(energy, 4000, rng=0, workers=1)
    assert exact + 3 * error < value < exact + 1.5


def test_a_grid_and_its_graph_give_the_same_samples_and_bound():
    energy = random_energy((12, 17))
    graph = energy.to_graph()
    assert np.array_equal(ps.sample(energy, 9, rng=1).reshape(9, -1), ps.sample(graph, 9, rng=1))
    assert ps.log_partition(energy, 9, rng=1) == pytest.approx(ps.log_partition(graph, 9, rng=1))


def test_draws_depend_only_on_the_seed():
    energy = random_energy((40, 70), coupling=1)
    samples = ps.sample(energy, 11, rng=3, workers=1)
    assert len(np.unique(samples, axis=0)) == 11
    for workers, count in [(2, 11), (5, 4), (1, 1), (3, 0)]:
        assert np.array_equal(ps.sample(energy, count, rng=3, workers=workers), samples[:count])
    assert np.array_equal(list(ps.iter_samples(energy, 11, rng=np.random.default_rng(3))), samples)
    np.testing.assert_allclose(ps.marginals(energy, 11, rng=3), samples.mean(axis=0), rtol=1e-6)
    assert not np.array_equal(ps.sample(energy, 11, rng=4), samples)


def test_counts_do_not_wrap_round():
    assert ps.marginals(ps.GridEnergy([-np.inf, np.inf], {}), 256).tolist() == [1, 0]


@pytest.mark.parametrize(("symmetric", "calls", "labels"), [(False, 3, "TTT"), (True, 2, "TFT")])
def test_a_callable_is_drawn_once_a_sample_or_once_a_pair(symmetric, calls, labels):
    shapes = []

    def noise(rng, shape):
        shapes.append(shape)
        return np.ones(shape, int)

    noise.symmetric = symmetric
    samples = ps.sample(ps.GridEnergy([[0.0]], {}), 3, noise=noise)
    assert shapes == [(1, 1)] * calls
    assert samples.ravel().tolist() == [letter == "T" for letter in labels]


def test_antithetic_pairs_lower_the_error_of_marginals():
    energy = random_energy((40, 40), coupling=0.3)
    exact = ps.marginals(energy, 1000, rng=0)
    paired, independent = (
        np.mean((ps.marginals(energy, 16, noise=noise, rng=1) - exact) ** 2)
        for noise in (experts.Gumbel(), experts.Gumbel().difference)
    )
    assert paired < 0.8 * independent


def test_progress_counts_every_sample():
    seen = []
    ps.marginals(random_energy((4, 4)), 3, progress=lambda *step: seen.append(step))
    assert seen == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.parametrize("convert", [lambda energy: energy, ps.GridEnergy.to_graph])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_samples": 0}, ValueError, "at least 1"),
        ({"workers": 0}, ValueError, "workers"),
        ({"noise": experts.Gumbel}, TypeError, r"Gumbel\(\)"),
        ({"noise": lambda rng, shape: np.zeros(5)}, ValueError, "shape"),
        ({"noise": lambda rng, shape: np.full(shape, np.nan)}, ValueError, "NaN"),
    ],
)
def test_bad_arguments_are_refused(convert, options, error, message):
    with pytest.raises(error, match=message):
        ps.marginals(convert(random_energy((4, 4))), **{"n_samples": 4, **options})


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("kind", ["threads", *multiprocessing.get_all_start_methods()[:2]])
def test_concurrent_callers_get_the_same_bits(kind):
    work = partial(ps.marginals, random_energy((60, 60), coupling=1), 8, rng=0, workers=2)
    expected = work()
    if kind == "threads":
        pool = ThreadPoolExecutor(4)
    else:
        pool = ProcessPoolExecutor(1, multiprocessing.get_context(kind))
    with pool:
        for future in [pool.submit(work) for _ in range(4)]:
            assert np.array_equal(future.result(timeout=60), expected)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_cut_midway(workers, monkeypatch):
    from pam_seg.cut import grid, push_relabel

    push, find_cut = push_relabel.push, grid.find_cut
    first, finished = threading.Lock(), []

    def interrupting_push(*arguments):
        if first.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.2)
        push(*arguments)

    def slow_noise(rng, shape):
        time.sleep(0.1)  # until the main thread has started every worker
        return rng.logistic(size=shape)

    monkeypatch.setattr(push_relabel, "push", interrupting_push)
    monkeypatch.setattr(grid, "find_cut", lambda *arguments: finished.append(find_cut(*arguments)))
    energy, threads = random_energy((200, 200), coupling=3), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        ps.marginals(energy, 100, noise=slow_noise, rng=0, workers=workers)
    assert not finished
    assert threading.active_count() <= threads


@pytest.mark.parametrize("count", [8, 64, 256])
def test_a_stratified_noise_gets_one_place_in_each_stratum(count):
    places = []

    def noise(rng, shape, place):
        places.append(place)
        return np.zeros(shape)

    noise.stratified = True
    energy = ps.GridEnergy(np.zeros((2, 2)), {})
    ps.sample(energy, count, noise=noise, rng=count, workers=1)
    np.testing.assert_allclose(np.diff(np.sort(places)), 1 / count)
    first, places[:] = places[0], []
    for seed in range(200):
        ps.sample(energy, 1, noise=noise, rng=seed)
    assert 0 < first < 1
    assert np.mean(places) == pytest.approx(0.5, abs=0.06)
    assert np.std(places) == pytest.approx(12**-0.5, abs=0.04)
