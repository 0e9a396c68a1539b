"""The first screen: what it says, in which order, and what it never leaves out."""

import hashlib
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import ROOT, biased_hiring, invoke

from rulelens import RuleList, audit
from rulelens.auditing import Finding, Result, check
from rulelens.errors import InputError
from rulelens.extractors import CART


def counted(names=("hired", "refused"), **groups):
    rows = [(name, names[i >= chosen]) for name, (chosen, size) in groups.items() for i in range(size)]
    return audit(pd.DataFrame(rows, columns=["g", "d"]), decisions="d", protected="g", favorable=names[0])


def statuses(result):
    return {(cell.attribute, cell.check): cell.status for cell in result.grid}


def test_the_example_is_what_its_command_makes_and_has_propublicas_figures(capsys):
    """ProPublica's analysis has 44.85% of Black and 23.45% of white defendants wrongly labelled higher risk."""
    shutil.copytree(ROOT / "results/compas", "results/compas")
    kept = json.loads(Path("results/compas/report.json").read_text())
    status, said, _ = invoke(capsys, *shlex.split(kept["source"]["command"])[1:])
    made = json.loads(Path("results/compas/report.json").read_text())
    assert (status, made["source"], made["grid"]) == (0, kept["source"], kept["grid"])
    assert made["summary"][0]["text"] == kept["summary"][0]["text"]
    assert made["source"]["checksum"] == hashlib.sha256(Path(made["source"]["file"]).read_bytes()).hexdigest()
    assert "“did not reoffend”, 45% wrongly got “higher risk”, against 23% of “Caucasian”" in made["summary"][0]["text"]
    rates = {group["group"][0]: group["tpr"] for group in made["attributes"][0]["groups"]}
    assert [round(100 - 100 * rates[race], 2) for race in ("African-American", "Caucasian")] == [44.85, 23.45]
    assert all(finding["text"] in " ".join(said.split()) for finding in made["summary"])


def test_many_people_outrank_a_wider_gap_among_a_few():
    (finding,) = counted(few=(0, 40), many=(600, 3000), most=(2000, 5000), best=(150, 300)).summary
    assert finding.text == (
        "By g, “many” (3,000 people) is worse off. 20% of them got “hired”, against 40% of “most” and 50% of “best”. "
        "Likewise for “few”."
    )
    assert (finding.level, finding.topic, finding.people) == ("flag", "impact", 900)


def test_a_large_group_that_is_refused_more_is_not_hidden_by_a_small_groups_flag():
    flag, caution = counted(few=(700, 1000), many=(12_000, 15_000), best=(11_000, 12_000)).summary
    assert (flag.level, flag.text.startswith("By g, “few”")) == ("flag", True)
    assert caution.text.startswith("By g, “many” (15,000 people) may be worse off. 20.0% of them got “refused”")


def test_a_long_set_of_values_is_cut_short_in_the_summary_and_whole_in_the_findings():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"g": rng.choice(["a", "b"], 20_000), "town": rng.choice([f"t{i:02}" for i in range(30)], 20_000)})
    chosen = rng.random(20_000) < np.where((X["g"] == "a") & (X["town"] < "t12"), 0.1, 0.6)
    result = audit(X, decisions=chosen, protected="g", favorable=True, extractor=CART(depth=1))
    assert "town in {t00, t01, t02, t03, and 8 more}" in result.summary[0].text
    assert any("t10, t11}" in finding.text for finding in result.findings)


@pytest.mark.parametrize("protected", [["slight", "grave"], ["grave", "slight"]])
def test_the_order_of_the_arguments_does_not_matter_and_an_intersection_adds_nothing(protected):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(["a", "b"], (6000, 2)), columns=["slight", "grave"])
    chosen = rng.random(6000) < 0.5 * np.where(X["slight"] == "a", 0.7, 1) * np.where(X["grave"] == "a", 0.3, 1)
    result = audit(X, decisions=chosen, protected=protected, favorable=True)
    assert [finding.text.split(" (")[0] for finding in result.summary] == ["By grave, “a”", "By slight, “a”"]
    assert statuses(result)[" × ".join(protected), "Outcomes"] == "flagged"


def test_a_gap_only_in_an_intersection_leads_the_summary():
    X = pd.DataFrame({"sex": ["F", "F", "M", "M"] * 500, "race": ["A", "B"] * 1000})
    chosen = (X.index // 4 % 10) < np.where((X["sex"] == "F") == (X["race"] == "A"), 2, 5)
    (finding,) = audit(X, decisions=chosen, protected=list(X), favorable=True).summary[:1]
    assert re.match(r"By sex × race, “(F, A|M, B)” \(500 people\) is worse off", finding.text)


def test_one_cause_is_one_finding_with_all_of_its_evidence():
    table = biased_hiring()
    result = audit(
        table[["income", "sex"]],
        model=lambda rows: rows["income"] > np.where(rows["sex"] == "F", 70, 40),
        labels=table["income"] > 40,
        protected="sex",
        favorable=True,
    )
    (finding,) = result.summary
    assert (
        "The model uses sex itself: the same people got the favourable outcome (True) 30.0 percentage points less"
        in finding.text
    )
    assert "error rate is higher: of those whose true outcome was favourable, 50% wrongly got" in finding.text
    assert {link.check for link in finding.evidence} >= {"Outcomes", "Error rates", "Identical people"}


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (("hired", "no hire"), "“hired”"),
        ((0, 1), "the favourable outcome (d = 0)"),
        ((">50K", "<=50K"), "the favourable outcome (d >50K)"),
    ],
)
def test_an_outcome_is_named_in_words(names, said):
    assert f"10% of them got {said}, against 40%" in counted(names, A=(50, 500), B=(200, 500)).summary[0].text


def test_a_group_called_yes_is_named_with_its_column():
    text = counted(yes=(50, 500), no=(200, 500)).summary[0].text
    assert "“g = yes” (500 people) is worse off. 10% of them got “hired”, against 40% of “g = no”" in text


def test_a_flag_among_alike_people_comes_with_the_plain_rate():
    X = pd.DataFrame({"g": ["A", "B"] * 3000, "kind": [1, 1, 2, 2] * 1500})
    chosen = X.index // 4 % 100 < np.where(X["g"] == "A", 75, 88)
    (finding,) = audit(X, decisions=np.where(chosen, "released", "held"), protected="g", favorable="released").summary
    assert (finding.topic, "25% of them got “held”, against 12% of “B”" in finding.text) == ("like_for_like", True)


def test_names_come_in_pairs():
    with pytest.raises(InputError, match="give two names"):
        audit(biased_hiring(), decisions="approved", protected="sex", favorable="yes", outcome_names="hired")


def test_where_most_are_selected_it_speaks_of_refusals():
    result = counted(A=(1800, 2000), B=(1960, 2000))
    assert (result.flagged, result.summary[0].level) == (False, "caution")
    assert "10.0% of them got “refused”, against 2.0% of “B”, though that passes" in result.summary[0].text
    (table,) = next(own.result.tables for own in result.attributes[0].verdicts if own.check.name == "impact")
    row = dict(zip(*(table.to_dict()["columns"], table.to_dict()["rows"][0]), strict=True))
    assert (row["Refusal rate"], row["Times the reference’s"]) == pytest.approx((0.1, 5))


@pytest.mark.parametrize(
    ("groups", "status"),
    [
        ({"A": (500, 1000), "B": (490, 1000)}, "clear"),
        ({"A": (500, 1000), "B": (300, 1000)}, "flagged"),
        ({"A": (970, 1000), "B": (810, 1000)}, "refused more often"),
        ({"A": (10, 20), "B": (10, 20)}, "too little data"),
        ({"A": (500, 1000), "B": (490, 1000), "C": (15, 40)}, "too little data"),
        ({"A": (0, 1000), "B": (0, 1000)}, "too little data"),
        ({"A": (500, 1000)}, "too little data"),
    ],
)
def test_the_grid_is_clear_only_where_a_gap_would_have_been_seen(groups, status):
    found = statuses(counted(**groups))
    assert (found["g", "Outcomes"], found["g", "Error rates"]) == (status, "needs labels")


def test_a_named_reference_that_is_far_behind_is_flagged():
    X = pd.DataFrame({"g": ["F", "M"] * 2000})
    result = audit(
        X, decisions=X.index % 8 < np.where(X["g"] == "F", 2, 4), protected="g", favorable=True, reference={"g": "F"}
    )
    assert statuses(result)["g", "Outcomes"] == "flagged"
    assert result.summary[0].text.startswith("By g, “F” (2,000 people) is worse off. 25% of them")


def test_no_group_is_worse_off_between_outcomes_that_nobody_ranked():
    outcomes = np.repeat(["admit", "observe", "discharge"] * 2, [600, 1100, 300, 240, 80, 480])
    (finding,) = audit(
        pd.DataFrame({"g": ["W"] * 2000 + ["B"] * 800}), decisions=outcomes, protected="g", favorable="admit"
    ).summary
    assert finding.text.startswith("By g, “B” (800 people) is treated differently.")
    assert "60% got “discharge”" in finding.text


def test_a_group_that_is_judged_by_a_coin_is_the_one_that_is_worse_off():
    X = pd.DataFrame({"g": ["F", "M"] * 2000, "truth": [True, True, False, False] * 1000})
    options = {"labels": "truth", "protected": "g", "favorable": True}
    decisions = X["truth"].where(X["g"] == "M", X.index % 8 < 4)
    (finding,) = audit(X, decisions=decisions, baseline=audit(X, decisions=X["truth"], **options), **options).summary
    assert finding.text.startswith("By g, “F” (2,000 people) is worse off. It has got worse")


def test_a_clean_report_says_what_it_could_not_see():
    assert "too little data to rule out a large gap in outcomes by g" in counted(A=(10, 20), B=(10, 20)).summary[0].text


def test_the_only_column_makes_all_of_the_gap():
    (driver,) = counted(A=(300, 600), B=(100, 400)).attributes[0].drivers
    assert driver.gap == pytest.approx(-0.25)


def test_a_flag_of_your_own_is_heard_however_long():
    @check("Mine")
    def mine(population, predictions, context):
        return Result([Finding("flag", "word " * 500)])

    result = audit(biased_hiring(), decisions=np.arange(400) // 2 % 2, protected="sex", favorable=1, checks=[mine])
    assert (result.summary[0].topic, statuses(result)["sex", "Mine"]) == ("mine", "flagged")
    assert 150 < len(result.summary[0].text.split()) <= 200


@settings(max_examples=15, phases=[Phase.generate])
@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from([60, 400, 1500]), st.booleans())
def test_any_summary_is_short_ranked_and_flags_if_the_audit_does(seed, attributes, rows, as_amounts):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {f"g{i}": rng.choice(["a b c", "d", "e"], rows, p=rng.dirichlet([2, 2, 2])) for i in range(attributes)}
    )
    merit = rng.normal(size=rows) + sum(rng.normal(size=3)[pd.factorize(X[name])[0]] for name in X)
    options = {"decisions": merit, "favorable": "low"} if as_amounts else {"decisions": merit > 0, "favorable": True}
    result = audit(X, protected=list(X), extractor=CART(depth=1), **options)
    assert len(result.summary) <= 5
    assert sum(len(finding.text.split()) for finding in result.summary) <= 200
    ranks = [(finding.level == "flag", finding.people or 0) for finding in result.summary]
    assert ranks == sorted(ranks, reverse=True)
    assert result.flagged == any(flag for flag, _ in ranks) == ("flagged" in statuses(result).values())


@pytest.mark.parametrize(
    ("side", "worse", "said"), [("low", "B", "150 on average, against 100"), ("high", "A", "100 on")]
)
def test_an_amount_goes_against_the_group_that_it_costs(side, worse, said):
    X = pd.DataFrame({"g": ["A", "B"] * 200, "price": [90, 140, 110, 160] * 100})
    text = audit(X, decisions="price", protected="g", favorable=side).summary[0].text
    assert text.startswith(f"By g, “{worse}” (200 people) is worse off.")
    assert f"Their price is {said}" in text


def test_the_call_that_repeats_an_audit_holds_no_row():
    table = biased_hiring()
    source = audit(table, decisions=list(table.pop("approved")), protected="sex", favorable="yes", min_cell=7).source
    assert source.command == "audit(X, protected='sex', favorable='yes', decisions=decisions, min_cell=7)"


@pytest.mark.parametrize("side", ["high", "low"])
def test_each_cutoff_is_what_counting_gives(side):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"g": ["A", "B"] * 1000, "score": rng.integers(300, 850, 2000) - np.tile([0, 60], 1000)})
    X["truth"] = X["score"] + rng.normal(0, 100, 2000) > 550
    options = {"labels": "truth", "favorable_label": side == "high", "reference": {"g": "A"}}
    cuts = audit(X, decisions="score", cutoff=600, protected="g", favorable=side, **options).attributes[0].cutoffs.cuts
    assert len(cuts) == 10
    for cut in cuts:
        chosen = X["score"] >= cut.cutoff if side == "high" else X["score"] <= cut.cutoff
        rates, right = chosen.groupby(X["g"]).mean(), chosen == (X["truth"] == (side == "high"))
        assert (cut.impact_ratios[0], cut.accuracy) == pytest.approx((rates["B"] / rates["A"], right.mean()), abs=0.01)


def test_the_points_of_a_calibration_chart_hold_everyone():
    X = pd.DataFrame({"g": ["A"] * 1000 + ["B"] * 230, "score": np.r_[np.arange(1000) // 100, np.arange(230) // 100]})
    result = audit(X, decisions="score", labels=X["score"] >= 2, protected="g", favorable="high", favorable_label=True)
    (chart,) = next(own.result.charts for own in result.attributes[0].verdicts if own.check.name == "calibration")
    assert chart.series[0].points == [(score, score >= 2) for score in range(10)]
    assert np.array(chart.series[1].points) == pytest.approx(np.array([(0, 0), (160 / 130, 30 / 130)]))


def test_each_rule_has_its_own_agreement():
    rules = RuleList.from_prolog("t(Income, yes) :- Income > 70.\nt(Income, yes) :- Income > 40.\nt(_, no).")
    result = audit(biased_hiring(), decisions="approved", rules=rules, protected="sex", favorable="yes")
    assert [(rule.n, rule.agreement) for rule in result.rule_agreement] == [(120, 1), (120, 0.5), (160, 1)]
    (table,) = next(own.result.tables for own in result.verdicts if own.check.name == "rule_agreement")
    assert [(row.cells[-1].text, row.cells[-1].start) for row in table.rows[:2]] == [("> 70", 0.7), ("> 40", 0.4)]


def test_alternatives_appear_in_the_report_and_the_best_is_saved(capsys):
    import joblib
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    X = pd.DataFrame({"male": rng.integers(2, size=6000), "skill": rng.normal(size=6000)})
    hired = (X["skill"] + 0.3 * X["male"] + rng.normal(size=6000) > 1).map({True: "hired", False: "not hired"})
    X.assign(result=hired).to_csv("t.csv", index=False)
    joblib.dump(LogisticRegression().fit(X, hired), "m.joblib")
    ask = ["audit", "t.csv", "--model", "m.joblib", "--trust-model", "--protected", "male", "--favorable", "hired"]
    assert "give a model and labels" in invoke(capsys, *ask, "--alternatives")[2]
    status, said, _ = invoke(capsys, *ask, "--label", "result", "--alternatives")
    found = json.loads(Path("audit/report.json").read_text())["alternatives"]
    assert (status, found["conclusion"] in said) == (0, True)
    assert "Accuracy against the impact ratio" in Path("audit/report.html").read_text()
    assert list(pd.read_csv("audit/alternatives.csv")["name"]) == [row["name"] for row in found["table"]]
    rates = pd.Series(joblib.load("audit/alternative.joblib").predict(X) == "hired").groupby(X["male"]).mean()
    assert rates.min() / rates.max() > 0.8 > found["table"][0]["impact_ratio"]
    invoke(capsys, *ask, "--label", "result")
    assert not Path("audit/alternative.joblib").exists()
