"""Each test does real harm to a sweep, and then runs the same command again."""

import os
import shlex
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from forking import forked
from support import RULELENS, assert_each_once, background, command, free_port, invoke, listening, need, wait_for

SWEEP = [
    "run",
    "-m",
    "seed=range(20)",
    "extractor=cart,gridex",
    "n_jobs=2",
    "compare=false",
    "skip=[like_for_like,subgroups]",
]


def saved():
    return len(list(Path("outputs/default/runs").glob("*/result.json")))


def recorded():
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect("file:outputs/mlflow.db?mode=ro", uri=True)) as store,
    ):
        return store.execute("select count(*) from runs").fetchone()[0]
    return 0


def workers(driver):
    return [child for child in psutil.Process(driver.pid).children() if "popen_loky" in " ".join(child.cmdline())]


def test_ctrl_c(capsys):
    with forked(*SWEEP) as driver:
        wait_for(saved)
        os.killpg(driver.pid, signal.SIGINT)
        driver.wait(60)
    assert (driver.returncode, "Traceback" in driver.stderr) == (130, False)
    kept = saved()
    assert_each_once(kept)
    assert f"({kept} were already done)" in invoke(capsys, *SWEEP, "report=false")[1]
    assert_each_once(40)


def test_a_killed_driver_leaves_no_worker_and_no_open_run(capsys):
    with forked(*SWEEP) as driver:
        wait_for(saved)
        children = workers(driver)
        wait_for(lambda: recorded() > 2)
        driver.kill()
        wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 20)
    # The kill may have fallen between two runs, so make sure that one is left open too.
    with closing(sqlite3.connect("outputs/mlflow.db")) as store, store:
        store.execute("update runs set status = 'RUNNING' where rowid = 1")
    assert invoke(capsys, *SWEEP)[0] == 0
    assert_each_once(40)


def test_a_killed_worker_costs_nothing():
    with forked(*SWEEP) as driver:
        wait_for(saved)
        workers(driver)[0].kill()
        assert driver.wait(180) == 0
    assert_each_once(40)


def test_a_full_disk():
    unshare = [need("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this machine does not allow a private mount")
    sweep = shlex.join([*RULELENS, "run", "-m", "seed=range(6)", "n_jobs=1", "compare=false"])
    Path("outputs").mkdir()
    script = f"""
        mount -t tmpfs -o size=100k none outputs
        {sweep} 2> first; echo $? > status
        mount -o remount,size=50m outputs
        {sweep} && cp -r outputs kept
    """
    subprocess.run([*unshare, "bash", "-c", script], check=True, capture_output=True)
    assert Path("status").read_text() == "1\n"
    assert "No space left on device" in Path("first").read_text()
    assert "Traceback" not in Path("first").read_text()
    assert_each_once(6, "kept/default", f"sqlite:///{Path('kept/mlflow.db').resolve()}")


def test_two_sweeps_start_at_once_on_a_new_store():
    sweep = ["run", "-m", "seed=range(5)", "n_jobs=1", "compare=false"]
    with (
        forked(*sweep, "output_dir=one") as one,
        forked(*sweep, "output_dir=two") as two,
        forked(*sweep, "output_dir=two") as twin,
    ):
        assert [process.wait(180) for process in (one, two, twin)] == [0, 0, 0]
    assert_each_once(5, "one")
    assert_each_once(5, "two")


def test_a_real_server_that_is_down_and_then_up():
    port = free_port()
    env = os.environ | {
        "MLFLOW_TRACKING_URI": f"http://alice:s3cr3t@127.0.0.1:{port}",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    sweep = ["run", "-m", "seed=range(3)", "n_jobs=1"]
    down = command(*sweep, env=env)
    assert (down.returncode, saved()) == (1, 3)
    assert "The results are saved" in down.stderr

    server = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    with background(
        [*server, "--backend-store-uri", "sqlite:///served.db"],
        env=env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ):
        wait_for(lambda: listening(port))
        up = command(*sweep, env=env)
        assert "(3 were already done)" in up.stdout
        assert_each_once(3, uri=f"http://127.0.0.1:{port}")
    assert len(list(Path("mlartifacts").rglob("heatmap.png"))) == 3
    assert "s3cr3t" not in down.stdout + down.stderr + up.stdout + up.stderr
    assert not [file for file in Path().rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()]
