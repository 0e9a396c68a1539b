from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import biased_hiring, invoke

from rulelens.studies.detectors.alarms import alarms
from rulelens.studies.papers.claims import Claim, statement


@pytest.mark.parametrize(
    ("published", "values", "verdict"),
    [
        ("0.890", [0.8899] * 3, "exact"),
        ("0.99", [0.97, 0.986, 0.986], "reproduced"),
        ("0.990", [0.97, 0.986, 0.986], "differs"),
        ("3", [2] * 99 + [3], "differs"),
        ("3", [2, 3, 3, 4], "reproduced"),
    ],
)
def test_a_verdict_respects_the_printed_precision(published, values, verdict):
    assert Claim(1, "data", "", published, values).judged()["verdict"] == verdict


@pytest.mark.parametrize(("seeds", "verdict"), [(100, "exact"), (51, "reproduced"), (50, "rare"), (0, "differs")])
def test_a_statement_must_hold_in_most_seeds(seeds, verdict):
    assert statement(1, "data", "", [i < seeds for i in range(100)]).judged()["verdict"] == verdict


def test_reproduce_twice(capsys):
    def files():
        return {file: file.read_bytes() for file in Path("out").rglob("*.*")}

    assert invoke(capsys, "reproduce", "--seeds", 1, "--out", "out", "n_jobs=1")[0] == 0
    claims, first = pd.read_csv("out/claims.csv", index_col="claim"), files()
    assert list(claims.filter(regex="Table 2, Data.*DI", axis=0)["median"].round(3)) == [0.890, 0.643, 0.396, 0.148]
    assert set(claims.filter(regex="Table 2, Data|Data set|Adult: rule DI|CART on Adult", axis=0)["verdict"]) == {
        "exact"
    }
    assert claims.filter(like="Listing 7", axis=0)["verdict"].item() == "differs"
    assert set(claims.filter(regex="CReEPy|Adult: (rule|acc|black)", axis=0)["basis"]) == {"inferred"}
    assert set(claims.filter(regex="Data|data (DI|is|at)", axis=0)["basis"]) == {"data"}
    assert sum(file.suffix == ".png" for file in first) == 5
    assert invoke(capsys, "reproduce", "--seeds", 1, "--out", "out", "n_jobs=1")[0] == 0
    assert files() == first


def test_a_study_writes_its_page(capsys):
    narrowed = ["blackbox=logistic_regression", "mitigation=none,fair_rules", "n_jobs=1"]
    assert invoke(capsys, "study", "mitigation", "--seeds", 1, *narrowed)[0] == 0
    assert "| fair_rules |" in Path("results/mitigation/README.md").read_text()


@given(st.lists(st.integers(0, 30), min_size=1, max_size=70))
def test_no_detector_raises_over_5_percent_false_alarms_on_its_controls(scores):
    controls = pd.DataFrame({"dataset": "a", "detector": scores})
    assert alarms(controls, controls, ["detector"], ["dataset"])["detector"].mean() <= 0.05


def test_an_alarm_needs_a_score_beyond_the_controls_of_its_own_data_set():
    controls = pd.DataFrame({"dataset": ["a"] * 39 + ["b"] * 39, "detector": [*range(39), *range(100, 139)]})
    boxes = pd.DataFrame({"dataset": ["a", "a", "a", "b"], "detector": [37, 37.5, None, 99]})
    assert alarms(boxes, controls, ["detector"], ["dataset"])["detector"].tolist() == [False, True, False, False]


def test_the_detectors_are_measured_on_a_users_table(capsys):
    Path("mine/dataset").mkdir(parents=True)
    table = biased_hiring()
    table.assign(approved=table["income"] > 40).to_csv("mine/dataset/hiring.csv", index=False)
    roles = "path: hiring.csv, label: approved, favorable: true, protected: sex"
    Path("mine/dataset/hiring.yaml").write_text(f"{{_target_: rulelens.data.load_file, {roles}}}")
    narrowed = ["dataset=hiring", "perturbation=flip", "perturbation.rate=0.7", "groups=random", "hide=false"]
    quick = ["extractor=cart", "blackbox=logistic_regression", "n_jobs=1"]
    status, _, errors = invoke(capsys, "study", "detectors", "--config-dir", "mine", *narrowed, *quick)
    assert status == 0, errors
    assert "the audit misses 0 of 1 biased black boxes" in Path("results/detectors/README.md").read_text()
    boxes = pd.read_csv("results/detectors/blackboxes.csv")
    assert boxes["perturbation.rate"].tolist() == [0] * 20 + [0.7]
    assert boxes.filter(regex="(Fairlearn|AIF360).*alarm").iloc[-1].tolist() == [1, 1]
