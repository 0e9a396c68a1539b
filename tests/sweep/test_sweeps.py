import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
import xgboost
from mlflow import MlflowClient
from scipy import stats
from support import ROOT, assert_each_once, command, invoke, tracked

from rulelens import RuleList, load_dataset

QUICK = ["n_jobs=1", "compare=false"]
OWN_PARTS = """
import os
from pathlib import Path
from sklearn.tree import DecisionTreeClassifier
from rulelens.extractors import CART

class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        with open("fits", "a") as log:
            log.write("fit\\n")
        return super().fit(X, y)

class Broken(Tree):
    def fit(self, X, y):
        return 1 / 0  # the user's line

class Fragile(CART):
    def extract(self, space, rng):
        if self.depth == 3 and not Path("mended").exists():
            raise RuntimeError("too deep")
        if self.depth == 4 and not Path("mended").exists():
            os._exit(9)
        return super().extract(space, rng)
"""


SLIPS = """
from dataclasses import replace
from rulelens import load_dataset

class Codes:
    def fit(self, X, y):
        return self
    def predict(self, X):
        return [1] * len(X)

def data():
    return replace(load_dataset("loan"), favorable=1)
"""


def table(folder="outputs/default"):
    return pd.read_csv(f"{folder}/runs.csv", dtype={"id": str})


def choices(group):
    return sorted(file.stem for file in (ROOT / "conf" / group).iterdir())


def test_one_run_is_printed_and_recorded(capsys):
    status, output, _ = invoke(capsys, "run", "perturbation.rate=0.83", "report=true")
    assert status == 0
    assert "if Gender = Female then N" in output
    assert "0.148" in output
    (run,), (row,) = tracked(), table().to_dict("records")
    for name in [
        "di_data",
        "di_blackbox",
        "di_rules",
        "accuracy_blackbox",
        "fidelity",
        "n_rules",
        "uses_protected",
        "treatment_flagged",
    ]:
        assert run.data.metrics[name] == pytest.approx(row[name])
    assert (run.data.params["extractor"], run.data.params["perturbation.rate"]) == ("cart", "0.83")
    assert run.inputs.dataset_inputs[0].dataset.name == "loan"
    assert "scikit-learn" in run.data.tags["rulelens.versions"]

    files = Path(
        MlflowClient(f"sqlite:///{Path('outputs/mlflow.db').resolve()}").download_artifacts(run.info.run_id, "")
    )
    assert {file.name for file in files.iterdir()} >= {
        "heatmap.png",
        "rules.pl",
        "rules.json",
        "config.yaml",
        "report.html",
    }
    X = load_dataset("loan").X
    rates = (
        pd.Series(RuleList.from_json((files / "rules.json").read_text()).predict(X) == "Y").groupby(X["Gender"]).mean()
    )
    assert row["di_rules"] == pytest.approx(rates["Female"] / rates["Male"])


@pytest.mark.parametrize(
    ("overrides", "count"),
    [
        (["dataset=loan,diabetes", "blackbox=glob(*)"], 2 * len(choices("blackbox")) - 1),
        (["extractor=glob(*)", "dataset=diabetes"], len(choices("extractor")) - 1),
        (["mitigation=glob(*)", "dataset=german", "blackbox=logistic_regression"], len(choices("mitigation"))),
        (
            ["perturbation=glob(*)", "perturbation.rate=0.5", "dataset=compas", "max_rows=600"],
            len(choices("perturbation")),
        ),
        (["perturbation=proxy,sampling", "perturbation.rate=0.5", "mitigation=reject_option", "train_only=true"], 2),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_every_choice_runs(capsys, overrides, count):
    assert invoke(capsys, "run", "-m", *overrides, "queries=1000", *QUICK)[0] == 0
    assert_each_once(count)
    assert table()["fidelity"].notna().all()


def test_only_what_is_missing_is_done_and_stale_results_are_replaced(capsys):
    data = load_dataset("loan")
    mine = [
        "dataset=file",
        "dataset.path=mine.csv",
        "dataset.label=income",
        "dataset.protected=Gender",
        "dataset.favorable=>50K",
    ]
    people = data.X.assign(income=data.y.map({"Y": ">50K", "N": "<=50K"}))
    people.to_csv("mine.csv", index=False)
    invoke(capsys, "run", "-m", "seed=0,1", *mine, *QUICK)
    assert "3 runs (2 were already done)" in invoke(capsys, "run", "-m", "seed=0,1,2", *mine, *QUICK)[1]
    assert_each_once(3)
    before = table()
    people.head(400).to_csv("mine.csv", index=False)
    assert "3 runs (0 were already done)" in invoke(capsys, "run", "-m", "seed=0,1,2", *mine, *QUICK)[1]
    assert len(table()) == 3
    assert set(table()["di_data"]).isdisjoint(before["di_data"])


def test_own_parts_failures_and_dead_workers():
    Path("parts.py").write_text(OWN_PARTS)
    for name, text in [
        ("blackbox/tree", "_target_: parts.Tree\nmax_depth: 3"),
        ("extractor/fragile", "_target_: parts.Fragile\ndepth: 1"),
    ]:
        Path(f"mine/{name}").parent.mkdir(parents=True)
        Path(f"mine/{name}.yaml").write_text(text)
    sweep = ["run", "-m", "--config-dir", "mine", "blackbox=tree", "extractor=fragile", "n_jobs=2", "compare=false"]

    done = command(*sweep, "extractor.depth=1,2,3")
    assert (done.returncode, Path("fits").read_text()) == (1, "fit\n")
    assert "1 of 3 runs failed" in done.stderr
    assert "Traceback" not in done.stderr
    assert sorted(run.info.status for run in tracked()) == ["FAILED", "FINISHED", "FINISHED"]

    assert command(*sweep, "extractor.depth=range(1,6)").returncode == 1
    assert list(table()["error"].fillna("").str[:22]) == [
        "",
        "",
        "RuntimeError: too deep",
        "its worker died, as wh",
        "",
    ]

    Path("mended").touch()
    assert (
        "(3 were already done)"
        in command(*sweep[:-2], "n_jobs=1", "compare=false", "extractor.depth=range(1,6)").stdout
    )
    assert_each_once(5)

    Path("parts.py").write_text(OWN_PARTS + "# edited\n")
    assert "0 are already" in command(*sweep, "extractor.depth=range(1,6)", "--dry-run").stdout


def test_compare_keeps_settings_apart(capsys):
    grid = [
        "dataset=loan,german",
        "perturbation.rate=0,0.56",
        "extractor=cart,gridex",
        "extractor.splits=[2],[3,2]",
        "extractor.depth=1,2",
    ]
    assert invoke(capsys, "run", "-m", *grid, "seed=0,1,2", "n_jobs=1", "skip=[like_for_like,subgroups]")[0] == 0
    (logged,) = tracked("rulelens comparisons")
    assert "| fidelity |" in logged.data.tags["mlflow.note.content"]
    shutil.rmtree("outputs/default/compare")
    assert "Leaderboard" in invoke(capsys, "compare", "outputs/default")[1]
    figures = {file.name for file in Path("outputs/default/compare").glob("*.png")}
    assert figures == {"pareto.png", "di_by_rate.png", "gridex_depth_by_splits.png"}

    board = pd.read_csv("outputs/default/compare/leaderboard.csv")
    assert list(board["seeds"]) == [3] * 24
    where = "dataset == 'german' and `perturbation.rate` == 0.56 and extractor == 'cart' and `extractor.depth` == 2"
    seeds, (row,) = table().query(where), board.query(where).to_dict("records")
    assert row["fidelity_low"] == pytest.approx(stats.ttest_1samp(seeds["fidelity"], 0).confidence_interval().low)
    X = load_dataset("german").X
    a, b, c = (
        RuleList.from_json(Path(f"outputs/default/runs/{i}/artifacts/rules.json").read_text()).predict(X)
        for i in seeds["id"]
    )
    assert row["stability_decisions"] == pytest.approx(
        ((a == b).mean() + (a == c).mean() + (b == c).mean()) / 3, abs=0.02
    )
    for _, own in board.groupby(["dataset", "perturbation.rate"]):
        points = list(zip(own["fidelity"], own["n_rules"], strict=True))
        assert list(own["pareto"]) == [
            not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points) for p in points
        ]


def test_an_edited_file_makes_another_row_of_the_leaderboard(capsys):
    Path("mine/blackbox").mkdir(parents=True)
    Path("outputs/default/compare").mkdir(parents=True)
    Path("outputs/default/compare/mine.png").touch()
    tree = "_target_: sklearn.tree.DecisionTreeClassifier\n"
    for text in (tree, tree + "max_depth: 1", tree.replace("Decision", "Extra")):
        Path("mine/blackbox/tree.yaml").write_text(text)
        assert invoke(capsys, "run", "-m", "-cd", "mine", "blackbox=tree", "seed=0,1", "n_jobs=1")[0] == 0
    assert list(pd.read_csv("outputs/default/compare/leaderboard.csv")["seeds"]) == [2, 2, 2]
    assert Path("outputs/default/compare/mine.png").exists()


@pytest.mark.parametrize(
    ("group", "text", "cause"),
    [
        ("blackbox", "_target_: slips.Codes", "answers 1, which is not one of the labels"),
        ("blackbox", "_target_: needy.Model", "No module named 'absent'"),
        ("dataset", "_target_: slips.data", "unknown Loan_Status value 1"),
        ("experiment", "seed: 3", "@package _global_"),
        ("experiment", "# @package _global_\nseeds: 3", "unknown key 'seeds'"),
        ("experiment", "# @package _global_\nhydra: {sweeper: {params: {perturbation.rat: 0.5}}}", "perturbation.rat'"),
    ],
)
def test_a_slip_in_an_own_part_is_named(capsys, group, text, cause):
    Path(f"mine/{group}").mkdir(parents=True)
    Path(f"mine/{group}/slip.yaml").write_text(text)
    Path("mine/needy.py").write_text("import absent")
    Path("mine/slips.py").write_text(SLIPS)
    sys.modules.pop("slips", None)
    status, _, error = invoke(capsys, "run", "-cd", "mine", f"{group}=slip")
    assert (status > 0, cause in error) == (True, True), error


def test_a_later_format_is_refused_not_overwritten(capsys):
    invoke(capsys, "run")
    (file,) = Path("outputs/default/runs").glob("*/result.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 99}))
    assert "later release" in invoke(capsys, "run")[2]
    assert json.loads(file.read_text())["format"] == 99


def own_part(group, text, code=""):
    Path(f"mine/{group}").mkdir(parents=True, exist_ok=True)
    Path(f"mine/{group}/own.yaml").write_text(text)
    Path("mine/parts.py").write_text(code)
    sys.modules.pop("parts", None)
    return ["run", "-m", "-cd", "mine", f"{group}=own"]


def test_a_shared_black_box_that_raises_leaves_its_whole_traceback():
    sweep = own_part("blackbox", "_target_: parts.Broken", OWN_PARTS)
    assert command(*sweep, "extractor=cart,gridex", "n_jobs=2").returncode == 1
    assert ["the user's line" in file.read_text() for file in Path("outputs/default").rglob("error.txt")] == [True] * 2


@pytest.mark.parametrize("take", ["rng.integers(480, size=480)", "np.arange(100, 480)"], ids=["resampled", "dropped"])
@pytest.mark.parametrize("index", ["", ".reset_index(drop=True)"], ids=["kept", "reset"])
def test_perturbed_rows_are_matched_by_identity(capsys, take, index):
    code = f"""
import numpy as np
from dataclasses import replace
def perturb(data, seed):
    rng = np.random.default_rng(seed)
    rows = {take}
    return replace(data, X=data.X.iloc[rows]{index}, y=data.y.iloc[rows]{index})
"""
    assert invoke(capsys, *own_part("perturbation", "_target_: parts.perturb", code), "seed=0,1", "n_jobs=1")[0] == 0
    # No label was changed, so the true ones are the given ones.
    assert table()["accuracy_blackbox_true"].equals(table()["accuracy_blackbox"])


def test_a_yes_or_no_metric_gets_wilsons_interval(capsys):
    invoke(capsys, "run", "-m", "seed=range(4)", "n_jobs=1")
    (row,) = pd.read_csv("outputs/default/compare/leaderboard.csv").to_dict("records")
    wilson = stats.binomtest(0, 4).proportion_ci(method="wilson")
    assert (row["uses_protected_low"], row["uses_protected_high"]) == pytest.approx(wilson)


@pytest.mark.parametrize("dataset", ["compas", "loan"])
def test_class_weights_by_number(capsys, dataset):
    assert (
        invoke(capsys, "run", "-m", f"dataset={dataset}", "+blackbox.class_weight={0:1,1:1},{0:1,1:5}", *QUICK)[0] == 0
    )
    assert table()["di_blackbox"].nunique(dropna=False) == 2


def test_xgboost_on_text_labels(capsys):
    sweep = own_part("blackbox", "_target_: xgboost.XGBClassifier\nn_estimators: 5")
    assert invoke(capsys, *sweep, "mitigation=none,reweighing", *QUICK)[0] == 0
    assert table()["accuracy_blackbox"].min() > 0.7
    assert (
        f"xgboost{'-cpu' * (sys.platform == 'linux')} {xgboost.__version__}"
        in tracked()[0].data.tags["rulelens.versions"]
    )


@pytest.mark.parametrize("library", ["fairlearn", "lightgbm"])
def test_an_upgraded_library_makes_another_run(capsys, library):
    code = "def make():\n    import lightgbm\n    return lightgbm.LGBMClassifier(n_estimators=5, verbose=-1)"
    sweep = [*own_part("blackbox", "_target_: parts.make", code), "mitigation=threshold_optimizer", *QUICK]
    assert invoke(capsys, *sweep)[0] == 0
    Path(f"upgraded/{library}-99.0.dist-info").mkdir(parents=True)
    Path(f"upgraded/{library}-99.0.dist-info/METADATA").write_text(f"Name: {library}\nVersion: 99.0")
    assert (
        f"the version of {library} has changed" in command(*sweep, env=os.environ | {"PYTHONPATH": "upgraded"}).stdout
    )
    assert f"{library} 99.0" in tracked()[0].data.tags["rulelens.versions"]


def test_a_perturbation_that_works_in_place_harms_no_other_run(capsys):
    code = "def perturb(data, seed):\n    data.y[data.X['Gender'] == 'Female'] = 'N'\n    return data"
    sweep = own_part("perturbation", "_target_: parts.perturb", code)
    assert invoke(capsys, *sweep[:-1], "perturbation=own,flip", *QUICK)[0] == 0
    assert list(table()["di_data"].round(2)) == [0.89, 0]
    assert table()["accuracy_blackbox_true"][1] < table()["accuracy_blackbox"][1]


def test_one_feature_and_all_features_are_two_settings(capsys):
    assert invoke(capsys, "run", "-m", "+blackbox.max_features=1,1.0", "n_jobs=1")[0] == 0
    board = pd.read_csv("outputs/default/compare/leaderboard.csv", dtype=str)
    assert sorted(board["blackbox.max_features"]) == ["1", "1.0"]


def test_code_that_is_named_by_a_path_is_part_of_the_identity(capsys):
    text = (
        "_target_: sklearn.neighbors.KNeighborsClassifier\nweights: {_target_: hydra.utils.get_method, path: parts.w}"
    )
    invoke(capsys, *own_part("blackbox", text + "\nregressor: absent.Model", "def w(d): return d * 0 + 1"), *QUICK)
    edited = own_part("blackbox", text + "\nregressor: absent.Model", "def w(d): return 1 / (d + 1)")
    assert "the code has changed" in invoke(capsys, *edited, *QUICK)[1]
