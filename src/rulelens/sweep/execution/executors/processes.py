"""Start the local workers. This loads no library but joblib, so that they can start before the driver has its own."""

import gc
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from rulelens.sweep.worker import follow

OPTIONS = {"max_nbytes": None}  # joblib keeps its workers only from one call to the next with the same options.

_LOCAL = {"_target_": "rulelens.sweep.execution.executors.local.Local"}
_WORKERS_NEED = ("rulelens.sweep.execution.batches", "rulelens.report.heatmap.raster")


def local_workers() -> parallel_config:
    driver = (os.getpid(), gc.get_threshold())
    return parallel_config("loky", inner_max_num_threads=1, initializer=follow, initargs=driver)


@contextmanager
def head_start(executor: dict, n_jobs: int, runs: int) -> Iterator[None]:
    """Have the workers load their libraries while the driver loads its own, if each is sure to get a run."""
    workers = effective_n_jobs(n_jobs)
    if executor != _LOCAL or not 1 < workers <= runs:
        yield
        return
    with local_workers():
        parallel = Parallel(workers, return_as="generator", batch_size=1, **OPTIONS)
        loading = parallel(delayed(_load)() for _ in range(workers))
    try:
        yield
        list(loading)
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that a bad plan leaves undone
            loading.close()


def _load() -> None:
    for name in _WORKERS_NEED:
        import_module(name)
