"""A check's table, in a form that the page and report.json can both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

import numpy as np

from rulelens.auditing.wording import percents, spell_ratio
from rulelens.errors import InputError, all_of, unknown
from rulelens.fairness.rates import Range

Form = Literal["number", "count", "percent", "whole percent", "points", "ratio", "strength", "p"]

_PLAIN_NUMBER = Real | np.bool_ | None
_SMALLEST_P = 0.001  # Below this, further digits tell a reader nothing.


@dataclass(frozen=True)
class Number:
    """A figure in a table.

    Parameters
    ----------
    value : float or None
        None is shown as "undefined".
    form : {"number", "count", "percent", "whole percent", "points", "ratio", "strength", "p"}
        How to show it. "percent" and "points" take a share, so 0.25 is 25.0% or +25.0. A "strength" runs from
        0 to 1 and gets a bar, and "p" is a p-value.
    interval : pair of float, optional
        Its 95% interval, shown in small print.

    Examples
    --------
    >>> rate = Number(0.25, "percent", (0.2, 0.3))
    >>> rate.text, rate.detail
    ('25.0%', '20.0% to 30.0%')
    """

    value: float | None
    form: Form = "number"
    interval: Range | None = None

    def __post_init__(self) -> None:
        if self.form not in get_args(Form):
            raise unknown("form of number", self.form, get_args(Form))
        if not isinstance(self.value, _PLAIN_NUMBER):
            raise InputError(f"a Number takes a number or None, not a {type(self.value).__name__}; a Rate has .value")

    @property
    def text(self) -> str:
        """The value as it is shown."""
        return self._spell(self.value)

    @property
    def detail(self) -> str:
        """The interval as it is shown."""
        return "" if self.interval is None else " to ".join(map(self._spell, self.interval))

    def _spell(self, value: float | None) -> str:
        if value is None or value != value:  # NaN is not equal to itself.
            return "undefined"
        match self.form:
            case "count":
                text = f"{value:,.0f}"
            case "percent":
                text = percents([value], decimals=1)[0]
            case "whole percent":
                text = f"{value:z.0%}"
            case "points":
                text = f"{100 * value:+.1f}"
            case "ratio" | "strength":
                text = spell_ratio(value)
            case "p":
                text = f"< {_SMALLEST_P}" if value < _SMALLEST_P else f"{value:.3f}"
            case _:
                text = f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:z.4g}"
        return text.replace("-", "−")


@dataclass(frozen=True)
class Text:
    """Words in a table, where a plain string is not enough.

    Parameters
    ----------
    text : str
    detail : str
        Small print under it.
    tone : {"plain", "strong", "good", "bad"}
        "good" and "bad" are the colours of the favourable outcome and the others.

    Examples
    --------
    >>> Text("Selection rate", detail="weighted").text
    'Selection rate'
    """

    text: str
    detail: str = ""
    tone: Literal["plain", "strong", "good", "bad"] = "plain"


@dataclass(frozen=True)
class Span(Text):
    """A condition, with the part of the people that it takes in as a bar from `start` to `end`, each from 0 to 1."""

    start: float = 0
    end: float = 1


Cell = Number | Text | str | float | None


@dataclass(frozen=True)
class Row:
    """One line of a table.

    Parameters
    ----------
    label : str
        What the row is about. Where that is a group, give the group's name just as it is: the audit then
        withholds the row if the group's outcomes must stay private.
    cells : sequence of Number, Text, str, float or None
        One for each column after the first. If there are fewer, the rest are empty.
    flagged : bool
        Whether to highlight the row.

    Examples
    --------
    >>> [cell.text for cell in Row("Female", [120, Number(0.5, "percent"), None]).shown]
    ['120', '50.0%', 'undefined']
    """

    label: str
    cells: Sequence[Cell] = ()
    flagged: bool = False

    def __post_init__(self) -> None:
        cells = all_of(
            Number | Text | str | _PLAIN_NUMBER, self.cells, "a Row's cells", "numbers, strings, Number or Text"
        )
        object.__setattr__(self, "cells", cells)
        object.__setattr__(self, "label", str(self.label))

    @property
    def shown(self) -> list[Number | Text]:
        """The cells, with each plain value as a Number or a Text."""
        return [_typed(cell) for cell in self.cells]


@dataclass(frozen=True)
class Table:
    """Rows under headings.

    Parameters
    ----------
    columns : sequence of str or Text
        The headings. The first is for the rows' labels.
    rows : sequence of Row
    title : str
    help : str
        How to read it. The page says this once, however many attributes have such a table.

    Examples
    --------
    >>> Table(["Group", "Refused"], [Row("Female", [Number(0.5, "percent")])]).to_dict()
    {'title': '', 'columns': ['Group', 'Refused'], 'rows': [['Female', 0.5]]}
    """

    columns: Sequence[str | Text]
    rows: Sequence[Row]
    title: str = ""
    help: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", all_of(str | Text, self.columns, "a Table's columns", "strings"))
        object.__setattr__(self, "rows", all_of(Row, self.rows, "a Table's rows", "Row"))

    @property
    def headings(self) -> list[Text]:
        """The columns, each as a Text."""
        return [Text(column) if isinstance(column, str) else column for column in self.columns]

    def to_dict(self) -> dict[str, object]:
        """The table as report.json has it.

        Returns
        -------
        dict
            The title, the columns' names, and a list of values for each row.
        """
        rows = [
            [row.label, *(cell.value if isinstance(cell, Number) else cell.text for cell in row.shown)]
            for row in self.rows
        ]
        return {"title": self.title, "columns": [heading.text for heading in self.headings], "rows": rows}


def _typed(cell: Cell) -> Number | Text:
    if isinstance(cell, Number | Text):
        return cell
    return Text(cell) if isinstance(cell, str) else Number(cell)
