"""Several processes that add runs to a server. Threads would not do: a request costs as much CPU here as there."""

import gc
import multiprocessing
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache

from rulelens.sweep.runs import Record
from rulelens.sweep.store import contents, experiments
from rulelens.sweep.store.folder import Folder
from rulelens.sweep.store.writing import Tracked, Writer
from rulelens.sweep.worker import follow

_QUEUED = 4  # runs for each writer: enough to keep it busy, and few enough to stop soon after a fault

_client = cache(experiments.open_client)


class Writers:
    """Each run is given to one of them, once. They start as they are needed, and end with the driver."""

    def __init__(self, count: int, experiment: str, folder: Folder) -> None:
        self._count, self._experiment, self._folder = count, experiment, folder
        driver = (os.getpid(), gc.get_threshold())
        self._pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), follow, driver)
        self._pending: deque[tuple[str, Future[Tracked]]] = deque()
        self._datasets: set[tuple[str, str]] = set()

    def take(self, record: Record, name: str) -> bool:
        """They refuse a data set's first run, since MLflow fails if two clients both bring it a new one."""
        dataset = contents.dataset(record).dataset
        if (dataset.name, dataset.digest) not in self._datasets:
            self._datasets.add((dataset.name, dataset.digest))
            return False
        self._pending.append((record.run.id, self._pool.submit(_add, self._experiment, self._folder, record, name)))
        return True

    def added(self, everything: bool = False) -> Iterator[tuple[str, Tracked]]:
        """Wait for the oldest runs, until the queue has room or is empty. Each comes with its id in runs.csv."""
        room = 0 if everything else _QUEUED * self._count
        while len(self._pending) > room:
            run_id, future = self._pending.popleft()
            yield run_id, future.result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _add(experiment: str, folder: Folder, record: Record, name: str) -> Tracked:
    try:
        return Writer(_client(), experiment, folder).add(record, name)
    except Exception as error:  # Not every error of MLflow's survives the way to another process.
        raise RuntimeError(str(error)) from None
