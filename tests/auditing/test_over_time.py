"""Gaps along periods, and against an earlier report."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, invoke

from rulelens import RuleList, audit, load_dataset
from rulelens.errors import InputError
from rulelens.fairness.rates import Rate
from rulelens.tables.periods import periods_of

ASK = ["--protected", "g", "--decision", "d", "--favorable", "yes"]
ALWAYS = RuleList.from_prolog("t(_, yes).")


def table(**groups):
    rows = [(name, "yes" if i < chosen else "no") for name, (chosen, size) in groups.items() for i in range(size)]
    return pd.DataFrame(rows, columns=["g", "d"])


def run(X, **options):
    return audit(X, **{"decisions": "d", "protected": "g", "favorable": "yes", "rules": ALWAYS, **options})


def trends(result):
    return {(own.measure, own.group[0]): own.trend for own in result.attributes[0].change.changes}


def said(result, topic, level):
    return " ".join(own.text for own in result.findings if (own.topic, own.level) == (topic, level))


@given(st.integers(1, 10**7), st.floats(0, 1))
def test_a_rate_is_recovered_from_its_interval(size, share):
    rate = Rate(round(share * size), size)
    found = Rate.behind(rate.value, rate.interval)
    assert (found.value, found.size) == pytest.approx((rate.value, size), rel=1e-4, abs=1e-9)


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        (2250, 1875, {("impact", "B"): "wider"}),
        (1875, 2250, {("impact", "B"): "narrower"}),
        (2250, 2200, {("impact", "B"): "same"}),
        (2250, 0, {("impact", "B"): "wider"}),
        (2000, 3125, {("impact", "A"): "wider"}),  # as wide as before, but now against the other group
        (2000, 2510, {("impact", "B"): "narrower"}),
    ],
)
def test_a_gap_is_wider_narrower_or_the_same(before, after, wanted):
    result = run(table(A=(2500, 5001), B=(after, 5000)), baseline=run(table(A=(2500, 5001), B=(before, 5000))))
    assert trends(result) == wanted
    assert bool(said(result, "change", "flag")) == ("wider" in wanted.values())


def test_a_sure_change_that_is_too_small_to_matter_is_none():
    before = run(table(A=(100_000, 200_000), B=(90_000, 200_000)))
    (found,) = run(table(A=(100_000, 200_000), B=(87_500, 200_000)), baseline=before).attributes[0].change.changes
    assert (found.trend, found.p_value < 0.001) == ("same", True)


def test_halves_seldom_trip_the_gate_and_a_fall_nearly_always_does():
    """results/change measures both rates on many more seeds."""

    def drawn(rng, ratio):
        return table(A=(rng.binomial(5000, 0.4), 5000), B=(rng.binomial(5000, 0.4 * ratio), 5000))

    rng = np.random.default_rng(0)
    baselines = [run(drawn(rng, 0.9)) for _ in range(12)]
    tripped = [
        sum(run(drawn(rng, ratio), baseline=own).attributes[0].change.flagged for own in baselines)
        for ratio in (0.9, 0.75)
    ]
    assert tripped[0] <= 2
    assert tripped[1] == 12


def test_weights_count_for_what_they_are_worth():
    def weighted(chosen, **options):
        X = table(A=(2500, 5000), B=(chosen, 5000))
        return run(X, weights=np.where(X.index % 125 == 0, 1000.0, 1), **options)

    assert set(trends(weighted(1875, baseline=weighted(2250))).values()) == {"same"}


def test_errors_that_get_worse_at_the_same_rates_are_flagged():
    X = table(A=(1000, 2000), B=(1000, 2000))
    worse = X["d"].where((X["g"] == "A") | (X.index % 4 > 0), X["d"].map({"yes": "no", "no": "yes"}))
    found = trends(run(X, labels=worse, baseline=run(X, labels=X["d"])))
    assert (found["wrongful_refusals", "B"], found["impact", "A"]) == ("wider", "same")


def test_a_model_that_starts_to_read_the_attribute_is_flagged_and_its_rules_differ():
    X = pd.DataFrame({"g": ["A", "B"] * 500, "income": np.arange(1000) // 10})
    options = {"protected": "g", "favorable": True}
    before = audit(X, model=lambda rows: rows["income"] >= 50, features=["income"], **options)
    result = audit(
        X, model=lambda rows: rows["income"] >= np.where(rows["g"] == "B", 70, 50), baseline=before, **options
    )
    assert trends(result)["treatment", "B"] == "wider"
    assert (result.rule_change.features_added, result.rule_change.agreement) == (("g",), pytest.approx(0.9, abs=0.005))
    assert "They now test g" in said(result, "change", "caution")


@pytest.mark.parametrize(("side", "wanted"), [("low", ("mean", "B")), ("high", ("mean", "A"))])
def test_a_price_that_rises_for_one_group(side, wanted):
    X = pd.DataFrame({"g": ["A", "B"] * 500, "d": np.arange(1000) // 10 + 0.5})
    options = {"favorable": side, "rules": None}
    result = run(X.assign(d=X["d"] + 20 * (X["g"] == "B")), baseline=run(X, **options), **options)
    assert trends(result)[wanted] == "wider"


def test_the_baselines_bands_and_any_spelling_are_matched():
    X = pd.DataFrame({"Age": np.arange(2000) % 60 + 20, "d": ["yes", "no", "no"] * 666 + ["no"] * 2})
    before = run(X, protected="Age")
    result = run(pd.DataFrame({"age": X["Age"] + 4, "d": X["d"].str.upper()}), protected="age", baseline=before)
    assert [group.name for group in result.attributes[0].groups] == [
        group.name for group in before.attributes[0].groups
    ]
    assert len(result.attributes[0].change.changes) == 3


def test_a_group_that_cannot_be_compared_is_in_the_summary():
    result = run(table(A=(500, 1000), B=(500, 1000), C=(500, 1000)), baseline=run(table(A=(500, 1000), B=(500, 1000))))
    assert "no change could be sought for “C”" in " ".join(finding.text for finding in result.summary)


def test_a_new_group_that_is_flagged_is_a_change():
    result = run(table(A=(500, 1000), B=(500, 1000), C=(70, 700)), baseline=run(table(A=(500, 1000), B=(500, 1000))))
    assert "few or none of “C”" in said(result, "change", "flag")


def test_a_move_between_two_unfavourable_outcomes_is_a_change():
    def triaged(*counts):
        outcomes = np.repeat(["yes", "observe", "discharge"] * 2, [601, 1100, 300, *counts])
        return pd.DataFrame({"g": ["A"] * 2001 + ["B"] * 2000, "d": outcomes})

    before, after = triaged(600, 1100, 300), triaged(600, 200, 1200)
    assert trends(run(after, baseline=run(before)))["“discharge”", "B"] == "wider"
    assert (
        trends(run(pd.concat([before.assign(year=2023), after.assign(year=2024)]), by="year"))["“discharge”", "B"]
        == "wider"
    )


def test_a_period_that_is_withheld_keeps_its_flag_and_one_just_begun_hides_no_change():
    X = pd.concat(
        [
            along([500, 500]),
            table(A=(400, 800), B=(150, 800)).assign(when="2024-03"),
            table(A=(20, 40), B=(1, 2)).assign(when="2024-04"),
        ]
    )
    result = run(X, by="when")
    assert [(own.withheld, own.flagged, own.impact_ratio) for own in result.attributes[0].by.slices[2:]] == [
        (True, True, None),
        (False, False, None),
    ]
    assert "too few people to compare in “2024-04”" in said(result, "impact", "caution")
    assert "in 2024-03 to 2024-04 as a whole" in said(result, "change", "flag")


def test_the_first_releases_report_is_a_baseline(capsys):
    with tarfile.open(ROOT / "tests/stored/format1/project.tar.xz") as archive:
        archive.extract("audit/report.json", filter="data")
    stored, data = Path("audit/report.json").read_bytes(), load_dataset("loan")
    ask = ["audit", "loans.csv", "--protected", "Gender", "--decision", "status", "--favorable", "Y"]
    ask += ["--baseline", "audit/report.json", "--fail-on", "change"]
    data.X.assign(status=data.y).to_csv("loans.csv", index=False)
    assert "would replace its baseline" in invoke(capsys, *ask)[2]
    assert invoke(capsys, *ask, "--out", "same")[0] == 0
    assert json.loads(Path("same/report.json").read_text())["rule_change"]["agreement"] == 1

    data.X.assign(status=data.y.mask((data.X["Gender"] == "Female") & (data.X.index % 4 > 0), "N")).to_csv(
        "loans.csv", index=False
    )
    status, output, _ = invoke(capsys, *ask, "--out", "worse")
    assert (status, "0.89 times the rate of “Male” in the baseline" in " ".join(output.split())) == (3, True)
    assert Path("audit/report.json").read_bytes() == stored


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is not a report.json"),
        (b"[1]", "is not a report.json"),
        (b'{"format": 1, "rules": [], "columns": []}', "is not a report.json"),
        ({"format": 3}, "from a later release"),
        ({"favorable": "no"}, "favourable outcome is 'no'"),
        ({"attributes": []}, "has no attribute 'g'"),
        (None, "cannot read"),
    ],
)
def test_a_baseline_that_cannot_be_compared_is_refused(capsys, content, cause):
    X = table(A=(50, 100), B=(50, 100))
    X.to_csv("t.csv", index=False)
    if content is not None:
        Path("old.json").write_bytes(
            content if isinstance(content, bytes) else json.dumps(run(X).to_dict() | content).encode()
        )
    status, _, error = invoke(capsys, "audit", "t.csv", *ASK, "--baseline", "old.json")
    assert (status, cause in error, error.count("\n")) == (2, True, 1)


def test_other_groups_altogether_are_refused():
    with pytest.raises(InputError, match="under two of these groups"):
        run(table(F=(50, 100), M=(50, 100)), baseline=run(table(female=(50, 100), male=(50, 100))))


@pytest.mark.parametrize("by", [[], ["--by", "branch"]])
def test_a_gate_on_change_with_nothing_to_compare_does_not_pass(capsys, by):
    table(A=(100, 200), B=(100, 200)).assign(branch=[1, 2] * 200).to_csv("t.csv", index=False)
    status, _, error = invoke(capsys, "audit", "t.csv", *ASK, *by, "--fail-on", "change")
    assert (status, "needs --baseline" in error) == (2, True)


def along(chosen, names=None):
    names = names or [f"2024-{month:02}" for month in range(1, len(chosen) + 1)]
    parts = [table(A=(500, 1000), B=(count, 1000)).assign(when=name) for name, count in zip(names, chosen, strict=True)]
    return pd.concat(parts, ignore_index=True)


def test_each_period_has_its_own_ratio_and_errors():
    X = along([500, 450, 300]).sample(frac=1, random_state=0)
    X["truth"] = np.where(X.index % 1000 < 500, "yes", "no")
    slices = run(X, by="when", labels="truth").attributes[0].by.slices
    assert [(own.period, own.impact_ratio, own.flagged) for own in slices] == [
        ("2024-01", 1, False),
        ("2024-02", 0.9, False),
        ("2024-03", 0.6, True),
    ]
    assert [own.gaps[1].gap for own in slices] == pytest.approx([0, 0.1, 0.4])


@pytest.mark.parametrize(
    ("chosen", "worse"),
    [
        ([500] * 5 + [400], True),
        ([500, 490, 480, 445, 435, 440], True),
        ([400] + [500] * 5, False),
        ([450] * 6, False),
        ([300], False),
    ],
    ids=["sudden", "slow", "better", "steady", "one period"],
)
def test_getting_worse_along_the_periods(chosen, worse):
    found = run(along(chosen), by="when").attributes[0].change
    assert found.flagged == worse


def test_a_gap_in_one_segment_is_flagged_though_the_total_hides_it():
    X = along([300, 600, 600], ["north", "south", "west"])
    result = run(X, by="when")
    assert (result.attributes[0].groups[1].impact_ratio, result.attributes[0].change) == (1, None)
    assert "30% of “B” against 50% where when is “north”" in said(result, "impact", "flag")


def test_a_low_ratio_that_may_be_chance_does_not_clear_a_segment():
    X = table(A=(100, 1000), B=(72, 1000)).assign(when="north")
    assert [cell.status for cell in run(X, by="when").grid if cell.check.startswith("Periods")] == ["too little data"]


def test_one_persons_outcome_in_a_period_cannot_be_worked_out():
    def report(outcome):
        X = pd.concat(
            [along([500, 450]), pd.DataFrame({"g": ["B"], "d": outcome, "when": "2024-03"})], ignore_index=True
        )
        return run(X, by="when").to_dict()["attributes"][0]

    first, second = report("yes"), report("no")
    assert [own["impact_ratio"] is None for own in first["by"]["slices"]] == [True, False, True]
    assert [(own["n"], len(own["gaps"])) for own in first["by"]["slices"]] == [
        (own["n"], len(own["gaps"])) for own in second["by"]["slices"]
    ]


DAYS = pd.date_range("2023-11-03", "2024-02-27").repeat(2)


@pytest.mark.parametrize(
    "spelling",
    [
        None,
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%Y%m%d",
        "%Y-%m-%dT%H:%M:%SZ",
    ],
)
def test_any_spelling_of_dates_gives_the_same_weeks(spelling):
    found = periods_of(pd.Series(DAYS if spelling is None else DAYS.strftime(spelling), name="d"))
    assert (found.ordered, found.grouping.labels[:2]) == (True, (("2023-10-30",), ("2023-11-06",)))
    assert list(found.grouping.codes) == list((DAYS - pd.Timestamp("2023-10-30")).days // 7)


@pytest.mark.parametrize(
    ("name", "values", "labels", "ordered"),
    [
        ("p", ["Q1 2024", "Q4 2023", "q2-2024"], ["2023Q4", "2024Q1", "2024Q2"], True),
        ("p", ["Feb-24", "Dec-23", "Jan-24"], ["2023-12", "2024-01", "2024-02"], True),
        ("p", ["01/02/2024", "01/01/2024", "01/03/2024"], ["2024-01", "2024-02", "2024-03"], True),
        ("p", [202402, 202312, 202401], ["2023-12", "2024-01", "2024-02"], True),
        ("p", [2024.0, None, 2023.0], ["2023", "2024"], True),
        ("p", ["March", "jan", "Feb"], ["January", "February", "March"], True),
        ("start_date", [45658, 45627.5], ["2024", "2025"], True),
        ("week", list(range(40, 0, -1)), list(range(1, 41)), True),
        ("wave", ["W10", "W9", "N/A"], ["W9", "W10"], True),
        ("p", pd.Categorical(["after", "before"], ["before", "after"], ordered=True), ["before", "after"], True),
        ("period", ["before", "after"], ["after", "before"], False),
        ("branch", [10, 2, 1], [1, 2, 10], False),
        ("full_time", [0, 1], [0, 1], False),
    ],
)
def test_periods_are_put_in_the_order_of_time(name, values, labels, ordered):
    found = periods_of(pd.Series(values, name=name))
    assert ([label for (label,) in found.grouping.labels], found.ordered) == (labels, ordered)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["03/04/2024", "05/06/2024"], "day first or month first"),
        (["2024-01-05", "2024-02-05", "soon"], "'soon' is not one"),
        ([None], "is empty"),
    ],
)
def test_unclear_dates_are_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        periods_of(pd.Series(values, name="d"))
