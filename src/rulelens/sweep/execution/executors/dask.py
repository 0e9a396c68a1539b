"""Run on a Dask cluster, through joblib. The workers need rulelens, but not the driver's disk."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from joblib import effective_n_jobs, parallel_config

from rulelens.errors import InputError, import_extra
from rulelens.sweep.execution.batches import Batch
from rulelens.sweep.execution.executors.pool import Pool
from rulelens.sweep.store.folder import Folder

_WAIT = 10  # seconds


@dataclass
class Dask:
    address: str | None = None

    def __post_init__(self) -> None:
        import_extra("distributed", "dask")

    def __call__(self, batches: list[Batch], folder: Folder, n_jobs: int) -> Iterator[str]:
        from distributed import Client, KilledWorker

        # Without an address of its own, even a disabled dashboard listens on every interface.
        here = {
            "n_workers": effective_n_jobs(n_jobs),
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "worker_dashboard_address": "127.0.0.1:0",
            "silence_logs": logging.CRITICAL,
        }
        try:
            client = Client(self.address, timeout=_WAIT) if self.address else Client(**here)
        except OSError, ValueError:
            raise InputError(f"no Dask scheduler answers at {self.address}") from None
        with client, parallel_config("dask"):
            client.wait_for_workers(1)
            workers = max(2, sum(client.nthreads().values()))  # With one, joblib would not use the cluster at all.
            yield from Pool(folder, workers, KilledWorker, shares_disk=False, options={}).run(batches)
