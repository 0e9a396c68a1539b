"""Fit a run's black box, and ask it about every row: the part of a run that its extractor has no say in."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulelens.auditing import Population, Predictions
from rulelens.auditing.examination import Examination
from rulelens.data import Dataset
from rulelens.errors import InputError
from rulelens.models.blackbox import BlackBox
from rulelens.rules import RuleList
from rulelens.sweep.execution import building
from rulelens.sweep.execution.planting import Planted, plant
from rulelens.sweep.metrics.base import THE_ATTRIBUTE, FinishedRun
from rulelens.sweep.runs import Run, digest
from rulelens.tables.columns import factorize
from rulelens.tables.person_detection import find_subject_keys


@dataclass(frozen=True, eq=False)
class View:
    """Some or all of a run's rows, with what its black box says of them, ready for any rules.

    Attributes
    ----------
    examination
        Of the rows that the checks read.
    shared
        The measurements that read no rules, by name, once the first run has made them.
    """

    clean: Dataset
    data: Dataset
    true_labels: np.ndarray | None
    model: Any
    predictions: Predictions
    examination: Examination
    shared: dict[str, Any] = field(default_factory=dict)

    def finished_with(self, rules: RuleList) -> FinishedRun:
        examination = self.examination.explained_by(rules)
        reads_every_row = self.examination.predictions is self.predictions
        predictions = examination.predictions if reads_every_row else self.predictions.explained_by(rules)
        return FinishedRun(self.data, self.clean, self.true_labels, self.model, predictions, examination, self.shared)


@dataclass(frozen=True, eq=False)
class FittedBlackBox:
    """A model and its rows. `validated` has only the validation rows, which it takes for test rows."""

    planted: Planted
    seconds: float
    whole: View
    validated: View | None

    @property
    def for_extraction(self) -> Predictions:
        """Predictions in which only the training rows are not held out."""
        predictions = self.whole.predictions
        if self.validated is None:
            return predictions
        return replace(predictions, population=replace(predictions.population, test=~self.planted.training))

    @cached_property
    def changed(self) -> int | None:
        return self.planted.changed

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        predictions, found = self.whole.predictions, {"rows": self.planted.fingerprint}
        if predictions.task == "classification":  # Amounts differ in their last digits from one machine to another.
            codes, outcomes = factorize(predictions.decisions)
            found["decisions"] = digest(outcomes, codes.astype("<i4").tobytes().hex())
        return found


def fit_blackbox(run: Run) -> FittedBlackBox:
    planted = plant(run)
    data, training = planted.data, planted.training
    model = building.model(run, data)
    # A mitigation is told each row's group even where the black box is not.
    is_mitigated = bool(run.config["mitigation"].get("_target_"))
    X = data.X if is_mitigated else data.inputs
    if not X.index.is_unique:
        X = X.reset_index(drop=True)
    start = time.perf_counter()
    model.fit(X[training], data.y.set_axis(X.index)[training])
    seconds = time.perf_counter() - start

    blackbox = BlackBox(model, X)
    # A mitigation may toss a coin for each person, so it is asked about rows that repeat too.
    decisions = blackbox.predict(data.X) if is_mitigated else _ask_once_each(blackbox, X)
    predictions = _predictions(data, planted.test, blackbox, decisions)
    if strange := set(predictions.classes) - set(factorize(planted.clean.y)[1]):
        raise InputError(f"the black box answers {min(strange, key=str)!r}, which is not one of the labels")

    true_labels = None if planted.origins is None else planted.clean.y.to_numpy()[planted.origins]
    whole = View(planted.clean, data, true_labels, model, predictions, _examination(run, predictions))
    validated = _validated(run, whole, planted) if planted.validation.any() else None
    return FittedBlackBox(planted, seconds, whole, validated)


def examine(run: Run, fitted: FittedBlackBox) -> None:
    """Run the checks that read no rules now, so that their results travel to every run that shares the black box."""
    examination = fitted.whole.examination
    for check in (*building.recorded_checks(run), *examination.own_checks):
        if not check.reads_rules:
            examination.result(check.name, THE_ATTRIBUTE)
    examination.memo.clear()  # What the checks learned on the way would be far more to carry.


def _validated(run: Run, whole: View, planted: Planted) -> View:
    rows = planted.validation
    predictions = _held_out(whole.predictions, rows)
    return View(
        clean=whole.clean,
        data=whole.data.take(rows),
        true_labels=None if whole.true_labels is None else whole.true_labels[rows],
        model=whole.model,
        predictions=predictions,
        examination=_examination(run, predictions),
    )


def _examination(run: Run, predictions: Predictions) -> Examination:
    if run.setting("train_only"):  # The training rows' labels are then not the truth.
        predictions = _held_out(predictions, predictions.population.held_out)
    return Examination(predictions, building.own_checks(run), run.config["seed"], run.config["queries"])


def _held_out(predictions: Predictions, rows: np.ndarray) -> Predictions:
    """Only these rows, all of which count as test rows."""
    everyone = predictions.population
    population = replace(
        everyone,
        X=everyone.X[rows],
        groupings=tuple(grouping.take(rows) for grouping in everyone.groupings),
        labels=None if everyone.labels is None else everyone.labels[rows],
        amounts=None if everyone.amounts is None else everyone.amounts[rows],
        test=np.ones(rows.sum(), dtype=bool),
    )
    return replace(predictions, population=population, decisions=predictions.decisions[rows])


def _ask_once_each(blackbox: BlackBox, X: pd.DataFrame) -> np.ndarray:
    hashes = pd.util.hash_pandas_object(X, index=False).to_numpy()
    _, distinct, position = np.unique(hashes, return_index=True, return_inverse=True)
    return blackbox.predict(X.iloc[distinct])[position]


def _predictions(data: Dataset, test: np.ndarray, blackbox: BlackBox, decisions: np.ndarray) -> Predictions:
    _, privileged = data.pair
    references, subject_keys = {data.groups.columns: privileged}, find_subject_keys(data.X, [data.groups])
    population = Population(data.X, (data.groups,), references=references, test=test, subject_keys=subject_keys)
    if data.favorable is None:
        population = replace(population, amounts=data.y.to_numpy(dtype=float))
        return Predictions(population, decisions, task="regression", blackbox=blackbox)
    labels = (data.y == data.favorable).to_numpy(dtype=int)
    return Predictions(replace(population, labels=labels), decisions, (data.favorable,), blackbox=blackbox)
