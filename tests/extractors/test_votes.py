import numpy as np
import pandas as pd
import pytest

from rulelens.extractors import RuleSearch
from rulelens.rules import AtLeast
from rulelens.rules.conditions import tests_of as single_tests


def table(seed=0, rows=2000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(200, size=(rows, 6)), columns=list("abcdef"))


def test_a_true_vote_comes_back_with_its_exact_thresholds():
    X = table(rows=5000)
    y = np.sum([X["a"] > 101, X["b"] <= 77, X["c"] > 130, X["d"] > 58], axis=0) >= 2
    rules = RuleSearch(max_rules=2, m_of_n=True).fit(X, y).rules_
    assert (rules.predict(X) == y).all()
    assert (len(rules), rules.n_conditions) == (2, 4)


def test_an_exact_plain_list_keeps_a_rule_too_rare_to_pay_the_cost_of_votes():
    X = table()[["a"]] // 20
    X["rare"] = X.index.isin(X.index[X["a"] < 3][:3]).astype(int)
    y = (X["a"] > 4) | (X["rare"] == 1)
    assert RuleSearch(m_of_n=True).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("max_conditions", [1, 3])
def test_votes_follow_a_sum_better_and_keep_to_the_limits(max_conditions):
    X, new = table(), table(seed=1)
    options = {"max_rules": 3, "max_conditions": max_conditions, "min_samples": 0}
    plain, voting = (RuleSearch(lambda X: X.sum(axis=1) > 600, m_of_n=on, **options).fit(X) for on in (False, True))
    assert voting.score(new) > plain.score(new)
    for rule in voting.rules_:
        assert len(rule.conditions) <= max_conditions
        assert len(single_tests(rule.conditions)) <= max_conditions + 2
        assert sum(isinstance(condition, AtLeast) for condition in rule.conditions) <= 1


def test_synthetic_rows_keep_columns_together_yet_tell_a_column_from_its_copy():
    X = table(rows=500)[["a"]].assign(copy=lambda X: X["a"])
    asked = []

    def model(rows):
        asked.append(rows)
        return rows["copy"] > 100

    assert RuleSearch(model).fit(X).rules_[0].features == ("copy",)
    assert asked[-1]["a"].corr(asked[-1]["copy"]) > 0.85
