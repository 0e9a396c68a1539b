"""Tables as CSV and Markdown, in which text from the data stays text."""

import math
import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")  # how a cell that a spreadsheet would run begins
_NEGATIVE_NUMBER = re.compile(r"-[\d.]+")
_MARKUP = re.compile(r"[\\|*`\[]|<(?=[a-zA-Z/!])")  # Markdown's special characters, and the start of an HTML tag
_DIGITS, _MOST_DIGITS = 3, 9  # A figure with more on either side of its point gets an exponent.
_SMALLEST_P = 0.001


def csv(table: pd.DataFrame) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    words = table.select_dtypes(exclude="number")
    inert = table.assign(**{name: values.map(_inert) for name, values in words.items()})
    return inert.to_csv(index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def markdown(table: pd.DataFrame) -> str:
    rule = "|---" * table.shape[1] + "|"
    return "\n".join([_line(table.columns), rule, *map(_line, table.itertuples(index=False))])


def _line(cells: Any) -> str:
    texts = ("" if pd.isna(cell) else plain(str(cell)) for cell in cells)
    return f"| {' | '.join(texts)} |"


def plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return _MARKUP.sub(r"\\\g<0>", text).replace("\n", "<br>")


def figure(value: float | None, digits: int = 3) -> str:
    if value is None or pd.isna(value):
        return "undefined"
    is_too_long = digits > _MOST_DIGITS or abs(value) >= 10**_MOST_DIGITS
    return f"{value:.{_DIGITS}e}" if is_too_long else f"{value:.{digits}f}"


def digits_for(values: pd.Series) -> int:
    """The decimals that show a column of any scale: three, but more for tiny numbers and fewer for large ones."""
    largest = values.abs().max()
    if not largest > 0:
        return _DIGITS
    magnitude = math.floor(math.log10(largest))
    return max(0, _DIGITS - magnitude) if magnitude >= 0 else max(_DIGITS, _DIGITS - magnitude - 1)


def p_value(value: float) -> str:
    return f"< {_SMALLEST_P}" if value < _SMALLEST_P else figure(value)


def spread(centre: float, low: float, high: float, digits: int = 3) -> str:
    """A figure, with its range where it has one."""
    shown = figure(centre, digits)
    same = pd.isna(low) or figure(low, digits) == figure(high, digits)
    return shown if same else f"{shown} ({figure(low, digits)} to {figure(high, digits)})"
