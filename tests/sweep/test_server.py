"""Several writers, against a real MLflow server on PostgreSQL."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from forking import forked
from mlflow.entities import ViewType
from support import assert_each_once, background, free_port, listening, need, store, tracked, wait_for

RUNS = 40
SWEEP = ["run", "-m", "blackbox=logistic_regression", "seed=0,1", "extractor.max_rules=range(2,22)", "skip=[errors]"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def postgresql():
    """Its address. It refuses to run as root, and Debian keeps its programs off the path."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(need(str(debians[-1]) if debians else "initdb")).parent
    need_driver = __import__ if os.environ.get("CI") else pytest.importorskip
    need_driver("psycopg2")
    user, port = "nobody" if os.getuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, user)
        options = {"user": user, "cwd": data, **QUIET}
        subprocess.run([programs / "initdb", data, "--no-sync", "-A", "trust", "-U", "mlflow"], check=True, **options)
        with background([programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"], **options):
            ready = [programs / "pg_isready", "-h", "127.0.0.1", "-p", str(port)]
            wait_for(lambda: subprocess.run(ready, **QUIET).returncode == 0)
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"


@pytest.fixture
def server():
    port = free_port()
    serve = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with postgresql() as database, background([*serve, "--backend-store-uri", database], env=env, **QUIET) as process:
        wait_for(lambda: listening(port))
        yield process, f"http://127.0.0.1:{port}"


@contextmanager
def paused(process):
    os.killpg(process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(process.pid, signal.SIGCONT)


def writers(driver):
    return [child for child in psutil.Process(driver.pid).children() if "spawn_main" in " ".join(child.cmdline())]


def test_results_never_wait_for_the_server_and_a_kill_leaves_each_run_once(server):
    process, uri = server
    sweep, env = [*SWEEP, "n_jobs=1", "writers=2"], os.environ | {"MLFLOW_TRACKING_URI": uri}
    with forked(*sweep, env=env | {"MLFLOW_HTTP_REQUEST_TIMEOUT": "600"}) as driver:
        with paused(process):
            wait_for(Path("outputs/default/compare/README.md").exists)
            assert len(Path("outputs/default/runs.csv").read_text().splitlines()) == 1 + RUNS
        wait_for(lambda: len(writers(driver)) == 2)
        children = writers(driver)
        wait_for(lambda: sum(run.info.status == "RUNNING" for run in tracked(uri=uri)) == 2)  # Both are in mid-run.
        driver.kill()
        wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 20)
    assert sum(run.info.status == "FINISHED" for run in tracked(uri=uri)) < RUNS

    with forked(*sweep, env=env) as driver:
        assert driver.wait() == 0
    assert f"({RUNS} were already done)" in driver.stdout
    assert_each_once(RUNS, uri=uri)
    runs = tracked(uri=uri)
    assert not store(uri).search_runs([runs[0].info.experiment_id], run_view_type=ViewType.DELETED_ONLY)
    assert all(len(run.inputs.dataset_inputs) == 1 and "fidelity" in run.data.metrics for run in runs)
    assert len(list(Path("mlartifacts").rglob("heatmap.png"))) == RUNS
