"""What kind of thing each column of a table holds."""

import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from rulelens.errors import InputError, unknown

Value = str | bool | int | float

MAX_COLUMNS = 1_000
MAX_CLASSES = 100  # More than this are most likely amounts that were given as integers.
MAX_EXACT_INTEGER = 2**53  # Up to this magnitude, float64 represents every integer.
FLOAT_DIGITS = 17  # significant digits, which are enough to tell any two floats apart

_FEW_NUMBERS = 8  # With no more than these beside it, a word is one more code, as in 0, 1, 2 and "3+".
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "timedelta"}
_LOOKS_LIKE_NUMBER = r"\s*[-+$€£¥(]*[0-9][0-9.,]*[ %€)]*"  # 12, -$1,200.50, (30) or 55 %


@dataclass(frozen=True)
class Column:
    """A column of a table, and the values that it can take.

    Parameters
    ----------
    name : str
        The column's name.
    kind : {"numeric", "nominal", "unused"}
        A numeric column can hold any number, and a nominal one any of `levels`. Rules never test an unused column.
    levels : tuple, optional
        The values of a nominal column. With none listed, it can take any value.
    missing : bool, default False
        Whether a value can be missing.
    spread : float, default 0
        A numeric column's standard deviation, or 0 if that is unknown.

    Examples
    --------
    >>> from rulelens.rules import Column
    >>> Column("housing", "nominal", levels=("own", "rent"))
    Column(name='housing', kind='nominal', levels=('own', 'rent'), missing=False, spread=0.0)
    """

    name: str
    kind: Literal["numeric", "nominal", "unused"]
    levels: tuple[Value, ...] = ()
    missing: bool = False
    spread: float = 0.0


def as_frame(X: Any) -> pd.DataFrame:
    """A table with distinct text column names; an array's columns are called x0, x1, ..."""
    if not isinstance(X, pd.DataFrame):
        if hasattr(X, "to_pandas"):
            return as_frame(X.to_pandas())
        if np.ndim(X) != 2:
            raise InputError("X must be a table: a DataFrame or a two-dimensional array")
        check_width(np.shape(X)[1])
        dense = X.toarray() if hasattr(X, "toarray") else X
        return pd.DataFrame(dense).rename(columns="x{}".format)
    if not all(isinstance(name, str) for name in X.columns):
        X = X.set_axis([str(name) for name in X.columns], axis=1)
    if X.columns.has_duplicates:
        raise InputError(f"two columns are called {X.columns[X.columns.duplicated()][0]!r}")
    return X


def check_size(X: pd.DataFrame) -> None:
    if X.empty:
        raise InputError(f"the table has no {'columns' if len(X) else 'rows'}")
    check_width(X.shape[1])


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"the table has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def aligned(values: Any, X: Any, name: str) -> pd.Series:
    """One value per row of X, in X's order. A Series is matched by index, never by position."""
    if hasattr(values, "to_pandas"):  # Polars and Arrow have no index.
        values = values.to_pandas().to_numpy()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series):
        if np.ndim(values) == 2 and np.shape(values)[1] == 1:
            values = np.ravel(values)
        rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if np.ndim(values) != 1 or len(values) != rows:
            raise InputError(f"{name} must hold one value for each of the {rows:,} rows")
        return pd.Series(values)
    if not isinstance(X, pd.DataFrame):
        return aligned(values.array, X, name)
    if not values.index.equals(X.index):
        if not (values.index.is_unique and X.index.is_unique and X.index.isin(values.index).all()):
            raise InputError(f"the index of {name} does not match the table's; pass an array to match by position")
        values = values.loc[X.index]
    return values.reset_index(drop=True)


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column that a name means, whatever its letter case, spaces and punctuation."""
    columns = list(columns)
    if name in columns:
        return name
    # LightGBM writes spaces as underscores, and `A+` and `A-` have the same letters.
    close = [column for column in columns if column.replace(" ", "_") == name]
    if not close and letters(name):
        close = [column for column in columns if letters(column) == letters(name)]
    if len(close) != 1:
        raise unknown("column", name, columns)
    return close[0]


def find_columns(names: Any, columns: Collection[str]) -> list[str]:
    """Apply `find_column` to an argument that may be None, one name or several."""
    if names is None:
        return []
    if isinstance(names, pd.Series | pd.DataFrame):
        raise InputError("give the names of columns, not their values")
    several = names if np.iterable(names) and not isinstance(names, str) else [names]
    return [find_column(str(name), columns) for name in several]


def letters(name: str) -> str:
    """What is left of a name once letter case, spaces and punctuation are set aside."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def split_header(header: str) -> set[str]:
    """Return the lower-case words of a header such as native-country, maritalStatus or AGE2."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", header)}


def plain(value: Any) -> Value:
    """A value that JSON and Prolog can hold. A float32 0.7 becomes 0.7, not 0.69999999."""
    if isinstance(value, np.float32 | np.float16):
        return float(str(value))
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, Value) else str(value)


def is_among(outcomes: np.ndarray, wanted: Iterable[Value]) -> np.ndarray:
    """Which outcomes are among those wanted. Unlike `np.isin`, this never turns numbers into text to compare them."""
    return np.logical_or.reduce([outcomes == value for value in wanted])


def at_most(rows: np.ndarray, most: int, seed: int | np.random.Generator) -> np.ndarray:
    """These positions or, if there are too many, a random sample of them in the same order."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "iufm" or pd.api.types.infer_dtype(values) in _NUMERIC


def is_duration(values: pd.Series) -> bool:
    return values.dtype.kind == "m" or (values.dtype == object and pd.api.types.infer_dtype(values) == "timedelta")


def numbers(values: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for a missing value. Durations are in seconds."""
    if is_duration(values):
        values = pd.to_timedelta(values).dt.total_seconds()
    try:
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
            return values.to_numpy(dtype=float)
        return values.to_numpy(dtype=float, na_value=np.nan)
    except TypeError, ValueError:
        strays = stray_words(values)
        detail = f", but has {strays}" if strays else ""
        raise InputError(f"column {values.name!r} must hold numbers{detail}") from None


def decimals(values: pd.Series) -> np.ndarray:
    """The numbers as they print, to compare with one that a person typed: a float32 0.7 is not 0.69999999."""
    floats = _to_stored_precision(values)
    if floats.dtype == np.float32:  # Arrow formats these five times as fast as NumPy.
        return pa.array(floats).cast(pa.string()).cast(pa.float64()).to_numpy()
    return floats.astype(str).astype(float) if floats.dtype == np.float16 else floats


def to_exact_numbers(values: pd.Series) -> np.ndarray:
    """As `numbers`, but in the column's own precision: float32, float16, or Python ints where float64 would round."""
    floats = _to_stored_precision(values)
    if values.dtype.kind in "iu" and (np.abs(floats) >= MAX_EXACT_INTEGER).any():
        return values.astype(object).to_numpy(na_value=np.nan)
    return floats


def _to_stored_precision(values: pd.Series) -> np.ndarray:
    floats = numbers(values)
    return floats.astype(values.iloc[:0].to_numpy().dtype, copy=False) if values.dtype.kind == "f" else floats


def roundest(low: float, high: float, near: float) -> float:
    """The number with the fewest digits from `low` to `high`, and of those the nearest to `near`."""
    if low == high:
        return float(low)
    first = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(first, first - FLOAT_DIGITS, -1):
        for step in (10.0**power, 10.0**power / 2):
            multiples = (math.floor(near / step) * step, math.ceil(near / step) * step)
            inside = [value for value in (round(multiple, 1 - power) for multiple in multiples) if low <= value <= high]
            if inside:
                return min(inside, key=lambda value: abs(value - near))
    return float(near)


def round_quantiles(values: np.ndarray, shares: Iterable[float], leeway: float) -> list[float]:
    """For each share, the roundest number that is within `leeway` of that quantile."""
    wanted = np.array([(share - leeway, share + leeway, share) for share in shares])
    return [roundest(*limits) for limits in np.quantile(values, wanted.clip(0, 1), method="lower").tolist()]


def stray_words(values: pd.Series) -> str | None:
    """A phrase that says where the words are in a text column that is mostly numbers; None for any other column."""
    if is_numeric(values) or pd.api.types.infer_dtype(values) != "string":
        return None
    codes, distinct = pd.factorize(values)
    is_word = ~pd.Series(distinct, dtype="str").str.fullmatch(_LOOKS_LIKE_NUMBER)
    words = np.append(is_word, False)[codes]  # A missing value's code of -1 picks the False.
    is_minority = 0 < words.sum() < values.count() / 2
    if not is_minority or values[~words].nunique() <= _FEW_NUMBERS:
        return None
    return f"text among its numbers in {words.sum():,} of its rows, the first being data row {words.argmax() + 1}"


def factorize(values: Any) -> tuple[np.ndarray, list[Value]]:
    """Each row's position among the sorted distinct values (-1 if missing), and those values."""
    codes, uniques = pd.factorize(getattr(values, "array", values))
    is_float = getattr(uniques, "categories", uniques).dtype.kind == "f"  # tolist() would widen a float32.
    levels = [plain(level) for level in (np.asarray(uniques) if is_float else uniques.tolist())]
    order = sorted(range(len(levels)), key=lambda i: (isinstance(levels[i], str), levels[i]))
    new_codes = np.append(np.argsort(order), -1)  # A missing value's code of -1 picks the last entry.
    return new_codes[codes], [levels[i] for i in order]
