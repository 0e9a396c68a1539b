"""Where batches run. Each executor calls `run_batch`, and yields the id of each run once it is in the folder."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # The driver imports `processes` before any library.
    from rulelens.sweep.execution.batches import Batch
    from rulelens.sweep.store.folder import Folder


class Executor(Protocol):
    def __call__(self, batches: list[Batch], folder: Folder, n_jobs: int) -> Iterator[str]: ...
