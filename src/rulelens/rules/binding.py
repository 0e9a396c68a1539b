"""Fit an imported rule list to a table that spells its columns and values in its own way."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from rulelens.errors import InputError
from rulelens.rules.conditions import AtLeast, Condition, Interval, Members, Test, tests_of
from rulelens.rules.rule import Linear, Rule
from rulelens.rules.rulelist import RuleList
from rulelens.tables.columns import Column, Value, factorize, find_column, is_duration, is_numeric
from rulelens.tables.readability import MIN_CELL, shared_levels, unreadable
from rulelens.tables.spelling import find_value, get_group_key

_FEW_CATEGORIES = 5  # If the rules name none of so few, they must spell them in another way.


def bind(rules: RuleList, X: pd.DataFrame, outcomes: Sequence[Value] = (), min_cell: int = MIN_CELL) -> RuleList:
    """The same rules in the table's spelling. Refuses rules that speak of codes where the table has words."""
    if any(isinstance(rule.outcome, Linear) for rule in rules):
        raise InputError("the rules give amounts, not outcomes, so they have no selection rates to audit")
    tests = tests_of(condition for rule in rules for condition in rule.conditions)
    binder = _Binder(tests, X, rules.table(X).columns)
    bound = []
    for rule in rules:
        conditions = tuple(map(binder.condition, rule.conditions))
        bound.append(Rule(conditions, _respell(rule.outcome, outcomes)))
    columns = []
    for column in rules.columns:
        renamed = replace(column, name=binder.names.get(column.name, column.name))
        is_tested = renamed.name in binder.levels
        columns.append(_observed(renamed, X, min_cell) if is_tested else renamed)
    return RuleList(tuple(bound), tuple(columns))


class _Binder:
    """Rewrites conditions in the spelling of X. `aliases` are the columns of X as the rules would call them.

    Attributes
    ----------
    names
        The table's name for each column that the rules test.
    levels
        The distinct values of those columns, by the table's name.
    recognised
        The rules' columns in which they name at least one value that the table has.
    """

    def __init__(self, tests: Sequence[Test], X: pd.DataFrame, aliases: pd.Index) -> None:
        self.X = X
        self.names: dict[str, str] = {}
        for test in tests:
            try:
                alias = find_column(test.column, aliases)
            except InputError as error:
                raise InputError(f"the rules test a column that the table lacks: {error}") from None
            self.names[test.column] = X.columns[aliases.get_loc(alias)]
        self.levels = {name: factorize(X[name])[1] for name in self.names.values()}
        self.recognised = {test.column for test in tests if isinstance(test, Members) and self._names_a_level(test)}
        self._spellings: dict[str, dict[str, list[Value]]] = {}

    def condition(self, condition: Condition) -> Condition:
        if isinstance(condition, AtLeast):
            return AtLeast(condition.m, tuple(map(self._test, condition.tests)))
        return self._test(condition)

    def _test(self, test: Test) -> Test:
        name = self.names[test.column]
        column = self.X[name]
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.categories.to_series()
        numeric = is_numeric(column) or column.dtype.kind == "b"
        if isinstance(test, Interval):
            if not numeric:
                raise InputError(f"the rules compare {name!r} with a number, but the table has text there")
            return replace(test, column=name, is_duration=is_duration(column))
        levels = self.levels[name]
        spellings = self._spellings_of(name)
        if test.values and spellings and test.column not in self.recognised:
            # The rules have words where the table has numbers, or the other way round.
            kinds_differ = all(isinstance(value, str) == numeric for value in test.values)
            if kinds_differ or len(spellings) <= _FEW_CATEGORIES:
                raise InputError(
                    f"the rules test {name!r} for {test.values[0]!r}, but the table has values like {levels[0]!r}"
                )
        values: list[Value] = []
        for value in test.values:
            values += spellings.get(get_group_key(value)) or [_respell(value, levels)]
        return replace(test, column=name, values=tuple(values))

    def _names_a_level(self, test: Members) -> bool:
        levels = self.levels[self.names[test.column]]
        return any(find_value(value, levels) is not None for value in test.values)

    def _spellings_of(self, name: str) -> dict[str, list[Value]]:
        """All the ways in which a column spells each of its values."""
        if name not in self._spellings:
            self._spellings[name] = {}
            for level in self.levels[name]:
                self._spellings[name].setdefault(get_group_key(level), []).append(level)
        return self._spellings[name]


def _respell(value: Any, known: Sequence[Value]) -> Value:
    found = find_value(value, known)
    return value if found is None else found


def _observed(column: Column, X: pd.DataFrame, min_cell: int) -> Column:
    """The column with the values that it has in X, unless one of them is too rare to be written down or is a name."""
    codes, levels = shared_levels(X[column.name], min_cell)
    listed = column.kind == "nominal" and codes.max() < len(levels) and not unreadable(X[column.name])
    return replace(column, levels=tuple(levels) if listed else (), missing=X[column.name].hasnans)
