"""A real cluster of two worker processes gives the bits of a local run."""

import json
import socket
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

from pam_seg import files


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*_*")}


@pytest.fixture
def tasks_run(cluster):
    """Count the tasks that the cluster finishes during a test."""

    def total():
        return sum(p.state_counts["memory"] for p in cluster.scheduler.task_prefixes.values())

    before = total()
    return lambda: total() - before


def test_segment_and_evaluate(run, discs, cluster, tasks_run):
    remote = f"--scheduler {cluster.scheduler_address}"
    run("segment images --boxes boxes.csv --samples 4 -o local")
    run(f"segment images --boxes boxes.csv --samples 4 -o remote {remote}")
    assert len(contents("local")) == 12
    assert contents("remote") == contents("local")
    command = "evaluate . --scribbles scribbles --samples 4 --json"
    assert json.loads(run(f"{command} {remote}").stdout) == json.loads(run(command).stdout)
    assert tasks_run() >= 12


def test_learn(run, discs, cluster, tasks_run):
    for name in "cd":
        Path(f"images/{name}.png").unlink()
    run("learn . --scribbles scribbles -o local.json")
    run(f"learn . --scribbles scribbles -o remote.json --scheduler {cluster.scheduler_address}")
    assert Path("remote.json").read_bytes() == Path("local.json").read_bytes()
    assert tasks_run() > 2


def test_a_worker_is_killed_midway(run, discs, cluster):
    for copy in range(6):
        Path(f"images/{copy}.png").write_bytes(Path("images/d.png").read_bytes())
    run("segment images --box 9,5,50,34 --samples 4 -o local")
    victim = psutil.Process(cluster.workers[0].pid)

    def kill_after_the_first(done, _):
        if done == 1:
            victim.kill()

    with Client(cluster, set_as_default=False) as client:
        batch = files.segment_files(
            "images",
            "remote",
            files.Inputs(box=(9, 5, 50, 34)),
            n_samples=4,
            executor=client.get_executor(pure=False),
            progress=kill_after_the_first,
        )
    victim.wait(10)
    assert not batch.failures
    assert contents("remote") == contents("local")


def test_a_scheduler_that_does_not_answer_gets_one_line(refuse, discs, monkeypatch):
    monkeypatch.setattr("pam_seg.files.batch.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert address in refuse(f"segment images --boxes boxes.csv -o out --scheduler {address}")
