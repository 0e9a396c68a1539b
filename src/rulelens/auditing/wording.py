"""Figures and lists as a sentence or a table shows them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rulelens.fairness.groups import FOUR_FIFTHS
from rulelens.rules import Members, Rule

NAMED = 4  # groups or features in one finding; the tables have the rest
_MOST_DECIMALS = 6
_MOST_VALUES = 8  # of a set, in a summary
_LONGEST_NAME = 60  # characters
_NOTICEABLE = 0.99  # Two shares in a higher ratio than this may be shown as the same.


def percents(shares: Sequence[float], decimals: int = 0) -> list[str]:
    """Shares with enough decimals to tell each from the last one, from 0% and from 100%."""
    while decimals < _MOST_DECIMALS and not all(_is_clear(share, shares[-1], decimals) for share in shares):
        decimals += 1
    return [f"{share:.{decimals}%}" for share in shares]


def _is_clear(share: float, other: float, decimals: int) -> bool:
    shown = round(100 * share, decimals)
    smallest_with_two_digits = 10 ** (1 - decimals)
    if 0 < share < 1 and not smallest_with_two_digits <= shown < 100:
        return False
    looks_the_same = shown == round(100 * other, decimals)
    is_about_the_same = min(share, other) >= _NOTICEABLE * max(share, other)
    return is_about_the_same or not looks_the_same


def spell_ratio(value: float | None) -> str:
    """Two decimals, but never rounded up to the four-fifths line that it falls short of."""
    if value is None:
        return "undefined"
    text = f"{value:.2f}"
    return "0.79" if text == "0.80" and value < float(FOUR_FIFTHS) else text


def quoted(name: str) -> str:
    """A name from the data, cut short if it would crowd out the sentence around it."""
    return f"“{shortened(name)}”"


def is_bare(value: object) -> bool:
    """Whether it is only a yes, a no or a number."""
    return bool(re.fullmatch(r"yes|no|y|n|true|false|-?[\d.]+", str(value), re.IGNORECASE))


def shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def abridged(rule: Rule) -> str:
    """A rule's conditions, with any long set of values cut short."""
    conditions = []
    for condition in rule.conditions:
        if isinstance(condition, Members) and len(condition.values) > _MOST_VALUES:
            rest = f"and {len(condition.values) - NAMED} more"
            condition = replace(condition, values=(*condition.values[:NAMED], rest))
        conditions.append(str(condition))
    return " and ".join(conditions)


def some(items: Sequence[str], most: int = NAMED) -> str:
    """A list in a sentence, such as "a, b and 3 more"."""
    shown = list(items[:most])
    if len(items) > most:
        shown.append(f"{len(items) - most} more")
    if len(shown) <= 1:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
