"""Hydra's own settings. Its launchers' keys are carried out by our executors, which batch runs and resume."""

import re
from collections.abc import Iterable
from typing import Any

from rulelens.errors import InputError
from rulelens.sweep.planning.editing import Config
from rulelens.sweep.planning.overrides import Setting

_EXECUTORS = "rulelens.sweep.execution.executors"
_HONOURED = re.compile(
    r"hydra[./]launcher(\..+)?|hydra/sweeper(/sampler)?|hydra\.sweeper\.(?!params|max_batch).+|hydra\.(run|sweep)\.dir"
)
_INSTEAD = {
    "sweeper": "list the values to sweep on the command line",
    "run": "type output_dir=DIR",
    "sweep": "type output_dir=DIR",
    "searchpath": "type --config-dir DIR",
    "mode": "type -m",
}
_FOR_PARALLEL = ("verbose", "timeout", "pre_dispatch", "batch_size", "temp_folder", "max_nbytes", "mmap_mode")
_OUR_SLURM_KEYS = {
    "partition": "partition",
    "timeout_min": "timeout_min",
    "mem_gb": "mem_gb",
    "additional_parameters": "sbatch",
    "submitit_folder": "logs",
    "max_num_timeout": "requeues",
}


def check_honoured(settings: Iterable[Setting]) -> None:
    """Hydra starts no job of its own, so most of its settings would do nothing."""
    for setting in settings:
        if not _HONOURED.fullmatch(setting.key):
            raise no_effect(setting.key)


def no_effect(key: str) -> InputError:
    section = key.replace("/", ".").removeprefix("hydra.").partition(".")[0]
    advice = _INSTEAD.get(section, "see rulelens run --help")
    return InputError(f"{key} has no effect here, as rulelens launches the runs itself; {advice}")


def is_default(launcher: Config) -> bool:
    return _kind(launcher) == "BasicLauncher"


def as_executor(launcher: Config) -> Config:
    """The `executor`, and perhaps `n_jobs`, that do what a launcher's resolved configuration asks."""
    keys = {key: value for key, value in launcher.items() if key != "_target_"}
    if _kind(launcher) == "JoblibLauncher":
        return _joblib(keys)
    if _kind(launcher) == "SlurmLauncher":
        return _slurm(keys)
    raise InputError(f"the launcher {_kind(launcher)} is not supported; choose hydra/launcher=joblib or submitit_slurm")


def _kind(launcher: Config) -> str:
    return str(launcher.get("_target_")).rpartition(".")[2]


def _joblib(keys: Config) -> Config:
    # As in Hydra's own launcher, the workers are loky's processes whatever is preferred.
    if keys["backend"] not in (None, "loky") or keys["require"] is not None:
        raise InputError("hydra/launcher=joblib runs on the loky backend only; for a cluster, type executor=dask")
    options = {key: _number_if_whole(keys[key]) for key in _FOR_PARALLEL}
    return {"executor": {"_target_": f"{_EXECUTORS}.local.Local", "joblib": options}, "n_jobs": keys["n_jobs"]}


def _number_if_whole(value: Any) -> Any:
    """The launcher holds some of joblib's numbers as text, since they can be words such as "auto" too."""
    return int(value) if isinstance(value, str) and value.isdigit() else value


def _slurm(keys: Config) -> Config:
    for key in ("nodes", "tasks_per_node"):
        if keys.pop(key) != 1:
            raise InputError(f"hydra.launcher.{key} must be 1, or each task would make the same runs")
    executor = {ours: keys.pop(theirs) for theirs, ours in _OUR_SLURM_KEYS.items()}
    keys["job_name"] = keys.pop("name")
    rest = {key: value for key, value in keys.items() if value is not None}
    return {"executor": {"_target_": f"{_EXECUTORS}.slurm.Slurm", **executor, "submitit": rest}}
