"""Read columns of text as numbers, where every cell is one."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.tables.code_detection import infer_number_kind
from rulelens.tables.columns import MAX_EXACT_INTEGER
from rulelens.tables.spelling import NO_VALUE

# Missing only among numbers: among words, `None` and `-` are values like any other.
_NO_NUMBER = [*NO_VALUE, "none", "-", "\u2013", "\u2014"]
_PLAIN = r"-?[0-9]+(?:\.[0-9]+)?"  # 12 or -0.5
_CODE = r"[-+]?[0-9]*[.,]?[0-9]*(?:[eE][0-9]+)?"  # 01, 1.10, 1,10 or 1E2
_DIGIT_OR_INFINITY = "[0-9０-９]|[iI]nf"
_NOT_WHOLE = "[.eEiI]"  # as in 0.5, 1e3 or inf
_REDUNDANT_SIGNS = r"^\++|--"  # as in +5 or --5
# Full-width digits and marks, the minus sign, the curly apostrophe, and no-break or thin spaces.
_AS_ASCII = str.maketrans("０１２３４５６７８９．，％\u2212\u2019\u00a0\u202f\u2009", "0123456789.,%-'   ")
_CURRENCY = "[$€£¥]"
_INT64_LIMIT = 2**63
_GLANCE = 100  # cells that are looked at first, to rule out a column of words quickly
_MOST_CODES = 20  # With no more distinct values than this, answers such as "1,2" and "3.5" are likelier to be codes.
_CUSTOMARY_MARKS = {",": ".", ";": ","}  # the decimal mark that usually goes with a file's separator


def _grammar(mark: str) -> str:
    """A pattern for a cell that is a number with this decimal mark. Thousands come in threes, so `5'10` is not one."""
    point = re.escape(mark)
    other_mark = "," if mark == "." else r"\."
    wholes = ["[0-9]+"]
    for gap in (other_mark, " ", "'"):
        wholes.append(f"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+")  # 1,234,567 or 1 234 or 1'234
    if mark == ".":
        wholes.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # Indian lakhs: 12,34,567
    whole = f"(?:{'|'.join(wholes)})"
    digits = f"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)"  # 12 or 12.5 or .5
    suffix = f"(?: ?%| ?{_CURRENCY}|[eE][-+]?[0-9]{{1,3}})"  # as in 5%, 5 € or 5e-3
    amount = f"(?:{_CURRENCY} ?[-+]?{digits}|{digits}{suffix}?|[iI]nf)"
    return rf"(?:[-+]?{amount}|{_CURRENCY}? ?\({amount}\))"  # Accountants put a negative in brackets.


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}


@dataclass(frozen=True, eq=False)
class _Numerals:
    """A column's cells that stand for numbers, and the decimal marks under which they all do."""

    cells: pd.Series
    marks: str


def parse_columns(text: pd.DataFrame, typed: pd.DataFrame, decimal: str | None, separator: str | None) -> pd.DataFrame:
    """Numbers or booleans where that is what a column holds, and text elsewhere.

    `typed` has the cells that a workbook stores as numbers, which are never read again as text.
    """
    # Each distinct cell is read once.
    found = {}
    for name, cells in text.items():
        untyped = cells[typed[name].isna()] if name in typed else cells
        found[name] = _numerals(untyped.drop_duplicates().dropna(), decimal)
    shown = {numerals.marks for numerals in found.values() if numerals and len(numerals.marks) == 1}
    parsed = {}
    for name, numerals in found.items():
        if numerals is None or (numerals.cells.empty and name not in typed):
            parsed[name] = _words(text[name])
            continue
        values = _numbers(numerals.cells, _mark(numerals, shown, separator))
        if values.dtype.kind != "f" and text[name].hasnans and values.abs().max() > MAX_EXACT_INTEGER:
            parsed[name] = text[name]  # A missing value would make these whole numbers floats, and so round them.
            continue
        codes, distinct = text[name].factorize(use_na_sentinel=False)
        by_cell = values.set_axis(text[name].loc[values.index])
        values = by_cell.reindex(distinct).take(codes).set_axis(text.index)
        parsed[name] = typed[name].fillna(values) if name in typed else values
    return pd.DataFrame(parsed, copy=False)


def merges_codes(cells: pd.Series, values: pd.Series) -> bool:
    """Return whether reading `cells` as the numbers `values` gives one number to codes such as 1.1 and 1.10.

    An amount may be typed as both 1.5 and 1.50, but it has no leading zero, and a code has no unit or separator.
    """
    first_rows = cells[values.notna()].drop_duplicates()
    colliding = first_rows[values[first_rows.index].duplicated(keep=False)]
    if colliding.empty or not first_rows.str.fullmatch(_CODE).all() or _has_thousands_separator(colliding, values):
        return False
    kind = infer_number_kind(values.to_numpy(dtype=float), str(values.name))
    return kind != "amounts" or bool(colliding.str.match("0[0-9]").any())


def _has_thousands_separator(cells: pd.Series, values: pd.Series) -> bool:
    return not np.allclose(cells.str.replace(",", ".").astype(float), values[cells.index], atol=0)


def _numerals(cells: pd.Series, decimal: str | None) -> _Numerals | None:
    """The cells that stand for numbers, or None if the column holds anything other than numbers."""
    if not cells.str.fullmatch(_PLAIN).all():
        cells = cells[~cells.str.lower().isin(_NO_NUMBER)]
        if not cells.head(_GLANCE).str.contains(_DIGIT_OR_INFINITY).all():
            return None
        if not cells.str.isascii().all():
            cells = cells.str.translate(_AS_ASCII)
    fits = {mark: cells.str.fullmatch(_GRAMMARS[mark]) for mark in decimal or ".,"}
    marks = "".join(mark for mark, fit in fits.items() if fit.all())
    if marks:
        return _Numerals(cells, marks)
    mixes_marks = decimal is None and (fits["."] | fits[","]).all()
    if mixes_marks and cells.nunique() > _MOST_CODES:
        raise InputError(f"column {cells.name!r} writes its numbers with more than one decimal mark")
    return None


def _mark(numerals: _Numerals, shown: set[str], separator: str | None) -> str:
    """A column's decimal mark.

    Where its cells leave that open, as `1,234` does, it follows the mark that other columns have `shown`, and the
    custom of files with this separator.
    """
    cells = numerals.cells
    if len(numerals.marks) == 1:
        return numerals.marks
    signs = {sign for sign in ".," if cells.str.contains(sign, regex=False).any()}
    if not signs:
        return "."
    customary = _CUSTOMARY_MARKS.get(separator or "")
    if len(shown) == 1:
        (mark,) = shown
        if signs == {mark} or customary in (None, mark):
            return mark
    if not shown and (customary == "." or (customary is None and signs == {"."})):
        return "."
    example = cells[cells.str.contains("[.,]")].iloc[0]
    raise InputError(
        f"{example!r} in column {cells.name!r} could have a decimal mark or a "
        "thousands separator; state the decimal mark with --decimal (dataset.decimal in a sweep)"
    )


def _numbers(cells: pd.Series, mark: str) -> pd.Series:
    is_plain = mark == "." and cells.str.fullmatch(_PLAIN).all()
    digits = cells if is_plain else _bare_digits(cells, mark)
    values = digits.astype("float64[pyarrow]").astype(float)
    is_percent = cells.str.contains("%", regex=False)
    if is_percent.any():
        lacks_sign = ~is_percent & (values.abs() > 1)
        if lacks_sign.any():
            raise InputError(f"column {cells.name!r} is in per cent, but line {lacks_sign.idxmax()} has no % sign")
    if digits.str.contains(_NOT_WHOLE).any() or not (values.abs() < _INT64_LIMIT).all():
        return values
    # Floats would round long identifiers, and so give different people the same one.
    return digits.astype("int64[pyarrow]").astype(np.int64)


def _bare_digits(cells: pd.Series, mark: str) -> pd.Series:
    """Numbers as a program would write them: `($1,200.50)` becomes `-1200.50`."""
    thousands = "," if mark == "." else "."
    digits = cells.str.replace(thousands, "").str.replace(",", ".")
    digits = digits.str.replace(rf"{_CURRENCY}|[ ')]", "", regex=True)
    digits = digits.str.replace("(", "-").str.replace("-+", "-")
    # A per cent becomes an exponent, since dividing by 100 would put 55.1% just under 0.551.
    digits = digits.str.replace("%", "e-2")
    return digits.str.replace(_REDUNDANT_SIGNS, "", regex=True)


def _words(text: pd.Series) -> pd.Series:
    """Booleans if every cell is true, false or missing, and otherwise the text as it is."""
    lower = text.str.lower()
    truth = lower == "true"
    stated = truth | (lower == "false")
    if not stated.any() or not (stated | text.isna() | lower.isin(NO_VALUE)).all():
        return text
    return truth if stated.all() else truth.astype("boolean").where(stated)
