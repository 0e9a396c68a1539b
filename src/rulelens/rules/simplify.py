"""Shorten a rule list without changing a decision, and find out what it depends on."""

from collections.abc import Sequence

from rulelens.rules.conditions import merge
from rulelens.rules.regions import Claims, Regions
from rulelens.rules.rule import Linear, Outcome, Rule
from rulelens.tables.columns import Column

_Decided = tuple[int, Outcome | None]  # a box, and the outcome of the rule that it belongs to


def simplify(rules: Sequence[Rule], columns: Sequence[Column]) -> tuple[Rule, ...]:
    """Drop conditions, then rules, until none can go. The order of the rules is kept."""
    regions = Regions(rules, columns)
    kept = [Rule(merge(rule.conditions), rule.outcome) for rule in rules]
    boxes = [regions.boxes(rule.conditions) for rule in kept]

    def claims_without(index: int) -> Claims:
        """The other rules' boxes. A row may end in one if its rule comes earlier or has the same outcome."""
        claims: Claims = []
        for other, rule in enumerate(kept):
            if other != index:
                allowed = other < index or rule.outcome == kept[index].outcome
                for box in boxes[other]:
                    claims.append((box, allowed))
        return claims

    def drop_conditions(index: int) -> None:
        others = claims_without(index)
        # The last condition is tried first, since trees and searches put the most telling one in front.
        for condition in reversed(kept[index].conditions):
            fewer = tuple(other for other in kept[index].conditions if other is not condition)
            wider = regions.boxes(fewer)
            claims = [(box, True) for box in boxes[index]] + others
            if all(regions.safe(box, claims) for box in wider):
                kept[index] = Rule(fewer, kept[index].outcome)
                boxes[index] = wider

    def drop_if_needless(index: int) -> None:
        others = claims_without(index)
        if all(regions.safe(box, others) for box in boxes[index]):
            del kept[index], boxes[index]

    while True:
        size_before = _size(kept)
        for index in range(len(kept)):
            drop_conditions(index)
        for index in reversed(range(len(kept))):
            drop_if_needless(index)
        if _size(kept) == size_before:
            return tuple(kept)


def _size(rules: Sequence[Rule]) -> int:
    """The number of rules and conditions together."""
    return len(rules) + sum(len(rule.conditions) for rule in rules)


def depends_on(rules: Sequence[Rule], columns: Sequence[Column], name: str) -> bool:
    """Whether two rows that differ only in this column can get different outcomes."""
    for rule in rules:
        if isinstance(rule.outcome, Linear) and any(column == name for column, _, _ in rule.outcome.terms):
            return True
    if not any(name in rule.features for rule in rules):
        return False
    regions = Regions(rules, columns)
    field = regions.fields[name]
    boxes: list[_Decided] = [(box, rule.outcome) for rule in rules for box in regions.boxes(rule.conditions)]
    boxes.append((regions.everything, None))  # for the rows that no rule covers

    def given(atom: int) -> tuple[_Decided, ...]:
        """The list as it stands for rows with this value of the column."""
        return tuple((box | field, outcome) for box, outcome in boxes if box & atom)

    # Values that no rule tells apart give the same list, which need not be compared twice.
    first, *others = dict.fromkeys(map(given, regions.atoms[name]))
    return not all(_decide_alike(regions, first, other) for other in others)


def _decide_alike(regions: Regions, first: Sequence[_Decided], second: Sequence[_Decided]) -> bool:
    """Whether the rows that each box of the second list decides get the same outcome from the first list."""
    decided_earlier: Claims = []
    for box, outcome in second:
        same_outcome = [(rival, rival_outcome == outcome) for rival, rival_outcome in first]
        if not regions.safe(box, decided_earlier + same_outcome):
            return False
        decided_earlier.append((box, True))
    return True
