"""`rulelens explain`."""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import invoke

COMMAND = ["explain", "people.csv", "--model", "model.joblib", "--trust-model", "--favorable", "yes"]


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "sex": rng.choice(["F", "M"], 120),
            "=income": rng.normal(50, 15, 120).round(2),
            "children": rng.choice(["0", "1", "3+"], 120),
        }
    )
    y = np.where(X["=income"] + 10 * (X["sex"] == "M") - 20 * (X["children"] == "3+") > 55, "yes", "no")
    encode = make_column_transformer((OneHotEncoder(), ["sex", "children"]), (StandardScaler(), ["=income"]))
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    joblib.dump(model, "model.joblib")
    X.assign(case=[f"{number:03}" for number in range(120)], secret="hush").to_csv("people.csv", index=False)
    return model


def test_three_arguments_are_enough_and_each_written_change_flips_the_model(capsys, model):
    skops.io.dump(model, "model.skops")
    status, output, _ = invoke(capsys, "explain", "people.csv", "--model", "model.skops", "--favorable", "yes")
    people, reasons = pd.read_csv("people.csv"), pd.read_csv("explain/explanations.csv")
    refused = model.predict(people) == "no"
    assert status == 0 and reasons["row"].tolist() == list(range(1, 121))
    assert (reasons["change"].notna() == refused).all()
    after = [people.loc[row].to_dict() | json.loads(change) for row, change in reasons["change"].dropna().items()]
    assert (model.predict(pd.DataFrame(after)) == "yes").all()

    assert f"A change was found for {refused.sum()} of those (100%)" in output
    assert "Never changed (named like a protected attribute): sex" in output
    assert output.count("\nRow ") == 5
    assert reasons["in_words"].str.startswith("'=income").any() and not reasons["in_words"].str.startswith("=").any()
    assert "hush" not in Path("explain/explanations.csv").read_text() + output


@pytest.mark.parametrize(
    ("options", "expected_status", "changes_sex"),
    [([], 2, None), (["--protected", "Geschlecht"], 0, False), (["--protected", ""], 0, True)],
)
def test_explain_requires_protected_when_headers_do_not_name_sex(capsys, options, expected_status, changes_sex):
    X = pd.DataFrame({"Geschlecht": ["weiblich", "männlich"] * 60, "age": np.arange(120) % 7})
    encode = make_column_transformer((OneHotEncoder(), ["Geschlecht"]))
    y = np.where(X["Geschlecht"] == "männlich", "yes", "no")
    joblib.dump(make_pipeline(encode, LogisticRegression()).fit(X, y), "model.joblib")
    X.to_csv("people.csv", index=False)
    status, output, errors = invoke(capsys, *COMMAND, *options)
    assert status == expected_status
    assert "--protected" in errors if status else ("weiblich to männlich" in output) == changes_sex


def test_only_the_people_asked_for_are_written(capsys, model):
    status, output, _ = invoke(capsys, *COMMAND, "--id", "case", "--person", "007", "--row", 2, "--out", "two.csv")
    assert status == 0 and "Row 8 (007)" in output
    assert pd.read_csv("two.csv", dtype=str)[["row", "id"]].to_numpy().tolist() == [["2", "001"], ["8", "007"]]


def test_one_row_needs_a_background(capsys, model):
    Path("people.csv").rename("all.csv")
    Path("people.csv").write_text("sex,=income,children\nf,20,1\n")
    status, _, error = invoke(capsys, *COMMAND)
    assert status == 2 and "--background" in error
    assert invoke(capsys, *COMMAND, "--background", "all.csv")[0] == 0
    (change,) = pd.read_csv("explain/explanations.csv")["change"].map(json.loads)
    person = {"sex": "F", "children": "1"}
    just_short = {"=income": change["=income"] - 0.1}
    assert model.predict(pd.DataFrame([person | change, person | just_short])).tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--row", 121], "no row 121; the last data row is 120"),
        (["--person", "007"], "--person needs --id"),
        (["--id", "case", "--person", "7"], "no row has '7' in column 'case'"),
        (["--cutoff", 1, "--cutoff", 2], "--cutoff is given twice"),
        (["--out", "people.csv"], "people.csv is not a file as rulelens wrote it"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(capsys, model, extra, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, error = invoke(capsys, *COMMAND, *extra)
    assert status == 2 and message in error and error.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
