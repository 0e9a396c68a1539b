"""Detect text columns that identify people from their values, whatever their headers say."""

import pkgutil
import re
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from itertools import permutations

import numpy as np
import pandas as pd

from rulelens.tables.columns import is_numeric
from rulelens.tables.groups import Grouping

MAX_ROLE_COUNT = 6  # distinct values; so few say what kind of person a row is, as Mr and Mrs do, and not who
_NAME_WORD_COUNTS = range(2, 5)
_MIN_NAME_COUNT = 3  # distinct values; fewer may be place names that happen to match
_MAX_SUBJECT_FRACTION = 0.2  # of the rows; a value that has more is a category
_MAX_MISMATCH_FRACTION = 0.01  # of the rows outside the largest group, to allow for data entry errors


def are_full_names(texts: Sequence[str]) -> bool:
    """Return whether most of the distinct `texts` consist of a given name and a family name, in either order."""
    word_lists = [re.findall(r"[^\s,]+", text.casefold()) for text in texts]
    candidates = [words for words in word_lists if len(words) in _NAME_WORD_COUNTS]
    min_count = max(_MIN_NAME_COUNT, len(texts) / 2)
    if len(candidates) < min_count:
        return False
    given_names, family_names = _load_names()
    matches = (
        any(first in given_names and second in family_names for first, second in permutations(words, 2))
        for words in candidates
    )
    return sum(matches) >= min_count


@cache
def _load_names() -> tuple[set[str], set[str]]:
    """Return the given names and the family names that Faker lists for all of its locales, case-folded."""
    from faker import Generator
    from faker.providers import person

    modules = pkgutil.iter_modules(person.__path__, f"{person.__name__}.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The provider of a renamed locale warns.
        providers = [import_module(module.name).Provider(Generator()) for module in modules]
    given_names = {name.casefold() for provider in providers for name in provider.first_names}
    family_names = {name.casefold() for provider in providers for name in provider.last_names}
    return given_names, family_names


def find_subject_keys(X: pd.DataFrame, attributes: Iterable[Grouping]) -> tuple[str, ...]:
    """Return the text columns that could name the person whom each row is about.

    When people have several rows each, their names repeat as categories do. Unlike a category, a name fixes the
    protected attributes: all of its rows are in one group.
    """
    attributes = list(attributes)
    return tuple(
        name
        for name, values in X.items()
        if not is_numeric(values) and any(_determines_group(values, grouping) for grouping in attributes)
    )


def _determines_group(values: pd.Series, grouping: Grouping) -> bool:
    if values.name in grouping.columns:
        return False
    try:
        codes, levels = values.array.factorize()
    except TypeError:  # Lists and records are not hashable.
        return False
    if len(levels) <= max(MAX_ROLE_COUNT, len(grouping.labels)):
        return False
    pairs = pd.DataFrame({"value": codes, "group": grouping.codes})[(codes >= 0) & (grouping.codes >= 0)]
    pairs = pairs[pairs["value"].duplicated(keep=False)]  # A value with one row is trivially in one group.
    if pairs["group"].nunique() <= 1:
        return False
    counts = pairs.value_counts(sort=False).groupby(level="value")
    mismatch_count = len(pairs) - counts.max().sum()
    minority_count = len(pairs) - np.bincount(pairs["group"]).max()
    return bool(
        len(counts) > MAX_ROLE_COUNT
        and counts.sum().max() < _MAX_SUBJECT_FRACTION * len(values)
        and mismatch_count <= _MAX_MISMATCH_FRACTION * minority_count
    )
