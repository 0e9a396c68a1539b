"""What a metric is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rulelens.auditing import Measurement, Predictions, Result
from rulelens.auditing.examination import Examination
from rulelens.auditing.result import Direction, Kind
from rulelens.data import Dataset
from rulelens.errors import InputError
from rulelens.rules import RuleList
from rulelens.tables.readability import MIN_CELL

Source = Literal["data", "blackbox", "rules"]
THE_ATTRIBUTE = 0  # A sweep examines only one, and this is its index.
SOURCES: tuple[Source, ...] = ("data", "blackbox", "rules")


@dataclass(frozen=True, eq=False)
class FinishedRun:
    """A run whose black box is fitted and whose rules are extracted. Every array has an entry for each row of `data`.

    Attributes
    ----------
    data : Dataset
        After its perturbation, with the training and the test rows together: `data.X`, `data.y` and so on.
    clean : Dataset
        The data before its perturbation. It can have other rows than `data`.
    true_labels : array or None
        Each row's label from before the perturbation. None if the perturbation did not keep track of the rows.
    blackbox : estimator
        The fitted model. It takes `data.inputs`, or `data.X` if it has a mitigation.
    predictions : Predictions
        What the black box and the rules say of every row.
    examination : Examination
        Runs the checks; see `result`. With `train_only`, they read only the test rows.
    shared : dict
        The measurements that are the same for all the runs with this black box.

    Examples
    --------
    >>> @metric("rate")
    ... def selected_by_rules(run):
    ...     return np.mean(run.outcomes("rules")[run.test] == run.data.favorable)
    >>> selected_by_rules.name
    'selected_by_rules'
    """

    data: Dataset
    clean: Dataset
    true_labels: np.ndarray | None
    blackbox: Any
    predictions: Predictions
    examination: Examination
    shared: dict[str, Measurement]

    @property
    def rules(self) -> RuleList:
        """The extracted list."""
        return self.predictions.explained.rules

    @property
    def test(self) -> np.ndarray:
        """Whether each row was kept from the black box and the extractor."""
        return self.predictions.population.held_out

    @property
    def is_regression(self) -> bool:
        """Whether the outcomes are amounts."""
        return self.predictions.task == "regression"

    @property
    def has_tiny_group(self) -> bool:
        """Whether either of the two groups is so small that its figures would tell its members' outcomes."""
        return bool(self.data.groups.sizes[list(self.data.pair)].min() < MIN_CELL)

    def outcomes(self, source: Source) -> np.ndarray:
        """Each row's outcome.

        Parameters
        ----------
        source : {"data", "blackbox", "rules"}
            Whose outcomes: the labels, the black box's decisions, or those of the rules.

        Returns
        -------
        array
        """
        predictions = self.predictions
        if source == "data":
            return self.data.y.to_numpy()
        return {"blackbox": predictions.decisions, "rules": predictions.explained.outcomes}[source]

    def result(self, check: str) -> Result:
        """The result of one of the audit's checks, which is the very one that the run's report shows.

        Parameters
        ----------
        check : str
            Its name, such as "treatment".

        Returns
        -------
        Result
        """
        return self.examination.result(check, THE_ATTRIBUTE)

    def figures(self, check: str) -> Any:
        """The figures in a check's result.

        Parameters
        ----------
        check : str

        Returns
        -------
        object
            Of a type that is the check's own, or None if the check does not apply.
        """
        return self.result(check).figures


MetricFunction = Callable[..., float | None]
Applies = Callable[[FinishedRun], bool]


@dataclass(frozen=True, eq=False)
class Metric:
    """A function and how to read its value; see `metric`."""

    name: str
    function: MetricFunction
    kind: Kind = "amount"
    better: Direction = "neither"
    applies: Applies | None = None
    by_group: bool = False  # If so, it is undefined where a group is tiny.
    reads_rules: bool = True
    libraries: tuple[str, ...] = ()  # that it imports only when it runs, and whose versions a run depends on

    def measure(self, run: FinishedRun) -> Measurement | None:
        """None if it does not apply to the run."""
        if self.applies is not None and not self.applies(run):
            return None
        if self.name in run.shared:
            return run.shared[self.name]
        value = None if self.by_group and run.has_tiny_group else self.function(run)
        measurement = Measurement(self.name, value, self.kind, self.better)
        if not self.reads_rules:
            run.shared[self.name] = measurement
        return measurement


def metric(
    kind: Kind = "amount", better: Direction = "neither", applies: Applies | None = None, reads_rules: bool = True
) -> Callable[[MetricFunction], Metric]:
    """Say how to read a function of a `FinishedRun` that returns a number, or None where that is undefined.

    Parameters
    ----------
    kind : {"amount", "rate", "count", "yes_no"}
        This decides its interval over seeds: a rate's ends at 1, and a yes or no gets Wilson's.
    better : {"neither", "higher", "lower"}
        Which way is better.
    applies : callable, optional
        Whether a run has this metric at all. By default every run does.
    reads_rules : bool
        If False, it is worked out once for all the extractors that share a black box.

    Returns
    -------
    callable
        A decorator.

    Examples
    --------
    >>> @metric("count", better="lower")
    ... def longest_rule(run):
    ...     return max(len(rule.conditions) for rule in run.rules)
    >>> longest_rule.name, longest_rule.kind
    ('longest_rule', 'count')
    """
    if callable(kind):
        raise InputError("@metric needs its parentheses, as in @metric()")
    Measurement("example", None, kind, better)  # refuses a slip in either at once

    def declare(function: MetricFunction) -> Metric:
        return Metric(function.__name__, function, kind, better, applies, reads_rules=reads_rules)

    return declare


def classifies(run: FinishedRun) -> bool:
    return not run.is_regression
