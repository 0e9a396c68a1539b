import json
import subprocess
import sys
from pathlib import Path

import joblib
import mlflow.sklearn
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from support import biased_hiring, invoke

from rulelens import RuleList, load_dataset
from rulelens.data.perturbations import flip

ASK = ["--protected", "Gender", "--favorable", "Y"]


@pytest.fixture
def loans():
    data = flip(load_dataset("loan"), 0, 0.56)
    table = data.X.assign(status=data.y)
    table.to_csv("loans.csv", index=False)
    return table


@pytest.fixture
def model(loans):
    X = loans.drop(columns="status")
    encode = make_column_transformer((OrdinalEncoder(), list(X.select_dtypes("str"))), remainder="passthrough")
    return make_pipeline(encode, RandomForestClassifier(10, max_depth=4, random_state=0)).fit(X, loans["status"])


def report(folder="audit"):
    return json.loads(Path(folder, "report.json").read_text())


def test_a_decision_column(capsys, loans):
    status, output, _ = invoke(capsys, "audit", "loans.csv", *ASK, "--decision", "status")
    assert (status, "ratio 0.40" in " ".join(output.split())) == (0, True)
    assert {file.name for file in Path("audit").glob("[!.]*")} == {
        "report.html",
        "report.json",
        "rules.pl",
        "rules.json",
        "heatmap.png",
    }
    (attribute,) = report()["attributes"]
    assert (report()["format"], attribute["reference"], attribute["treatment"]) == (2, ["Male"], None)
    assert attribute["groups"][0]["impact_ratio"] == pytest.approx((24 / 86) / (278 / 394))
    assert invoke(capsys, "audit", "loans.csv", *ASK, "--decision", "status", "--fail-on-flag")[0] == 3


def test_a_messy_export_gives_the_same_report(capsys, loans, model):
    skops.io.dump(model, "model.skops")
    messy = loans.copy()
    messy.loc[::7, "Gender"] = " " + messy["Gender"].str.upper()
    messy.loc[::5, "status"] = messy["status"].str.lower() + " "
    Path("messy.csv").write_text(
        "Loans, 2026\n\n" + messy.to_csv(index=False, sep=";", decimal=","), encoding="utf-8-sig"
    )
    for source in (["--decision", "status"], ["--model", "model.skops", "--label", "status"]):
        for name in ("loans", "messy"):
            assert invoke(capsys, "audit", f"{name}.csv", *ASK, *source, "--out", name)[0] == 0
        assert report("messy") | {"notes": [], "source": None} == report("loans") | {"source": None}
    assert "Gender is given to the model in the spelling that it was trained on" in report("messy")["notes"][0]


@pytest.mark.parametrize("path", ["model.joblib", "mlflow_model"])
def test_a_model_that_runs_code_needs_trust(capsys, loans, model, path):
    joblib.dump(model, "model.joblib")
    mlflow.sklearn.save_model(model, "mlflow_model", serialization_format="cloudpickle", pip_requirements=[])
    capsys.readouterr()
    status, _, error = invoke(capsys, "audit", "loans.csv", *ASK, "--model", path)
    assert (status, "--trust-model" in error) == (2, True)
    assert invoke(capsys, "audit", "loans.csv", *ASK, "--model", path, "--trust-model")[0] == 0
    assert report()["attributes"][0]["treatment"]["flagged"]


def test_a_pickle_is_not_opened_under_another_name(capsys, loans):
    class Touches:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    joblib.dump(Touches(), "model.skops")
    assert invoke(capsys, "audit", "loans.csv", *ASK, "--model", "model.skops")[0] == 2
    assert not Path("ran").exists()


def test_its_own_rules_can_be_audited(capsys, loans):
    invoke(capsys, "audit", "loans.csv", *ASK, "--decision", "status")
    assert invoke(capsys, "audit", "loans.csv", *ASK, "--rules", "audit/rules.pl", "--out", "again")[0] == 0
    rates = (
        pd.Series(RuleList.from_prolog(Path("audit/rules.pl").read_text()).predict(loans) == "Y")
        .groupby(loans["Gender"])
        .mean()
    )
    assert [group["selection_rate"] for group in report("again")["attributes"][0]["groups"]] == pytest.approx(
        list(rates)
    )


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["nowhere.csv", *ASK, "--decision", "status"], "cannot read nowhere.csv"),
        (["loans.csv", *ASK], "give one of"),
        (["loans.csv", *ASK, "--decision", "verdict"], "unknown column 'verdict'"),
        (["loans.csv", *ASK, "--model", "nowhere.skops"], "no model file"),
        (["loans.csv", *ASK, "--rules", "loans.csv"], "loans.csv: line 1"),
        (["loans.csv", *ASK, "--decision", "status", "--bands", "Gender=old"], "must be numbers"),
        (["loans.csv", "--protected", "Gender", "--decision", "status"], "--favorable"),
    ],
)
def test_bad_input_gets_one_line(capsys, loans, args, cause):
    status, _, error = invoke(capsys, "audit", *args)
    assert (status, error.count("\n"), cause in error) == (2, 1, True)
    assert not Path("audit").exists()


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from rulelens import *; import rulelens.extractors, rulelens.mitigation", "mlflow hydra matplotlib"),
        ("import rulelens.cli.main", "pandas numpy"),
        ("import rulelens.sweep.execution.executors.local", "mlflow"),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert set(absent.split()).isdisjoint(loaded.split())


def test_telemetry_is_off_outside_tests_too():
    code = "import rulelens.sweep.store.experiments, mlflow.telemetry.utils as u; print(u.is_telemetry_disabled())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, env={}) == "True\n"


@pytest.mark.parametrize(("topic", "status"), [("like_for_like", 3), ("treatment", 0), ("likeforlike", 2)])
def test_failing_on_one_topic(capsys, topic, status):
    biased_hiring().to_csv("t.csv", index=False)
    ask = ["t.csv", "--protected", "sex", "--decision", "approved", "--favorable", "yes", "--fail-on", topic]
    assert invoke(capsys, "audit", *ask)[0] == status
