import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COLUMNS, WORLD, rule_lists

from rulelens.errors import InputError
from rulelens.rules import AtLeast, Interval, Members, Rule, RuleList
from rulelens.rules.thresholds import find_threshold


def holds(condition, row):
    """The meaning of a condition, one row at a time."""
    if isinstance(condition, AtLeast):
        return sum(holds(test, row) for test in condition.tests) >= condition.m
    value = row[condition.column]
    if pd.isna(value):
        return condition.missing
    if isinstance(condition, Members):
        return (value in condition.values) != condition.negated
    return condition.low < value <= condition.high


def decisions(rules):
    return rules.predict(WORLD).tolist()


@given(rule_lists())
def test_the_first_matching_rule_decides(rules):
    expected = [
        next((r.outcome for r in rules if all(holds(c, row) for c in r.conditions)), None)
        for row in WORLD.to_dict("records")
    ]
    assert decisions(rules) == expected


@given(rule_lists())
def test_simplifying_changes_no_decision_and_leaves_nothing_to_drop(rules):
    simple = rules.simplify()
    assert decisions(simple) == decisions(rules)
    for i, rule in enumerate(simple):
        before, after = simple.rules[:i], simple.rules[i + 1 :]
        assert decisions(replace(simple, rules=before + after)) != decisions(rules)
        for condition in rule.conditions:
            shorter = Rule(tuple(c for c in rule.conditions if c is not condition), rule.outcome)
            assert decisions(replace(simple, rules=(*before, shorter, *after))) != decisions(rules)


@given(rule_lists(), st.sampled_from(list(WORLD)))
def test_a_column_is_used_only_if_it_can_change_a_decision(rules, column):
    others = [WORLD[name] for name in WORLD if name != column]
    assert rules.uses(column) == (
        pd.Series(decisions(rules)).groupby(others, dropna=False).nunique(dropna=False).max() > 1
    )


@given(rule_lists())
def test_a_json_round_trip_changes_no_decision(rules):
    text = rules.to_json()
    json.loads(text, parse_constant=pytest.fail)
    assert decisions(RuleList.from_json(text)) == decisions(rules)
    assert str(RuleList.from_json(text)) == str(rules)


@settings(max_examples=30)
@given(rule_lists(total=True))
def test_the_change_found_is_real_and_has_the_fewest_columns(rules):
    outcomes, rows = rules.predict(WORLD), WORLD.iloc[::17]
    cells = WORLD.astype(object).fillna("missing").to_numpy()
    for i, found in rules.explain(rows).iterrows():
        differs = cells != cells[i]
        # A change may fill in a missing value, but never takes one away.
        reachable = (outcomes != outcomes[i]) & ~(differs & (cells == "missing")).any(axis=1)
        if not reachable.any():
            assert found["change"] is None
            continue
        assert len(found["change"]) == differs[reachable].sum(axis=1).min()
        assert rules.predict(WORLD.loc[[i]].assign(**found["change"]))[0] == found["new_outcome"] != outcomes[i]


def test_a_change_respects_fixed_columns_and_whole_numbers():
    rules = RuleList.from_prolog("t(Sex, Age, y) :- Sex = m.\nt(Sex, Age, y) :- Age > 37.5.\nt(Sex, Age, n).")
    found = rules.explain(pd.DataFrame({"sex": ["f", "m"], "age": [30, 20]}), outcome="y", fixed=["sex"])
    assert found[["rule", "change"]].to_numpy().tolist() == [[3, {"age": 38}], [1, {}]]


def test_conditions_on_one_column_merge():
    rules = RuleList((Rule((Interval("x", high=9), Interval("x", high=4)), "a"), Rule((), "b")), COLUMNS)
    assert str(rules.simplify()) == "1. if x <= 4 then a\n2. otherwise b"


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(0.001, 0.003, 0.002), (37, 38, 37.5), (0, 1, 0.5), (-3, 8, 0), (7000, 7298, 7100)]
)
def test_thresholds_are_short(low, high, expected):
    assert find_threshold(float(low), float(high)) == expected


@given(st.floats(allow_nan=False), st.floats(allow_nan=False))
def test_a_threshold_always_separates(a, b):
    low, high = sorted([a, b])
    assert low == high or low <= find_threshold(low, high) < high


def test_text_says_what_a_missing_value_does():
    assert str(Interval("x", 1, 2, missing=True)) == "(1 < x <= 2 or missing)"
    assert str(Interval("x", math.inf, -math.inf, missing=True)) == "x is missing"
    assert str(Members("area", ("Rural", "Urban"))) == "area in {Rural, Urban}"


def test_an_array_is_read_in_column_order():
    rules = RuleList.from_prolog("t(A, B, 1) :- B > 1.\nt(A, B, 0).")
    assert rules.predict(np.array([[5, 0], [0, 5]])).tolist() == [0, 1]


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "rules": [{}]}'])
def test_bad_json_is_refused(text):
    with pytest.raises(InputError, match="cannot read the rules"):
        RuleList.from_json(text)
