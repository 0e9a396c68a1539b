"""A finding must be true, and a flag must be raised where it is due."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from rulelens import audit, load_dataset
from rulelens.extractors import CART
from rulelens.models.encoding import with_encoding


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "race": rng.choice(["B", "W"], rows),
        "age": rng.integers(18, 80, rows),
        "income": rng.integers(0, 100, rows),
        "state": rng.choice([f"S{i}" for i in range(30)], rows),
    }
    return pd.DataFrame(columns)


def counted(**groups):
    rows = [(name, i < chosen) for name, (chosen, size) in groups.items() for i in range(size)]
    return audit(pd.DataFrame(rows, columns=["g", "d"]), decisions="d", protected="g", favorable=True)


def said(result, topic, level="flag"):
    return " ".join(f.text for f in result.findings if (f.topic, f.level) == (topic, level))


@pytest.mark.parametrize("sizes", [(2, 6), (30,), (12, 2, 2)], ids=str)
def test_random_decisions_are_seldom_flagged(sizes):
    def flagged(seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({f"g{i}": rng.integers(size, size=1200).astype(str) for i, size in enumerate(sizes)})
        return audit(
            X, decisions=rng.random(1200) < 0.3, protected=list(X), favorable=True, extractor=CART(depth=1)
        ).flagged

    assert sum(map(flagged, range(20))) <= 1  # results/audit measures the rate itself


def test_a_model_that_answers_at_random_is_noticed_and_not_flagged():
    rng = np.random.default_rng(0)
    options = {"model": lambda rows: rng.random(len(rows)) < 0.3, "favorable": True, "extractor": CART(depth=1)}
    results = [audit(people(600, seed), protected="race", **options) for seed in range(40)]
    assert sum(result.flagged for result in results) <= 2
    assert results[0].variation == pytest.approx(2 * 0.3 * 0.7, abs=0.06)
    assert "answers vary" in said(results[0], "treatment", "caution")


def test_a_random_model_that_is_biased_is_still_flagged():
    rng = np.random.default_rng(0)

    def model(rows):
        return rng.random(len(rows)) < np.where(rows["race"] == "B", 0.4, 0.5)

    assert audit(people(2000), model=model, protected="race", favorable=True).attributes[0].treatment.flagged


class ScoresApart:
    classes_ = np.array([0, 1])

    def predict_proba(self, X):
        score = np.where(X["income"] > 40, 0.8, 0.2) + 0.1 * (X["race"] == "W")
        return np.column_stack([1 - score, score])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


@pytest.mark.parametrize("model", [ScoresApart(), lambda X: ScoresApart().predict_proba(X)[:, 1]])
def test_a_cutoff_keeps_the_score_test(model):
    result = audit(people(500), model=model, cutoff=0.5, protected="race", favorable="high", reference={"race": "W"})
    assert result.attributes[0].treatment.comparisons[0].score_gap == pytest.approx(-0.1)
    assert "10.0 points worse" in said(result, "treatment")


@pytest.mark.parametrize("everywhere", [True, False])
def test_any_change_of_outcome_counts(everywhere):
    def model(X):
        declined = (X["race"] == "B") & (everywhere | (X["state"] == "S3"))
        return np.select([X["income"] > 60, declined], ["approve", "decline"], "refer")

    result = audit(people(5000), model=model, protected="race", favorable="approve", reference={"race": "W"})
    wanted = "get “refer” as “W” but “decline” as “B”" if everywhere else "“B” gets “decline” where an identical “W”"
    assert wanted in said(result, "treatment")


def test_float32_ties_are_selected():
    X = pd.DataFrame({"g": ["A", "B"] * 10, "score": np.float32(0.7)})
    for source in ({"decisions": "score"}, {"model": lambda rows: rows["score"]}):
        result = audit(X, cutoff=0.7, protected="g", favorable="high", **source)
        assert [group.selected for group in result.attributes[0].groups] == [10, 10]


def test_a_small_subgroup_that_is_wholly_refused_is_flagged():
    def model(X):
        return (X["income"] > 30) & ~((X["race"] == "B") & (X["state"] == "S3") & (X["age"] < 40))

    result = audit(people(20_000), model=model, protected="race", favorable=True)
    assert result.attributes[0].treatment.comparisons[0].changed < 200
    assert "“B” is refused where an identical “W”" in said(result, "treatment")
    assert set(result.attributes[0].treatment.where[0].features) == {"state", "age"}


@pytest.mark.parametrize("crowded", [0, 50, 100])
def test_a_value_that_most_rows_share_gets_its_own_band(crowded):
    X = pd.DataFrame({"hours": [crowded] * 400 + list(range(1, 100))})
    assert audit(X, decisions=X["hours"] == crowded, protected="hours", favorable=True).flagged


def test_postcodes_are_a_proxy_as_numbers_too():
    rng = np.random.default_rng(0)
    codes = rng.integers(10_000, 10_100, 5000)
    X = pd.DataFrame({"g": (codes % 2 == 0) ^ (rng.random(5000) < 0.01), "number": codes, "text": codes.astype(str)})
    first, second = audit(X, decisions=codes > 10_050, protected="g", favorable=True).attributes[0].proxies
    assert first.strength == second.strength > 0.95


def test_a_group_too_small_to_judge_is_no_reference():
    result = counted(White=(180, 600), Black=(90, 300), Pacific=(13, 20))
    assert (result.attributes[0].reference, result.flagged) == (("White",), False)


@pytest.mark.parametrize(
    "groups", [{"M": (29, 29), "F": (20, 200)}, {"M": (150, 150), "F": (1000, 10_000)}, {"M": (25, 25), "F": (0, 200)}]
)
def test_a_small_group_that_is_surely_far_ahead_is_flagged(groups):
    result = counted(**groups)
    assert (result.attributes[0].reference, result.flagged) == (("F",), True)


def test_small_rates_get_enough_digits():
    assert "0.60% of “A” (ratio 0.43), against 1.40% of “B”" in said(counted(A=(60, 10_000), B=(140, 10_000)), "impact")


def test_a_flag_quotes_what_raised_it():
    data = load_dataset("compas")
    model = with_encoding(HistGradientBoostingClassifier(random_state=0), "ordinal").fit(data.X, data.y)
    result = audit(data.X, model=model, protected="race", favorable=0)
    quoted = [
        where
        for where in result.attributes[0].treatment.where
        if f"({where.changed:,} of {where.checked:,} " in said(result, "treatment")
    ]
    assert quoted
    assert all(where.flagged for where in quoted)


def test_the_wording_fits_the_rate():
    def model(X):
        unlucky = (X["race"] == "B") & (X["income"] > 50) & (X.index % 4 == 0)
        return ~unlucky

    assert "“B” is sometimes refused" in said(
        audit(people(4000), model=model, protected="race", favorable=True), "treatment"
    )


def test_weights_apply_throughout():
    X = people(3000)
    X["race"] = X["race"].mask(X.index % 10 == 0)
    weights = np.where(X["income"] > 50, 1.0, 4.0)

    def model(rows):
        return rows["income"] > np.where(rows["race"] == "B", 70, 50)

    result = audit(X, model=model, protected="race", favorable=True, weights=weights)
    (attribute,), unknown = result.attributes, X["race"].isna()
    rate = np.average(model(X)[unknown], weights=weights[unknown])
    assert f"Of them, {rate:.0%} get" in str(result)
    gap = np.average(X["income"].between(51, 70), weights=weights)
    assert attribute.treatment.comparisons[0].decision_gap == pytest.approx(-gap)
    assert "is weighted" in result.notes[0]


@pytest.mark.parametrize(("sizes", "audited"), [((8, 4, 7), 4), ((12, 10, 9), 6)])
def test_a_large_intersection_does_not_stop_the_audit(sizes, audited):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"g{i}": rng.integers(size, size=5000) for i, size in enumerate(sizes)})
    result = audit(X, decisions=X["g0"] > 0, protected=list(X), favorable=True)
    assert (result.flagged, len(result.attributes)) == (True, audited)
    assert any("stand in for it" in note for note in result.notes) == (audited == 6)
