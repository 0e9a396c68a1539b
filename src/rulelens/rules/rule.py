"""One if-then rule."""

from dataclasses import dataclass

import numpy as np

from rulelens.rules.conditions import Condition, Rows, number, tests_of, word
from rulelens.tables.columns import Value


@dataclass(frozen=True)
class Linear:
    """An outcome that varies with the row: `base + slope × (column − centre) + ...`.

    Parameters
    ----------
    base : float
        The outcome when every column is at its centre.
    terms : tuple of (str, float, float)
        The column, slope and centre of each term. A missing value adds nothing.

    Examples
    --------
    >>> from rulelens.rules import Linear
    >>> print(Linear(100, (("age", 2.5, 40),)))
    100 + 2.5 * (age - 40)
    """

    base: float
    terms: tuple[tuple[str, float, float], ...]  # column, slope, centre

    def evaluate(self, rows: Rows) -> np.ndarray:
        """Compute the outcome for each row.

        Parameters
        ----------
        rows : Rows
            A table with the columns of the terms.

        Returns
        -------
        ndarray of float
            Each row's outcome.
        """
        total = np.full(len(rows), self.base, dtype=float)
        for column, slope, centre in self.terms:
            values = rows.numbers(column)
            total += np.where(np.isnan(values), 0, slope * (values - centre))
        return total

    def __str__(self) -> str:
        text = number(self.base)
        for column, slope, centre in self.terms:
            slope_sign = "-" if slope < 0 else "+"
            centre_sign = "+" if centre < 0 else "-"
            text += f" {slope_sign} {number(abs(slope))} * ({column} {centre_sign} {number(abs(centre))})"
        return text


Outcome = Value | Linear


@dataclass(frozen=True)
class Rule:
    """If all of the conditions hold, then the outcome.

    Parameters
    ----------
    conditions : tuple of Interval, Members or AtLeast
        What a row must meet. A rule with no conditions is a default, which matches every row.
    outcome : str, bool, int, float or Linear
        What the rule decides.

    Examples
    --------
    >>> from rulelens.rules import Interval, Members, Rule
    >>> rule = Rule((Interval("income", low=3000), Members("housing", ("own",))), "approve")
    >>> print(rule)
    if income > 3000 and housing = own then approve
    >>> rule.features
    ('income', 'housing')
    """

    conditions: tuple[Condition, ...]
    outcome: Outcome

    def holds(self, rows: Rows) -> np.ndarray:
        """Test each row, without regard to any other rule.

        Parameters
        ----------
        rows : Rows
            The table to test.

        Returns
        -------
        ndarray of bool
            Whether each row meets all of the conditions.
        """
        met = np.ones(len(rows), dtype=bool)
        for condition in self.conditions:
            met &= condition.holds(rows)
        return met

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that its conditions test."""
        return tuple(dict.fromkeys(test.column for test in tests_of(self.conditions)))

    @property
    def premise(self) -> str:
        """The conditions as text, or "otherwise" for a default."""
        return " and ".join(map(str, self.conditions)) or "otherwise"

    @property
    def conclusion(self) -> str:
        """The outcome as text."""
        return str(self.outcome) if isinstance(self.outcome, Linear) else word(self.outcome)

    def __str__(self) -> str:
        return f"if {self.premise} then {self.conclusion}" if self.conditions else f"otherwise {self.conclusion}"
