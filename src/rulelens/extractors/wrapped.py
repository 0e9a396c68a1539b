"""An outside rule learner as an extractor."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError, unknown
from rulelens.extractors.base import Extractor
from rulelens.rules import Column, Condition, Interval, Members, Rule
from rulelens.search.space import Space
from rulelens.tables.columns import Value, decimals, factorize, find_column, is_duration, plain
from rulelens.tables.readability import shared_levels
from rulelens.tables.spelling import find_value

Learner = Callable[[pd.DataFrame, pd.Series, int], Iterable[Any]]

_ORDERINGS = ("<", "<=", ">", ">=")
_OPERATORS = (*_ORDERINGS, "==", "!=", "in", "not in")
_SEEDS = 2**31
_FORM = 'each rule must be a pair of conditions and an outcome, such as ([("age", ">", 30)], "yes")'


class Wrapped(Extractor):
    """Learns rules with a function of yours, which may call any library.

    Parameters
    ----------
    model
        The fitted black box. Without one, give `fit` the decisions.
    learner : callable
        Takes the table, the black box's answers as a Series, and a seed. It returns or yields the rules in order,
        each as `(conditions, outcome)` or as a `Rule`. A condition is `(column, operator, value)`, with one of `<`,
        `<=`, `>`, `>=`, `==`, `!=`, `in` and `not in`; the value may be a `pandas.Interval`. A missing value meets
        no condition, and rows that meet no rule get the commonest outcome.
    max_rules, random_state
        As for every `Extractor`.

    Examples
    --------
    >>> def above_median(X, y, seed):
    ...     yield [("age", ">", X["age"].median())], "yes"
    ...     yield [], "no"
    >>> X = pd.DataFrame({"age": [20, 30, 50, 60]})
    >>> print(Wrapped(learner=above_median).fit(X, ["no", "no", "yes", "yes"]))
    1. if age > 40 then yes
    2. otherwise no
    """

    def __init__(
        self,
        model: Any = None,
        *,
        learner: Learner | None = None,
        max_rules: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.learner = learner

    def check(self) -> None:
        super().check()
        if not callable(self.learner):
            raise InputError("learner must be a function of (X, y, seed); in YAML, give it `_partial_: true`")

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        assert self.learner is not None
        columns = {column.name: column for column in space.columns if column.kind != "unused"}
        X = space.X[list(columns)].reset_index(drop=True)
        # The learner's thresholds apply to the numbers that rules compare: seconds, and a float32 as it prints.
        X = X.assign(**{name: decimals(X[name]) for name in X if X[name].dtype.kind == "f" or is_duration(X[name])})
        found = self.learner(X.copy(), pd.Series(space.outputs, name="outcome"), int(rng.integers(_SEEDS)))
        if not isinstance(found, Iterable):
            raise InputError(f"the learner must return a list of rules, not {type(found).__name__}")
        rules = [item if isinstance(item, Rule) else _rule(item, columns, space) for item in found]
        return [Rule(tuple(_shareable(rule, space)), _outcome(rule.outcome, space)) for rule in rules]


def _rule(item: Any, columns: dict[str, Column], space: Space) -> Rule:
    try:
        conditions, outcome = item
        tests = [(name, operator, value) for name, operator, value in conditions]
    except TypeError, ValueError:
        raise InputError(_FORM) from None
    made = (_condition(columns[find_column(name, columns)], operator, value, space) for name, operator, value in tests)
    return Rule(tuple(made), outcome)


def _condition(column: Column, operator: str, value: Any, space: Space) -> Condition:
    name = column.name
    if operator not in _OPERATORS:
        raise unknown("operator", operator, _OPERATORS)
    if column.kind == "numeric":
        values = space.X[name]
        return replace(_interval(name, operator, value, decimals(values)), is_duration=is_duration(values))
    if operator in _ORDERINGS or isinstance(value, pd.Interval):
        raise InputError(f"a rule compares {name} by size, but it holds categories")
    values = value if pd.api.types.is_list_like(value) else [value]
    present = tuple(plain(item) for item in values if not pd.isna(item))
    is_negated = operator in ("!=", "not in")
    return Members(name, present, is_negated, missing=len(present) < len(values) and not is_negated)


def _interval(name: str, operator: str, value: Any, values: np.ndarray) -> Interval:
    if operator in _ORDERINGS:
        return Interval.comparing(name, operator, float(value))
    if operator in ("==", "in") and isinstance(value, pd.Interval):
        # The outer bands are left open, so that they hold new rows too.
        low = -math.inf if np.nanmin(values) in value else value.left
        high = math.inf if np.nanmax(values) in value else value.right
        above = Interval.comparing(name, ">=" if value.closed_left else ">", float(low))
        return above & Interval.comparing(name, "<=" if value.closed_right else "<", float(high))
    if operator == "==" and pd.isna(value):
        return Interval(name, 0, 0, missing=True)  # No number is in this range.
    if operator == "==":
        return Interval.comparing(name, ">=", float(value)) & Interval.comparing(name, "<=", float(value))
    raise InputError(f"{name} holds numbers, so a rule cannot test it with {operator} {value!r}; give bounds")


def _shareable(rule: Rule, space: Space) -> Iterator[Condition]:
    """The conditions without the values that so few rows hold that they could name someone."""
    for condition in rule.conditions:
        if isinstance(condition, Members):
            values = space.X[condition.column]
            levels, shared = factorize(values)[1], shared_levels(values, space.min_cell)[1]
            found = [find_value(value, levels) for value in condition.values]
            if None in found:
                raise unknown(f"{condition.column} value", condition.values[found.index(None)], shared)
            named = tuple(value for value in found if value is not None and value in shared)
            condition = Members(condition.column, named, condition.negated, condition.missing)
        yield condition


def _outcome(outcome: Any, space: Space) -> Value:
    if space.regression:
        return plain(outcome)
    found = find_value(plain(outcome), space.classes)
    if found is None:
        raise unknown("outcome of a rule", outcome, space.classes)
    return found
