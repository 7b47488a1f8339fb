import tracemalloc

import numpy as np
import pytest

import pam_seg as ps
from pam_seg._util import memory
from pam_seg._util.memory import affordable_workers, require_memory
from pam_seg.mrf import neighbour_offsets


@pytest.fixture
def one_gigabyte(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)


def test_what_no_machine_holds_is_refused():
    with pytest.raises(MemoryError, match=r"this job needs about 1,000,000\.00 GB"):
        require_memory(10**15, "this job")


def test_a_containers_limit_counts(monkeypatch, tmp_path):
    (tmp_path / "limit").write_text("5000\n")
    (tmp_path / "usage").write_text("anon 1000\nfile 3000\n")
    monkeypatch.setattr(memory, "_CGROUPS", [(tmp_path / "limit", tmp_path / "usage", "anon")])
    monkeypatch.setattr(memory.sys, "platform", "linux")
    assert memory.available_memory() == 4000


def test_fewer_workers_run_when_memory_is_short(one_gigabyte):
    assert affordable_workers(8, 3 * 10**8, 10**8, "") == 3
    assert affordable_workers(2, 3 * 10**8, 10**8, "") == 2


def test_cuts_and_stacks_of_samples_are_refused_before_they_start(one_gigabyte):
    large = ps.GridEnergy(np.broadcast_to(0.0, (5000, 5000)), {(0, 1): 1, (1, 0): 1, (1, 1): 1})
    with pytest.raises(MemoryError, match=r"shape \(5000, 5000\)"):
        ps.marginals(large, 4)
    with pytest.raises(MemoryError, match="keeping 1000000 samples"):
        ps.sample(ps.GridEnergy(np.zeros((100, 100)), {}), 10**6)


def test_marginals_take_less_than_110_bytes_a_pixel_however_many_samples():
    energy = ps.GridEnergy(np.ones((256, 256)), dict.fromkeys(neighbour_offsets(2), 1.0))
    ps.marginals(energy, 2)
    tracemalloc.start()
    ps.marginals(energy, 100, workers=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 110 * energy.unary.size
