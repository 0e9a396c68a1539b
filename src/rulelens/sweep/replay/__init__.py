"""Go back to a stored sweep: read it, refit its runs, or make them all again."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rulelens.sweep.replay.loading import StoredSweep


def load_sweep(folder: str | PathLike[str]) -> "StoredSweep":
    """Open a sweep's output folder.

    Reading the table and the rules runs no code. A run's data and black box are made again by the code that its
    configuration names, so ask for those only from a folder that you trust.

    Parameters
    ----------
    folder : str or Path
        The `output_dir` of a sweep, wherever it has been moved to.

    Returns
    -------
    StoredSweep
        Its `runs` is runs.csv as a DataFrame, and each id there gives a `StoredRun`.
        If a refit differs from what the sweep recorded, it raises.

    Examples
    --------
    >>> sweep = load_sweep("outputs/first")  # doctest: +SKIP
    >>> run = sweep[sweep.runs["id"][0]]  # doctest: +SKIP
    >>> run.blackbox.predict(run.inputs[run.test])  # doctest: +SKIP
    >>> load_sweep("nowhere")
    Traceback (most recent call last):
    rulelens.errors.InputError: nowhere holds no runs; give a sweep's output_dir, such as outputs/default
    """
    # Imported late, so that Hydra is loaded only by those who open a sweep.
    from rulelens.sweep.replay.loading import StoredSweep
    from rulelens.sweep.store.folder import Folder

    return StoredSweep(Folder(Path(folder).expanduser().resolve()))
