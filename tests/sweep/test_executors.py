import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir
from pathlib import Path

import pandas as pd
import pytest
from forking import forked
from support import assert_each_once, background, cold_command, command, free_port, listening, need, wait_for

from rulelens.sweep.driver import Sweep
from rulelens.sweep.execution.batches import Fault, batched, failure
from rulelens.sweep.execution.executors import slurm as slurm_executor
from rulelens.sweep.planning.plan import make_plan
from rulelens.sweep.store.folder import Folder

GRID = ["run", "-m", "seed=0,1,2", "perturbation.rate=0.56", "extractor=cart,creepy,rulesearch", "compare=false"]
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    """The runs.csv that one worker writes."""
    with chdir(tmp_path_factory.mktemp("serial")):
        assert command(*GRID, "n_jobs=1").returncode == 0
        return Path("outputs/default/runs.csv").read_text()


def assert_same_as_one_worker(serial):
    assert_each_once(9)
    assert Path("outputs/default/runs.csv").read_text() == serial


def test_two_local_workers(serial):
    assert cold_command(*GRID, "n_jobs=2").returncode == 0
    assert_same_as_one_worker(serial)


def test_a_worker_is_set_up_before_it_loads_any_library():
    code = "import sys, rulelens.sweep.worker; print(*sys.modules)"
    assert not {"numpy", "hydra"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_a_dask_scheduler_with_two_workers(serial):
    from distributed import Client

    port = free_port()
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as running:
        running.enter_context(background([*dask, "scheduler", "--port", port, *loopback], **SILENT))
        wait_for(lambda: listening(port))
        for _ in range(2):
            running.enter_context(
                background([*dask, "worker", address, "--nthreads", 1, "--no-nanny", *loopback], **SILENT)
            )
        client = running.enter_context(Client(address))
        client.wait_for_workers(2, timeout=60)
        done = command(*GRID, "executor=dask", f"executor.address={address}")
        assert done.returncode == 0, done.stderr
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert_same_as_one_worker(serial)


def ask(*args):
    return subprocess.run(args, capture_output=True, text=True, timeout=240).stdout


def running():
    return ask("squeue", "--noheader", "--array", "--states=R", "--format=%i").split()


@pytest.fixture
def slurm(monkeypatch):
    """A cluster in a private network, and Slurm's commands on the PATH, each of which enters that network."""
    for program in ("slurmctld", "slurmd", "munged", "ip", "unshare", "nsenter"):
        need(program)
    if os.geteuid():
        pytest.skip("a private Slurm cluster needs root")
    script = Path(__file__).with_name("slurm.sh")
    with (
        tempfile.TemporaryDirectory() as directory,
        background(["unshare", "--net", "bash", script, directory], **SILENT) as daemons,
    ):
        inside = f"nsenter --net=/proc/{daemons.pid}/ns/net env SLURM_CONF={directory}/slurm.conf"
        for program in ("sacct", "sbatch", "scancel", "scontrol", "sinfo", "squeue"):
            Path(directory, program).write_text(f'#!/bin/sh\nexec {inside} {need(program)} "$@"\n')
            Path(directory, program).chmod(0o755)
        monkeypatch.setenv("PATH", directory, prepend=os.pathsep)
        wait_for(lambda: Path(directory, "d.pid").exists() and "idle" in ask("sinfo", "--noheader"))
        yield
        ask("scancel", "--signal=KILL", "--full", "--partition=debug")


def test_slurm_outlives_its_driver(slurm, serial):
    """The user's own filter for squeue must not hide the tasks, nor their way to ask for memory clash with ours."""
    options = ["executor=slurm", "executor.partition=debug", "+executor.sbatch.mem-per-cpu=500M"]
    env = os.environ | {"SQUEUE_PARTITION": "other"}
    with forked(*GRID, *options, env=env) as driver:
        wait_for(Path("outputs/default/slurm/tasks.json").exists)
        driver.kill()
    done = command(*GRID, *options, env=env)
    assert done.returncode == 0, done.stderr
    assert len(list(Path("outputs/default/slurm").glob("*_log.out"))) == 2  # one array, cut to the cluster's limit
    assert_same_as_one_worker(serial)


def test_slurm_notices_a_killed_task_and_a_bad_partition(slurm):
    sweep = ["run", "-m", "seed=0,1", "compare=false", "executor=slurm"]
    with forked(*sweep) as driver:
        task = wait_for(running)[0]
        ask("scancel", "--signal=KILL", task)
        assert driver.wait(180) == 1
    (error,) = pd.read_csv("outputs/default/runs.csv")["error"].dropna()
    assert f"task {task} was killed" in error
    assert "nowhere" in command(*sweep, "executor.partition=nowhere").stderr.splitlines()[-1]
    assert command(*sweep).returncode == 0
    assert_each_once(2)


def test_hydras_slurm_launcher_gets_its_keys_to_slurm(slurm):
    keys = ["partition=debug", "timeout_min=7", "mem_gb=1", "name=mine", "comment=hello", "setup=[touch prepared]"]
    launcher = ["hydra/launcher=submitit_slurm", *(f"hydra.launcher.{key}" for key in keys)]
    with forked("run", "-m", "compare=false", *launcher) as driver:
        wait_for(running)
        job = ask("squeue", "--noheader", "--format=%j %l %m %k").split()
        assert driver.wait(180) == 0
    assert job == ["mine", "7:00", "1G", "hello"]
    assert Path("prepared").exists()
    assert list(Path("outputs/default/.submitit").glob("*/*_log.out"))
    assert_each_once(1)


def test_a_requeued_task_redoes_nothing_and_a_failure_replaces_no_result():
    sweep = Sweep.of(make_plan(["seed=0,1"]))
    first, second = batched(sweep.plan.runs, [])
    slurm_executor._Task()([first], sweep.folder)
    before = sweep.folder.load(first.runs[0].id)
    slurm_executor._Task()([first, second], sweep.folder)
    sweep.folder.discard_unless_done(first.runs[0].id)
    sweep.folder.save(failure(first.runs[0], Fault("killed")))
    assert sweep.folder.load(first.runs[0].id) == before
    assert len(sweep.done()) == 2


@pytest.mark.parametrize("grace", [0, 15])
def test_results_that_a_network_disk_shows_late_are_waited_for(monkeypatch, grace):
    """The task has left the queue, and the disk still says that its results are missing."""
    sweep = Sweep.of(make_plan([]))
    (run,), load = sweep.plan.runs, Folder.load
    slurm_executor._Task()(batched([run], []), sweep.folder)
    visible = time.monotonic() + 0.5
    monkeypatch.setattr(Folder, "load", lambda *args: load(*args) if time.monotonic() > visible else None)
    monkeypatch.setattr(slurm_executor, "_queued", set)
    monkeypatch.setattr(slurm_executor, "_GRACE", grace)
    assert list(slurm_executor._collect({"1_0": [run.id]}, {run.id: run}, sweep.folder, "slurm/")) == [run.id]
    assert list(sweep.done()) == [run.id]
