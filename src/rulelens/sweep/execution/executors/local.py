"""Run on this machine's cores."""

import multiprocessing
import warnings
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from typing import Any

from joblib import Parallel, effective_n_jobs

from rulelens.errors import InputError, describe
from rulelens.sweep.execution.batches import Batch
from rulelens.sweep.execution.executors.pool import Pool, run_and_save
from rulelens.sweep.execution.executors.processes import OPTIONS, local_workers
from rulelens.sweep.store.folder import Folder


@dataclass
class Local:
    """`joblib` holds further options for `joblib.Parallel`."""

    joblib: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            Parallel(**self.joblib)
        except (TypeError, ValueError, KeyError) as error:
            raise InputError(f"joblib refuses its options: {describe(error)}") from None

    def __call__(self, batches: list[Batch], folder: Folder, n_jobs: int) -> Iterator[str]:
        workers = min(effective_n_jobs(n_jobs), sum(len(batch.runs) for batch in batches))
        if workers == 1:
            for batch in batches:
                yield from run_and_save(batch, folder)
            return
        # loky replaces a worker that has grown by 300 MB, and warns of it although no work is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        options = OPTIONS | self.joblib
        pool = Pool(folder, workers, crash=BrokenProcessPool, shares_disk=True, options=options)
        with local_workers():
            try:
                yield from pool.run(batches)
            except multiprocessing.TimeoutError:
                raise InputError(f"no batch of runs ended within the timeout of {options['timeout']} s") from None
