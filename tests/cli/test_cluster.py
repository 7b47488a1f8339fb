"""A real cluster of two worker processes gives the bits of a local run."""

import contextlib
import csv
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

from pam_seg import files
from pam_seg.files.batch import cluster as watching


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
    monkeypatch.setattr(watching, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert address in refuse(f"segment images --boxes boxes.csv -o out --scheduler {address}")


@pytest.fixture
def scheduler(tmp_path, monkeypatch):
    """Start a scheduler without workers, as a process of its own; return it and its address."""
    monkeypatch.setattr(watching, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(watching, "_QUIET_SECONDS", 0.1)
    file = tmp_path / "scheduler.json"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--scheduler-file", file]
    command += ["--host", "127.0.0.1", "--port", "0"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            while not (file.exists() and file.read_text().endswith("}")):
                assert process.poll() is None
                time.sleep(0.05)
            yield process, json.loads(file.read_text())["address"]
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def test_no_workers_and_then_a_dead_scheduler_end_the_batch(run, discs, scheduler, monkeypatch):
    process, address = scheduler
    with (
        pytest.raises(BrokenExecutor, match=r"has had no workers for 0\.3 seconds"),
        files.dask_executor(address, patience=0.3) as executor,
    ):
        executor.submit(int).result(30)

    run("segment images/a.png --boxes boxes.csv --samples 0 -o out")
    notices = []
    monkeypatch.setattr(watching._log, "warning", lambda *w: (notices.append(w), process.kill()))
    command = "segment images/b.png images/c.png --boxes boxes.csv -o out --scheduler"
    (line,) = run(command, address, status=1).stderr.splitlines()
    assert "has no workers" in notices[0][0]
    assert f"{address} was lost; to do the 2 unfinished, run again with --resume" in line
    rows = csv.DictReader(Path("out/summary.csv").read_text("utf-8-sig").splitlines())
    assert [bool(row["error"]) for row in rows] == [False, True, True]


def test_a_scheduler_that_falls_silent_is_given_up(scheduler, monkeypatch):
    process, address = scheduler
    with (
        pytest.raises(BrokenExecutor, match="has not answered"),
        files.dask_executor(address, patience=0.5) as executor,
    ):
        monkeypatch.setattr(watching, "_CONNECT_SECONDS", 0.2)
        process.suspend()
        executor.submit(int).result(30)


def test_learn_and_evaluate_outlive_a_task_that_kills_workers(run, discs, cluster, monkeypatch):
    def fit(examples, executor, **_):
        return executor.submit(os._exit, 1).result(60)

    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    monkeypatch.setattr("pam_seg.segmentation.fit", fit)
    monkeypatch.setattr("pam_seg.segmentation.scoring.trials.fit", fit)
    for command in "learn . -o m.json", "evaluate . --folds 2":
        stderr = run(command, "--scheduler", cluster.scheduler_address, status=1).stderr
        assert "Error: every worker that took the task died" in stderr
