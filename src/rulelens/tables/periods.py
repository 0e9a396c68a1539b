"""Sort rows into periods, in the order of time, or into segments that have no order."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.tables.code_detection import infer_edges, infer_kind_from_header
from rulelens.tables.columns import Value, factorize, is_numeric, split_header
from rulelens.tables.groups import UNKNOWN, Grouping
from rulelens.tables.spelling import NO_VALUE, get_group_key, key, unify

MOST_PERIODS = 36  # Dates are gathered into the shortest periods that make no more than these.
_MOST_NUMBERED = 60  # whole numbers that are each a period, as weeks are. More are a measurement, cut into bands.
_LENGTHS = {"D": "day", "W": "week", "M": "month", "Q": "quarter", "Y": "year"}
_TIME_WORDS = r"\b(year|quarter|month|week|day|date|period|wave|cohort|round|batch|version|semester|fy|yr|qtr)\b|^time$"
_DATE_WORDS = {"day", "week", "month", "quarter", "period", "time", "timestamp"}
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)$"
_TIME_OF_DAY = r"[ T]\d\d?:\d\d.*$"
_SERIAL_ORIGIN, _SERIAL_DAYS = "1899-12-30", (20_000, 73_000)  # A spreadsheet counts days so; these are 1954 to 2099.
_YEARS = range(1900, 2101)
# Spellings that pandas would misread or refuse, and how it reads them rightly.
_RESPELLINGS = {
    **{rf"^q{quarter}\W*(\d{{4}})$": rf"\1-{3 * quarter:02}" for quarter in range(1, 5)},
    **{rf"^(\d{{4}})\W*q{quarter}$": rf"\1-{3 * quarter:02}" for quarter in range(1, 5)},
    r"^([a-z]{3,9})[-/ ']+(\d\d)$": r"\1 20\2",  # Jan-24, as spreadsheets show a month
    r"^((?:19|20)\d\d)(0[1-9]|1[0-2])$": r"\1-\2",
}


@dataclass(frozen=True, eq=False)
class Periods:
    """`ordered` is whether the groups follow each other in time, and `note` says how the column was read."""

    grouping: Grouping
    ordered: bool
    note: str


def periods_of(values: pd.Series, edges: Sequence[float] | None = None) -> Periods:
    """`edges` are the user's, as for `Grouping.of`: those of bands, or `()` for a segment per value."""
    name = str(values.name)
    if values.isna().all():
        raise InputError(f"{name!r} is empty, so there is nothing to audit by")
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        used = values.cat.remove_unused_categories().cat
        return _ordered(name, used.codes.to_numpy(), list(map(str, used.categories)))
    if not is_numeric(values):
        values = values.astype("str").str.replace(_TIME_OF_DAY, "", regex=True).where(values.notna())
    codes, levels = factorize(unify(values, [*UNKNOWN, *NO_VALUE], get_group_key))
    if not levels:
        raise InputError(f"{name!r} is unknown throughout, so there is nothing to audit by")
    texts = pd.Series([key(level) for level in levels])
    if texts.isin(_MONTHS).all():
        months = texts.map(_MONTHS).to_numpy()
        order, positions = np.unique(months, return_inverse=True)
        return _ordered(name, _recoded(codes, positions), [calendar.month_name[month] for month in order])
    if edges is None:
        dates = _parse_date_serials(texts, name)
        if dates is not None or (dates := _dates(texts, name)) is not None:
            return _by_date(name, codes, dates)

    is_timed = (
        bool(re.search(_TIME_WORDS, re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()))
        and texts.str.contains(r"\d").all()
    )
    is_numbered = texts.str.fullmatch(r"\d{1,18}").all() and len(levels) <= _MOST_NUMBERED
    if edges is None and is_numbered and texts.astype(int).is_unique:
        order, positions = np.unique(texts.astype(int), return_inverse=True)
        grouping = Grouping((name,), tuple((number,) for number in order.tolist()), _recoded(codes, positions))
    else:
        grouping = Grouping.of(values, infer_edges(values) if edges is None and not is_timed else edges)
    if is_timed:
        return _ordered(name, grouping.codes, [label for (label,) in grouping.labels])
    return Periods(grouping, False, f"{name} is read as segments, which have no order in time.")


def _ordered(name: str, codes: np.ndarray, levels: Sequence[Value], length: str = "period") -> Periods:
    grouping = Grouping((name,), tuple((level,) for level in levels), codes.astype(int))
    return Periods(grouping, True, f"{name} is read as {length}s, from {levels[0]} to {levels[-1]}.")


def _recoded(codes: np.ndarray, new_codes: np.ndarray) -> np.ndarray:
    return np.append(new_codes, -1)[codes]  # A missing value's code of -1 picks the last entry.


def _parse_date_serials(texts: pd.Series, name: str) -> pd.Series | None:
    """Return the dates for which a spreadsheet's day numbers stand, or None if the column holds something else."""
    days = pd.to_numeric(texts, errors="coerce")
    if not days.between(*_SERIAL_DAYS).all():
        return None
    header_kind = infer_kind_from_header(name)
    if "date" in name.lower() or (header_kind is None and split_header(name) & _DATE_WORDS):
        return pd.to_datetime(days, unit="D", origin=_SERIAL_ORIGIN)
    if header_kind is None:
        raise InputError(
            f"the numbers in column {name!r} could be a spreadsheet's dates; if they are, format its cells as dates or "
            f"add the word date to its header, and otherwise give --categorical {name} or --bands {name}=EDGES"
        )
    return None


def _dates(texts: pd.Series, name: str) -> pd.Series | None:
    """The date that each text means, or None if they are not dates."""
    spelled = texts.replace(_RESPELLINGS, regex=True)
    spelled = _with_year_first(spelled, name)
    # pandas would also take a bare 12 or a bare May for a date.
    has_year = spelled.str.contains(r"(?:19|20)\d\d|^\d\d?[- ][a-z]{3,9}[- ]\d\d$")
    dates = pd.to_datetime(spelled.where(has_year).str.upper(), format="mixed", errors="coerce")
    is_date = dates.dt.year.isin(_YEARS)
    if is_date.all():
        return dates
    if is_date.mean() > 0.5 and not texts.str.fullmatch(r"[\d.]+").all():
        raise InputError(f"{name!r} holds dates, but {texts[~is_date].iloc[0]!r} is not one")
    return None


def _with_year_first(texts: pd.Series, name: str) -> pd.Series:
    """03/04/2024 is in March or in April, and only the column's other dates can tell which."""
    parts = texts.str.extract(_DAY_AND_MONTH).dropna().astype(int)
    if parts.empty:
        return texts
    first, second, year = (parts[column] for column in parts)
    day_first, month_first = (first > 12).any(), (second > 12).any()
    if day_first == month_first and (first != second).any():
        # Months are often dated by their first day, and then that is the number which never changes.
        day_first, month_first = (first == 1).all(), (second == 1).all()
    if day_first == month_first and (first != second).any():
        raise InputError(f"the dates in {name!r} could be day first or month first; write them as 2024-03-31")
    day, month = (first, second) if day_first else (second, first)
    year = year.where(year > 100, year + 2000)
    return (year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str)).reindex(texts.index).fillna(texts)


def _by_date(name: str, codes: np.ndarray, dates: pd.Series) -> Periods:
    """By the longest period that tells as many apart as the shortest one that will do."""
    counts = {length: dates.dt.to_period(length).nunique() for length in _LENGTHS}
    wanted = next((count for count in counts.values() if count <= MOST_PERIODS), counts["Y"])
    length = [length for length, count in counts.items() if count == wanted][-1]
    positions, periods = pd.factorize(dates.dt.to_period(length), sort=True)
    labels: list[Value] = [str(period).split("/")[0] for period in periods]  # A week is named by its first day.
    return _ordered(name, _recoded(codes, positions), labels, _LENGTHS[length])
