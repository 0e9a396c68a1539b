"""Spread batches over a joblib backend, and outlive the death of its workers."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from joblib import Parallel, delayed

from rulelens.sweep.execution.batches import Batch, Fault, failure, fitted, run_batch, without
from rulelens.sweep.runs import Product
from rulelens.sweep.store.folder import Folder

_LONGEST = 25  # runs in one task, where a black box is shared by many more
_PIECES_PER_WORKER = 4  # of a batch that is shared out, so that the workers end at about the same time
_NOTICEABLE = 1 / 8  # of a worker's runs


def run_and_save(batch: Batch, folder: Folder) -> list[str]:
    return [folder.save(product) for product in run_batch(batch)]


def _run_and_return(batch: Batch) -> list[Product]:
    return list(run_batch(batch))


@dataclass(frozen=True)
class Pool:
    """`crash` is the error that the backend raises when a worker dies. `options` are for `joblib.Parallel`."""

    folder: Folder
    workers: int
    crash: type[BaseException]
    shares_disk: bool
    options: dict[str, Any]

    def run(self, batches: list[Batch]) -> Iterator[str]:
        reported: set[str] = set()
        while batches:
            before = len(reported)
            try:
                for run_id in self._spread(batches):
                    reported.add(run_id)
                    yield run_id
            except self.crash:
                if len(reported) == before:
                    # A run at the head of the queue kills its worker every time. Running each alone shows which.
                    for batch in batches[: self.workers]:
                        yield from self._one_by_one(batch, reported)
            saved = [
                run.id for batch in batches for run in batch.runs if run.id not in reported and self.folder.has(run.id)
            ]
            reported.update(saved)
            yield from saved
            batches = without(batches, reported)

    def _one_by_one(self, batch: Batch, reported: set[str]) -> Iterator[str]:
        for run in batch.runs:
            try:
                if not self.folder.has(run.id):
                    list(self._spread([replace(batch, runs=[run])]))
            except self.crash:
                self.folder.save(failure(run, Fault("its worker died, as when memory runs out or a library crashes")))
            reported.add(run.id)
            yield run.id

    def _spread(self, batches: list[Batch]) -> Iterator[str]:
        """Whole batches while they keep every worker busy; the last few are fitted first and then shared out."""
        whole = len(batches)
        if self._are_lumpy(batches):
            whole -= len(batches) % self.workers or self.workers
        pieces = batches[:whole]
        for batch in list(self._map(fitted, batches[whole:])):
            size = min(_LONGEST, math.ceil(len(batch.runs) / (_PIECES_PER_WORKER * self.workers)))
            pieces += [replace(batch, runs=batch.runs[i : i + size]) for i in range(0, len(batch.runs), size)]
        if self.shares_disk:
            for run_ids in self._map(run_and_save, pieces, self.folder):
                yield from run_ids
        else:
            for products in self._map(_run_and_return, pieces):
                yield from map(self.folder.save, products)

    def _are_lumpy(self, batches: list[Batch]) -> bool:
        """Whether the other workers would wait noticeably while one of them ends the last batch."""
        runs_per_worker = sum(len(batch.runs) for batch in batches) / self.workers
        longest = max(len(batch.runs) for batch in batches)
        return self.workers > 1 and longest > max(1, _NOTICEABLE * runs_per_worker)

    def _map(self, function: Callable[..., Any], batches: list[Batch], *args: Any) -> Iterator[Any]:
        if not batches:
            return
        parallel = Parallel(self.workers, return_as="generator_unordered", **{"batch_size": 1} | self.options)
        results = parallel(delayed(function)(batch, *args) for batch in batches)
        try:
            for result in results:  # noqa: UP028  (so that closing happens below, quietly)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that Ctrl-C leaves undone
                results.close()
