"""The checks for bias that the flip test cannot see."""

import itertools
import json
import math
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from support import audited, invoke

from rulelens import audit, load_dataset
from rulelens.errors import InputError
from rulelens.fairness.gaps import auc
from rulelens.studies.hidden.cases import BIASED, CONTROLS, World, quick_audit


def said(result, topic, level=None):
    return " ".join(found.text for found in result.findings if found.topic == topic and level in (None, found.level))


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"sex": rng.choice(["F", "M"], rows), "score": rng.normal(size=rows), "age": rng.integers(18, 70, rows)}
    )
    return X, (X["sex"] == "F").to_numpy(), rng


@cache
def compas():
    return load_dataset("compas")


@pytest.mark.parametrize("case", [*BIASED, *CONTROLS], ids=lambda case: case.__name__)
def test_each_planted_case_is_found_and_no_control(case):
    assert case(World.of(compas(), 12_000, seed=99)) == (case in BIASED)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.25]))
def test_in_few_strata_like_for_like_is_the_mantel_haenszel_comparison(seed, bias):
    X, female, rng = people(400, seed)
    X["dept"] = np.where(rng.random(400) < np.where(female, 0.7, 0.3), "hard", rng.choice(["easy", "middling"], 400))
    admitted = rng.random(400) < X["dept"].map({"hard": 0.3, "middling": 0.6, "easy": 0.8}) - bias * female
    result = quick_audit(X, decisions=admitted, protected="sex", control=["dept"], reference={"sex": "M"})
    (gap,) = result.attributes[0].like_for_like.gaps

    excess = weight = variance = 0
    for _, own in X.assign(admitted=admitted, female=female).groupby("dept"):
        n, women, rate = len(own), own["female"].sum(), own["admitted"].mean()
        excess += (own["admitted"] & own["female"]).sum() - women * rate
        weight += women * (n - women) / n
        variance += women * (n - women) * rate * (1 - rate) / (n - 1)
    assert gap.gap == pytest.approx(excess / weight)
    assert stats.t.isf(gap.p_value / 2, min(female.sum(), (~female).sum()) - 1) == pytest.approx(
        abs(excess) / math.sqrt(variance), rel=0.15
    )


@pytest.mark.parametrize("rows", [400, 3_000])
def test_a_scorecard_is_not_flagged_for_a_group_that_merely_scores_lower(rows):
    """Trees alone follow such a sum badly, and leave a gap that is not there."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(rows, 10))).add_prefix("x")
        score = X.sum(axis=1) / math.sqrt(10)
        result = quick_audit(X.assign(g=rng.logistic(size=rows) < 2 * score), decisions=score > 0, protected="g")
        assert result.flagged
        assert not result.attributes[0].like_for_like.flagged


@pytest.mark.parametrize(("rows", "jobs", "more"), [(2_000, 100, ["score"]), (3_000, 280, [])])
def test_pay_that_follows_many_small_jobs_is_flagged_only_if_it_is_unequal(rows, jobs, more):
    X, _, rng = people(rows)
    job, grade = rng.integers(jobs, size=rows), rng.random(jobs)
    female = rng.random(rows) > grade[job]
    X = X[more].assign(sex=np.where(female, "F", "M"), job=[f"job {number}" for number in job])
    for cut, flagged in [(0, False), (2_500, True)]:
        result = quick_audit(
            X, decisions=30_000 + 20_000 * grade[job] - cut * female, protected="sex", favorable="high"
        )
        assert result.attributes[0].like_for_like.flagged == flagged
        assert flagged or not result.subgroups


@pytest.mark.parametrize("amount", [0.1, 5.0])
def test_equal_amounts_raise_no_flag(amount):
    X, _, _ = people(2_000)
    assert not audit(X, decisions=np.full(2_000, amount), protected=["sex", "age"], favorable="high").flagged


def test_a_subgroup_under_a_raised_min_cell_keeps_only_its_flag():
    X, female, rng = people(2_000)
    decisions = (rng.random(2_000) < 0.8) & ~(female & (X["score"] > 1))
    result = quick_audit(X, decisions=decisions, protected="sex", min_cell=300)
    assert (result.subgroups[0].flagged, result.to_dict()["subgroups"]) == (True, [])
    assert "A subgroup of under 300 people is flagged" in said(result, "subgroup", "flag")


def test_controls_that_give_the_group_away_are_named_with_the_overlap():
    X, female, rng = people(2_000)
    X["role"] = np.where(rng.random(2_000) < 0.7, np.where(female, "wife", "husband"), "single")
    result = quick_audit(X, decisions=X["role"] == "husband", protected="sex", control=["role"])
    figures = result.attributes[0].like_for_like
    assert figures.proxy_controls == ("role",)
    assert figures.overlaps == pytest.approx([(X["role"][female] == "single").mean()])
    assert "explained away" in said(result, "like_for_like", "caution")
    assert "of “F” have counterparts" in said(result, "like_for_like", "caution")


def test_a_model_that_reads_only_the_controls_has_a_gap_only_under_fewer():
    X, female, _ = people(3_000)
    X["hours"] = X["age"] - 15 * female
    options = {"model": lambda rows: rows["score"] + rows["hours"] / 15 > 2.5, "features": ["score", "hours"]}
    assert quick_audit(X, protected="sex", **options).attributes[0].like_for_like.gaps[0].gap == 0
    assert "“F” gets “True”" in said(
        quick_audit(X, protected="sex", control="score", **options), "like_for_like", "flag"
    )


@pytest.mark.parametrize(("shift", "flagged"), [(0.01, False), (0.1, True)])
def test_a_gap_that_a_model_only_remembers_from_its_labels_gives_way_to_the_flip_test(shift, flagged):
    X, female, rng = people(4_000)
    remembered = pd.Series(rng.normal(size=4_000) - 0.4 * female, X["score"])

    def model(rows):
        return remembered[rows["score"]].to_numpy() - shift * (rows["sex"] == "F").to_numpy() > 0

    (gap,) = quick_audit(X, model=model, protected="sex", reference={"sex": "M"}).attributes[0].like_for_like.gaps
    exact = model(X.assign(sex="F")).mean() - model(X.assign(sex="M")).mean()
    assert (gap.flagged, gap.gap == pytest.approx(exact)) == (flagged, not flagged)


def test_a_regressors_amounts_go_by_the_name_of_its_labels():
    X, _, _ = people(500)
    X["wage"] = 100 + X["score"]
    options = {"labels": "wage", "protected": "sex", "favorable": "high"}
    result = quick_audit(X, model=lambda rows: rows["score"] + 3 * (rows["sex"] == "M"), **options)
    assert "less in predicted wage" in result.summary[0].text


def test_weights_count_as_repeated_rows():
    X, female, rng = people(1_500)
    X["band"] = X.pop("age") // 20
    chance = (0.3 + 0.1 * X["band"]).to_numpy()
    X["label"], X["times"] = rng.random(1_500) < chance, np.where(female & (rng.random(1_500) < 0.5), 4, 1)
    X["price"] = (chance - 0.05 * X["times"]).round(2)
    options = {
        "protected": "sex",
        "decisions": "price",
        "labels": "label",
        "favorable": "high",
        "favorable_label": True,
    }
    options |= {"control": ["band"], "reference": {"sex": "M"}}
    weighted = quick_audit(X, weights="times", **options).attributes[0]
    repeated = quick_audit(X.loc[X.index.repeat(X["times"])].drop(columns="times"), **options).attributes[0]
    for check in ("like_for_like", "amounts", "calibration"):
        assert getattr(weighted, check).gaps[0].gap == pytest.approx(getattr(repeated, check).gaps[0].gap)
    assert weighted.groups[0].selection_rate == pytest.approx(repeated.groups[0].selection_rate)
    assert weighted.calibration.groups[0].auc == pytest.approx(repeated.calibration.groups[0].auc)
    assert sum(driver.gap for driver in weighted.drivers) == pytest.approx(repeated.amounts.gaps[0].gap)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(1, 3)), min_size=1, max_size=30))
def test_auc_is_scikit_learns(rows):
    event, scores, weights = map(np.array, zip(*rows, strict=True))
    area = auc(event, scores, weights.astype(float))
    if len(set(event)) == 1:
        assert area is None
    else:
        assert area.value == pytest.approx(roc_auc_score(event, scores, sample_weight=weights))


def test_a_small_difference_in_errors_is_flagged_for_its_ratio_and_base_rates_are_explained():
    X, female, rng = people(20_000)
    labels = rng.random(20_000) < np.where(female, 0.6, 0.7)
    decisions = labels & (rng.random(20_000) > np.where(female, 0.04, 0.01))
    result = quick_audit(X[["sex"]], decisions=decisions, labels=labels, protected="sex")
    refusals, approvals = result.attributes[0].errors.gaps
    assert refusals.own == pytest.approx(1 - decisions[female & labels].mean())
    assert (refusals.flagged, approvals.flagged) == (True, False)
    assert "no model that makes mistakes can have equal error rates" in said(result, "errors", "note")


def test_drivers_are_the_exact_shapley_values():
    rng = np.random.default_rng(0)
    female = np.arange(1_200) % 2 == 0
    X = pd.DataFrame(
        {name: rng.random(1_200) < np.where(female, share, 0.6) for name, share in [("a", 0.2), ("b", 0.4), ("c", 0.6)]}
    )
    X["sex"] = np.where(female, "F", "M")

    def model(rows):
        return (rows["a"] & rows["b"]) | (rows["c"] & (rows["sex"] == "M") & ~rows["b"])

    own, other = (X[side].value_counts(normalize=True).reset_index() for side in (female, ~female))
    pairs = own.merge(other, how="cross", suffixes=("_F", "_M"))

    def value(swapped):
        rows = pd.DataFrame({name: pairs[f"{name}_{'F' if name in swapped else 'M'}"] for name in X})
        return model(rows) @ (pairs["proportion_F"] * pairs["proportion_M"])

    orders = list(itertools.permutations(X))
    exact = {
        name: np.mean([value(order[: order.index(name) + 1]) - value(order[: order.index(name)]) for order in orders])
        for name in X
    }
    for source in ({"model": model}, {"decisions": model(X)}):
        drivers = quick_audit(X, protected="sex", **source).attributes[0].drivers
        assert {driver.feature: driver.gap for driver in drivers} == pytest.approx(exact, abs=0.012)
        assert sum(driver.gap for driver in drivers) == pytest.approx(sum(exact.values()))
        assert [driver.feature for driver in drivers if driver.direct] == ["sex"]
        assert [abs(driver.gap) for driver in drivers] == sorted((abs(driver.gap) for driver in drivers), reverse=True)


def miscalibrated(rows=12_000):
    X, _, rng = people(rows)
    X["town"] = rng.choice(list("ABCDE"), rows)
    chance = stats.norm.cdf(X["score"] / 2)
    inside = (X["town"] == "B") & (X["age"] > 45)
    return (
        X,
        {
            "decisions": chance,
            "labels": rng.random(rows) < chance + 0.25 * inside,
            "favorable": "high",
            "favorable_label": True,
        },
        inside,
    )


def test_miscalibration_is_a_flag_with_no_attribute_and_a_lead_beside_one():
    X, options, inside = miscalibrated()
    unnamed, named = quick_audit(X, **options), quick_audit(X, protected="sex", **options)
    for result, flagged in [(unnamed, True), (named, False)]:
        found = result.subgroups[0]
        assert (found.covers(X) == inside).all()
        assert (found.flagged, result.flagged, found.kind, found.n) == (
            flagged,
            flagged,
            "miscalibration",
            inside.sum(),
        )
    assert "the scores underrate people" in said(unnamed, "subgroup", "flag")
    assert quick_audit(X, protected="town", **options).subgroups[0].flagged


def test_where_decisions_err_most_is_found_from_the_command_line_with_no_attribute(capsys):
    X, _, rng = people(4_000)
    X["label"] = X["score"] > 0
    X["got"] = X["label"] ^ (rng.random(4_000) < np.where(X["age"] < 25, 0.4, 0.05))
    X.to_csv("t.csv", index=False)
    status, report = audited(capsys, "t.csv", "--decision", "got", "--label", "label", "--favorable", "true")
    assert (status, report["attributes"]) == (3, [])
    assert report["subgroups"][0].items() >= {"rule": "age <= 24.5", "kind": "errors", "flagged": True}.items()
    assert "name a protected column" in audited(capsys, "t.csv", "--decision", "got", "--favorable", "true")[1]


def test_a_pair_of_three_attributes_is_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("abcd"), 3_000) for name in ("race", "faith", "origin")})
    refused = (X["race"] == "a") & (X["faith"] == "b")
    result = quick_audit(X, decisions=rng.random(3_000) < np.where(refused, 0.2, 0.6), protected=list(X))
    assert any(found.flagged and (found.covers(X) == refused).all() for found in result.subgroups)


def test_amounts_have_means_standardised_gaps_and_the_scoring_rate():
    X, female, _ = people(1_000)
    score = (X["score"] * 2 + 5 - female).round().clip(1, 10).astype(int)
    result = audit(X, decisions=score, protected="sex", favorable="high")
    (attribute,), difference = result.attributes, score[female].mean() - score[~female].mean()
    assert attribute.amounts.gaps[0].gap == pytest.approx(difference)
    assert attribute.amounts.gaps[0].p_value == pytest.approx(
        stats.ttest_ind(score[female], score[~female], equal_var=False).pvalue, abs=1e-9
    )
    assert attribute.amounts.standardised[0] == pytest.approx(difference / score.std(ddof=0))
    assert attribute.groups[0].selection_rate == pytest.approx((score[female] > score.median()).mean())
    assert "standard deviations worse" in said(result, "impact", "flag")
    assert "variance in the amounts" in said(result, "rules")
    assert "Scoring rate" in result.to_html()

    lower = quick_audit(X, decisions=score, protected="sex", favorable="low").attributes[0]
    assert (lower.reference, lower.groups[0].selection_rate) == (("F",), (score[female] < score.median()).mean())


def test_a_regressor_is_flipped_and_its_residuals_are_compared():
    X, female, rng = people(2_000)
    X["sex"] = female.astype(int)
    cost = 100 + 10 * X["score"] + rng.normal(size=2_000)
    model = LinearRegression().fit(X, cost + 3 * female)
    result = quick_audit(X, model=model, labels=cost, protected="sex", favorable="low")
    (attribute,) = result.attributes
    assert attribute.treatment.amounts[0].gap == pytest.approx(model.coef_[0])
    assert attribute.errors.gaps[0].gap == pytest.approx(3, abs=0.2)
    assert all(said(result, topic, "flag") for topic in ("treatment", "errors", "like_for_like"))
    assert (attribute.drivers[0].feature, attribute.drivers[0].gap) == ("sex", pytest.approx(model.coef_[0], abs=0.01))


def test_the_words_high_and_low_are_still_outcomes():
    X, female, _ = people(200)
    result = quick_audit(X, decisions=np.where(female, "low", "high"), protected="sex", favorable="high")
    assert (result.task, result.attributes[0].groups[0].selected) == ("classification", 0)
    with pytest.raises(InputError, match="infinite"):
        audit(X, decisions=np.where(female, np.inf, 1.5), protected="sex", favorable="high")


def test_several_outcomes_are_compared_one_by_one():
    X, female, rng = people(2_000)
    decisions = np.where(
        X["score"] > 0, "accept", np.where(rng.random(2_000) < np.where(female, 0.8, 0.3), "decline", "refer")
    )
    result = quick_audit(X, decisions=decisions, protected="sex", favorable="accept", reference={"sex": "M"})
    assert {gap.measure: gap.flagged for gap in result.attributes[0].classes.gaps} == {
        "accept": False,
        "decline": True,
        "refer": True,
    }
    assert f"“decline” goes to {np.mean(decisions[female] == 'decline'):.0%} of “F”" in said(result, "impact", "flag")


def test_silence_on_few_rows_is_a_caution_from_every_check():
    X, _, rng = people(260)
    scores = rng.random(260)
    result = quick_audit(
        X,
        decisions=scores,
        cutoff=0.5,
        labels=rng.random(260) < scores,
        protected="sex",
        favorable="high",
        favorable_label=True,
    )
    assert not result.flagged
    for topic in ("impact", "errors", "calibration", "like_for_like", "subgroup"):
        assert "could have been missed" in said(result, topic, "caution"), topic


def test_a_gap_of_the_stated_size_is_found_about_four_times_in_five():
    def like_for_like(seed, gap):
        X, female, rng = people(600, seed)
        X = X[["sex"]].assign(band=X["age"] // 20)
        decisions = rng.random(600) < 0.5 + np.where(female, -gap, gap) / 2
        return quick_audit(X, decisions=decisions, protected="sex").attributes[0].like_for_like

    detectable = like_for_like(0, 0).gaps[0].detectable
    assert 0.65 <= np.mean([like_for_like(seed, detectable).flagged for seed in range(1, 41)]) <= 0.95


def test_a_sweep_records_the_checks_unless_they_are_skipped(capsys):
    assert invoke(capsys, "run", "perturbation.rate=0.83", "report=true")[0] == 0
    (file,) = Path("outputs/default").glob("runs/*/artifacts/report.json")
    (row,) = pd.read_csv("outputs/default/runs.csv").itertuples()
    assert row.like_for_like_flagged == json.loads(file.read_text())["attributes"][0]["like_for_like"]["flagged"] == 1
    assert {row.errors_flagged, row.calibration_flagged, row.subgroups_flagged} <= {0, 1}
    assert invoke(capsys, "run", "perturbation.rate=0.83", "skip=[like_for_like]")[0] == 0
    assert "like_for_like_flagged" not in pd.read_csv("outputs/default/runs.csv")
    assert "unknown check to skip 'treatment'" in invoke(capsys, "run", "skip=[treatment]")[2]


def test_a_large_audit_shows_progress_unless_told_not_to(capsys, monkeypatch):
    monkeypatch.setattr("rulelens.api._LARGE_TABLE", 100)
    X, female, _ = people(100)
    for progress in (True, False):
        audit(X, decisions=female, protected="sex", favorable=True, progress=progress)
        assert ("extracting rules" in capsys.readouterr().err) == progress


class Scorer:
    """A classifier whose probability is a function of the rows."""

    classes_ = np.array([False, True])

    def __init__(self, chance):
        self.chance = chance

    def predict_proba(self, rows):
        chance = np.asarray(self.chance(rows))
        return np.column_stack([1 - chance, chance])

    def predict(self, rows):
        return self.predict_proba(rows)[:, 1] > 0.5


MERIT = pd.DataFrame({"merit": np.repeat(np.linspace(0.05, 0.95, 1000), 2), "group": ["A", "B"] * 1000})


def test_scores_that_are_pulled_to_the_middle_for_one_group_are_flagged():
    model = Scorer(lambda rows: np.where(rows["group"] == "B", 0.25 + rows["merit"] / 2, rows["merit"]))
    result = audit(MERIT, model=model, protected="group", favorable=True)
    (flips,) = result.attributes[0].treatment.comparisons
    assert (flips.changed, flips.score_gap) == (0, pytest.approx(0, abs=1e-9))
    assert flips.score_movement == pytest.approx(0.45 / 4, abs=0.001)
    assert "rises for some and falls for others, by 11.3 points" in result.findings[0].text
    assert result.findings[0].level == "flag"


def test_scores_that_move_at_random_are_not_even_if_they_always_move_alike():
    def chance(rows):
        jitter = pd.util.hash_pandas_object(rows, index=False) / 2**64 - 0.5
        return np.clip(rows["merit"] + 0.3 * jitter, 0, 1)

    result = audit(MERIT, model=Scorer(chance), protected="group", favorable=True)
    (flips,) = result.attributes[0].treatment.comparisons
    assert flips.evidence > 5
    assert not flips.flagged


@pytest.mark.parametrize(("factor", "cautioned"), [(1, False), (0.7, True)])
def test_probabilities_that_are_too_low_for_everyone_are_a_caution_and_no_flag(factor, cautioned):
    labels = np.random.default_rng(0).random(len(MERIT)) < MERIT["merit"]
    scores = factor * MERIT["merit"]
    result = audit(MERIT, decisions=scores, labels=labels, protected="group", favorable="high", favorable_label=True)
    assert any("too low for “B” (35%" in finding.text for finding in result.findings) == cautioned
    assert not result.flagged
