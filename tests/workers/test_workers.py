"""Batch commands on local processes and on a real Dask cluster, which listens on loopback only."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from skyloupe.core.errors import SkyloupeError
from skyloupe.inference.workload import ModelWorkload
from skyloupe.workers import cluster as cluster_module
from skyloupe.workers import workload as workload_module
from skyloupe.workers.config import Workers
from skyloupe.workers.executor import ATTEMPTS
from skyloupe.workers.workload import Workload, model_threads, workers_for
from tests import batches, kill_helpers
from tests.batches import COMMANDS, LENGTH, outcome_of, tracked_through_a_kill
from tests.dask_cluster import HOST, Cluster, python_path
from tests.flights import install_plug_ins, write_flight

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals"),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = kill_helpers.install_killing_tracker(tmp_path_factory.mktemp("site"))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.setenv("TESTS_PID", str(os.getpid()))
        yield folder


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, site):
    with Cluster(tmp_path_factory.mktemp("dask"), site) as started:
        yield started


@pytest.fixture
def dask(cluster):
    cluster.scale(2)
    return "--scheduler", cluster.address


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return batches.write_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.fixture
def here(inputs, monkeypatch):
    monkeypatch.chdir(inputs)
    yield
    assert not multiprocessing.active_children()


def squares(workers, generations, numbers):
    with workers.start(generations, Workload(len(numbers), 0, 1)) as executor:
        return list(executor.map(kill_helpers.square, numbers, lambda _, cause: cause))


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("name", COMMANDS)
def test_results_are_the_same_whatever_runs_them(run, name, dask, cluster):
    code, report, _, files = alone = outcome_of(run, name, "--workers", 1)
    assert code == 1
    assert 0 < sum(bool(item["problem"]) for item in report["items"]) < len(report["items"])
    assert bool(files) != name.startswith(("score", "check"))
    assert outcome_of(run, name, "--workers", 2) == alone
    assert outcome_of(run, name, *dask) == alone
    assert not cluster.worker_processes()


@pytest.mark.parametrize("victim", ["tracker", "process", "dask worker"])
def test_a_killed_worker_loses_nothing(run, tmp_path, dask, victim):
    generations = ["tracker", "process", "dask worker"].index(victim)
    flags = dask if victim == "dask worker" else ("--workers", 2)
    assert tracked_through_a_kill(run, tmp_path, generations, *flags) == [("written", LENGTH)] * 3


@pytest.mark.parametrize("on_dask", [False, True])
def test_an_item_that_keeps_killing_workers_fails_alone(dask, on_dask):
    workers = Workers(scheduler=dask[1]) if on_dask else Workers(2)
    first, cause, *rest = squares(workers, 0, [1, 13, 2, 3])
    assert [first, *rest] == [1, 4, 9]
    assert cause.startswith("given up after 3 tries. The last time, its process was killed")


def test_an_item_that_keeps_killing_dask_workers_fails_alone(cluster):
    cluster.scale(ATTEMPTS + 1)
    cause, *rest = squares(Workers(scheduler=cluster.address), 1, [13, 2, 3, 4, 5])
    assert ("left the cluster" in cause, rest) == (True, [4, 9, 16, 25])


def test_a_worker_takes_the_commands_number_of_threads(dask):
    with Workers(scheduler=dask[1]).start(None, Workload(1, 0, 1, threads=3)) as executor:
        assert list(executor.map(kill_helpers.torch_threads_of, [0], pytest.fail)) == [3]


@pytest.mark.usefixtures("here")
def test_a_tracker_that_cannot_load_on_workers_replaces_nothing(run, tmp_path):
    (weights := tmp_path / "w.safetensors").write_text("no weights")
    command = "track", "flights", "-o", tmp_path / "out", "--weights", weights, "--workers", 2
    code, _, warned = run(*command)
    assert (code, warned.startswith(f"Error: {weights}")) == (1, True)
    assert not (tmp_path / "out").exists()


def test_ctrl_c_stops_every_worker_and_the_run_goes_on(run, tmp_path, monkeypatch):
    install_plug_ins(tmp_path / "site", monkeypatch)
    for name, length in (("a", 2), ("b", 30), ("c", 30)):
        write_flight(tmp_path / "set" / name, length)
    words = "track", tmp_path / "set", "-o", tmp_path / "out", "--tracker", "slow", "--workers", "2"
    paths = python_path(tmp_path / "site")
    command = psutil.Popen(
        [sys.executable, "-m", "skyloupe", *words],
        env=os.environ | {"PYTHONPATH": paths},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "out/a.txt").exists():
        assert command.poll() is None
        time.sleep(0.02)
    command.send_signal(signal.SIGINT)
    warned = command.communicate(timeout=120)[1]  # which ends once no child holds the pipe
    assert (command.returncode, "Stopped." in warned, "Traceback" in warned) == (130, True, False)
    assert "2 written, 1 already there" in run(*words)[1]


@pytest.mark.usefixtures("here")
@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs by process")
def test_a_worker_that_cannot_see_the_files_is_named(run, dask):
    mine = Path("/proc/self/cwd")
    for source, output, unseen in (
        (mine / "flights", "out", mine / "flights"),
        ("flights", mine / "out", mine / "out"),
    ):
        code, _, warned = run("track", source, "-o", output, *dask)
        assert (code, warned.startswith(f"Error: {unseen}: the worker tcp://{HOST}")) == (1, True)
    assert not list(Path().glob(".*"))


@pytest.mark.usefixtures("here")
def test_a_worker_with_another_version_is_refused(run, dask, cluster):
    (info := cluster.own_site / "skyloupe-0.0.1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: skyloupe\nVersion: 0.0.1\n")
    code, _, warned = run(*COMMANDS["predict"].split(), *dask)
    info.rename(info.with_name("gone"))
    assert (code, "has Skyloupe 0.0.1. Install" in warned) == (1, True)


def test_a_cluster_with_no_workers_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "FIRST_WORKER_SECONDS", 0)
    cluster.scale(0)
    with pytest.raises(SkyloupeError, match="the cluster has no workers"):
        squares(Workers(scheduler=cluster.address), 0, [1])


@pytest.mark.usefixtures("here")
def test_a_scheduler_that_does_not_answer_is_named(run, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind((HOST, 0))
        address = f"tcp://{HOST}:{ours.getsockname()[1]}"
        code, _, warned = run(*COMMANDS["predict"].split(), "--scheduler", address)
    assert (code, warned.startswith(f"Error: {address}: no Dask scheduler answers")) == (1, True)


@pytest.mark.usefixtures("here")
def test_without_dask_the_error_says_what_to_install(run, cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    code, _, warned = run(*COMMANDS["predict"].split(), "--scheduler", cluster.address)
    assert (code, "pip install distributed" in warned) == (1, True)


def test_an_unguarded_script_starts_no_process_and_loads_no_dask(inputs, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, psutil, skyloupe.cli.main, skyloupe.workers.config\n"
        "skyloupe.workers.config.workers_for = lambda workload: 8\n"
        "skyloupe.score_masks('maps', 'people/GT')\n"
        "skyloupe.score_tracks('lost', 'flights')\n"
        "print(psutil.Process().children(), 'dask' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, script], cwd=inputs, text=True) == "[] False\n"


@pytest.mark.parametrize(
    ("cores", "gigabytes", "job", "count"),
    [
        (32, 64, {}, 8),
        (2, 64, {"threads": 2}, 1),
        (32, 6, {}, 2),
        (32, 1, {}, 1),
        (32, 64, {"seconds": 30}, 1),
        (32, 64, {"items": 3}, 3),
        (32, 64, {"device": "cuda"}, 1),
    ],
)
def test_the_automatic_number_weighs_the_machine_and_the_job(
    monkeypatch, cores, gigabytes, job, count
):
    monkeypatch.setattr(workload_module, "usable_cores", lambda: cores)
    monkeypatch.setattr(workload_module, "free_memory", lambda: gigabytes * 10**9)
    large = {"items": 1000, "seconds": 2000, "memory": 2 * 10**9, "threads": 4}
    assert workers_for(ModelWorkload(**large | job)) == count


def test_a_few_items_get_every_core(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(workload_module, "usable_cores", lambda: 16)
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 16)
    assert [model_threads(items) for items in (1, 2, 500)] == [16, 8, 4]
