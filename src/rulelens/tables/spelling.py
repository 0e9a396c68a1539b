"""Values as people type them: stray spaces, letter case, and words for nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rulelens.tables.columns import Value, factorize, is_numeric, plain

# What programs write for a missing value, and a spreadsheet's failed formulas.
NO_VALUE = ["na", "n/a", "#n/a", "<na>", "nan", "null", "?", "."]
NO_VALUE += ["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"]


def key(value: Any) -> str:
    """What is left of a value once spelling is set aside: ` Yes` is `yes`, and `1.0` is `1`."""
    value = plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = unicodedata.normalize("NFKC", str(value))
    text = " ".join(text.split()).casefold()
    return text.removesuffix(".0").removesuffix(".")


def get_group_key(value: Any) -> str:
    """As `key`, except that a numeral in text keeps its spelling: as codes, `1`, `1.0` and `01` are three groups."""
    return value.strip() if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9.]*[0-9]\.?\s*", value) else key(value)


def natural_order(value: Value) -> tuple[bool, Any]:
    """A key that sorts numbers before words, and `band 2` before `band 10`."""
    if not isinstance(value, str):
        return False, value
    parts = re.split(r"([0-9]{1,18})", value)
    return True, [int(part) if position % 2 else part for position, part in enumerate(parts)]


def find_value(value: Any, known: Iterable[Value]) -> Value | None:
    """The known value that a typed one means."""
    known = list(known)
    same = [level for level in known if level == value]
    if not same:
        same = [level for level in known if key(level) == key(value)]
    return same[0] if same else None


def as_typed(value: Any, known: Iterable[Value]) -> Any:
    """YAML reads a bare yes or no as a boolean. This gives back the word, if that is what the column holds."""
    if not isinstance(value, bool):
        return value
    words = ("yes", "on") if value else ("no", "off")
    return next((level for level in known if key(level) in words), value)


def unify(values: pd.Series, missing: Iterable[Any] = (), get_key: Callable[[Any], str] = key) -> pd.Series:
    """Give values with the same key their commonest spelling. Blank text and the words in `missing` become missing."""
    if is_numeric(values):
        stand_ins = pd.to_numeric(pd.Series(list(missing), dtype=object), errors="coerce").dropna()
        return values.mask(values.isin(stand_ins)) if len(stand_ins) else values
    codes, levels = factorize(values)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    usual: dict[str, Value | None] = dict.fromkeys(["", *map(get_key, missing)])
    for code in np.argsort(-counts, kind="stable"):
        level = levels[code]
        usual.setdefault(get_key(level), " ".join(level.split()) if isinstance(level, str) else level)
    spelled = [usual[get_key(level)] for level in levels]
    if spelled == levels:
        return values
    by_code = np.array([*spelled, None], dtype=object)  # A missing value's code of -1 picks the None.
    return pd.Series(by_code[codes], index=values.index, name=values.name).infer_objects()
