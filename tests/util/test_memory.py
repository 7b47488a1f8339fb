import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import pam_seg as ps
from pam_seg._util import memory
from pam_seg._util.memory import affordable_workers, require_memory
from pam_seg._util.parallel import worker_count
from pam_seg.mrf import neighbour_offsets


@pytest.fixture
def one_gigabyte(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)


def test_what_no_machine_holds_is_refused():
    with pytest.raises(MemoryError, match=r"this job needs about 1,000,000\.00 GB"):
        require_memory(10**15, "this job")


def test_a_full_container_runs_one_worker_and_refuses_what_exceeds_its_limit(monkeypatch):
    limit = psutil.Process().memory_info().rss + 3 * 10**8
    budget = SimpleNamespace(limit=limit, available=0)
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: budget)
    assert affordable_workers(8, 10**8, 0, "") == 1
    budget.available = 2 * 10**8
    assert affordable_workers(8, 10**8, 0, "") == 2
    with pytest.raises(MemoryError, match=r"only 0\.30 GB"):
        require_memory(4 * 10**8, "")


@pytest.mark.parametrize(("quota", "threads"), [(None, 8), (0.5, 1), (2.5, 3), (16, 8)])
def test_a_cpu_quota_bounds_the_threads(monkeypatch, quota, threads):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("proclimits.get_cpu_limit", lambda: quota)
    assert (worker_count(None), worker_count(12)) == (threads, 12)


def test_fewer_workers_run_when_memory_is_short(one_gigabyte):
    assert affordable_workers(8, 3 * 10**8, 10**8, "") == 3
    assert affordable_workers(2, 3 * 10**8, 10**8, "") == 2


def test_cuts_and_stacks_of_samples_are_refused_before_they_start(one_gigabyte):
    large = ps.GridEnergy(np.broadcast_to(0.0, (5000, 5000)), {(0, 1): 1, (1, 0): 1, (1, 1): 1})
    with pytest.raises(MemoryError, match=r"shape \(5000, 5000\)"):
        ps.marginals(large, 4)
    with pytest.raises(MemoryError, match="keeping 1000000 samples"):
        ps.sample(ps.GridEnergy(np.zeros((100, 100)), {}), 10**6)


def test_marginals_take_less_than_85_bytes_a_pixel_however_many_samples():
    energy = ps.GridEnergy(np.ones((256, 256)), dict.fromkeys(neighbour_offsets(2), 1.0))
    ps.marginals(energy, 2)
    tracemalloc.start()
    ps.marginals(energy, 100, workers=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 85 * energy.unary.size
