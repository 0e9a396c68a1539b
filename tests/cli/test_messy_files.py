"""Files as people really keep them must not let a biased table pass."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import audited, biased_hiring, selected

DECISION = ["--protected", "sex", "--decision", "approved", "--favorable", "yes"]


@pytest.fixture
def table():
    return biased_hiring()


def run(capsys, table, *args):
    table.to_csv("t.csv", index=False)
    return audited(capsys, "t.csv", *args)


def test_scores_in_whole_per_cents(capsys, table):
    table["score"] = np.where(table.pop("approved") == "yes", "80%", "55%")
    status, report = run(
        capsys, table, "--protected", "sex", "--score", "score", "--cutoff", 0.8, "--favorable", "high"
    )
    assert (status, selected(report)) == (3, {"F": 60, "M": 120})


def test_a_title_as_full_as_the_header(capsys, table):
    Path("t.csv").write_text("Hiring report,Acme,Confidential\n" + table.to_csv(index=False))
    assert selected(audited(capsys, "t.csv", *DECISION)[1]) == {"F": 60, "M": 120}


def test_words_among_numbers_make_text_and_the_report_says_so(capsys, table):
    table["code"] = [*map(str, np.arange(399) % 40 + 400), "V40"]
    table["age"] = np.where(table["income"] > 80, "64+", (table["income"] // 2 + 20).astype(str))
    status, report = run(capsys, table, *DECISION, "--protected", "age")
    assert status == 3
    assert [note.split(":")[0] for note in report["notes"][:2]] == ["code is read as text", "age is read as text"]
    assert len(selected(report, 1)) == 5
    assert selected(report, 1)["64+"] == 80


@pytest.mark.parametrize("word", ["Unknown", "N/A", "Declined to state"])
def test_an_answer_that_names_no_group_is_unknown(capsys, table, word):
    table = pd.concat([table, pd.DataFrame({"income": 90, "sex": [word] * 40, "approved": "yes"})])
    status, report = run(capsys, table, *DECISION)
    assert (status, report["attributes"][0]["reference"], report["attributes"][0]["unknown"]) == (3, ["M"], 40)
    assert f"“{word}”" in report["notes"][0]
    assert selected(run(capsys, table, *DECISION, "--unknown", "F")[1]).keys() == {"M", word}


def test_none_and_na_stay_groups(capsys, table):
    table["sex"] = table["sex"].map({"F": "None", "M": "NA"})
    assert selected(run(capsys, table, *DECISION)[1]) == {"None": 60, "NA": 120}


def test_na_is_no_decision(capsys):
    table = pd.DataFrame({"sex": ["F"] * 200 + ["M"] * 400, "approved": ["yes", "no"] * 200 + ["NA"] * 200})
    status, report = run(capsys, table, *DECISION)
    assert (status, report["rows"], report["notes"]) == (0, 400, ["200 rows have no decision and are left out."])


@pytest.mark.parametrize("tick", ["x", "1", "TRUE"])
def test_a_column_of_ticks(capsys, tick):
    ticks = [tick] * 30 + [None] * 170 + [tick] * 150 + [None] * 50
    table = pd.DataFrame({"sex": ["F"] * 200 + ["M"] * 200, "ticked": ticks})
    ask = ["--protected", "sex", "--decision", "ticked", "--favorable"]
    status, report = run(capsys, table, *ask, tick)
    assert (status, report["attributes"][0]["groups"][0]["impact_ratio"]) == (3, 0.2)
    assert selected(run(capsys, table, *ask, "blank")[1]) == {"F": 170, "M": 50}
    assert "unknown favourable outcome" in run(capsys, table, *ask, "hired")[1]


def test_several_favourable_outcomes(capsys, table):
    table["approved"] = table["approved"].mask(table["income"] > 90, "full").replace({"yes": "partial"})
    _, report = run(capsys, table, *DECISION[:4], "--favorable", "full", "--favorable", "partial")
    assert (report["favorable"], selected(report)) == (["full", "partial"], {"F": 60, "M": 120})


def test_an_option_that_takes_one_value_is_not_given_two(capsys, table):
    assert "--decision is given twice" in run(capsys, table, *DECISION, "--decision", "income")[1]


@pytest.mark.parametrize(
    ("decisions", "options", "cause"),
    [
        (["yes", None] * 199 + ["withdrew", None], [], "favourable or empty"),
        (["yes", "Y", "no", "no"] * 100, [], "'Y' seems to mean yes"),
        (["80%", "55%"] * 200, ["--cutoff", 60], "the scores run from 0 to 1"),
    ],
)
def test_decisions_that_could_be_misread_get_a_question(capsys, table, decisions, options, cause):
    assert (
        cause
        in run(capsys, table.assign(approved=decisions), *DECISION[:-1], "high" if options else "yes", *options)[1]
    )


def test_incomes_with_an_open_top_are_banded(capsys, table):
    table["pay"] = [f"${1000 * income:,}" for income in table["income"]][:-4] + ["$100,000+"] * 4
    assert len(selected(run(capsys, table, *DECISION[2:], "--protected", "pay")[1])) == 5
