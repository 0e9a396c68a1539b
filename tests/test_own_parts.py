"""A check and a metric, each from one file outside the package, reach every output."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import biased_hiring, command, invoke, tracked

from rulelens import audit, load_dataset
from rulelens.auditing import Finding, Measurement, Number, Population, Predictions, Result, Row, Table, check
from rulelens.auditing.examination import Examination
from rulelens.errors import InputError
from rulelens.extractors import CART
from rulelens.tables.groups import Grouping

CHECK = """
from rulelens.auditing import Finding, Measurement, Number, Result, Row, Table, check


@check("Refusals", reads_rules=False)
def refusals(population, predictions, context):
    rates = {name: population.rate(~predictions.selected, rows).value for name, rows in context.attribute.others()}
    worst = max(rates, key=rates.get)
    return Result(
        [Finding("flag", f"{worst} is refused <{rates[worst]:.1%}> of the time.")],
        [Table(["Group", "Refused"], [Row(name, [Number(rate, "percent")]) for name, rate in rates.items()])],
        [Measurement("worst_refusal", rates[worst], "rate", better="lower")],
    )
"""
METRIC = """
from rulelens.sweep.metrics import metric


@metric("count", better="lower")
def tested_rows(run, times=1):
    return times * run.test.sum()


def plain(run):
    return float("nan") if len(run.rules) else 1


def broken(run):
    return run.nothing
"""
OWN = ["+checks.refusals._target_=my_check.refusals", "+metrics.held._target_=my_metric.tested_rows"]


@pytest.fixture(autouse=True)
def _own_files():
    Path("my_check.py").write_text(CHECK)
    Path("my_metric.py").write_text(METRIC)
    yield
    for name in ("my_check", "my_metric"):
        sys.modules.pop(name, None)


def test_both_reach_every_output_of_a_run(capsys):
    status, printed, errors = invoke(capsys, "run", "perturbation.rate=0.56", "report=true", *OWN)
    assert status == 0, errors
    (row,) = pd.read_csv("outputs/default/runs.csv", dtype={"id": str}).itertuples()
    folder = Path("outputs/default/runs", row.id, "artifacts")
    report, page = json.loads((folder / "report.json").read_text()), (folder / "report.html").read_text()
    (attribute,), (run,) = report["attributes"], tracked()
    refused = 1 - attribute["groups"][0]["selection_rate"]
    sentence = f"Female is refused <{refused:.1%}> of the time."

    assert {"level": "flag", "topic": "refusals", "text": sentence} in report["findings"]
    assert attribute["refusals"]["tables"][0]["rows"] == [["Female", pytest.approx(refused)]]
    assert report["metrics"] == {"held": 72}
    assert (report["source"]["file"], "perturbation.rate=0.56" in report["source"]["command"]) == ("loan", True)
    assert all(text in page for text in ("<h2>Refusals</h2>", f"&lt;{refused:.1%}&gt;", ">held</th>", "<td>72<"))
    assert all(text in printed for text in (sentence, f"worst_refusal: {refused:.3f}", "held: 72"))
    expected = {"worst_refusal": pytest.approx(refused), "refusals_flagged": 1, "held": 72}
    assert {name: getattr(row, name) for name in expected} == expected
    assert {name: run.data.metrics[name] for name in expected} == expected

    # The sweep's own metrics are the report's figures.
    assert row.di_blackbox == pytest.approx(attribute["groups"][0]["impact_ratio"])
    assert row.di_rules == pytest.approx(attribute["rule_impact_ratios"][0])
    assert (row.fidelity, row.treatment_flagged) == (
        pytest.approx(report["fidelity"]),
        attribute["treatment"]["flagged"],
    )


def test_they_reach_the_workers_and_the_leaderboard_and_replace_runs_made_without_them(capsys):
    sweep = ["run", "-m", "extractor=cart,gridex", "extractor.depth=1,2"]
    assert invoke(capsys, *sweep, "n_jobs=1", "compare=false")[0] == 0
    done = command(*sweep, *OWN, "+metrics.held.times=2", "+metrics.plain._target_=my_metric.plain", "n_jobs=2")
    assert done.returncode == 0, done.stderr
    table = pd.read_csv("outputs/default/runs.csv")
    assert (list(table["held"]), table["plain"].isna().all()) == ([144] * 4, True)
    assert "held ↓" in done.stdout
    board = pd.read_csv("outputs/default/compare/leaderboard.csv")
    assert board["refusals_flagged_low"].between(0.1, 0.9).all()  # Wilson's, as it is a yes or no


def test_a_metric_that_raises_fails_its_run_by_name(capsys):
    status, _, error = invoke(capsys, "run", "+metrics.mine._target_=my_metric.broken")
    assert (status, "the metric mine failed: AttributeError" in error) == (1, True)


def test_a_check_reaches_the_audit_command(capsys):
    biased_hiring().to_csv("hiring.csv", index=False)
    ask = ["audit", "hiring.csv", "--protected", "sex", "--decision", "approved", "--favorable", "yes"]
    status, printed, _ = invoke(capsys, *ask, "--check", "my_check.refusals")
    assert (status, "F is refused <70.0%> of the time." in printed) == (0, True)
    assert "<h2>Refusals</h2>" in Path("audit/report.html").read_text()
    status, _, error = invoke(capsys, *ask, "--check", "my_check.py")
    assert (status, "name it as MODULE.FUNCTION" in error) == (2, True)


def hiring(X=None, **options):
    X = biased_hiring() if X is None else X
    return audit(X, decisions="approved", protected="sex", favorable="yes", extractor=CART(depth=1), **options)


def test_a_check_that_knows_nothing_of_privacy_leaks_no_small_group():
    @check("Rates")
    def rates(population, predictions, context):
        found = {name: population.rate(predictions.selected, rows).value for name, rows in context.attribute.others()}
        return Result(
            [Finding("flag", f"Of {name}, {rate:.4f} are selected.") for name, rate in found.items()],
            [
                Table(["Group", "Rate"], [Row(name, [Number(rate)]) for name, rate in found.items()]),
                Table(["Rank", "Group", "Rate"], [Row("1", [name, rate]) for name, rate in found.items()]),
                Table(["", *found], [Row("Rate", found.values())]),
            ],
            [Measurement("highest", max(found.values()))],
            [f"{name} has only {rate:.4f}." for name, rate in found.items()],
        )

    three = pd.DataFrame({"income": 50, "sex": "X", "approved": ["yes", "no", "no"]})
    X = pd.concat([biased_hiring().replace({"F": "South X"}), three], ignore_index=True)
    result, revealed = hiring(X, checks=[rates]), hiring(X, checks=[rates], min_cell=1)
    for write in (type(result).to_json, type(result).to_html, repr):
        assert "0.3333" in write(revealed)
        assert "0.3333" not in write(result)
    assert [finding.level for finding in result.findings if finding.topic == "rates"] == ["flag", "flag", "note"]
    assert result.attributes[0].rates["metrics"] == {"highest": 1 / 3}
    assert "Of South X, 0.3000 are selected." in repr(result)


def test_each_check_that_can_flag_takes_a_share_of_the_five_percent():
    @check("Alpha")
    def share(population, predictions, context):
        return Result(figures=context.alpha)

    @check("Alpha", can_flag=False)
    def bystander(population, predictions, context):
        return Result()

    # The four-fifths rule has a share of 1, like for like 0.2, and subgroups 0.4.
    assert hiring(checks=[share, bystander]).attributes[0].share == pytest.approx(0.05 / 2.6)


def test_slips_in_a_check_are_named():
    def impact(population, predictions, context):
        return Result()

    def groups(population, predictions, context):
        return Result()

    def forgetful(population, predictions, context):
        Finding("flag", "never returned")

    def raising(population, predictions, context):
        return Result([Finding("warning", "no such level")])

    with pytest.raises(InputError, match="put @check"):
        hiring(checks=[impact])
    for function, cause in [
        (impact, "two checks are named impact"),
        (groups, "already has a key 'groups'"),
        (forgetful, "must return a Result"),
        (raising, "the check raising failed: unknown level of finding 'warning'"),
    ]:
        with pytest.raises(InputError, match=cause):
            hiring(checks=[check("Mine")(function)]).to_dict()


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda people: Result(Finding("note", "alone")), "findings must be a list of Finding, not one Finding"),
        (lambda people: Result(limits="a sentence"), "limits must be a list of str"),
        (lambda people: Result(metrics={"a": 1}), "metrics must be a list of Measurement"),
        (lambda people: Table(["a"], [("b", 1)]), "rows must be a list of Row, but one is a tuple"),
        (lambda people: Number(people.rate(people.held_out)), "a Rate has .value"),
        (lambda people: people.labels[0], r"TypeError.*\(test_own_parts.py, line \d+\)"),
        (lambda people: Result([Finding("flag", "unpaid")]), "declared with can_flag=False"),
    ],
)
def test_a_misshapen_result_is_refused_at_once(slip, cause):
    @check("Mine", can_flag=False)
    def mine(population, predictions, context):
        return slip(population)

    with pytest.raises(InputError, match=f"the check mine .*{cause}"):
        hiring(checks=mine)


def test_a_sweep_records_nothing_of_a_tiny_group(capsys):
    three = pd.DataFrame({"income": 50, "sex": "X", "approved": ["yes", "no", "no"]})
    pd.concat([biased_hiring(), three]).to_csv("t.csv", index=False)
    roles = {"path": "t.csv", "label": "approved", "favorable": "'yes'", "protected": "sex", "unprivileged": "X"}
    status, printed, _ = invoke(capsys, "run", "dataset=file", *(f"dataset.{k}={v}" for k, v in roles.items()), *OWN)
    assert (status, "one of the two groups has under 5 people" in printed) == (0, True)
    (record,) = [json.loads(path.read_text()) for path in Path("outputs/default").glob("runs/*/result.json")]
    assert [record["metrics"][name] for name in ("di_data", "di_blackbox", "worst_refusal")] == [None] * 3
    assert record["details"]["selected"] == {}


def test_one_population_serves_two_models_and_needs_no_groups():
    X = load_dataset("loan").X
    people = Population(X, (Grouping.of(X["Gender"]),))
    for decisions, flagged in [(X["Gender"] == "Male", True), (X["Credit_History"] == 1, False)]:
        examination = Examination(Predictions(people, decisions.to_numpy(), (True,)))
        assert examination.result("impact", 0).flagged == flagged

    amounts = np.where(X["Credit_History"] == 1, 2.5, 0.5)
    rules = CART(depth=1).fit(X, amounts).rules_
    regressor = Examination(Predictions(Population(X), amounts, task="regression")).explained_by(rules)
    assert regressor.result("fidelity").figures.fidelity == 1
