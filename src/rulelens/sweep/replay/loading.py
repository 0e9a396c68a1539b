"""A stored sweep's table and runs. Nothing is unpickled: a black box is fitted again, and verified."""

import io
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulelens.data import Dataset
from rulelens.errors import InputError
from rulelens.rules import RuleList
from rulelens.rules.fidelity import agreement
from rulelens.sweep.execution import building
from rulelens.sweep.execution.batches import limit_threads_and_warnings
from rulelens.sweep.execution.fitting import FittedBlackBox, fit_blackbox
from rulelens.sweep.execution.planting import Planted, plant
from rulelens.sweep.replay import whereabouts
from rulelens.sweep.runs import ADDITIONS, NEUTRAL, Record, Run
from rulelens.sweep.store.folder import Folder

__all__ = ["StoredRun", "StoredSweep"]

_ROUNDING = 1e-6  # by which a figure may differ between machines


class StoredRun:
    """One finished run of a sweep. Its rules are read from its folder; the rest is made again when first asked for.

    Parameters
    ----------
    record, folder
        Where the run is kept. You need not give these, since `load_sweep(folder)[id]` makes the run.

    Attributes
    ----------
    id, name : str
        As in runs.csv.
    config, metrics : dict
        The run's whole configuration, and its figures by name. An undefined figure is None.

    Examples
    --------
    >>> run = next(iter(load_sweep("outputs/first").values()))  # doctest: +SKIP
    >>> run.blackbox.predict(run.inputs[run.test])  # doctest: +SKIP
    """

    def __init__(self, record: Record, folder: Folder) -> None:
        self._record, self._folder = record, folder
        self.id, self.name = record.run.id, record.run.name
        self.config, self.metrics = NEUTRAL | record.run.config, record.metrics

    @cached_property
    def rules(self) -> RuleList:
        """The extracted list."""
        return self._folder.rules(self.id)

    @property
    def data(self) -> Dataset:
        """The rows after the perturbation, with `X` and `y`."""
        return self._planted.data

    @property
    def test(self) -> np.ndarray:
        """Whether each row of `data` is a test row."""
        return self._planted.test

    @property
    def validation(self) -> np.ndarray:
        """Whether each row of `data` is a validation row. The rows that are neither kind were for training."""
        return self._planted.validation

    @property
    def blackbox(self) -> Any:
        """The fitted model, which takes `inputs`."""
        return self._fitted.whole.model

    @property
    def inputs(self) -> pd.DataFrame:
        """The columns of `data.X` that the black box takes. A mitigation takes even a hidden attribute."""
        return self.data.X if self.config["mitigation"].get("_target_") else self.data.inputs

    @property
    def decisions(self) -> np.ndarray:
        """The black box's decision for each row, as in the sweep. Asked again, a mitigation may toss other coins."""
        return self._fitted.whole.predictions.decisions

    def rule_table(self) -> pd.DataFrame:
        """The rules as a table.

        Returns
        -------
        DataFrame
            Each rule, with its `support` on the test rows and its `precision` against the black box there.
        """
        return self.rules.to_frame(self.data.X[self.test], self.decisions[self.test])

    @cached_property
    def _run(self) -> Run:
        run = self._record.run
        whereabouts.module_folders(run, self._folder.path)
        config = {key: value for key, value in run.config.items() if key not in ADDITIONS}
        run = whereabouts.with_its_data(replace(run, config=config, data=""), self._folder.path)
        building.forget()
        if building.dataset(run).checksum != self._record.run.data:
            raise self._differs("data set")
        return run

    @cached_property
    def _planted(self) -> Planted:
        planted = plant(self._run)
        test, data = planted.test, planted.data
        accuracy = agreement(self.rules.predict(data.X[test]), data.y[test].to_numpy(), data.favorable is None)
        if not self._matches("rows", planted.fingerprint, "accuracy_rules", accuracy):
            raise self._differs("perturbation or split")
        return planted

    @cached_property
    def _fitted(self) -> FittedBlackBox:
        test, data = self.test, self.data
        with limit_threads_and_warnings():
            fitted = fit_blackbox(self._run)
        decisions = fitted.whole.predictions.decisions
        accuracy = agreement(decisions[test], data.y[test].to_numpy(), data.favorable is None)
        if not self._matches("decisions", fitted.fingerprints.get("decisions"), "accuracy_blackbox", accuracy):
            raise self._differs("black box")
        return fitted

    def _matches(self, part: str, fingerprint: str | None, metric: str, value: float) -> bool:
        """A regressor has no fingerprint, and nor has a run in format 1, so a figure is compared too."""
        recorded = self.metrics[metric]
        is_close = math.isnan(value) if recorded is None else math.isclose(value, recorded, abs_tol=_ROUNDING)
        return is_close and self._record.details.fingerprints.get(part, fingerprint) == fingerprint

    def _differs(self, part: str) -> InputError:
        changes = whereabouts.other_versions(self._record)
        cause = f"it was made with {'; '.join(changes)}" if changes else "its data or its code has changed"
        return InputError(f"run {self.id} cannot be rebuilt, as its {part} comes out otherwise here: {cause}")

    def __repr__(self) -> str:
        return f"Run {self.id}: {self.name}\n{self._record.details.rules}"


class StoredSweep(Mapping[str, StoredRun]):
    """A sweep's finished runs, by their ids.

    Parameters
    ----------
    folder
        Where the sweep is kept. To open one by its path, call `load_sweep`.

    Attributes
    ----------
    runs : DataFrame
        The content of runs.csv, which lists the failed runs too.

    Examples
    --------
    >>> sweep = load_sweep("outputs/first")  # doctest: +SKIP
    >>> print(sweep[sweep.runs["id"][0]].rules)  # doctest: +SKIP
    """

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.runs = pd.read_csv(io.BytesIO(folder.read_table()), dtype={"id": str, "version": str})

    def __getitem__(self, run_id: str) -> StoredRun:
        record = self._folder.load(run_id) if isinstance(run_id, str) else None
        if record is None:
            raise KeyError(f"{self._folder.path} has no run {run_id!r}; the ids are in runs['id']")
        if record.error is not None:
            raise KeyError(f"run {run_id} failed: {record.error}")
        return StoredRun(record, self._folder)

    def __iter__(self) -> Iterator[str]:
        return iter(self.runs["id"][self.runs["status"] == "finished"])

    def __len__(self) -> int:
        return int((self.runs["status"] == "finished").sum())

    def __repr__(self) -> str:
        return f"Sweep of {len(self):,} finished runs in {self._folder.path}"
