"""Which columns no suggestion may change, and why."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.fairness.flipping.encodings import encodings
from rulelens.tables.columns import is_numeric, numbers, split_header
from rulelens.tables.groups import MAX_CODES, MAX_GROUPS, Grouping
from rulelens.tables.person_detection import find_subject_keys

PROTECTED = "protected"
NAMED_AS_PROTECTED = "named like a protected attribute"

# Words in a header for the grounds that anti-discrimination laws commonly list.
_SEX_WORDS = {"sex", "gender", "female", "male", "woman"}
_PROTECTED_WORDS = {
    *_SEX_WORDS,
    *("pregnant", "pregnancy", "sexual", "sexuality", "transgender"),
    *("race", "racial", "ethnic", "ethnicity", "black", "white", "asian", "hispanic", "latino", "caste"),
    *("nationality", "native", "foreign", "citizen", "citizenship", "immigrant", "ancestry"),
    *("age", "birth", "birthdate", "birthyear", "birthplace", "born", "dob"),
    *("marital", "married", "marriage", "relationship"),
    *("religion", "religious", "disability", "disabled", "veteran"),
}


def require_protected_columns(X: pd.DataFrame, mutable_columns: Iterable[str]) -> None:
    """Raise unless the headers show which columns are protected, for a call that names none.

    Nearly every table with protected attributes has the sex. If no header spells that in English, then the headers
    are in another language or are codes, and `_PROTECTED_WORDS` would miss the other attributes too. Any of the
    `mutable_columns` could then be one, unless it holds amounts that are neither codes nor ages.
    """
    if any(split_header(name) & _SEX_WORDS for name in X):
        return
    if any(_could_be_protected(X[name]) for name in mutable_columns):
        raise InputError(
            "cannot tell from the headers which columns are protected attributes, which no suggestion may change; "
            "name each with --protected COL (protected= in Python), or give --protected '' (protected=[]) for none"
        )


def _could_be_protected(values: pd.Series) -> bool:
    if not is_numeric(values):
        return True
    distinct = np.unique(numbers(values.dropna()))
    return len(distinct) <= MAX_CODES or (len(distinct) <= MAX_GROUPS and np.array_equal(distinct, distinct.round()))


def held_columns(
    X: pd.DataFrame,
    groups: Sequence[Sequence[str]],
    unreadable: Mapping[str, str],
    protected: Collection[str],
    fixed: Collection[str],
    allow: Collection[str],
) -> dict[str, str]:
    """The reason for each column that must stay as it is.

    `groups` are the columns that change together, and `unreadable` has the identifiers, dates and free text.
    `allow` overrules what is guessed from a column's name or look, but never what the user has said.
    """
    facts = pd.DataFrame({group[0]: _as_one(X[list(group)]) for group in groups if group[0] not in unreadable})
    stated = dict.fromkeys(fixed, "fixed") | dict.fromkeys(protected, PROTECTED)
    held = _with_their_other_forms(facts, groups, stated)
    for name in allow:
        if name in held:
            raise InputError(f"column {name!r} cannot be allowed to change: it is {held[name]}")
        if name in unreadable and not is_numeric(X[name]):
            raise InputError(f"column {name!r} has no values to suggest: {unreadable[name]}")

    guessed = {name: "identifiers" for name in X if "id" in split_header(name)} | dict(unreadable)
    guessed |= {name: NAMED_AS_PROTECTED for name in X if split_header(name) & _PROTECTED_WORDS}
    allowed = {*allow, *(name for group in groups if set(group) & set(allow) for name in group)}
    guessed = {name: reason for name, reason in guessed.items() if name not in allowed}
    held = _with_their_other_forms(facts, groups, guessed) | held
    return {name: held[name] for name in X if name in held and name not in allowed}


def _as_one(part: pd.DataFrame) -> pd.Series:
    """A group of columns as one: the column that says all, or else a code for each combination of dummies."""
    first = part.iloc[:, 0]
    if part.shape[1] == 1 or first.nunique() > 2:
        return first
    return part.groupby(list(part), sort=False, dropna=False).ngroup().astype("str")


def _with_their_other_forms(
    facts: pd.DataFrame, groups: Sequence[Sequence[str]], reasons: dict[str, str]
) -> dict[str, str]:
    """These columns, and each other one that could not change without them.

    `facts` has a column for each group, under the name of its first.
    """
    first_of = {name: group[0] for group in groups for name in group}
    causes = {first_of[name]: name for name in reasons}  # by group, the column on whose account it is held
    sources = [first for first in facts if first in causes]
    attributes = [first for first in sources if reasons[causes[first]] in (PROTECTED, NAMED_AS_PROTECTED)]
    for source in sources:  # Its codes and bands follow from it.
        for other in _determined_by(facts, source):
            causes.setdefault(other, causes[source])
    for other in facts:
        if attributes and other not in causes and facts[other].nunique() <= MAX_CODES:
            # A title of Mr, Miss or Mrs does not follow from sex, but sex follows from it.
            for attribute in _determined_by(facts[[other, *attributes]], other):
                causes.setdefault(other, causes[attribute])
    return {name: f"tied to {causes[first]}" for name, first in first_of.items() if first in causes} | reasons


def find_person_columns(X: pd.DataFrame, protected: Collection[str]) -> tuple[str, ...]:
    """Return the subject keys of X, for the attributes in `protected` and those that the headers name."""
    attributes = []
    for name in X:
        if name in protected or split_header(name) & _PROTECTED_WORDS:
            with suppress(InputError, TypeError):  # It is empty, or holds hundreds of values or lists.
                attributes.append(Grouping.of(X[name]))
    return find_subject_keys(X, attributes)


def _determined_by(X: pd.DataFrame, name: str) -> list[str]:
    with suppress(InputError):  # A column that is empty, or has hundreds of values, makes no groups to follow.
        return encodings(X, Grouping.of(X[name]))[1:]
    return []
