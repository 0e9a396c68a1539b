"""An ordered list of rules, in which the first that matches decides."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError, unknown
from rulelens.rules import frames
from rulelens.rules.conditions import Rows, tests_of
from rulelens.rules.counterfactual import apply_changes, smallest_changes
from rulelens.rules.fidelity import losses
from rulelens.rules.formats.written import WrittenList
from rulelens.rules.rule import Linear, Rule
from rulelens.rules.similarity import Similarity, compare
from rulelens.rules.simplify import depends_on, simplify
from rulelens.tables.columns import aligned, find_column


@dataclass(frozen=True, repr=False)
class RuleList(WrittenList):
    """An ordered list of rules, in which the first that matches a row decides it.

    Parameters
    ----------
    rules : tuple of Rule
        The rules, in the order in which they are tried.
    columns : tuple of Column
        The columns of the table that the rules speak of.

    References
    ----------
    Rivest, R. L. (1987). Learning decision lists. Machine Learning, 2(3).

    Examples
    --------
    >>> from rulelens.rules import Column, Interval, Rule, RuleList
    >>> approve = Rule((Interval("income", low=3000),), "approve")
    >>> RuleList((approve, Rule((), "decline")), (Column("income", "numeric"),))
    1. if income > 3000 then approve
    2. otherwise decline
    """

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getitem__(self, index: int) -> Rule:
        return self.rules[index]

    @property
    def n_conditions(self) -> int:
        """The number of conditions in all the rules. Each test inside an m-of-n condition counts as one."""
        return sum(len(tests_of(rule.conditions)) for rule in self)

    def match(self, X: Any) -> np.ndarray:
        """Find the rule that decides each row.

        Parameters
        ----------
        X : DataFrame or array
            The rows. An array's columns must be in the order of `columns`.

        Returns
        -------
        ndarray of int
            The index of the first rule that matches each row, counted from 0, or -1 if none does.

        Examples
        --------
        >>> rules = RuleList.from_prolog("loan(Income, yes) :- Income > 3000. loan(Income, no) :- Income > 0.")
        >>> rules.match([[5000], [2000], [0]]).tolist()
        [0, 1, -1]
        """
        rows = Rows(self.table(X))
        first = np.full(len(rows), -1)
        for index in reversed(range(len(self))):
            np.putmask(first, self[index].holds(rows), index)
        return first

    def predict(self, X: Any) -> np.ndarray:
        """Decide each row.

        Parameters
        ----------
        X : DataFrame or array
            The rows. An array's columns must be in the order of `columns`.

        Returns
        -------
        ndarray
            Each row's outcome, or None for a row that no rule covers.

        Examples
        --------
        >>> rules = RuleList.from_prolog("loan(Income, yes) :- Income > 3000. loan(Income, no).")
        >>> rules.predict(pd.DataFrame({"Income": [5000, 2000]})).tolist()
        ['yes', 'no']
        """
        return self.outcomes(self.match(X), X)

    def outcomes(self, first: np.ndarray, X: Any) -> np.ndarray:
        """Decide rows that are already matched.

        Parameters
        ----------
        first : ndarray of int
            What `match` gave for these rows.
        X : DataFrame or array
            The rows, which only a `Linear` outcome reads.

        Returns
        -------
        ndarray
            The same as `predict`.
        """
        by_rule: list[Any] = [np.nan if isinstance(rule.outcome, Linear) else rule.outcome for rule in self]
        if (first < 0).any():
            by_rule.append(None)  # The index -1 picks this.
        outcomes = pd.Series(by_rule, dtype=object)
        if None not in by_rule:
            outcomes = outcomes.infer_objects()
        answers = outcomes.to_numpy()[first]
        for index, rule in enumerate(self):
            if isinstance(rule.outcome, Linear):
                decided = first == index
                answers[decided] = rule.outcome.evaluate(Rows(self.table(X)[decided]))
        return answers

    def explain(self, X: Any, *, outcome: Any = None, fixed: Sequence[str] = ()) -> pd.DataFrame:
        """For each row, give the rule that decided it and the smallest change that gives another outcome.

        Parameters
        ----------
        X : DataFrame or array
            The rows to explain.
        outcome : optional
            The outcome to reach, if not just any other.
        fixed : sequence of str, optional
            Columns that may not change.

        Returns
        -------
        DataFrame
            Each row's `rule` (counted from 1), `because` (its conditions), `outcome`, `change` (the new values by
            column, as few as will do) and `new_outcome`. The last two are None if no change will do.

        Examples
        --------
        >>> rules = RuleList.from_prolog("loan(Income, yes) :- Income > 3000. loan(Income, no).")
        >>> rules.explain([[2000]]).loc[0, ["outcome", "change", "new_outcome"]].tolist()
        ['no', {'Income': 3001}, 'yes']
        """
        table = self.table(X)
        outcomes = dict.fromkeys(rule.outcome for rule in self)
        if outcome is not None and outcome not in outcomes:
            raise unknown("outcome", outcome, outcomes)
        fixed = [fixed] if isinstance(fixed, str) else fixed
        unchanging = {find_column(name, table) for name in fixed}
        first = self.match(table)
        changes = smallest_changes(self.rules, self.columns, table, first, outcome, unchanging)
        new_outcomes = pd.Series(self.predict(apply_changes(table, changes)), dtype=object)
        explanation = {
            "rule": pd.array([index + 1 if index >= 0 else None for index in first], dtype="Int64"),
            "because": [self[index].premise if index >= 0 else "no rule" for index in first],
            "outcome": self.outcomes(first, table),
            "change": changes,
            "new_outcome": new_outcomes.where([change is not None for change in changes], None).array,
        }
        return pd.DataFrame(explanation, index=table.index)

    def simplify(self) -> RuleList:
        """Drop every needless condition and rule.

        Returns
        -------
        RuleList
            A list that makes the same decision for every row that `columns` allow.

        Examples
        --------
        >>> RuleList.from_prolog("loan(Age, no) :- Age < 16. loan(Age, no) :- Age < 18. loan(Age, yes).").simplify()
        1. if Age < 18 then no
        2. otherwise yes
        """
        rules = simplify(self.rules, self.columns)
        # The values of columns that no rule tests are the user's data, and have no place in a shared file.
        tested = {name for rule in rules for name in rule.features}
        columns = [column if column.name in tested else replace(column, levels=()) for column in self.columns]
        return RuleList(rules, tuple(columns))

    def uses(self, column: str) -> bool:
        """Tell whether a column can change a decision, which is more than being named in a rule.

        Parameters
        ----------
        column : str
            The column's name.

        Returns
        -------
        bool
            Whether two rows that differ only in this column can get different outcomes.

        Examples
        --------
        >>> RuleList.from_prolog("loan(Sex, yes) :- Sex = male. loan(Sex, no).").uses("Sex")
        True
        >>> RuleList.from_prolog("loan(Sex, yes) :- Sex = male. loan(Sex, yes).").uses("Sex")
        False
        """
        names = [known.name for known in self.columns]
        with suppress(InputError):
            column = find_column(column, names)
        return depends_on(self.rules, self.columns, column)

    def to_frame(self, X: Any = None, y: Any = None) -> pd.DataFrame:
        """Give the list as a table, with a row for each rule.

        Parameters
        ----------
        X : DataFrame or array, optional
            Adds `n` and `support`: the number and the share of these rows that the rule decides.
        y : Series or array, optional
            Their labels, or a black box's decisions. Adds `precision`, the share of the rule's rows that have its
            outcome, or for amounts `mean_error`. It is NaN for a rule that decides no row.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> rules = RuleList.from_prolog("loan(Income, yes) :- Income > 3000. loan(Income, no).")
        >>> table = rules.to_frame([[5000], [4000], [3500], [2000]], ["yes", "yes", "no", "no"])
        >>> table["support"].tolist(), table["precision"].round(2).tolist()
        ([0.75, 0.25], [0.67, 1.0])
        """
        if X is None:
            return frames.described(self.rules)
        first, errors = self.match(X), None
        regression = any(isinstance(rule.outcome, Linear | float) for rule in self)
        if y is not None:
            wanted = aligned(y, X, "y").to_numpy()
            errors = losses(self.outcomes(first, X).astype(float if regression else object), wanted, regression)
        return frames.measured(self.rules, first, errors, regression)

    def similarity(self, other: RuleList, X: Any, *, regression: bool | None = None) -> Similarity:
        """Measure how alike two lists are, in what they decide and in how their rules divide the rows.

        Parameters
        ----------
        other : RuleList
            The list to compare with. Swapping the two changes no figure.
        X : DataFrame or array
            The rows to compare them on.
        regression : bool, optional
            Whether the outcomes are amounts. By default they are if one is `Linear` or has a fraction.

        Returns
        -------
        Similarity
            `behaviour` and `structure`, each from 0 to 1, and the counts of undecided rows.

        Examples
        --------
        >>> old = RuleList.from_prolog("loan(Income, yes) :- Income > 3000. loan(Income, no).")
        >>> new = RuleList.from_prolog("loan(Income, yes) :- Income > 4000. loan(Income, no).")
        >>> old.similarity(new, [[2000], [3500], [4500], [5000]]).behaviour
        0.75
        """
        if not isinstance(other, RuleList):
            raise InputError(f"other must be a RuleList, such as an extractor's rules_, not a {type(other).__name__}")
        return compare(self, other, X, regression)
