"""Virtual environments for the peers that cannot be installed beside rulelens."""

import subprocess
import sys
from functools import cache
from pathlib import Path

_BENCHMARKS_DIRECTORY = Path(__file__).parent
_UV_COMMAND = [sys.executable, "-m", "uv", "--quiet", "--no-python-downloads"]


@cache
def create_peer_environment(peer_name: str, python_version: str) -> Path:
    """Install the pinned requirements `PEER_NAME.txt` into `.envs/PEER_NAME`, and return the path of its interpreter.

    The environment is recreated once per process, so it always matches the pins. uv's cache makes that fast.
    """
    if subprocess.run([*_UV_COMMAND, "python", "find", "--no-project", python_version], capture_output=True).returncode:
        sys.exit(f"{peer_name} needs Python {python_version}, which uv cannot find; install it and add it to PATH")
    environment_directory = _BENCHMARKS_DIRECTORY / ".envs" / peer_name
    requirements_path = _BENCHMARKS_DIRECTORY / f"{peer_name}.txt"
    interpreter = environment_directory / "bin/python"
    subprocess.run(
        [*_UV_COMMAND, "venv", "--no-project", "--clear", "--python", python_version, environment_directory], check=True
    )
    subprocess.run([*_UV_COMMAND, "pip", "sync", "--python", interpreter, requirements_path], check=True)
    return interpreter
