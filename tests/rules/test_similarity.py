import math
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from support import WORLD, rule_lists

from rulelens.errors import InputError
from rulelens.rules import Column, Interval, Linear, Rule, RuleList

X = pd.DataFrame({"x": np.arange(10.0)})


def steps(*pairs, default=None):
    """Rules of the form "if x <= bound then outcome"."""
    rules = [Rule((Interval("x", high=bound),), outcome) for bound, outcome in pairs]
    return RuleList(tuple(rules if default is None else [*rules, Rule((), default)]), (Column("x", "numeric"),))


@settings(max_examples=40)
@given(rule_lists(), rule_lists(total=True))
def test_it_is_symmetric_and_behaviour_is_the_share_of_equal_decisions(one, other):
    found, swapped = one.similarity(other, WORLD), other.similarity(one, WORLD)
    assert (found.behaviour, found.structure) == (swapped.behaviour, pytest.approx(swapped.structure))
    assert found.behaviour == np.mean(one.predict(WORLD) == other.predict(WORLD))
    assert found.undecided_by_one == pd.isna(one.predict(WORLD)).sum()
    assert 0 <= found.structure <= 1


@settings(max_examples=30)
@given(rule_lists(total=True))
def test_a_list_is_the_same_as_itself_simplified_or_harmlessly_reordered(rules):
    orders = [RuleList((*start, *rules.rules[3:]), rules.columns) for start in permutations(rules.rules[:3])]
    harmless = [order for order in orders if (order.predict(WORLD) == rules.predict(WORLD)).all()]
    for same in [rules.simplify(), harmless[0], harmless[-1]]:
        found = rules.similarity(same, WORLD)
        assert (found.behaviour, found.structure) == (1, 1)


def test_rules_are_paired_one_to_one_whatever_their_outcomes():
    halves = steps((4, "a"), default="b")
    thirds = steps((2, "a"), (5, "c"), default="b")
    assert halves.similarity(thirds, X).structure == pytest.approx(2 * (3 / 5 + 4 / 5) / 5)
    opposite = halves.similarity(steps((4, "b"), default="a"), X)
    assert (opposite.behaviour, opposite.structure) == (0, 1)


def test_undecided_rows_are_counted_and_never_agree():
    found = steps((3, "a")).similarity(steps((7, "a")), X)
    assert (found.behaviour, found.undecided_by_one, found.undecided_by_both) == (0.5, 4, 2)
    nothing = steps((-1, "a")).similarity(steps((-1, "a")), X)
    assert math.isnan(nothing.behaviour) and math.isnan(nothing.structure)
    assert steps((-1, 0.5)).similarity(steps(default=0.5), X).behaviour == 0


def test_amounts_are_compared_by_concordance():
    line, stairs = steps(default=Linear(0, (("x", 1, 0),))), steps((4, 2.5), default=8.5)
    a, b = line.predict(X).astype(float), stairs.predict(X)
    lin = 2 * np.cov(a, b, bias=True)[0, 1] / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)
    assert line.similarity(stairs, X).behaviour == stairs.similarity(line, X).behaviour == pytest.approx(lin)
    assert steps(default=0.5).similarity(steps(default=0.5), X).behaviour == 1
    whole, near = steps((4, 100), default=200), steps((4, 101), default=201)
    assert whole.similarity(near, X).behaviour == 0
    assert whole.similarity(near, X, regression=True).behaviour > 0.99


def test_a_class_is_the_same_however_it_is_spelled():
    assert steps((4, 1), default=0).similarity(steps((4, "1"), default=0.0), X).behaviour == 1


def test_unlike_things_are_refused():
    with pytest.raises(InputError, match="classes cannot be compared as amounts"):
        steps(default="a").similarity(steps(default=0.5), X)
    with pytest.raises(InputError, match="must be a RuleList"):
        steps(default="a").similarity("otherwise a", X)
