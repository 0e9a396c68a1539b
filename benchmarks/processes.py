"""Run a command, and watch its time and memory."""

import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MEMORY_LIMIT = 8_000  # MB


@dataclass(frozen=True)
class Watched:
    """`megabytes` is the peak resident memory of the process and its children together."""

    seconds: float
    megabytes: int
    output: str
    fault: str | None


def watch(command: list, directory: Path, timeout: float = 3_600) -> Watched:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak, fault = time.perf_counter(), 0, None
        process = psutil.Popen(list(map(str, command)), cwd=directory, stdout=output, stderr=errors)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family) // 10**6)
                if peak > MEMORY_LIMIT or time.perf_counter() - start > timeout:
                    fault = f"over {MEMORY_LIMIT // 1000} GB" if peak > MEMORY_LIMIT else f"time-out ({timeout} s)"
                    for member in family:
                        member.kill()
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.1)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode and not fault:
            fault = "failed: " + errors.read().strip().split("\n")[-1][:80]
        return Watched(seconds, peak, output.read(), fault)
