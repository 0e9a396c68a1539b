"""Run as a Slurm job array, through submitit. Tasks write to the output folder, which must be shared."""

import getpass
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rulelens.errors import InputError, check_number, check_whole, import_extra
from rulelens.outputs import write_whole
from rulelens.sweep.execution.batches import Batch, Fault, failure, without
from rulelens.sweep.execution.executors.pool import run_and_save
from rulelens.sweep.runs import Run
from rulelens.sweep.store.folder import Folder

_FIRST_POLL, _LAST_POLL = 1.0, 20.0  # seconds
_BACK_OFF = 1.1
_WARNING = 10  # seconds before its time is up that a task is told
_LOGS = "slurm"
# A network disk may say for a while that a file is missing. submitit waits 15 seconds, and NFS caches for up to 60.
_GRACE, _LONGEST_WAIT = 15, 120
_MEMORY = {"mem", "mem-per-cpu", "mem-per-gpu"}  # Slurm takes only one of these.


@dataclass
class Slurm:
    """conf/executor/slurm.yaml explains the first five. The rest are for Hydra's launcher.

    Attributes
    ----------
    logs
        Where the tasks' logs go, if not in slurm/ in the sweep's folder.
    requeues
        How often a task that runs out of time is queued again.
    submitit
        Further parameters for submitit's `SlurmExecutor`.
    """

    partition: str | None = None
    timeout_min: int = 60
    mem_gb: float | None = 2
    tasks: int = 100
    sbatch: dict[str, Any] = field(default_factory=dict)
    logs: str | None = None
    requeues: int = 0
    submitit: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        import_extra("submitit", "slurm")
        check_whole("executor.timeout_min", self.timeout_min, 1)
        check_whole("executor.tasks", self.tasks, 1)
        if self.mem_gb is not None:
            check_number("executor.mem_gb", self.mem_gb, 0.1)

    def __call__(self, batches: list[Batch], folder: Folder, n_jobs: int) -> Iterator[str]:
        if not shutil.which("sbatch"):
            raise InputError("executor=slurm needs sbatch, which is not on this machine's PATH")
        waiting = {run.id: run for batch in batches for run in batch.runs}
        # Tasks outlive their driver. The next one waits for those still queued, and submits only the rest.
        ledger, queued = folder.path / _LOGS / "tasks.json", _queued()
        known = json.loads(ledger.read_text()) if ledger.exists() else {}
        tasks: dict[str, list[str]] = {task: run_ids for task, run_ids in known.items() if task in queued}
        taken = {run_id for run_ids in tasks.values() for run_id in run_ids}
        rest = without(batches, taken | set(filter(folder.has, waiting)))
        if rest:
            tasks |= self._submit(rest, folder)
            write_whole(ledger, json.dumps(tasks).encode())
        yield from _collect(tasks, waiting, folder, self.logs or f"{_LOGS}/")

    def _submit(self, batches: list[Batch], folder: Folder) -> dict[str, list[str]]:
        """The ids of each task's runs, by the task's id."""
        import submitit

        count = min(self.tasks, len(batches), _largest_array() or self.tasks)
        shares = [batches[i::count] for i in range(count)]
        executor = submitit.SlurmExecutor(self.logs or folder.path / _LOGS, max_num_timeout=self.requeues)
        try:
            executor.update_parameters(**self._parameters())
            jobs = executor.map_array(_Task(), shares, [folder] * count)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None
        return {
            job.job_id: [run.id for batch in share for run in batch.runs]
            for job, share in zip(jobs, shares, strict=True)
        }

    def _parameters(self) -> dict[str, Any]:
        options = {key.replace("_", "-"): value for key, value in self.sbatch.items()}
        if self.partition:
            options["partition"] = self.partition
        asked_for = {*options, *(key.replace("_", "-") for key in self.submitit)}
        if self.mem_gb is not None and not asked_for & _MEMORY:
            options["mem"] = f"{round(self.mem_gb * 1024)}M"
        usual = {"job_name": "rulelens", "cpus_per_task": 1, "signal_delay_s": _WARNING}
        return usual | self.submitit | {"time": self.timeout_min, "additional_parameters": options}


class _Task:
    """What a node runs. One that Slurm requeues goes on from where it was."""

    def __call__(self, batches: list[Batch], folder: Folder) -> None:
        done = {run.id for batch in batches for run in batch.runs if folder.has(run.id)}
        for batch in without(batches, done):
            run_and_save(batch, folder)

    def checkpoint(self, batches: list[Batch], folder: Folder) -> Any:
        """submitit requeues only a task that has this."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, batches, folder)


def _collect(tasks: dict[str, list[str]], waiting: dict[str, Run], folder: Folder, logs: str) -> Iterator[str]:
    """Each run as it appears in the folder. Those of a task that has left the queue without them have failed."""
    pause, last_seen = _FIRST_POLL, dict.fromkeys(tasks, time.monotonic())
    while waiting:
        try:
            queued = _queued()
        except InputError:  # A busy controller sometimes fails to answer.
            queued = set(tasks)
        last_seen |= dict.fromkeys(queued & tasks.keys(), time.monotonic() + pause)
        for task, run_ids in tasks.items():
            gone_for = time.monotonic() - last_seen[task]
            lost = [waiting[i] for i in run_ids if i in waiting and gone_for > _GRACE and not folder.has(i)]
            if lost and gone_for > _LONGEST_WAIT:
                raise InputError(f"the results of Slurm task {task} cannot be read yet; run the command again")
            for run in lost:
                reason = f"Slurm task {task} was killed or ran out of time or memory; its log is in {logs}"
                folder.save(failure(run, Fault(reason)))
        for run_id in list(filter(folder.has, waiting)):
            del waiting[run_id]
            yield run_id
        time.sleep(pause if waiting else 0)
        pause = min(pause * _BACK_OFF, _LAST_POLL)


def _largest_array() -> int | None:
    limit = re.search(r"MaxArraySize\s*=\s*(\d+)", _ask("scontrol", "show", "config"))
    return max(1, int(limit[1])) if limit else None


def _queued() -> set[str]:
    """Asked of squeue, since without accounting submitit never learns that a task was killed."""
    return set(_ask("squeue", "--all", "--noheader", "--array", "--format=%i", f"--user={getpass.getuser()}").split())


def _ask(*command: str) -> str:
    # The user's own filters for squeue would hide tasks that are alive.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    answer = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    if answer.returncode:
        raise InputError(f"{command[0]} failed: {' '.join(answer.stderr.split())}")
    return answer.stdout
