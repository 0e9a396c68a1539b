"""Which columns and values may appear in a rule: not dates or free text, and nothing that could name a person."""

import re
from itertools import compress

import numpy as np
import pandas as pd

from rulelens.tables.columns import Value, factorize, is_numeric, numbers
from rulelens.tables.person_detection import MAX_ROLE_COUNT, are_full_names

MIN_CELL = 5  # the fewest people that a written figure or value may describe, as is usual in official statistics
MAX_LEVELS = 1_000

# Rules of thumb for telling categories from identifiers and free text.
_SAMPLED_LEVELS = 50  # distinct values whose form is looked at
_FEWEST_TO_JUDGE = 10  # rows or distinct values; with fewer, it means nothing that they all differ
_LONGEST_CATEGORY = 60  # characters on average; longer values are sentences
_MANY_IDENTIFIERS = 100  # distinct values; with fewer, a column such as branch_id may hold categories
_SHORTEST_COUNT = 100  # rows; a shorter run of consecutive numbers may be real data, such as sorted ages
_MANY_RARE_VALUES = 30  # distinct values, from which rare ones may stand for people
_ROWS_PER_CATEGORY = 10  # on average; with fewer, the values are rare

_TEMPORAL = {"datetime64", "datetime", "date", "time", "period"}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_FORMS = (
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}",  # 2024-01-31 or 31/1/24
    rf"\d\d?[- ]{_MONTH}[- ,]+\d\d+",  # 31 Jan 2024
    rf"{_MONTH} \d\d?,? \d{{4}}",  # January 31, 2024
)
_DATE = re.compile(rf"(?:{'|'.join(_DATE_FORMS)})(?:[ T].*)?", re.IGNORECASE)  # A time may follow.
# Headers such as loan_id, Phone or customerID.
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|ssn|phone|e-?mail|unnamed)(?:$|[\W_]))|[a-z]I[Dd]$")
# Headers such as "Case No" or row_index.
_COUNTER_NAME = re.compile(r"(?:^|[\W_])(?:no|nr|number|key|index|row(?:id|names?|num)?|ref)(?:$|[\W_])", re.IGNORECASE)
_CAMEL_CASE_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])")  # between "first" and "Name" in firstName
_THING = (
    r"(?:bank|branch|brand|business|campaign|category|channel|city|class|college|company|country|county|course|degree"
    r"|department|dept|diagnosis|district|division|drug|employer|ethnicity|file|gender|grade|group|hospital|industry"
    r"|item|job|language|level|loan|location|model|nationality|occupation|office|plan|position|product|program"
    r"|programme|race|region|religion|role|school|sex|site|state|status|store|subject|team|title|town|type|unit"
    r"|university|ward)"
)
_NAME_OF_THING = rf"\b{_THING} ?name|name of (?:the )?{_THING}\b"  # "product name" or "name of the school"
# Headers that end in a word for a person, such as "loan officer" or "approved by".
_PEOPLE = re.compile(
    r"(?:.* )?(?:agent|analyst|applicant|approver|borrower|by|candidate|caseworker|client|customer|defendant|doctor"
    r"|e ?mail(?: address)?|employee|interviewer|judge|manager|member|nome?|nombre|nurse|officer|patient|person"
    r"|phone(?: number)?|physician|recruiter|reviewer|ssn|student|supervisor|teacher|underwriter)"
)
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")

RARE_VALUES = "values that few rows share"
SUBJECT_KEY = "values that each occur in one protected group only, as people's names do"
MANY_VALUES = f"over {MAX_LEVELS:,} different values"


def unreadable(values: pd.Series) -> str | None:
    """Why a column cannot appear in a readable rule, if it cannot."""
    kind = pd.api.types.infer_dtype(values)
    if kind in _TEMPORAL:
        return "dates"
    if is_numeric(values):
        return None if values.notna().any() else "empty"
    try:
        codes, levels = values.array.factorize()
    except TypeError:
        return "lists or records"
    if len(levels) == 0:
        return "empty"
    texts = [str(level) for level in levels[:_SAMPLED_LEVELS].tolist()]
    if _names_people(str(values.name), codes) or are_full_names(texts) or any(_EMAIL.fullmatch(text) for text in texts):
        return "people's names"
    if all(_DATE.fullmatch(text) for text in texts):
        return "dates"
    if len(levels) >= _FEWEST_TO_JUDGE:
        if np.mean([len(text) for text in texts]) > _LONGEST_CATEGORY:
            return "free text"
        if len(levels) > (codes >= 0).sum() / 2:
            return "identifiers or free text"
    if len(levels) > _MANY_IDENTIFIERS and _ID_NAME.search(str(values.name)):
        return "identifiers"
    if len(levels) >= _MANY_RARE_VALUES and _has_only_rare_values(codes):
        return RARE_VALUES
    return MANY_VALUES if len(levels) > MAX_LEVELS else None


def _has_only_rare_values(codes: np.ndarray) -> bool:
    """Whether there are few rows to each value, and no value has a fifth of the rows.

    A rule that listed such values could name people, as when each patient has several visits.
    """
    counts = np.bincount(codes[codes >= 0])
    return bool(len(counts) > counts.sum() / _ROWS_PER_CATEGORY and counts.max() < len(codes) / 5)


def _names_people(header: str, codes: np.ndarray) -> bool:
    """Whether a text column's header says that it names people: `Surname` does, and `product_name` does not."""
    spaced = _CAMEL_CASE_JOINT.sub(" ", header)
    phrase = " ".join(re.findall(r"[a-z]+", spaced.lower()))
    if re.search(r"names?\b", phrase):
        has_over_two_values = codes.max() >= 2
        return has_over_two_values and not re.search(_NAME_OF_THING, phrase)
    if not _PEOPLE.fullmatch(phrase):
        return False
    # Only common values count, since a rule never names a rare one, whatever its column.
    is_common = np.bincount(codes[codes >= 0]) >= MIN_CELL
    return bool(np.count_nonzero(is_common) > MAX_ROLE_COUNT)


def shared_levels(values: pd.Series, min_cell: int) -> tuple[np.ndarray, list[Value]]:
    """As `factorize`, for the values that at least `min_cell` rows hold. Every rarer value has the next code."""
    codes, levels = factorize(values)
    shared = np.bincount(codes[codes >= 0], minlength=len(levels)) >= min_cell
    recoded = np.where(shared, shared.cumsum() - 1, shared.sum())
    return np.append(recoded, -1)[codes], list(compress(levels, shared))


def is_serial_number(values: pd.Series) -> bool:
    """Whether whole numbers name the rows: they count them, or are mostly distinct under a name like `id`."""
    if len(values) < _FEWEST_TO_JUDGE or not is_numeric(values):
        return False
    present = numbers(values.dropna())
    if len(present) == 0 or np.any(present != np.round(present)):
        return False
    if _ID_NAME.search(str(values.name)):
        return len(pd.unique(present)) > min(len(present) / 2, _MANY_IDENTIFIERS)
    if _COUNTER_NAME.search(str(values.name)):
        return len(pd.unique(present)) == len(present)
    steps = np.diff(present)  # A count has gaps where rows were taken out.
    return len(present) >= _SHORTEST_COUNT and bool(np.all(steps > 0) and np.median(steps) == 1)
