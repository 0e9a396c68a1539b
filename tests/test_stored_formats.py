"""tests/stored/ holds what each released format looked like. Every later release must open it, so never edit it."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from mlflow.entities import ViewType
from support import ROOT, assert_mirrored, invoke, store, tracked

from rulelens import RuleList, load_dataset

FORMATS = sorted((ROOT / "tests/stored").iterdir())
LEARNED = {"like_for_like", "drivers", "joint_proxy"}  # These figures change with the version of scikit-learn.


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
def test_stored_rules_decide_as_they_did(stored):
    X = load_dataset("loan").X
    for run in pd.read_csv(stored / "runs.csv", dtype={"id": str}).itertuples():
        files = stored / "runs" / run.id / "artifacts"
        for rules in (
            RuleList.from_json((files / "rules.json").read_text()),
            RuleList.from_prolog((files / "rules.pl").read_text()),
        ):
            rates = pd.Series(rules.predict(X) == "Y").groupby(X["Gender"]).mean()
            assert (len(rules), rates["Female"] / rates["Male"]) == (run.n_rules, pytest.approx(run.di_rules))


@pytest.mark.parametrize("stored", FORMATS, ids=lambda path: path.name)
def test_a_stored_sweep_can_be_compared_and_extended(stored, capsys):
    shutil.copytree(stored, "sweep")
    assert invoke(capsys, "compare", "sweep")[0] == 0
    assert invoke(capsys, "run", "seed=9", "output_dir=sweep")[0] == 0
    before, after = (
        pd.read_csv(Path(folder, "runs.csv"), dtype={"id": str}, index_col="id") for folder in (stored, "sweep")
    )
    pd.testing.assert_series_equal(after.loc[before.index, "fidelity"], before["fidelity"])


@pytest.fixture(params=product(FORMATS, ["in place", "moved"]), ids=lambda pair: f"{pair[0].name} {pair[1]}")
def project(request):
    """A sweep's folder, its MLflow store and an audit. The store is kept as SQL, without the project's path."""
    stored, place = request.param
    with tarfile.open(stored / "project.tar.xz") as archive:
        archive.extractall(filter="data")
    made_in = Path.cwd() / ("" if place == "in place" else "elsewhere")
    with closing(sqlite3.connect("outputs/mlflow.db")) as database:
        database.executescript(Path("outputs/mlflow.sql").read_text().replace("{PROJECT}", str(made_in)))


def test_a_stored_project_opens_whole(project, capsys):
    def everything():
        runs = store().search_runs(["1"], run_view_type=ViewType.ALL)
        metrics = [json.dumps(run.data.metrics, sort_keys=True) for run in runs]  # As text, NaN equals NaN.
        return {
            run.info.run_id: (run.info.run_name, own, run.data.params) for run, own in zip(runs, metrics, strict=True)
        }

    before, table = everything(), Path("outputs/first/runs.csv").read_text()
    assert invoke(capsys, "compare", "outputs/first")[0] == 0
    assert (everything(), Path("outputs/first/runs.csv").read_text()) == (before, table)
    assert_mirrored("outputs/first")
    assert all(len(store().list_artifacts(run_id)) >= 4 for run_id in before)

    sweep = ["-m", "perturbation.rate=0.56", "extractor=cart,creepy", "n_jobs=1", "output_dir=outputs/first"]
    assert invoke(capsys, "run", *sweep)[0] == 0
    assert_mirrored("outputs/first")
    assert (len(tracked("first")), len(tracked("rulelens comparisons"))) == (3, 1)
    assert before.items() <= everything().items()


def test_a_stored_audit_keeps_its_keys_and_its_figures(project, capsys):
    def within(old, new):
        if isinstance(old, dict):
            return all(within(value, new[key]) for key, value in old.items() if key not in LEARNED)
        if isinstance(old, list):
            return all(within(*pair) for pair in zip(old, new, strict=True))
        return new == (pytest.approx(old) if isinstance(old, float) else old)

    data, old = load_dataset("loan"), json.loads(Path("audit/report.json").read_text())
    data.X.assign(status=data.y).to_csv("loans.csv", index=False)
    ask = ["loans.csv", "--protected", "Gender", "--decision", "status", "--favorable", "Y"]
    assert invoke(capsys, "audit", *ask, "--rules", "audit/rules.json")[0] == 0
    new = json.loads(Path("audit/report.json").read_text())
    assert old.keys() <= new.keys()
    assert within(old["attributes"], new["attributes"])
    assert old["rules"] == new["rules"]
