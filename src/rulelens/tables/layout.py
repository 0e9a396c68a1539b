"""Where the table is among a file's cells: its header, and the lines that are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

import pandas as pd

from rulelens.errors import InputError
from rulelens.tables.columns import letters

SEPARATORS = ",;\t|"
HEAD = 200  # lines that settle the separator and the header

_TOTAL = r"(?:(?:grand |sub)?totals?|sum|average|mean):?"  # Total, Grand total: or Mean
_NUMBER = r"-?[\d.,]*\d"  # 7, -0.5 or 1,200
_RULED_LINE = r"[-=*_`~#]{3,}"  # ----- or ===


def count_named(row: Sequence[str], names: Sequence[str]) -> int:
    """How many of the names are in the row, whatever their letter case and punctuation."""
    shared = set(map(letters, row)) & set(map(letters, names))
    return len(shared - {""})


def find_header(rows: list[list[str]], names: Sequence[str]) -> int:
    """The row with the most of `names`, or else the first that is about as full as the table's rows."""
    first_full = _first_full(rows)
    if not names:
        return first_full
    wanted = set(map(letters, names))
    occurrences = Counter((column, cell) for row in rows for column, cell in enumerate(row))

    def names_in(index: int) -> int:
        row = rows[index]
        # Values can look like names, as Hired does under hired, but they come up again in their column.
        recurs = any(occurrences[column, cell] > 1 for column, cell in enumerate(row) if letters(cell) in wanted)
        if len(row) <= 1 or (recurs and index != first_full):
            return 0
        return count_named(row, names)

    return max([first_full, *range(len(rows))], key=names_in)  # A tie goes to the first full row.


def _first_full(rows: list[list[str]]) -> int:
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = median([count for count in filled if count > 1] or [0])

    def is_full(index: int) -> bool:
        if filled[index] >= usual:
            return True
        # A saved DataFrame index leaves the first name empty, so a header may be one short.
        return filled[index] >= max(2, usual - 1) and not rows[index][0].strip()

    first = next(filter(is_full, range(len(rows))))
    # If that row is already data, the header is just above it, with some names left empty.
    if first > 0 and _has_number(rows[first]):
        above = first - 1
        if not _has_number(rows[above]) and filled[above] > max(1, usual / 2):
            return above
    return first


def _has_number(row: list[str]) -> bool:
    return any(re.fullmatch(_NUMBER, cell.strip()) for cell in row)


def find_data(text: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """The lines that are data, and those that are remarks or totals. `text` is trimmed, with the header on top."""
    header = text.iloc[0]
    body = text.iloc[1:].dropna(how="all")
    # Joined files repeat their header. Comparing one column first is quicker than comparing them all.
    candidates = body[body.iloc[:, -1] == header.iloc[-1]].fillna("")
    is_header = (candidates == header.fillna("")).all(axis=1)
    body = body.drop(candidates.index[is_header])

    remarks = _remarks(body)
    first_column = body.iloc[:, 0].drop(remarks)
    is_total = first_column.str.fullmatch(_TOTAL, case=False)
    # Totals count only at the end and once each, since Average may be a value like any other.
    at_the_end = is_total.any() and is_total.is_monotonic_increasing
    if at_the_end and not first_column[is_total].duplicated().any():
        remarks = remarks.union(first_column.index[is_total])
    # Excel's subtotals are called after their group, as in "Sales Total".
    subtotals = first_column[first_column.str.endswith(" Total")]
    if len(subtotals):
        names_a_group = subtotals.str.removesuffix(" Total").isin(first_column)
        remarks = remarks.union(subtotals.index[names_a_group])
    return body.index.drop(remarks), remarks


def _remarks(body: pd.DataFrame) -> pd.Index:
    """Lines with text in the first column alone that is unlike the column's values, such as a footer."""
    alone = body.iloc[:, 1:].isna().all(axis=1)
    lone = body.iloc[:, 0][alone]
    usual = body.iloc[:, 0][~alone].dropna()
    if lone.empty or usual.empty:
        return lone.index[:0]
    strange = lone[~lone.isin(usual)]
    for separator in SEPARATORS:
        is_whole_row = strange.str.count(re.escape(separator)) == body.shape[1] - 1
        if is_whole_row.any():
            raise InputError(f"line {is_whole_row.idxmax()} has another separator than the header")
    if usual.str.fullmatch(_NUMBER).all():
        return strange.index[~strange.str.fullmatch(_NUMBER)]
    has_more_words = strange.str.count(" ") > usual.str.count(" ").max()
    # Text that comes up again is a value, such as a group that never gets a tick.
    is_prose = has_more_words & ~strange.duplicated(keep=False)
    return strange.index[is_prose | strange.str.fullmatch(_RULED_LINE)]
