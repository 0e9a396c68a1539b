"""The rule that decides each row, as conditions that this row meets, and only where the black box agrees with it."""

import math

import numpy as np
import pandas as pd

from rulelens.auditing import Predictions
from rulelens.auditing.extraction import extract_rules, without_personal_rules
from rulelens.extractors import RuleSearch
from rulelens.rules import Condition, Interval, Members, Rule, RuleList
from rulelens.rules.conditions import Rows, merge
from rulelens.tables.readability import MIN_CELL

DISAGREES = "The extracted rules disagree with the model for this row, so none is given as the reason."
UNFAITHFUL = "The extracted rule for this row is no more often right than wrong, so it is not given as the reason."
NO_RULE = "No short rule tells the outcomes apart in this table."

_CHANCE = 0.5
_MOST_RULES = 8  # A row's rule may take a condition from each rule before it, and must stay readable.


def deciding_rules(known: Predictions, people: pd.DataFrame, decisions: np.ndarray, seed: int) -> pd.DataFrame:
    """Each person's `rule` and its `rule_agreement` with the black box on the `known` rows, or else a `note`."""
    X = known.population.X
    extractor = RuleSearch(max_rules=_MOST_RULES, random_state=seed)
    rules = without_personal_rules(extract_rules(extractor, known, seed), X, MIN_CELL)
    known_rows = Rows(X)
    texts = np.full(len(people), None)
    agreements = np.full(len(people), np.nan)
    notes = np.full(len(people), None)
    for rule, members in _own_rules(rules, people):
        if not rule.conditions:
            notes[members] = NO_RULE
            continue
        covered = known.decisions[rule.holds(known_rows)]
        agreement = np.mean(covered == rule.outcome) if len(covered) >= MIN_CELL else np.nan
        agrees = decisions[members] == rule.outcome
        notes[members[~agrees]] = DISAGREES
        if agreement <= _CHANCE:
            notes[members[agrees]] = UNFAITHFUL
            continue
        texts[members[agrees]] = str(rule)
        agreements[members[agrees]] = agreement
    return pd.DataFrame({"rule": pd.array(texts, "str"), "rule_agreement": agreements, "note": pd.array(notes, "str")})


def _own_rules(rules: RuleList, people: pd.DataFrame) -> list[tuple[Rule, np.ndarray]]:
    """Rules that stand without the list, each with the rows that it is for.

    "Otherwise refused" tells a person nothing. So each earlier rule with another outcome adds the first of its
    conditions that the person fails, turned round.
    """
    rows = Rows(people)
    conditions = list(dict.fromkeys(condition for rule in rules for condition in rule.conditions))
    # Each condition, and then the ways of failing it. A row passes exactly one of these tests.
    cases = {condition: [condition, *_opposites(condition)] for condition in conditions}
    passed = {"rule": rules.match(people)}
    for index, tests in enumerate(cases.values()):
        passed[f"condition {index}"] = np.argmax([test.holds(rows) for test in tests], axis=0)

    table = pd.DataFrame(passed)
    own_rules = []
    for members in table.groupby(list(table)).indices.values():
        first, *choices = table.iloc[members[0]]
        met = {condition: cases[condition][choice] for condition, choice in zip(conditions, choices, strict=True)}
        deciding = rules[first]
        rivals = [rule for rule in rules.rules[:first] if rule.outcome != deciding.outcome]
        escapes = [next(met[own] for own in rival.conditions if met[own] != own) for rival in rivals]
        own_rules.append((Rule(merge([*deciding.conditions, *escapes]), deciding.outcome), members))
    return own_rules


def _opposites(condition: Condition) -> list[Condition]:
    """Tests that between them pass every row that the condition fails."""
    if isinstance(condition, Members):
        others = Members(condition.column, condition.values, negated=not condition.negated)
        return [others, Members(condition.column, (), missing=True)]
    assert isinstance(condition, Interval)  # RuleSearch makes no m-of-n conditions.
    below = Interval(condition.column, high=condition.low, is_duration=condition.is_duration)
    above = Interval(condition.column, low=condition.high, is_duration=condition.is_duration)
    blank = Interval(condition.column, math.inf, -math.inf, missing=True)
    return [below, above, blank]
