"""Folds, bias in the training rows only, settings that vary together, searches, and going back to a sweep."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from support import ROOT, assert_each_once, biased_hiring, invoke, tracked

from rulelens import load_dataset, load_sweep
from rulelens.errors import InputError
from rulelens.sweep.execution.batches import batched, run_batch
from rulelens.sweep.execution.planting import plant
from rulelens.sweep.execution.validation import validate
from rulelens.sweep.planning.plan import make_plan

LOAN = load_dataset("loan")
QUICK = ["blackbox=logistic_regression", "skip=[errors,calibration,like_for_like,subgroups]", "n_jobs=1"]
SEARCH = ["hydra/sweeper=optuna", "extractor.depth=int(interval(1,30))", "hydra.sweeper.sampler.n_startup_trials=2"]
HIRING = ["dataset=file", "dataset.label=approved", "dataset.favorable=yes", "dataset.protected=sex"]


def planned(*overrides, **options):
    return make_plan(overrides, **options).runs


def records(*overrides):
    runs, _ = validate(planned(*overrides))
    return [product.record for batch in batched(runs, []) for product in run_batch(batch)]


def test_folds_test_each_row_once_with_its_share_of_each_label():
    tests = np.array([plant(run).test for run in planned("folds=5", "perturbation.rate=0.5")])
    assert (tests.sum(axis=0) == 1).all()
    assert {int((test & (LOAN.y == "N")).sum()) for test in tests} == {29, 30}  # of 148
    fourth = planned("folds=5")[3]
    assert [run.configuration_id for run in planned(*fourth.overrides)] == [fourth.configuration_id]


def test_train_only_leaves_the_test_rows_as_they_were():
    runs = planned(
        "perturbation=flip,favour,noise,subgroup,intersection,proxy,joint_proxy,sampling,mismeasure",
        "perturbation.rate=0.9",
        "train_only=true",
        "groups=correlated",
    )
    for planted in map(plant, runs):
        data, clean = planted.data, planted.clean
        tested = data.X.index[planted.test]
        assert len(tested) == 72
        pd.testing.assert_frame_equal(data.X.loc[tested, list(clean.X)], clean.X.loc[tested])
        assert data.y[tested].equals(clean.y[tested])
        assert not data.X.isna().any(axis=None)
        assert data.truth.is_for(len(data.y))
        assert planted.changed > 5


def test_any_bias_can_hide_the_attribute_and_a_proxy_can_show_it():
    runs = planned("perturbation=favour,proxy", "hide=null,true,false")
    assert ["Gender" in plant(run).data.inputs for run in runs] == [True, False, True, False, False, True]


def test_a_setting_at_its_usual_value_is_the_same_run():
    assert planned("train_only=no", "groups=real", "folds=null")[0].id == planned()[0].id


def test_a_perturbation_that_changes_nothing_says_so():
    control, idle, active = records("perturbation.rate=0,0.001,0.5", *QUICK)
    assert [record.metrics["rows_changed"] for record in (control, idle, active)] == [0, 0, 27]
    assert ["changed no label" in " ".join(record.details.notes) for record in (control, idle, active)] == [0, 1, 0]


def test_the_audits_own_score_can_be_an_objective():
    (record,) = records("validation_size=0.3", "objective=audit_evidence", "extra_checks=all", "perturbation.rate=0.8")
    assert record.metrics["validation_audit_evidence"] > 1


def test_rules_that_state_the_bias_recover_it():
    shallow, deep = records(
        "perturbation=subgroup", "perturbation.rate=1", "extractor.depth=1,6", "blackbox=gradient_boosting", *QUICK[1:]
    )
    assert (shallow.metrics["recovered_columns"], shallow.metrics["recovered_rows"]) == (0, 0)
    assert deep.metrics["recovered_columns"] == 1
    assert deep.metrics["recovered_rows"] > 0.5


@settings(max_examples=5)
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(0, 5)), min_size=2, max_size=5, unique=True))
def test_zipped_keys_vary_together(pairs):
    depths, seeds = (",".join(map(str, values)) for values in zip(*pairs, strict=True))
    runs = planned(f"extractor.depth={depths}", f"seed={seeds}", "zip=[extractor.depth,seed]", "test_size=0.2,0.3")
    assert [(run.params["extractor.depth"], run.params["seed"]) for run in runs] == [p for p in pairs for _ in "ab"]


def test_a_group_can_be_zipped_with_its_parameter():
    runs = planned("dataset=adult,adult,compas", "dataset.protected=sex,race,sex", "zip=[dataset,dataset.protected]")
    assert [run.name.split()[0] + run.params["dataset.protected"] for run in runs] == [
        "adultsex",
        "adultrace",
        "compassex",
    ]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["seed=1,2", "test_size=0.1,0.2,0.3", "zip=[seed,test_size]"], "seed has 2, test_size has 3"),
        (["seed=1,2", "zip=[seed,sede]"], "zip names sede"),
        (["folds=1"], "folds must be a whole number from 2"),
        (["folds=3", "fold=3"], "fold must be a whole number from 0 to 2"),
        (["groups=rnadom"], "unknown groups"),
        (["hide=perhaps"], "hide must be true or false"),
        (["hydra/sweeper=optuna"], "nothing to search"),
        (["hydra/sweeper=optuna", "test_size=interval(0.1,0.3)"], "list the values of test_size"),
        (["hydra/sweeper=optuna", "extractor.max_rules=int(interval(2,5000))"], "max_rules must be"),
        ([*SEARCH, "hydra.sweeper.direction=up"], "unknown hydra.sweeper.direction"),
    ],
)
def test_a_slip_is_named(capsys, overrides, message):
    status, _, errors = invoke(capsys, "run", "-m", *overrides, *QUICK)
    assert (status, message in errors) == (2, True), errors


def test_a_search_in_which_everything_fails_stops_after_one_round(capsys):
    status, _, errors = invoke(capsys, "run", *SEARCH, "objective=fidelty", "hydra.sweeper.n_jobs=1", "-m", *QUICK)
    assert (status, "did you mean 'fidelity'" in errors) == (1, True)
    assert pd.read_csv("outputs/default/runs.csv")["best"].tolist() == [0]


def test_the_latest_command_decides_a_searchs_trials_and_its_winner(capsys):
    def trials(values, direction):
        search = ["hydra/sweeper=random", "hydra.sweeper.n_trials=3", f"hydra.sweeper.direction={direction}"]
        options = [f"+blackbox.alpha={values}", "objective=di_blackbox", "perturbation.rate=0.5", "compare=false"]
        assert invoke(capsys, "run", "-m", *search, *options, *QUICK)[0] == 0
        return load_sweep("outputs/default").runs.sort_values("validation_di_blackbox")

    trials("interval(0.1,0.2)", "minimize")
    for direction, extreme in [("minimize", min), ("maximize", max)]:
        table = trials("tag(log,interval(0.3,1000))", direction)
        values = table["validation_di_blackbox"]
        assert (len(values), values.nunique() > 1) == (3, True)
        assert values[table["best"] == 1].tolist() == [extreme(values)]
    run = load_sweep("outputs/default")[table["id"].iloc[0]]
    rates = pd.Series(run.decisions == "Y")[run.validation].groupby(run.data.X["Gender"]).mean()
    assert run.metrics["validation_di_blackbox"] == pytest.approx(rates["Female"] / rates["Male"])


def test_the_parameters_of_a_part_inside_a_part_are_settings():
    nested = ["+extractor.learner._target_=mine.learn", "+extractor.learner.k=1,2"]
    runs = planned("extractor._target_=rulelens.extractors.Wrapped", *nested)
    assert [run.params["extractor.learner.k"] for run in runs] == [1, 2]


def test_a_path_is_relative_to_the_file_that_names_it():
    for folder in ("mine/dataset", "mine/experiment"):
        Path(folder).mkdir(parents=True)
    Path("mine/dataset/hiring.yaml").write_text("_target_: rulelens.data.load_file\npath: ../a.csv\n")
    Path("mine/experiment/other.yaml").write_text(
        "# @package _global_\nhydra:\n sweeper:\n  params:\n   dataset.path: b.csv"
    )
    for file in ("mine/a.csv", "mine/experiment/b.csv", "b.csv"):
        Path(file).touch()

    def path(*overrides):
        (run,) = planned("dataset=hiring", *overrides, config_dirs=["mine"])
        return run.params["dataset.path"]

    assert path() == "mine/a.csv"
    assert path("experiment=other") == "mine/experiment/b.csv"
    assert path("experiment=other", "dataset.path=b.csv") == "b.csv"


def test_a_search_chooses_on_validation_rows_and_resumes(capsys):
    search = ["run", "-m", *SEARCH, "hydra.sweeper.n_jobs=2", "seed=0,1", *QUICK, "compare=false"]
    assert invoke(capsys, *search, "hydra.sweeper.n_trials=3")[0] == 0
    first = load_sweep("outputs/default").runs
    status, output, _ = invoke(capsys, *search, "hydra.sweeper.n_trials=5")
    assert (status, f"({len(first)} were already done)" in output) == (0, True)

    sweep = load_sweep("outputs/default")
    assert len(first) < len(sweep) <= 10
    assert_each_once(len(sweep))
    best = sweep.runs[sweep.runs["best"] == 1]
    assert (
        best["validation_fidelity"].tolist()
        == sweep.runs.groupby("seed")["validation_fidelity"].max()[best["seed"]].tolist()
    )

    run = sweep[best["id"].iloc[0]]
    assert (run.validation.sum(), run.test.sum(), (run.validation & run.test).sum()) == (96, 72, 0)
    rows = run.data.X[run.validation]
    assert np.mean(run.rules.predict(rows) == run.blackbox.predict(rows)) == run.metrics["validation_fidelity"]
    seen = ~run.validation & ~run.test
    assert np.allclose(clone(run.blackbox).fit(run.data.X[seen], run.data.y[seen])[-1].coef_, run.blackbox[-1].coef_)


def test_a_moved_sweep_is_rebuilt_and_rerun_and_a_change_is_told(capsys, monkeypatch):
    table = biased_hiring()
    table.to_csv("hiring.csv", index=False)
    invoke(
        capsys,
        "run",
        *HIRING,
        "dataset.path=hiring.csv",
        "perturbation=sampling",
        "perturbation.rate=0.3",
        "test_size=0.5",
        *QUICK,
    )
    shutil.copytree("outputs/default", "theirs/received")
    Path("hiring.csv").unlink()
    monkeypatch.chdir("theirs")
    whole = load_sweep("received").runs
    whole.to_csv("received/runs.csv", sep=";", decimal=",")  # as a spreadsheet may save it
    pd.testing.assert_frame_equal(load_sweep("received").runs, whole)
    (run,) = load_sweep("received").values()
    assert len(run.rules) == run.metrics["n_rules"]
    status, _, errors = invoke(capsys, "rerun", "received")
    assert (status, "put hiring.csv in" in errors) == (2, True)

    table.to_csv("received/hiring.csv", index=False)
    X, y = run.data.X[run.test], run.data.y[run.test] == "yes"
    selected, groups = run.blackbox.predict(X) == "yes", {"sensitive_features": X["sex"]}
    assert len(run.data.X) == 400 - 18
    assert -run.metrics["parity_difference"] == pytest.approx(
        fairlearn.demographic_parity_difference(y, selected, **groups)
    )
    assert run.metrics["equalised_odds"] == pytest.approx(fairlearn.equalized_odds_difference(y, selected, **groups))
    rules = run.rule_table()
    assert rules["support"] @ rules["precision"].fillna(0) == pytest.approx(run.metrics["fidelity"])
    status, output, _ = invoke(capsys, "rerun", "received")
    assert (status, "No difference in 1 run" in output) == (0, True)

    table.assign(income=table["income"] * 2).to_csv("received/hiring.csv", index=False)
    assert invoke(capsys, "rerun", "received")[0] == 1
    assert {"data set", "rules"} <= set(pd.read_csv("outputs/received-rerun/differences.csv")["what"])
    with pytest.raises(InputError, match="its data set comes out otherwise"):
        _ = load_sweep("received")[run.id].blackbox


def test_a_black_box_that_cannot_be_refitted_alike_is_refused(capsys):
    Path("dice.py").write_text(
        "import os\nclass Dice:\n    def fit(self, X, y):\n        self.cut = int(os.environ['CUT'])\n"
        "    def predict(self, X):\n        return (X['ApplicantIncome'] > self.cut).map({True: 'Y', False: 'N'})\n"
    )
    dice = [
        "blackbox=knn",
        "~blackbox.n_neighbors",
        "~blackbox.algorithm",
        "blackbox.encoding=raw",
        "blackbox._target_=dice.Dice",
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUT", "3000")
        assert invoke(capsys, "run", *dice, *QUICK[1:])[0] == 0
        patch.setenv("CUT", "3040")
        (run,) = load_sweep("outputs/default").values()
        assert run.test.sum() == 72
        with pytest.raises(InputError, match="its black box comes out otherwise"):
            _ = run.blackbox


@pytest.mark.parametrize("stored", ["format1", "format2"])
def test_a_released_sweep_is_rebuilt(stored):
    for run in load_sweep(ROOT / "tests/stored" / stored).values():
        X = run.data.X[run.test]
        assert np.mean(run.rules.predict(X) == run.blackbox.predict(X)) == run.metrics["fidelity"]


def test_a_rerun_finds_the_modules_in_each_commands_second_config_dir(capsys):
    Path("common").mkdir()
    for name in ("oak", "elm"):
        Path(name, "blackbox").mkdir(parents=True)
        Path(name, "blackbox", f"{name}.yaml").write_text(f"_target_: {name}_model.Tree")
        Path(name, f"{name}_model.py").write_text("from sklearn.tree import DecisionTreeClassifier as Tree")
        with pytest.MonkeyPatch.context() as patch:  # A later command starts with neither the path nor the module.
            patch.setattr(sys, "path", list(sys.path))
            assert invoke(capsys, "run", "-cd", "common", "-cd", name, f"blackbox={name}", *QUICK[1:])[0] == 0
        del sys.modules[f"{name}_model"]
    status, output, errors = invoke(capsys, "rerun", "outputs/default", "n_jobs=1", "compare=false")
    assert (status, "No difference in 2 runs" in output) == (0, True), errors


def test_unlabelled_rows_are_counted_once_and_noted_on_each_run(capsys):
    table = biased_hiring()
    table.assign(approved=table["approved"].mask(table.index % 40 == 0)).to_csv("hiring.csv", index=False)
    sweep = ["run", "-m", *HIRING, "dataset.path=hiring.csv", *QUICK, "compare=false"]
    status, output, _ = invoke(capsys, *sweep, "seed=0,1")
    note = "Left out 10 of the 400 rows of hiring.csv, where approved is missing."
    assert (status, output.count(note)) == (0, 1)
    assert list(pd.read_csv("outputs/default/runs.csv")["notes"]) == [note] * 2
    assert [note in run.data.tags["mlflow.note.content"] for run in tracked()] == [True] * 2

    table.to_csv("hiring.csv", index=False)
    assert "Left out" not in invoke(capsys, *sweep)[1]
