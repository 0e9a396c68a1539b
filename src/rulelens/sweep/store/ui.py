"""`rulelens ui`: a lean MLflow server, and links that open on the figures that matter."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from typing import Any

from rulelens.errors import InputError, describe
from rulelens.mlflow_access import database_file, redact, tracking_uri
from rulelens.report.terminal import say
from rulelens.sweep.store import links
from rulelens.sweep.store.experiments import COMPARISONS, open_client

_START_UP = 120  # seconds
_LINKS = 10


def serve(port: int) -> None:
    if (file := database_file()) is not None and not file.exists():
        raise InputError(f"there are no runs in {file} yet; make some with `rulelens run`, or set MLFLOW_TRACKING_URI")
    try:
        experiments = _prepared(open_client())
    except Exception as error:
        raise InputError(redact(f"MLflow at {tracking_uri()} failed: {describe(error)}")) from None
    if (address := links.tracking_server()) is not None:
        return _show(address, experiments)
    if _answers(port):
        raise InputError(f"port {port} is in use; choose another with --port")

    # The store's address may hold a password, so it goes by environment and not on the command line.
    env = os.environ | {"MLFLOW_BACKEND_STORE_URI": tracking_uri(), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with tempfile.TemporaryFile("w+") as log:
        server = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        try:
            deadline = time.monotonic() + _START_UP
            while server.poll() is None and not _answers(port) and time.monotonic() < deadline:
                time.sleep(0.2)
            if _answers(port):
                with links.announced(port):
                    _show(links.local_address(port), experiments)
                    say("Ctrl-C stops the server.")
                    server.wait()
            log.seek(0)
            raise InputError(redact(f"the MLflow server stopped: {log.read()[-300:]}"))
        except KeyboardInterrupt:
            return None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)  # with its children
            server.wait()


def _prepared(client: Any) -> list[Any]:
    """The latest sweeps' experiments, with the view and the links that an earlier release did not give them."""
    latest = {
        experiment: runs[0].info.start_time
        for experiment in client.search_experiments(filter_string="tags.`rulelens.format` != ''")
        if experiment.name != COMPARISONS and (runs := client.search_runs([experiment.experiment_id], max_results=1))
    }
    for experiment in latest:
        links.furnish(client, experiment)
    return sorted(latest, key=latest.__getitem__, reverse=True)[:_LINKS]


def _show(address: str, experiments: list[Any]) -> None:
    for experiment in experiments:
        say(f"{experiment.name}: {address}/{links.runs_page(experiment.experiment_id)}")
    say(links.KEEP_COLUMNS if experiments else f"{address} (no sweeps yet)")
    say('If an experiment opens on "Send your first trace", press "Model training" at the top left, once.')


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
