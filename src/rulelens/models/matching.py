"""Give a model the values that it knows: a table's spelling and types are matched to what it declares."""

from collections.abc import Callable, Collection, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.models.blackbox import BlackBox
from rulelens.models.declarations import Declaration
from rulelens.models.tracing import declarations
from rulelens.tables.columns import plain
from rulelens.tables.numerals import merges_codes
from rulelens.tables.spelling import key

# What pandas reads as missing. A model that was trained through it has never seen these as words.
_PANDAS_NA = ["", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", "None"]
# What pandas reads as a number without being told how: 12, -.5, 1e3 or inf.
_BARE_NUMBER = r"\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+|inf)(?:[eE][-+]?[0-9]+)?\s*"
_LEADING_ZERO = r"\s*0[0-9]"  # 01234, but not 0.5
_PERCENT_DECIMALS = 10  # Rounding to these sheds float error: 0.07 * 100 is 7.000000000000001.

# A value in this many rows, and this share of them, would have come up in training: the spelling must differ.
_COMMON_ROWS = 5
_COMMON_SHARE = 0.05

# The note for each way in which a cell can differ from the model's categories.
_NOTES = {
    "respelled": "is given to the model in the spelling that it was trained on",
    "missing": "has a word such as None, which is given to the model as missing, as it was in training",
    "unseen": "has a value that the model does not list",
    "blank": "is empty, which the model was not trained on",
}
# The kinds of cell that can be read in two ways.
_AMBIGUITIES = {
    "missing": "words such as None or NA, which the model may know as words or as missing values",
    "points": "per cents, and the model may know 35% as 0.35 or as 35",
    "zeros": "leading or trailing zeros, and the model may know its values as numbers or as text",
    "text": "numbers with signs or separators, which the model may know as numbers or as text",
}


def match_inputs(
    blackbox: BlackBox,
    table: pd.DataFrame,
    written: pd.DataFrame | None,
    protected: Collection[str],
    ask: Callable[[pd.DataFrame], np.ndarray],
) -> tuple[pd.DataFrame, list[str]]:
    """The table with the model's inputs as the model knows them, and a note for each thing that was changed.

    `written` has the cells as a file has them, if the table was read from text. `ask` gets the model's decisions.
    """
    declared = declarations(blackbox.model, table[list(blackbox.labels)], list(blackbox.labels.values()), written)
    columns = {}
    notes = list(blackbox.notes)
    doubts: dict[str, dict[str, pd.Series]] = {}
    for name, declaration in declared.items():
        values = table[name]
        notes += declaration.notes
        if declaration.categories:
            cells = values if written is None else written[name]
            values = _as_categories(values, cells, declaration, name in protected, notes)
        elif written is not None:
            values, others = _readings(values, written[name], declaration)
            for kind, other in others.items():
                doubts.setdefault(kind, {})[name] = _typed(other, declaration)
        columns[name] = _typed(values, declaration)
    table = table.assign(**columns)
    if doubts:
        table = _settled(table, doubts, ask)
    return table, notes


def _as_categories(
    values: pd.Series, cells: pd.Series, declaration: Declaration, protected: bool, notes: list[str]
) -> pd.Series:
    """Each cell as the category that it means. `values` are the same cells, trimmed or read as numbers."""
    exact = {category: category for category in declaration.categories + declaration.placeholders}
    loose = {key(str(category)): category for category in reversed(declaration.categories)}

    def meaning(cell: Any, value: Any) -> tuple[Any, str]:
        """What the model is given for a cell, and how that differs from the cell: "same" or a key of `_NOTES`."""
        if not pd.isna(cell) and cell in exact:
            return exact[cell], "same"
        if pd.isna(value):
            return declaration.blank, "same" if declaration.missing else "blank"
        if cell in _PANDAS_NA and declaration.missing:
            return declaration.blank, "missing"
        if value in exact:
            return exact[value], "same"
        known = loose.get(key(cell), loose.get(key(value)))
        return (value, "unseen") if known is None else (known, "respelled")

    # Each distinct cell is looked up once.
    codes = cells.factorize(use_na_sentinel=False)[0]
    _, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    pairs = zip(cells.iloc[first_rows].tolist(), values.iloc[first_rows].tolist(), strict=True)
    meanings = [meaning(_comparable(cell), _comparable(value)) for cell, value in pairs]
    meant, kinds = zip(*meanings, strict=True)
    distinct = pd.DataFrame({"kind": kinds, "rows": counts, "first_row": first_rows})

    lacks_a_category = bool(set(declaration.categories) - set(meant))
    if lacks_a_category or not declaration.partial:
        _check_unseen(values, distinct, protected, lacks_a_category)
    for kind, text in _NOTES.items():
        if kind in kinds:
            rows = distinct["rows"][distinct["kind"] == kind].sum()
            notes.append(f"In {rows:,} rows, {values.name} {text}.")

    keeps_none = declaration.blank is None and values.hasnans
    is_filled = isinstance(declaration.blank, str) and values.hasnans
    is_unchanged = cells is values and not is_filled and "respelled" not in kinds and "missing" not in kinds
    if is_unchanged and (values.dtype == object or not keeps_none):
        return values
    matched = pd.Series(np.array(meant, dtype=object)[codes], values.index, dtype=object, name=values.name)
    return matched if keeps_none else matched.infer_objects()


def _check_unseen(values: pd.Series, distinct: pd.DataFrame, protected: bool, lacks_a_category: bool) -> None:
    """Refuse a column if so many of its values are new to the model that their spelling must differ.

    `distinct` has the kind, the number of rows and the first row of each distinct cell.
    """
    unseen_kinds = ["unseen"]
    if lacks_a_category and not protected:
        unseen_kinds.append("blank")  # Blanks may have been filled in before training, with the absent category.
    unseen = distinct[distinct["kind"].isin(unseen_kinds)]
    total = unseen["rows"].sum()
    common = _COMMON_ROWS if protected else max(_COMMON_ROWS, _COMMON_SHARE * len(values))
    one_is_common = unseen["rows"].max() >= common
    most_are_unseen = total > len(values) / 2
    holds_identifiers = len(distinct) > len(values) / 2  # Every new table has new identifiers.
    if one_is_common or (most_are_unseen and not holds_identifiers):
        raise InputError(
            f"{total:,} rows of column {values.name!r} have a value that the model was not trained on, the first "
            f"being data row {unseen['first_row'].min() + 1}; spell the values as its training data did"
        )


def _comparable(value: Any) -> Any:
    return np.nan if pd.isna(value) else plain(value)


def _readings(values: pd.Series, cells: pd.Series, declaration: Declaration) -> tuple[pd.Series, dict[str, pd.Series]]:
    """The likeliest reading of a column with no declared categories, and the others, by key of `_AMBIGUITIES`."""
    text = cells.mask(cells == "")
    if values.isna().all():
        return values.astype(float), {}
    if values.dtype == "str" or declaration.dtype == "str":
        absent = text.isin(_PANDAS_NA)
        if absent.any():
            return text, {"missing": text.mask(absent)}
        return text, {}
    if values.dtype.kind == "b":
        if values.hasnans:
            values = values.astype(object).where(values.notna(), np.nan)
        return values, {}
    distinct = text.drop_duplicates().dropna()
    others = {}
    if distinct.str.contains("%").any():
        others["points"] = (values * 100).round(_PERCENT_DECIMALS)
    if declaration.dtype is None:
        if distinct.str.match(_LEADING_ZERO).any() or merges_codes(text.str.strip(), values):
            others["zeros"] = text
        elif not (distinct.str.fullmatch(_BARE_NUMBER) | distinct.isin(_PANDAS_NA)).all():
            others["text"] = text.mask(text.isin(_PANDAS_NA))
    return values, others


def _settled(
    table: pd.DataFrame, doubts: dict[str, dict[str, pd.Series]], ask: Callable[[pd.DataFrame], np.ndarray]
) -> pd.DataFrame:
    """The first reading that the model accepts, provided that no other one would change a decision."""
    chosen: pd.DataFrame | None = None
    failures = []
    for kinds in _subsets(list(doubts)):
        columns = {name: values for kind in kinds for name, values in doubts[kind].items()}
        reading = table.assign(**columns)
        try:
            decisions = ask(reading)
        except InputError as error:
            failures.append(error)
            continue
        if chosen is None:
            chosen = reading
            chosen_kinds = set(kinds)
            chosen_decisions = decisions
        elif not np.array_equal(decisions, chosen_decisions):
            kind = min(chosen_kinds.symmetric_difference(kinds))
            names = ", ".join(map(repr, doubts[kind]))
            raise InputError(
                f"column {names} has {_AMBIGUITIES[kind]}, and its decisions depend on which; "
                "save the table with the very values that it was trained on, as Parquet if need be"
            )
    if chosen is None:
        raise failures[0]
    return chosen


def _subsets(items: list[str]) -> Iterator[tuple[str, ...]]:
    for size in range(len(items) + 1):
        yield from combinations(items, size)


def _typed(values: pd.Series, declaration: Declaration) -> pd.Series:
    """The column in its declared type. It is refused if that would lose anything."""
    dtype = declaration.dtype
    if dtype is None or values.dtype == dtype or (dtype == "str" and pd.api.types.infer_dtype(values) == "string"):
        return values
    if dtype == "category":
        values = values.astype("category")
        return values.cat.set_categories(declaration.categories) if declaration.categories else values
    if declaration.optional and values.hasnans and not dtype.startswith(("float", "str", "datetime")):
        return values
    try:
        if dtype.startswith("datetime"):
            return pd.to_datetime(values, format="ISO8601")  # Any other order of day and month would be a guess.
        typed = values.astype(dtype)
        if values.isna().all() or dtype.startswith("float"):
            return typed
        if dtype != "str" and (typed == values).all():
            return typed
    except TypeError, ValueError:
        pass
    raise InputError(f"the model takes column {values.name!r} as {dtype}, but not all of its values are")
