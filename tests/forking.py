"""A command in a process of its own, without the seconds that its imports take.

Run as a script, this file imports the libraries once, and then forks for each line of its input.
"""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module, reload
from pathlib import Path

MODULES = [
    "rulelens.cli.main",
    "rulelens.cli.summaries",
    "rulelens.report.comparison",
    "rulelens.report.heatmap.raster",
    "mlflow.store.tracking.sqlalchemy_store",
]
PATIENCE = 240  # seconds


class Forked:
    """A running command, which leads its own process group. Its id, exit status and output are files in `folder`."""

    def __init__(self, folder):
        self._folder = folder
        self.pid = self._number("pid", PATIENCE)

    def wait(self, seconds=PATIENCE):
        """Once it has ended, it also has `stdout` and `stderr`."""
        self.returncode = self._number("status", seconds)
        self.stdout, self.stderr = (Path(self._folder, name).read_text() for name in ("stdout", "stderr"))
        return self.returncode

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)

    def _number(self, name, seconds):
        file = Path(self._folder, name)
        return int(wait_for(lambda: file.exists() and file.read_text(), seconds))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


@contextmanager
def forked(*args, env=None):
    """Start `rulelens ARGS` in the working directory. It and its workers are killed as the block ends."""
    with tempfile.TemporaryDirectory() as folder:
        request = [folder, list(map(str, args)), str(Path.cwd()), dict(env or os.environ)]
        print(json.dumps(request), file=server().stdin, flush=True)
        process = Forked(folder)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@cache
def server():
    """It ends when its input is closed, which is at the latest when the tests end."""
    return subprocess.Popen([sys.executable, "-P", __file__], stdin=subprocess.PIPE, text=True)


def serve():
    gc.disable()
    os.environ["MPLBACKEND"] = "agg"
    for name in MODULES:
        import_module(name)
    gc.freeze()  # Or each fork would copy every page, just to scan it.
    gc.enable()
    # The libraries have started idle threads by now, which hold no lock that a child needs.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning, module="__main__")
    for line in sys.stdin:
        if os.fork() == 0:
            supervise(*json.loads(line))


def supervise(folder, *request):
    """Only a parent learns how a process ended, so each command has one that waits for nothing else."""
    pid = os.fork()
    if pid == 0:
        become_the_command(folder, *request)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    Path(folder, "status").write_text(str(status))
    os._exit(0)


def become_the_command(folder, args, working_directory, env):
    from rulelens import mlflow_access
    from rulelens.cli.main import main

    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for descriptor, file in enumerate([os.devnull, Path(folder, "stdout"), Path(folder, "stderr")]):
        os.dup2(os.open(file, os.O_RDWR | os.O_CREAT), descriptor)
    os.chdir(working_directory)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    reload(mlflow_access)  # It puts its defaults in the environment.
    sys.argv = ["rulelens", *args]
    Path(folder, "pid").write_text(str(os.getpid()))
    main()
    sys.exit()


if __name__ == "__main__":
    serve()
