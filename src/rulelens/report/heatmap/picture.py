"""What a heatmap shows: its words and its shares."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulelens.fairness.coverage import Coverage
from rulelens.tables.columns import Value

MAX_RULES, MAX_GROUPS = 25, 24

_RULE_WIDTH, _RULE_LINES = 58, 4  # characters and lines of a label
_GROUP_WIDTH, _GROUP_LINES = 13, 3
_NAME_WIDTH, _OUTCOME_WIDTH = 40, 12


@dataclass(frozen=True)
class Frame:
    """All of a heatmap but its figures and its rules' and groups' words, which is what a sweep's runs have in common.

    Attributes
    ----------
    neutral
        For each row, whether it has no outcome to be coloured by.
    lines, heading_lines
        The most in any rule's label, and in any group's heading.
    blanks
        For each group, the word in place of its shares, if it has none.
    ends
        The unfavourable and the favourable outcome, if the scale has a side for each.
    """

    neutral: tuple[bool, ...]
    lines: int
    heading_lines: int
    blanks: tuple[str, ...]
    attribute: str
    ends: tuple[str, str] | None


@dataclass(frozen=True)
class Picture:
    """`shares` are by rule and group, and are negative for the rules on the unfavourable side of the scale."""

    frame: Frame
    labels: tuple[str, ...]
    headings: tuple[str, ...]
    shares: tuple[tuple[float, ...], ...]


def picture_of(coverage: Coverage, favorable: Sequence[Value], classes: Sequence[Value]) -> Picture:
    ends = _ends(favorable, classes)
    labels = [f"{i}. {rule.premise}\u00a0→\u00a0{rule.conclusion}" for i, rule in enumerate(coverage.rules, 1)]
    signs = [-1 if ends and rule.outcome not in favorable else 1 for rule in coverage.rules]  # and 0 for no outcome
    shares = coverage.shares
    if len(labels) > MAX_RULES:  # The last rule, the default, keeps a row of its own.
        first, last = MAX_RULES - 2, len(labels) - 1
        shares = np.vstack([shares[:first], shares[first:last].sum(axis=0), shares[last:]])
        labels[first:last] = [f"rules {first + 1} to {last} together"]
        signs[first:last] = [0]
    if len(shares) > len(labels):
        labels.append("no rule")
        signs.append(0)
    labels = [wrap(label, _RULE_WIDTH, _RULE_LINES) for label in labels]

    largest = np.sort(np.argsort(-coverage.sizes, kind="stable")[:MAX_GROUPS]).tolist()
    attribute = wrap(" × ".join(coverage.columns), _NAME_WIDTH, 1)
    if coverage.weighted:
        attribute += ", weighted"
    if len(largest) < len(coverage.groups):
        attribute += f" (the {MAX_GROUPS} largest groups)"

    def heading(group: int) -> str:
        return f"{wrap(coverage.groups[group], _GROUP_WIDTH, _GROUP_LINES)}\n(n = {coverage.sizes[group]:,})"

    def blank(group: int) -> str:
        if group in coverage.withheld:
            return "withheld"
        return "n/a" if np.isnan(shares[0, group]) else ""

    headings = tuple(map(heading, largest))
    frame = Frame(
        neutral=tuple(sign == 0 for sign in signs),
        lines=max(2, *(label.count("\n") + 1 for label in labels)),
        heading_lines=max(text.count("\n") + 1 for text in headings),
        blanks=tuple(map(blank, largest)),
        attribute=attribute,
        ends=ends,
    )
    signed = np.nan_to_num(shares[:, largest]) * np.where(np.array(signs) < 0, -1, 1)[:, None]
    return Picture(frame, tuple(labels), headings, tuple(map(tuple, signed.tolist())))


def _ends(favorable: Sequence[Value], classes: Sequence[Value]) -> tuple[str, str] | None:
    others = [outcome for outcome in classes if outcome not in favorable]
    if not classes or len(favorable) != 1 or len(others) > 1:  # Amounts have no classes.
        return None
    unfavourable = str(others[0]) if others else "other"
    return wrap(unfavourable, _OUTCOME_WIDTH, 1), wrap(str(favorable[0]), _OUTCOME_WIDTH, 1)


def wrap(text: str, width: int, lines: int) -> str:
    """Too long a text loses its middle, so that a rule keeps its outcome."""
    printable = "".join(character if character.isprintable() or character == "\u00a0" else " " for character in text)
    parts = textwrap.wrap(printable, width) or [""]
    if len(parts) <= lines:
        return "\n".join(parts)
    return f"{parts[0]}…" if lines == 1 else "\n".join([*parts[: lines - 1], f"… {parts[-1]}"])
