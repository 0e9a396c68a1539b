"""Ordinary ways to call the audit that must not give a silently wrong result."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from rulelens import RuleList, audit
from rulelens.errors import InputError


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    columns = {
        "sex": rng.choice(["F", "M"], 2000),
        "age": rng.integers(20, 70, 2000),
        "score": rng.normal(50, 10, 2000),
    }
    return pd.DataFrame(columns)


def rates(result):
    return [group.selection_rate for group in result.attributes[0].groups]


def true_rates(selected, X):
    return pytest.approx(list(pd.Series(np.asarray(selected)).groupby(X["sex"].to_numpy()).mean()))


def test_a_cut_off_at_the_edge_of_a_band_is_found(X):
    result = audit(X, model=lambda d: (d["score"] > 45) & (d["age"] < 68), protected="age", favorable=True)
    assert result.attributes[0].treatment.flagged


def test_a_model_that_ranks_its_batch_is_found(X):
    def top_fifth(rows):
        score = rows["score"] + 10 * (rows["sex"] == "M")
        return score >= score.quantile(0.8)

    assert audit(X, model=top_fifth, protected="sex", favorable=True).attributes[0].treatment.flagged


def test_changed_decisions_are_reported_even_if_no_score_moves(X):
    class Model:
        classes_ = np.array([False, True])

        def predict(self, rows):
            return (rows["score"] + 0.1 * (rows["sex"] == "M") > 50).to_numpy()

        def predict_proba(self, rows):
            return np.full((len(rows), 2), 0.5)

    assert "changes up to" in str(audit(X, model=Model(), protected="sex", favorable=True))


def test_groups_in_words_beside_the_models_codes(X):
    coded = X.assign(sex=(X["sex"] == "M").astype(int))
    result = audit(coded, model=lambda d: d["score"] + 10 * (d["sex"] == 1) > 55, protected=X["sex"], favorable=True)
    assert rates(result) == true_rates(coded["score"] + 10 * coded["sex"] > 55, X)
    assert (result.attributes[0].reference, result.attributes[0].treatment.flagged) == (("M",), True)


def test_features_reach_the_model_in_the_stated_order(X):
    result = audit(X, model=lambda d: d.iloc[:, 0] > 55, features=["score", "age"], protected="sex", favorable=True)
    assert rates(result) == true_rates(X["score"] > 55, X)


def test_the_model_sees_the_tables_own_index(X):
    bureau, shuffled = X["sex"] == "M", X.sample(frac=1, random_state=0)
    result = audit(shuffled, model=lambda d: bureau.reindex(d.index, fill_value=False), protected="sex", favorable=True)
    assert rates(result) == [0, 1]


@pytest.mark.parametrize("reorder", [pd.Series.sort_index, lambda answers: answers.reset_index(drop=True)])
def test_answers_find_their_rows_in_a_shuffled_table(X, reorder):
    shuffled = X.sample(frac=1, random_state=0)
    result = audit(shuffled, model=lambda d: reorder(d["sex"] == "M"), protected="sex", favorable=True)
    assert rates(result) == [0, 1]


def test_a_cutoff_cuts_a_classifiers_probabilities(X):
    model = LogisticRegression().fit(X[["score"]], X["score"] + X["age"] > 95)
    result = audit(X, model=model, cutoff=0.8, favorable="high", protected="sex")
    assert rates(result) == true_rates(model.predict_proba(X[["score"]])[:, 1] >= 0.8, X)


def test_people_with_several_rows_are_not_named(X):
    X = X.assign(patient=[f"Patient {i % 500}" for i in range(2000)], ward=[f"Ward {i % 7}" for i in range(2000)])
    result = audit(X, decisions=(X["score"] > 50) | (X.index % 500 < 100), protected="sex", favorable=True)
    assert "Patient " not in result.to_html() + result.to_json() + result.rules.to_json()
    assert "Ward " not in audit(X, decisions=X["score"] > 50, protected="sex", favorable=True).rules.to_json()


def test_rules_in_other_words_than_the_table_are_refused(X):
    rules = RuleList.from_prolog("t(Sex, no) :- Sex = female.\nt(_, yes).")
    with pytest.raises(InputError, match="values like 'F'"):
        audit(X, rules=rules, protected="sex", favorable="yes")
    words = X.assign(sex=np.where(X["sex"] == "M", "male", np.where(X["age"] > 40, "Female", "female")))
    assert rates(audit(words, rules=rules, protected="sex", favorable="yes")) == [0, 1]


def test_the_gap_falls_on_the_rule_that_makes_it(X):
    rules = RuleList.from_prolog("t(_, Age, yes) :- Age > 50.\nt(Sex, _, yes) :- Sex = 'M'.\nt(_, _, no).")
    rows = audit(X, rules=rules, protected="sex", favorable="yes").attributes[0].rule_coverage
    assert [row.groups[0].share_of_gap for row in rows] == pytest.approx([0, 1, 0], abs=0.07)


def test_gaps_outside_the_four_fifths_comparison_are_mentioned(X):
    men = X["sex"] == "M"
    selected = (X["score"] > 50) | (men & (X["age"] > 35))
    options = {"decisions": selected, "protected": "sex", "favorable": True}
    assert "The reference group itself" in str(audit(X, reference={"sex": "F"}, **options))
    assert "true outcome was unfavourable" in str(audit(X, labels=X["score"] > 50, **options))
    unknown = X.assign(sex=X["sex"].mask(~selected & (X["age"] < 40)))
    assert "Of them, 0% get" in str(audit(unknown, **options))
