"""Infer whether the numbers in a column are category codes or amounts."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.tables.columns import is_duration, split_header
from rulelens.tables.groups import MAX_CODES, MAX_GROUPS, UNKNOWN, default_edges, parse_measurements
from rulelens.tables.spelling import unify

type NumberKind = Literal["codes", "amounts", "ambiguous"]

_HEADER_WORDS: dict[NumberKind, set[str]] = {
    "codes": {
        *("code", "id", "category", "group", "type", "zip", "zipcode", "postcode", "country", "region"),
        *("race", "ethnic", "ethnicity", "caste", "nationality", "language", "religion", "gender", "sex"),
    },
    "amounts": {
        *("age", "year", "years", "months", "days", "hours", "tenure", "experience", "duration", "height", "weight"),
        *("income", "salary", "wage", "pay", "price", "amount", "score", "rate", "ratio", "share", "percent"),
    },
}
_MAX_SHORT_RANGE = 20  # distinct values; so few can be consecutive by accident, whatever they stand for
_MIN_COMMON_COUNT = 10  # rows; chance rarely leaves a value empty between two neighbours with this many each
_NUMBERING_START = r"1?[01]|[0-9]+0[01]"  # 0, 1, 10, 11, 100, 101, 200, 201, ...


def infer_edges(values: pd.Series, unknown: Sequence[Any] = UNKNOWN) -> Sequence[float] | None:
    """Return the `edges` for `Grouping.of`: those of default bands for an amount, and `()` for a long list of codes.

    The result is None for a column that is never banded: text, or at most `MAX_CODES` numbers. Banding codes would
    merge groups, and splitting an amount would leave too few rows in each, so an ambiguous column is an `InputError`.
    """
    edges = default_edges(values, unknown)
    if edges is None or is_duration(values):
        return edges
    name = str(values.name)
    kind = infer_number_kind(parse_measurements(unify(values, unknown)), name)
    if kind == "ambiguous":
        example = ",".join(f"{edge:.15g}" for edge in edges)
        raise InputError(
            f"the numbers in column {name!r} could be group codes or an amount; give --categorical {name} for codes, "
            f"or --bands {name}={example} for an amount (in Python: categorical= or bands=; for a data set or a "
            f"mitigation: bands=[] or bands=[{example}])"
        )
    return () if kind == "codes" else edges


def infer_number_kind(numbers: np.ndarray, header: str) -> NumberKind:
    """Classify a column by its number of distinct values, then its header, then the distribution of `numbers`."""
    distinct, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if len(distinct) <= MAX_CODES:
        return "codes"
    if len(distinct) > MAX_GROUPS:
        return "amounts"
    if kind := infer_kind_from_header(header):
        return kind
    is_common = counts >= _MIN_COMMON_COUNT
    if not is_common.any():  # As groups, none of them could be compared.
        return "amounts"
    if len(distinct) <= _MAX_SHORT_RANGE:
        return "codes" if np.array_equal(distinct, np.arange(len(distinct)) + 1) else "ambiguous"
    # A measured amount takes every value between its common ones. Codes either skip some (105, 201) or count up.
    steps = np.diff(distinct)
    skips_values = (steps[is_common[:-1] & is_common[1:]] > 1.5 * steps.min()).any()
    counts_up = (distinct % 1 == 0).all() and re.fullmatch(_NUMBERING_START, f"{distinct[0]:.0f}")
    return "ambiguous" if skips_values or counts_up else "amounts"


def infer_kind_from_header(header: str) -> NumberKind | None:
    """Return the kind that the header's words imply, or None if they imply both kinds or neither."""
    kinds = [kind for kind, words in _HEADER_WORDS.items() if words & split_header(header)]
    return kinds[0] if len(kinds) == 1 else None
