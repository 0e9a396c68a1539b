import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from rulelens import RuleList, audit, load_dataset
from rulelens.errors import InputError


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    sex = rng.choice(["F", "M"], 3000)
    return pd.DataFrame(
        {
            "applicant_id": rng.permutation(3000) + 10_000,
            "name": [f"Person Number{i}" for i in range(3000)],
            "sex": pd.Categorical(sex),
            "income": rng.integers(0, 100, 3000),
            "region": rng.choice(["north", "south", "east", "west"], 3000),
            "club": np.where(rng.random(3000) < 0.8, sex == "F", rng.random(3000) < 0.5),
        }
    )


def treatment(X, model, **options):
    return audit(X, model=model, **{"protected": "sex", "favorable": True} | options).attributes[0].treatment


def test_flips_are_counted_and_located(people):
    def model(X):
        assert X.dtypes.equals(people.dtypes)
        return (X["income"] > 40) & ~((X["sex"] == "F") & (X["region"] == "south"))

    found, hit = treatment(people, model), people.eval("income > 40 and region == 'south'")
    (comparison,) = found.comparisons
    assert found.flagged
    assert (comparison.group, comparison.lose, comparison.gain) == (("F",), hit.sum(), 0)
    assert comparison.members_lose == (hit & (people["sex"] == "F")).sum()
    assert [(where.rule, where.rate) for where in found.where] == [("region = south", 1)]


def test_opposite_treatments_do_not_cancel(people):
    found = treatment(people, lambda X: (X["sex"] == "F") == (X["income"] >= 50))
    assert not found.comparisons[0].flagged
    assert found.flagged
    assert {where.direction for where in found.where} == {"loses", "gains"}


def test_a_trivial_gap_is_not_flagged_however_significant(people):
    found = treatment(people, lambda X: X["income"] + (X["sex"] == "M") > 40)
    assert found.comparisons[0].p_value < 1e-4
    assert not found.flagged


def test_a_gap_in_scores_alone_is_flagged(people):
    class Model:
        classes_ = np.array([False, True])

        def predict_proba(self, X):
            score = np.where(X["income"] > 40, 0.8, 0.2) + 0.1 * (X["sex"] == "M")
            return np.column_stack([1 - score, score])

        def predict(self, X):
            return self.predict_proba(X)[:, 1] > 0.5

    found = treatment(people, Model())
    assert (found.flagged, found.comparisons[0].lose) == (True, 0)
    assert abs(found.comparisons[0].score_gap) == pytest.approx(0.1)


def test_a_proxy_is_found_where_the_flip_test_sees_nothing(people):
    result = audit(people, model=lambda X: ~X["club"] & (X["income"] > 20), protected="sex", favorable=True)
    (attribute,) = result.attributes
    assert (attribute.treatment.flagged, attribute.used_by_rules, result.flagged) == (False, False, True)
    assert attribute.proxies[0].feature == "club"
    assert ("club",) in [row.proxies for row in attribute.rule_coverage]


def test_the_model_need_not_take_the_protected_column(people):
    inputs = people[["region", "income"]]
    encode = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(inputs, people["income"] > 50)
    for found in (treatment(people, model), treatment(inputs, model, protected=people["sex"])):
        assert (found.flagged, found.reads) == (False, False)
    with pytest.raises(InputError, match="needs a column that the table lacks"):
        treatment(people.drop(columns="income"), model)


def test_a_band_is_flipped_to_a_real_value(people):
    found = treatment(people, lambda X: X["income"] > 25, protected="income", bands={"income": [25]})
    assert found.comparisons[0].lose == len(people)


def test_identifiers_stay_out_of_the_rules_and_the_report(people):
    result = audit(people, decisions=people["applicant_id"] > 11_000, protected="sex", favorable=True)
    assert set(result.left_out) == {"applicant_id", "name"}
    assert result.attributes[0].treatment is None
    assert "too unfaithful" in str(result)
    assert "Person Number" not in result.to_html() + result.to_json() + result.rules.to_json()


def test_row_numbers_are_identifiers_after_some_rows_were_taken_out():
    rng = np.random.default_rng(0)
    kept = np.flatnonzero(rng.random(400) < 0.8)
    X = pd.DataFrame({"seq": kept, "rownames": rng.permutation(kept), "pay": 37 * kept, "g": kept % 2})
    assert set(audit(X, decisions=kept > 99, protected="g", favorable=True).left_out) == {"seq", "rownames"}


def test_rules_that_distort_the_disparity_are_called_out(people):
    rules = RuleList.from_prolog("t(Sex, true) :- Sex = 'M'.\nt(Sex, false).")
    assert "distort" in str(
        audit(people, decisions=people["income"] > 40, rules=rules, protected="sex", favorable=True)
    )


def test_imported_rules_keep_their_uncovered_rows(people):
    rules = RuleList.from_prolog("t(Sex, Income, yes) :- Sex = m, Income > 50.\nt(Sex, Income, no) :- Income =< 50.")
    result = audit(people, rules=rules, protected="sex", favorable="yes")
    uncovered = people.eval("sex == 'F' and income > 50")
    assert result.fidelity == result.coverage == pytest.approx(1 - uncovered.mean())
    assert [cell.n for cell in result.attributes[0].rule_coverage[-1].groups] == [uncovered.sum(), 0]
    assert result.attributes[0].used_by_rules


def test_rules_over_codes_are_refused_on_a_table_of_words(people):
    with pytest.raises(InputError, match="compare 'sex' with a number"):
        audit(people, rules=RuleList.from_prolog("t(Sex, 1) :- Sex > 0.5."), protected="sex", favorable=1)


def test_relationship_is_adults_strongest_proxy_for_sex():
    data = load_dataset("adult")
    assert (
        audit(data.X, decisions=data.y, protected="sex", favorable=">50K").attributes[0].proxies[0].feature
        == "relationship"
    )
